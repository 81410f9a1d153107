package reproduce

import (
	"path/filepath"
	"strings"
	"testing"

	"locktrial/internal/report"
	"locktrial/probes"
	"locktrial/results"
)

func failedRun(last results.Call) *results.Run {
	last.Host = "a"
	return &results.Run{Hosts: []results.Host{{Name: "a", Kernel: "6.1\nimport os"}}, Probes: []results.Probe{{
		ID: "fcntl.exclusive", Status: results.Fail, Summary: "seen\rimport os", Steps: []results.Step{{Expected: "\")\nimport os"}}, Calls: []results.Call{last},
	}}}
}

func TestARunFileCannotPutCodeInAScript(t *testing.T) {
	script, err := Script(failedRun(results.Call{Name: "rename", Path: "x'); import os; ('", To: "y = z"}), "fcntl.exclusive")
	if err != nil || strings.Contains(script, "\nimport os") || strings.Contains(script, "\r") || !strings.Contains(script, `os.rename('x\\x27); import os; (\\x27', 'y \\x3d z')`) {
		t.Errorf("%v\n%s", err, script)
	}
	for _, c := range []results.Call{
		{Name: "unlink", Path: "../journal"}, {Name: "symlink", Path: "x", To: "/etc"}, {Name: "open", Path: "x", Flags: "O_RDWR or exit()"},
		{Name: "lock", Lock: "fcntl try exit()"}, {Name: "kill", Flags: "SIGKILL 1;"}, {Name: "exit()"},
	} {
		if _, err := Script(failedRun(c), "fcntl.exclusive"); err == nil {
			t.Errorf("%+v was taken", c)
		}
	}
}

func TestEveryProbeWithoutAListOfCallsHasARoutine(t *testing.T) {
	for _, entry := range probes.All() {
		// Generated programs race too, but their calls are in their departures.
		if entry.Race && entry.Behaviour != probes.Generated || entry.Level != results.Trait && (entry.Kind == probes.Fault || entry.Kind == probes.Soak) {
			script, err := Script(&results.Run{Probes: []results.Probe{{ID: entry.ID, Status: results.Fail}}}, entry.ID)
			if err != nil || !strings.Contains(script, "\ndef both(") || !strings.Contains(script, "\nmain = ") {
				t.Errorf("%s: %v\n%s", entry.ID, err, script)
			}
		}
	}
}

func TestEveryFailureOfTheReferenceRunsHasAScript(t *testing.T) {
	files, _ := filepath.Glob("../../../results/reference/[0-9]*.json") // the pattern is sound
	scripts := 0
	for _, file := range files {
		run, err := report.Load(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, id := range Failed(run) {
			if _, err := Script(run, id); err != nil {
				t.Errorf("%s: %v", run.Label, err)
			}
			scripts++
		}
	}
	if scripts == 0 {
		t.Error("no reference run has a failure")
	}
}
