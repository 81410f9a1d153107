// Package worker makes a run's system calls on the mount. A worker process is one lock owner. It uses raw
// descriptors, because a finaliser's close would drop its fcntl locks (fcntl(2)). It never forks, because the
// child would share its flock and OFD locks (flock(2)).
package worker

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
)

// Worker holds one process's open files.
type Worker struct {
	umask uint32

	mu       sync.Mutex
	dir      int
	files    map[call.Handle]int
	mappings map[call.Handle][]byte
	aio      *aioContext
	finished []call.Reply // of the latest batch

	done   atomic.Int64 // operations of the running loop
	halted atomic.Bool
	// waiter is the latest blocking lock call, while it lasts.
	waiter atomic.Pointer[waiter]
}

// New returns a worker that reports umask as the one that applications on this host get.
func New(umask uint32) *Worker {
	return &Worker{umask: umask, dir: unix.AT_FDCWD, files: map[call.Handle]int{}, mappings: map[call.Handle][]byte{}}
}

// Serve answers requests until the input ends.
func (w *Worker) Serve(link *protocol.Link) error {
	for {
		frame, err := link.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		request, err := protocol.Decode[call.Request](frame)
		if err != nil {
			return err
		}
		if request.ResetFirst {
			w.reset()
		}
		answer := func() { link.Send(protocol.Encode(frame.Channel, frame.Serial, w.Do(request))) }
		if request.Concurrent || request.Op == call.Measure || request.Lock.Action == call.Wait {
			startNow(answer)
		} else {
			answer()
		}
	}
}

// startNow returns once the goroutine is running. Otherwise the answer to a later ping could overtake
// it, and a probe would take a call that has not begun for one that is blocked.
func startNow(run func()) {
	var started atomic.Bool
	go func() {
		started.Store(true)
		run()
	}()
	for !started.Load() {
		runtime.Gosched()
	}
}

// Do carries out one request.
func (w *Worker) Do(request call.Request) call.Reply {
	var reply call.Reply
	reply.Began = proc.Clock(unix.CLOCK_MONOTONIC)
	err := w.dispatch(request, &reply)
	reply.Took = proc.Clock(unix.CLOCK_MONOTONIC) - reply.Began
	if err != nil {
		var isErrno bool
		if reply.Errno, isErrno = errors.AsType[unix.Errno](err); !isErrno {
			reply.Errno = unix.EINVAL
		}
		if count, is := errors.AsType[wrongCount](err); is {
			reply.WrongCount = int(count)
		}
		reply.Local = !isErrno || errors.Is(err, errLocal)
	}
	return reply
}

// errLocal marks an error that says nothing about the storage.
var errLocal = errors.New("a limit of this host")

func (w *Worker) dispatch(r call.Request, reply *call.Reply) (err error) {
	switch r.Op {
	case call.Ping:
	case call.Reset:
		w.reset()
	case call.Batch, call.Chain:
		reply.Batch = w.batch(r)
	case call.Finished:
		w.mu.Lock()
		reply.Batch = w.finished
		w.mu.Unlock()
	case call.Enter:
		err = w.enter(r.Path)
	case call.DescribeDir:
		reply.Dir, err = w.describeDir()
	case call.Measure:
		reply.Measured, err = w.measure(*r.Loop)
	case call.Sweep:
		reply.Batch = w.sweep(r.Batch, r.Pace)
	case call.KeepTrying:
		reply.Raced = w.tryLoop(*r.Tries, r.Batch)
	case call.HandOver:
		reply.Raced, err = w.handOver(*r.Ring)
	case call.Progress:
		reply.Done = w.done.Load()
	case call.Halt:
		w.halted.Store(true)
	case call.Interrupt:
		err = w.interrupt()
	case call.Locking:
		if r.Lock.Action == call.Wait {
			return w.waitForLock(w.fd(r.File), r.Lock)
		}
		reply.Conflict, err = lock(w.fd(r.File), r.Lock)
	case call.ListLocks:
		reply.Listed = len(proc.ParseLocks(proc.Text(fmt.Sprintf("/proc/self/fdinfo/%d", w.fd(r.File)))))
	case call.Load, call.Store:
		reply.Data, err = w.throughMapping(r)
	case call.Watch:
		err = w.watch(r.File, r.Path)
	case call.Events:
		_, err = unix.Read(w.fd(r.File), make([]byte, 4096))
	case call.Stat:
		reply.Stat, err = w.stat(r)
	case call.Open, call.Close, call.Dup, call.Read, call.Write, call.Append, call.WriteAIO,
		call.Fsync, call.Fdatasync, call.Truncate, call.Fallocate, call.Chmod, call.Fill:
		reply.Data, err = w.onFile(r)
	default:
		err = w.onPath(r, reply)
	}
	return err
}

// retryEINTR repeats an interrupted call. NLM, DLM, SMB and FUSE return EINTR despite SA_RESTART.
func retryEINTR(syscall func() error) error {
	for {
		if err := syscall(); err != unix.EINTR { //nolint:errorlint // a system call's error is not wrapped, and errors.Is would slow the races
			return err
		}
	}
}
