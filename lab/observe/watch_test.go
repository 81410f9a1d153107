//go:build lab

package observe_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"locktrial/internal/report"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/results"
)

// startWatch returns once both mounts are watched.
func startWatch(tb testing.TB, a, b string, flags ...string) (watch *process, saved string) {
	tb.Helper()
	saved = filepath.Join(tb.TempDir(), "watch.json")
	watch = start(tb, slices.Concat([]string{binary, "watch", "--out", saved, "--via", "a=env", "--via", "b=env", "a:" + a, "b:" + b}, flags)...)
	watch.await("watching "+a, "watching "+b)
	return watch, saved
}

// startWaiter returns once a process waits for a flock that the kernel lists.
func startWaiter(t *testing.T, file string) *process {
	t.Helper()
	waiter := start(t, "flock", file, "cat")
	listed := fmt.Sprintf("until grep -q -- '-> FLOCK.* %d ' /proc/locks; do sleep 0.05; done", waiter.Process.Pid)
	start(t, "sh", "-c", listed).finish(0)
	return waiter
}

func TestCleanHandOversRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	watch, saved := startWatch(t, share.A.Dir, share.B.Dir)
	var jobs []*process
	for _, store := range []string{share.A.Dir, share.B.Dir} {
		jobs = append(jobs, start(t, "sh", "-ec", `cd "$0"; for i in $(seq 50); do
			flock lock sh -c 'echo $$ >>journal'
			sqlite3 -cmd '.timeout 60000' db 'create table if not exists t(n); insert into t values(1)'
		done`, store))
	}
	for _, job := range jobs {
		job.finish(0)
	}
	watch.interrupt(0, "NO ALARM", "locked lock (flock write, whole file)", "wrote to journal", "more locks by sqlite3 on db")
	for _, host := range load(t, saved).Hosts {
		if host.Locks < 250 || host.Writes < 100 {
			t.Errorf("it saw only %+v", host)
		}
	}
}

// The shell keeps the lock that flock takes for it, and no call shows that.
func TestAnInheritedLockPassesOnlyWhereItWorks(t *testing.T) {
	t.Parallel()
	count := func(a, b string) *process {
		watch, _ := startWatch(t, a, b)
		const script = `cd "$0"; for i in $(seq 25); do (flock 9; sleep 0.03; echo $i >data) 9>lock; done`
		first, second := start(t, "sh", "-ec", script, a), start(t, "sh", "-ec", script, b)
		first.finish(0)
		second.finish(0)
		return watch
	}
	working, broken := sharedfs.New(t), sharedfs.New(t)
	count(working.A.Dir, working.B.Dir).interrupt(0, "NO ALARM")
	watch := count(broken.MountWithLocalLocks().Dir, broken.MountWithLocalLocks().Dir)
	watch.interrupt(1, "TWO HOLDERS")
}

func load(t *testing.T, saved string) *results.Watch {
	t.Helper()
	run, err := report.Load(saved)
	if err != nil {
		t.Fatal(err)
	}
	return run.Watch
}

func TestTwoMastersWhereLocksStayOnTheirHost(t *testing.T) {
	t.Parallel()
	share, writer := sharedfs.New(t), writer(t)
	a, b := share.MountWithLocalLocks().Dir, share.MountWithLocalLocks().Dir
	old := master(t, a) // before the watch
	watch, saved := startWatch(t, a, b)
	watch.await("holds lock")
	second := master(t, b)
	both := fmt.Sprintf("flock (pid %d) on a and flock (pid %d) on b both held the lock on lock", old.Process.Pid, second.Process.Pid)
	watch.await("TWO HOLDERS: " + both)
	old.run("mkdir deep && cd deep && echo >write && " + writer + " ways")
	watch.interrupt(1, "TWO WRITERS")
	alarms := load(t, saved).Alarms
	want := []string{"deep", "deep/aio", "deep/ftruncate", "deep/io_uring", "deep/pwrite", "deep/write", "deep/writev"}
	if len(alarms) != 2 || !slices.Equal(slices.Sorted(slices.Values(alarms[1].Written)), want) {
		t.Errorf("got %+v, want writes to %q", alarms, want)
	}
	for _, format := range report.Formats() {
		says := both
		if format == report.Prometheus { // it has figures only
			says = fmt.Sprintf("locktrial_exit_status{share=%q} 1", filepath.Base(a))
		}
		start(t, binary, "report", "--strict", "--format", string(format), saved).finish(1, says)
	}
	start(t, binary, "report", "--redact", saved).finish(0, "TWO HOLDERS")
	start(t, binary, "compare", saved, saved).finish(2, "is a watch")
}

func TestItGoesOnWhileAMountHangs(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	hanging := share.MountWithLocalLocks()
	watch, _ := startWatch(t, hanging.Dir, share.MountWithLocalLocks().Dir, "--json")
	old := master(t, hanging.Dir)
	old.run("exec 5>journal")
	hanging.Hang()
	defer hanging.Resume()
	fmt.Fprintln(old.input, "echo late >&5")
	watch.await("the storage has stopped answering a", "is stuck in write on journal")
	master(t, strings.TrimPrefix(watch.Args[9], "b:"))
	watch.await(`"kind":"takeover"`)
	hanging.Resume()
	watch.await("TWO WRITERS")
	old.finish(0)
	if said := watch.interrupt(1, `"kind":"summary"`, `"written":["journal"]`); strings.Contains(said, "TWO HOLDERS") {
		t.Errorf("a host that is cut off is no second holder: %s", said)
	}
}

func TestAWaiterFromBeforeTheWatchIsFoundWhenItGetsTheLock(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	a := share.MountWithLocalLocks().Dir
	first, waiter := master(t, a), startWaiter(t, a+"/lock")
	watch, _ := startWatch(t, a, share.B.Dir)
	first.finish(0)
	watch.await(fmt.Sprintf("flock (pid %d) holds lock", waiter.Process.Pid))
	waiter.finish(0)
	master(t, share.B.Dir).finish(0)
	watch.interrupt(3, "neither kept another host out nor was kept out", fmt.Sprintf("flock (pid %d) released lock", waiter.Process.Pid))
}

func TestItWritesNothingAndSaysWhatItCannotTell(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	for _, mount := range []*sharedfs.Mount{share.A, share.B} {
		mount.SetHook(func(request sharedfs.Request) error {
			if !slices.Contains([]sharedfs.Op{sharedfs.StatFS, sharedfs.GetAttr, sharedfs.Lookup}, request.Op) {
				t.Errorf("it sent %+v", request)
			}
			return nil
		})
	}
	watch := func(args ...string) *process {
		return start(t, append([]string{binary, "watch", "--duration", "300ms"}, args...)...)
	}
	watch(share.A.Dir, share.B.Dir).finish(3, "COULD NOT TELL", "took no lock in this directory")
	watch(share.A.Dir).finish(3, "COULD NOT TELL", "one host only")
	watch("--via", "b=env", share.A.Dir, "b:"+share.A.Dir).finish(3, "one mount on one kernel")
	watch(share.A.Dir, share.B.Dir+"/missing").finish(3, "no such file", "check the path")
	watch("--fault", "partition", "--fault-timeout", "1s", share.A.Dir, share.B.Dir).finish(3, "no fault was made")
}

func TestAReplacedStoreIsAGapAndTheNewOneIsWatched(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	start(t, "mkdir", share.Dir+"/store").finish(0)
	watch, _ := startWatch(t, share.A.Dir+"/store", share.B.Dir+"/store")
	start(t, "sh", "-c", `cd "$0" && mv store old && mkdir store`, share.Dir).finish(0)
	watch.await("a was not watched all the time: its directory was moved")
	watch.said.Reset()
	watch.await("watching " + share.A.Dir)
	master(t, share.A.Dir+"/store").run("echo >journal")
	watch.interrupt(3, "wrote to journal")
}

func TestALostAgentIsAGapAndTheWatchGoesOn(t *testing.T) {
	t.Parallel()
	share, pidFile := sharedfs.New(t), filepath.Join(t.TempDir(), "pid")
	via := fmt.Sprintf(`b=sh -c 'echo $$ >%s; exec "$@"' sh`, pidFile)
	watch := start(t, binary, "watch", "--agent-path", binary, "--via", via, share.A.Dir, "b:"+share.B.Dir)
	watch.await("watching " + share.B.Dir)
	start(t, "sh", "-c", `kill -9 "$(cat "$0")"`, pidFile).finish(0)
	watch.await("b was not watched all the time")
	watch.said.Reset()
	watch.await("watching " + share.B.Dir)
	master(t, share.B.Dir).finish(0)
	watch.interrupt(3, "COULD NOT TELL", "locked lock")
}

// BenchmarkWatchedSyncs has the target of 3 added-%: the share of each millisecond that a watch adds to a program
// which writes and syncs once in it. It uses tmpfs, where the disk's noise does not hide that.
func BenchmarkWatchedSyncs(b *testing.B) {
	const syncs = 2000
	store := b.TempDir()
	if err := unix.Mount("store", store, "tmpfs", 0, ""); err != nil {
		b.Fatal(err)
	}
	defer func() { _ = unix.Unmount(store, unix.MNT_DETACH) }()
	program := writer(b)
	start(b, "touch", store+"/journal").finish(0) // making it would count as a write
	spent := func() float64 {
		ns, _ := strconv.ParseFloat(start(b, "env", "-C", store, program, "syncs", fmt.Sprint(syncs)).finish(0), 64)
		return ns / syncs
	}
	var added []float64
	for b.Loop() {
		plain, watch := spent(), start(b, binary, "watch", store)
		watch.await("watching")
		added = append(added, spent()-plain)
		watch.interrupt(3, fmt.Sprint(2*syncs, " writes"))
	}
	slices.Sort(added)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added[len(added)/2], "added-ns/sync")
	b.ReportMetric(added[len(added)/2]/1e4, "added-%")
}
