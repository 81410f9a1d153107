//go:build lab

package lab_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

func qualifyActiveMQ(t *testing.T, mount, file string, args ...string) trial {
	t.Helper()
	on(t, "a", "chmod 1777 /mnt/"+mount)
	args = slices.Concat([]string{"--for", "activemq", "--max-takeover", "45s", "--user", "app", "--out", file, "--trace", "off"}, args, bothHosts(mount))
	got := load(t, startLocktrial(t, "qualify", args...).finish(), file)
	t.Log(got.outcome)
	return got
}

func TestQualifyActiveMQ(t *testing.T) {
	harness.OnlyInFull(t)
	everyFault := func(mount string) []string {
		return slices.Concat([]string{"--yes", "--fault-timeout", "60s", "--hook", "crash-server=./lab.sh on -n server sync && ./lab.sh crash server"},
			crashHooks("host", "mount "+mount), crashHooks("server", "on -n server storage serve")[2:])
	}
	file := func(t *testing.T) string { t.Helper(); return filepath.Join(t.TempDir(), "run.json") }
	t.Run("nfs3", func(t *testing.T) {
		useLab(t, oldKernel, "nfs3")
		got := qualifyActiveMQ(t, "nfs3", file(t), everyFault("nfs3")...)
		got.expect(t, 1, "NO GO", "take over in time?  No\n", "Use NFSv4")
		// A partition has settled it, so nothing is crashed. A log hears of the wait.
		if len(got.Faults) != 1 || !strings.Contains(got.stderr, "\nafter ") {
			t.Errorf("%d faults were made", len(got.Faults))
		}
	})
	t.Run("nfs42", func(t *testing.T) {
		useLab(t, oldKernel, "nfs42")
		saved := file(t)
		got := qualifyActiveMQ(t, "nfs42", saved, "--yes", "--external-fencing")
		got.expect(t, 3, "UNDECIDED", "it needs the hooks crash-host and restore-host", "--hook crash-server=COMMAND", "--max-takeover 45s")
		got = qualifyActiveMQ(t, "nfs42", saved, append(everyFault("nfs42"), "--external-fencing", "--resume")...)
		got.expect(t, 0, "resuming the run", "from an earlier command", "GO, ON CONDITIONS", "-- Conditions --\n  1. Fence the old master")
		got.expectStatus(t, results.Pass, "fcntl.takeover-after-partition", "fcntl.takeover-after-host-crash", "fcntl.kept-across-server-crash")
		if strings.Contains(got.stderr, "probes: done") || len(got.Faults) != 3 {
			t.Errorf("it did not go on where it had stopped, and has %d faults", len(got.Faults))
		}
	})
	t.Run("ocfs2-o2cb", func(t *testing.T) {
		t.Cleanup(func() { spoilLab(t) })
		useLab(t, oldKernel, "ocfs2-o2cb")
		got := qualifyActiveMQ(t, "ocfs2-o2cb", file(t), everyFault("ocfs2-o2cb")...)
		if got.expect(t, 1, "NO GO", "Does only one host get the lock?  No", "pcmk"); len(got.Faults) > 0 {
			t.Errorf("%d faults were made", len(got.Faults))
		}
	})
}
