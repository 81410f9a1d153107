//go:build lab

package lab_test

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/internal/base/distinct"
	"locktrial/internal/report"
	"locktrial/lab/harness"
	"locktrial/results"
)

// secondOpinions has the check in testdata/confirm.py for each behaviour.
var secondOpinions = map[string]string{
	"coherent":                  "coherent",
	"contention":                "counter",
	"race-hand-over":            "counter",
	"close-to-open":             "close_to_open",
	"follows-open-file":         "other_descriptor",
	"only-owner-releases":       "other_descriptor",
	"last-reader":               "last_reader",
	"exclusive":                 "exclusive",
	"race-rename-noreplace":     "rename_race",
	"model":                     "converted_range",
	"kept-across-server-crash":  "server_crash",
	"takeover-after-partition":  "partition",
	"fenced-after-partition":    "partition",
	"takeover-after-host-crash": "host_crash",
}

// useFreshServers boots guests of its own for a test, with the other servers.
func useFreshServers(t *testing.T, kernel, mount string) {
	t.Helper()
	must(t, "env", "LAB_SERVERS=1", "./lab.sh", "build")
	t.Cleanup(func() { spoilLab(t) })
	spoilLab(t)
	useLab(t, kernel, mount)
}

func expectFromScript(t *testing.T, kernel, mount, want string, checks []string) {
	t.Helper()
	useFreshServers(t, kernel, mount)
	printed := must(t, append([]string{"python3", "testdata/confirm.py", mount}, checks...)...)
	t.Log(printed)
	for _, check := range checks {
		outcome{stdout: printed}.expect(t, 0, check+" "+want)
	}
}

func TestTheScriptFindsNothingOnSoundStorage(t *testing.T) {
	harness.OnlyInFull(t)
	expectFromScript(t, oldKernel, "nfs42", "sound", slices.Compact(slices.Sorted(maps.Values(secondOpinions))))
}

// The script that reproduce writes cannot show this one, since it depends on which waiter is first.
func TestTheScriptConfirmsTwoHoldersOnSMBAfterAWakeUp(t *testing.T) {
	harness.OnlyInFull(t)
	expectFromScript(t, oldKernel, "smb3", "broken", []string{"woken_writer"})
}

// expected.tsv does this for Linux's own servers.
func TestTheScriptConfirmsEachCoreFailureOfTheOtherServers(t *testing.T) {
	harness.OnlyInFull(t)
	for _, server := range []string{"ganesha", "ksmbd", "gluster", "moosefs", "cephfs"} {
		files, _ := filepath.Glob("../results/reference/*-" + server + "*.json") // the pattern is sound
		if len(files) == 0 {
			t.Errorf("%s has no reference run", server)
		}
		for _, file := range files {
			saved, err := report.Load(file)
			if err != nil {
				t.Fatal(err)
			}
			mount, kernel, _ := strings.Cut(saved.Label, "@")
			t.Run(saved.Label, func(t *testing.T) {
				if checks := checksFor(t, saved); len(checks) > 0 {
					expectFromScript(t, cmp.Or(kernel, oldKernel), mount, "broken", checks)
				}
			})
			// Nobody has written a check for what a generated program finds, so its own script must show it again.
			for _, probe := range saved.Probes {
				if probe.Level == results.Core && len(probe.Departures) > 0 {
					t.Run(saved.Label+"/"+probe.ID, func(t *testing.T) {
						useFreshServers(t, cmp.Or(kernel, oldKernel), mount)
						scriptFor(t, trial{file: file}, probe.ID)(mount).expect(t, 1, "FAIL")
					})
				}
			}
		}
	}
}

func checksFor(t *testing.T, saved *results.Run) (checks []string) {
	t.Helper()
	for _, probe := range saved.Probes {
		_, behaviour, _ := strings.Cut(probe.ID, ".")
		if probe.Level != results.Core || probe.Status != results.Fail || len(probe.Departures) > 0 {
			continue
		} else if check, known := secondOpinions[behaviour]; known {
			checks = distinct.Append(checks, check)
		} else {
			t.Errorf("no check for %s: %s", probe.ID, probe.Summary)
		}
	}
	return checks
}
