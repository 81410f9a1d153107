//go:build lab

package lab_test

import (
	"path/filepath"
	"strings"
	"testing"

	"locktrial/internal/report"
	"locktrial/results"
)

// trial is a finished locktrial run, with the file that it saved.
type trial struct {
	outcome
	*results.Run
	file string
}

// run runs locktrial run, and loads what it saved.
func run(tb testing.TB, args ...string) trial {
	tb.Helper()
	return startRun(tb, args...)(tb)
}

// startRun is run in the background. The function that it returns waits for it.
func startRun(tb testing.TB, args ...string) func(testing.TB) trial {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "run.json")
	running := startLocktrial(tb, "run", append([]string{"--out", file}, args...)...)
	return func(tb testing.TB) trial {
		tb.Helper()
		return load(tb, running.finish(), file)
	}
}

func load(tb testing.TB, ended outcome, file string) trial {
	tb.Helper()
	saved, err := report.Load(file)
	if err != nil {
		tb.Fatalf("%v, after %s", err, ended)
	}
	return trial{ended, saved, file}
}

// expectStatus fails the test unless each of the probes has the status.
func (t trial) expectStatus(tb testing.TB, want results.Status, ids ...string) {
	tb.Helper()
	for _, id := range ids {
		if got := t.Probe(id); got == nil {
			tb.Errorf("%s did not run", id)
		} else if got.Status != want {
			tb.Errorf("%s is %s, want %s: %s", id, got.Status, want, got.Summary)
		}
	}
}

// expectNothingLeft fails the test if a or b has a process, a lock, a rule or a file of ours.
func expectNothingLeft(tb testing.TB, mount string) {
	tb.Helper()
	for _, guest := range []string{"a", "b"} {
		left := on(tb, guest, "pgrep -a locktrial; grep -E 'POSIX|FLOCK|OFDLCK' /proc/locks | grep -v \" $(mountpoint -d /run | awk -F: '{printf \"%02x:%02x:\", $1, $2}')\" | "+
			"grep -v \" $(mountpoint -d / | awk -F: '{printf \"%02x:%02x:\", $1, $2}')\"; nft list tables | grep locktrial; ls -A /mnt/"+mount+" | grep locktrial; true")
		if strings.TrimSpace(left) != "" {
			tb.Errorf("left on %s:\n%s", guest, left)
		}
	}
}
