//go:build lab

package probes_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"locktrial/probes"
	"locktrial/results"
)

// passesOnALocalDisk runs the script for a failure where there is no fault.
func passesOnALocalDisk(t *testing.T, probe results.Probe) {
	t.Helper()
	script, directory := scriptOf(t, probe), t.TempDir()
	python := exec.CommandContext(t.Context(), "python3", "-", directory, directory)
	python.Stdin, python.WaitDelay = strings.NewReader(script), 5*time.Second // a process that is left behind is an error
	if said, err := python.CombinedOutput(); err != nil || !strings.HasSuffix(string(said), "PASS\n") {
		t.Errorf("%v\n%s\n%s", err, said, script)
	}
}

func TestTheScriptOfEachFailurePassesOnALocalDisk(t *testing.T) {
	for _, entry := range played() {
		for _, p := range proofs[behaviourOf(entry)] {
			// A trait's answer is no failure, and the stalls of fs.responsive take minutes to look for.
			if entry.Level == results.Trait || entry.ID == probes.Responsive {
				continue
			}
			t.Run(entry.ID, func(t *testing.T) {
				t.Parallel()
				passesOnALocalDisk(t, savedAs(entry.ID, play(t, entry.ID, p.defect(), brisk)))
			})
		}
	}
	for _, entry := range probes.All() {
		if entry.Race && entry.Behaviour != probes.Generated && !strings.HasSuffix(entry.ID, ".race-held") || entry.ID == "ofd.race-held" {
			t.Run(entry.ID, func(t *testing.T) {
				t.Parallel()
				passesOnALocalDisk(t, results.Probe{ID: entry.ID, Status: results.Fail})
			})
		}
	}
}
