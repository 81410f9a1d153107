//go:build lab

package lab_test

import (
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

// expectCause is expect on a report whose lines are joined, and which must not guess.
func (t trial) expectCause(tb testing.TB, status int, phrases ...string) {
	tb.Helper()
	tb.Log(t.outcome)
	t.stdout = strings.Join(strings.Fields(t.stdout), " ")
	t.expect(tb, status, phrases...)
	for _, guess := range []string{"no known cause", "nolock", "vendor"} {
		if strings.Contains(t.stdout, guess) {
			tb.Errorf("the report says %q", guess)
		}
	}
}

func TestADroppedLockdPortIsNamed(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs3")
	on(t, "server", `port=$(rpcinfo -p | awk '$5 == "nlockmgr" && $3 == "tcp" {print $4; exit}') &&
		nft "add table ip lockd; add chain ip lockd in { type filter hook input priority 0; }; add rule ip lockd in tcp dport $port drop"`)
	defer on(t, "server", "nft delete table ip lockd")
	got := run(t, append(bothHosts("nfs3"), "--only", "flock.exclusive,fcntl.exclusive,fs.close-to-open", "--timeout", "15s")...)
	got.expectCause(t, 1, "flock on b did not return", "the lock service does not answer", "rpc.statd", "NFSv4")
	got.expectStatus(t, results.Pass, "fs.close-to-open")
}

func TestARemovedDirectoryIsNoFailure(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	running, file := underWay(t)
	on(t, "server", "rm -r /srv/nfs/.locktrial-*")
	load(t, running.finish(), file).expectCause(t, 3, "INCONCLUSIVE", "directory was removed")
}

func TestAFreezeIsAFinding(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs3")
	finish := startRun(t, append(bothHosts("nfs3"), "--only", "fcntl.exclusive,sync.fsync", "--bench-time", "3s", "--trace", "off")...)
	eventually(t, "server", "ls /srv/nfs/.locktrial-*/sync.fsync*")
	on(t, "a", hangTheServer+"; sleep 12; "+mendTheServer)
	got := finish(t)
	got.expectStatus(t, results.Fail, "fs.responsive")
	if got.expectCause(t, 0, "the mount on a stalled"); strings.HasPrefix(got.stdout, "PASS") {
		t.Error("the run is headed PASS")
	}
}

func TestOneHostnameOnTwoClientsIsNamed(t *testing.T) {
	harness.OnlyInFull(t)
	spoilLab(t) // a client takes its name at its first NFSv4 mount
	defer spoilLab(t)
	useLab(t, oldKernel)
	on(t, "b", "hostname a")
	useLab(t, oldKernel, "nfs41")
	run(t, append(bothHosts("nfs41"), "--only", "fcntl.exclusive,flock.exclusive", "--timeout", "30s")...).expectCause(t, 1, "cause a and b give the server the same NFSv4 client name")
}
