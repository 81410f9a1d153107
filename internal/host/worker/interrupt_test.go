package worker

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
	"locktrial/internal/testkit/sharedfs"
)

// On this storage a cancelled wait frees the holder's lock, and so shows.
func TestTheRuntimesOwnSignalCancelsNoWait(t *testing.T) {
	share := sharedfs.New(t)
	share.Break(sharedfs.Defects{Flaw: sharedfs.InterruptFreesHolder})
	var files [2]*os.File
	for i, mount := range []*sharedfs.Mount{share.A, share.B} {
		file, err := os.Create(filepath.Join(mount.Dir, "lock"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		files[i] = file
	}
	if err := unix.Flock(int(files[0].Fd()), unix.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	asked, returned := make(chan struct{}, 8), make(chan error)
	share.B.SetHook(func(r sharedfs.Request) error {
		if r.Op == sharedfs.Flock {
			asked <- struct{}{}
		}
		return nil
	})
	w := &Worker{}
	go func() {
		returned <- w.waitForLock(int(files[1].Fd()), call.Lock{API: call.Flock, Action: call.Wait, Type: call.Exclusive})
	}()
	<-asked
	if err := unix.Tgkill(unix.Getpid(), w.waiter.Load().thread, unix.SIGURG); err != nil {
		t.Fatal(err)
	}
	select {
	case err := <-returned:
		t.Errorf("the wait ended with %v", err)
	case <-time.After(200 * time.Millisecond):
		if err := errors.Join(unix.Flock(int(files[0].Fd()), unix.LOCK_UN), <-returned); err != nil {
			t.Error(err)
		}
	}
}
