// Package worker is the only code that touches the mount. A worker process is one lock owner: it
// uses raw descriptors, which no finaliser closes, and spawns nothing, since a fork would share its locks.
package worker

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/frugal"
	"locktrial/internal/wire"
)

// Worker holds one process's open files.
type Worker struct {
	umask uint32

	mu       sync.Mutex
	dir      int
	files    map[call.Handle]int
	mappings map[call.Handle][]byte
	aio      *aioContext

	done   atomic.Int64 // operations of the running loop
	halted atomic.Bool
}

// New returns a worker that reports umask as the one that applications on this host get.
func New(umask uint32) *Worker {
	return &Worker{umask: umask, dir: unix.AT_FDCWD, files: map[call.Handle]int{}, mappings: map[call.Handle][]byte{}}
}

// Serve answers requests until the input ends.
func (w *Worker) Serve(link *wire.Link) error {
	for {
		frame, err := link.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		request, err := wire.Decode[call.Request](frame)
		if err != nil {
			return err
		}
		if request.Afresh {
			w.reset()
		}
		answer := func() { link.Send(wire.Encode(frame.Channel, frame.Serial, w.Do(request))) }
		if request.Aside || request.Op == call.Measure || request.Lock.Action == call.Wait {
			startNow(answer)
		} else {
			answer()
		}
	}
}

// startNow returns once a goroutine is running. Left for another thread to find, it could wait out the
// timer slack, and a probe would take a call that has not begun for one that is blocked.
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
	reply.Began = readClock(unix.CLOCK_MONOTONIC)
	err := w.dispatch(request, &reply)
	reply.Took = readClock(unix.CLOCK_MONOTONIC) - reply.Began
	if err != nil {
		var isErrno bool
		if reply.Errno, isErrno = errors.AsType[unix.Errno](err); !isErrno {
			reply.Errno = unix.EINVAL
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
	case call.Doze:
		frugal.SlackenTimers(200 * time.Millisecond)
	case call.Batch, call.Chain:
		for i, step := range r.Batch {
			if reply.Batch = append(reply.Batch, w.Do(step)); r.Op == call.Chain && reply.Batch[i].Errno != 0 {
				break
			}
		}
	case call.Enter:
		err = w.enter(r.Path)
	case call.Survey:
		reply.Place, err = w.survey()
	case call.Measure:
		reply.Measured, err = w.measure(*r.Loop)
	case call.Progress:
		reply.Done = w.done.Load()
	case call.Halt:
		w.halted.Store(true)
	case call.Locking:
		reply.Conflict, err = lock(w.fd(r.File), r.Lock)
	case call.Load, call.Store:
		reply.Data, err = w.throughMapping(r)
	case call.Stat:
		reply.Stat, err = w.stat(r)
	case call.Open, call.Close, call.Dup, call.Read, call.Write, call.Append, call.WriteAIO,
		call.Fsync, call.Fdatasync, call.Truncate, call.Fallocate, call.Fill:
		reply.Data, err = w.onFile(r)
	default:
		err = w.onPath(r, reply)
	}
	return err
}

func readClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // it cannot fail for the clocks that every kernel has
	return time.Duration(now.Nano())
}

// uninterrupted repeats a call that a signal cut short. NLM, DLM, SMB and FUSE return EINTR despite SA_RESTART.
func uninterrupted(syscall func() error) error {
	for {
		if err := syscall(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
