package worker

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// waiter is a thread in a blocking lock call.
type waiter struct {
	thread      int
	interrupted atomic.Bool
}

// waitForLock makes a blocking lock call. It gives EINTR only once that has been asked for.
func (w *Worker) waitForLock(fd int, l call.Lock) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The Go runtime preempts with SIGURG. The storage would see a wait that is cancelled and made again, which no
	// transcript shows.
	var before unix.Sigset_t
	preemption := unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGURG - 1)}}
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &preemption, &before); err != nil {
		return errors.Join(errLocal, err)
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }() // the same call has just worked
	this := &waiter{thread: unix.Gettid()}
	w.waiter.Store(this)
	defer w.waiter.CompareAndSwap(this, nil)
	for {
		if _, err := lockOnce(fd, l); !errors.Is(err, unix.EINTR) || this.interrupted.Load() {
			return err
		}
	}
}

// interrupt signals the thread that waits for a lock, if there is one.
func (w *Worker) interrupt() error {
	waiting := w.waiter.Load()
	if waiting == nil {
		return nil
	} else if err := stopRestarting(); err != nil {
		return errors.Join(errLocal, err)
	}
	waiting.interrupted.Store(true)
	return unix.Tgkill(unix.Getpid(), waiting.thread, unix.SIGUSR1)
}

// stopRestarting does what siginterrupt(3) does for SIGUSR1. Go installs every handler with SA_RESTART, and has no call to undo that.
var stopRestarting = sync.OnceValue(func() error {
	const restart = 0x10000000
	// The kernel's struct sigaction is the same on amd64 and arm64.
	type sigaction struct{ handler, flags, restorer, mask uint64 }
	var action sigaction
	exchange := func(next, old *sigaction) error {
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGUSR1),
			uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(action.mask), 0, 0)
		if errno != 0 {
			return errno
		}
		return nil
	}
	if err := exchange(nil, &action); err != nil {
		return err
	}
	action.flags &^= restart
	return exchange(&action, nil)
})
