package live

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
)

func TestWaitersAreFoundInProc(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "store.lock")
	holder, err := os.Create(path)
	check(err)
	defer holder.Close()
	second, err := os.Create(path)
	check(err)
	defer second.Close()
	mount, err := FindMount(t.Context(), nil, path)
	check(err)
	elsewhere, err := FindMount(t.Context(), nil, "/proc")
	check(err)

	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: 3, Len: 5}
	check(unix.FcntlFlock(holder.Fd(), unix.F_OFD_SETLK, &lock))
	granted := make(chan error, 1)
	go func() { granted <- unix.FcntlFlock(second.Fd(), unix.F_OFD_SETLKW, &lock) }()
	self := []int{os.Getpid(), os.Getpid()}
	var waiters []waiter
	for deadline := time.Now().Add(time.Minute); len(waiters) == 0 && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		waiters = findWaiters(mount, self)
	}
	calls := stillWaiting(waiters, nil, 10, 30)
	if len(calls) != 1 {
		t.Fatalf("found %+v", calls)
	}
	want := bpf.Call{
		Process: bpf.Process{PID: os.Getpid(), Name: proc.Text("/proc/self/comm")}, Start: 10, Duration: 20,
		Syscall: "fcntl", Command: unix.F_OFD_SETLKW, Lock: lock, File: "store.lock",
		Inode: calls[0].Inode, // fdinfo has it only since Linux 5.14
	}
	if diff := cmp.Diff(want, calls[0]); diff != "" {
		t.Error(diff)
	}
	if len(findWaiters(elsewhere, self)) != 0 || len(stillWaiting(waiters, calls, 10, 30)) != 0 {
		t.Error("it is also listed for another mount, or beside its traced twin")
	}

	check(holder.Close())
	check(<-granted)
	if calls := stillWaiting(waiters, nil, 10, 30); len(calls) != 0 {
		t.Errorf("granted, but listed: %+v", calls)
	}
}
