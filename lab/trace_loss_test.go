//go:build lab

package lab_test

import (
	"strings"
	"testing"

	"locktrial/lab/harness"
)

// These take a's NFSv4.1 lease away, which the other tests' NFSv4.2 mounts do not share.

// expireOnceLocked has the server forget a, as soon as a has made the file "locked".
func expireOnceLocked(t *testing.T) {
	t.Helper()
	start(t, "./lab.sh", "on", "-n", "server", `for i in $(seq 300); do
		rm /srv/nfs/trace-*/locked 2>/dev/null && break; sleep 0.2; done
		echo expire >$(dirname $(grep -l 'NFSv4.1 a"' /proc/fs/nfsd/clients/*/info))/ctl`)
}

func traceShowsAnExpiredLock(t *testing.T) {
	expireOnceLocked(t)
	w := watch(t, "nfs41", "exec 9<>lock", "", `flock 9; touch locked
		for i in $(seq 100); do grep -q lost_lock $scratch/out && break; stat -f . >/dev/null; sleep 0.2; done`)
	if n := w.count(func(e traceLine) bool { return e.Event == "lost_lock" && e.File == "lock" }); n != 1 || w.summary.LostLocks != 1 {
		t.Errorf("%d events for the lost lock, and %d in the summary", n, w.summary.LostLocks)
	}
}

// The same tracepoint fires for a lock that the client gets back.
func traceIgnoresARecoveredLock(t *testing.T) {
	harness.OnlyInFull(t)
	const setting = "/sys/module/nfs/parameters/recover_lost_locks"
	t.Cleanup(func() { on(t, "a", "echo N >"+setting) })
	const event = "/sys/kernel/tracing/events/nfs4/nfs4_state_lock_reclaim/enable"
	t.Cleanup(func() { on(t, "a", "echo 0 >"+event) })
	expireOnceLocked(t)
	w := watch(t, "nfs41", "exec 9<>lock; echo Y >"+setting+"; echo >/sys/kernel/tracing/trace; echo 1 >"+event, "", `flock 9; touch locked
		for i in $(seq 100); do grep lock_reclaim /sys/kernel/tracing/trace && break; stat -f . >/dev/null; sleep 0.2; done`)
	if !strings.Contains(w.printed, "nfs4_state_lock_reclaim") || w.summary.LostLocks != 0 {
		t.Errorf("want a reclaim and no loss, got %d lost", w.summary.LostLocks)
	}
}

// The trace starts while the mount hangs, and b takes the lock before the cut ends, which it does by itself.
func traceWorksThroughAPartition(t *testing.T) {
	harness.OnlyInFull(t)
	t.Cleanup(func() { on(t, "a", "nft delete table ip trace_test") })
	start(t, "./lab.sh", "on", "-n", "b", `for i in $(seq 300); do cd /mnt/nfs41/trace-* && ls | grep -q locked && break; sleep 0.2; done 2>/dev/null
		for i in $(seq 60); do flock -n 9 9<>lock && break; sleep 1; done`)
	w := watch(t, "nfs41", `exec 9<>lock; flock 9; touch locked
		nft 'add table ip trace_test; add set ip trace_test cut { type ipv4_addr; flags timeout; }
			add chain ip trace_test out { type filter hook output priority 0; }; add rule ip trace_test out ip daddr @cut drop
			add element ip trace_test cut { 192.0.2.10 timeout 24s }'`,
		"", `for i in $(seq 60); do grep -q lost_lock $scratch/out && break; sleep 1; done`)
	if w.summary.LostLocks != 1 || !strings.Contains(w.summary.Reason, "did not answer") {
		t.Errorf("%d locks lost, and the reason %q", w.summary.LostLocks, w.summary.Reason)
	}
}
