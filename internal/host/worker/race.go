package worker

import (
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// goesOn reports whether a loop that has made count operations must make another.
func (w *Worker) goesOn(budget call.Budget, spent time.Duration, count int64) bool {
	return !w.halted.Load() && budget.Allows(spent, count)
}

// pause waits more exactly than time.Sleep, whose timers can be a millisecond late.
func pause(d time.Duration) {
	if d >= 50*time.Microsecond { // the kernel's own timer slack: see PR_SET_TIMERSLACK in prctl(2)
		_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) // a signal only shortens it
		return
	}
	for start := time.Now(); time.Since(start) < d; {
		continue // spinning is the only wait that is this short
	}
}

// sweep makes calls that other hosts make too, in the same order, and of which only one host's can succeed.
// It pauses for longer after each win in a row. So the others catch up, and the hosts stay level
// without a common clock.
func (w *Worker) sweep(calls []call.Request, pace time.Duration) (replies []call.Reply) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	replies = make([]call.Reply, len(calls))
	lead := 1.0
	for i, request := range calls {
		if replies[i] = w.Do(request); replies[i].Errno != 0 {
			lead = 1
			continue
		}
		took := replies[i].Took
		// A host that is overtaken in a pause as long as two calls has not collided. Calls of a few microseconds
		// need longer pauses all the same, to make up for a late start.
		pause(max(pace-took, 0) + min(time.Duration((lead-1)*float64(max(took, pace))), max(5*took/4, time.Millisecond)))
		lead = min(1.5*lead, 1e4)
	}
	return replies
}

// preparedLock returns the target's lock call. It builds the arguments of fcntl once, for a loop on fast storage.
func (s *lockTarget) preparedLock() func() error {
	if s.lock.API != call.Fcntl && s.lock.API != call.OFD {
		return func() error { return s.call(&s.lock) }
	}
	command, record := recordLock(s.lock)
	return func() error {
		for {
			if err := unix.FcntlFlock(uintptr(s.fd), command, &record); err != unix.EINTR {
				return err
			}
		}
	}
}

// tryLoop expects each try to be refused. It gives up a lock that it gets, so that the next try counts again.
func (w *Worker) tryLoop(loop call.TryLoop, meanwhile []call.Request) *call.Raced {
	const mostUnrefused = 16
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	targets, tries := make([]lockTarget, len(loop.Targets)), make([]func() error, len(loop.Targets))
	for i, target := range loop.Targets {
		targets[i] = lockTarget{fd: w.fd(target.File), lock: target.Lock, unlock: call.Lock{API: target.Lock.API, Action: call.Unlock}}
		tries[i] = targets[i].preparedLock()
	}
	raced := new(call.Raced)
	tried := &raced.Tried
	start := time.Now()
	var now, onOthers time.Duration
	for other, last := 0, -1; w.goesOn(loop.Budget, now, tried.Tries) && len(tried.Unrefused) < mostUnrefused; tried.Tries++ {
		at := int(tried.Tries % int64(len(targets)))
		// Each of the other calls comes once at the start, for slow storage. Then they get a fiftieth of the time, to keep the speed.
		if early := other < len(meanwhile); at == 0 && len(meanwhile) > 0 && (early || 50*onOthers < now) {
			last, other = other%len(meanwhile), other+1
			made := w.Do(meanwhile[last])
			onOthers += made.Took
			for i, reply := range made.Batch {
				if step := meanwhile[last].Batch[i]; step.Lock.Action == call.Try && step.Lock.Type == call.Exclusive && reply.Errno == 0 {
					tried.Unrefused = append(tried.Unrefused, call.Unrefused{Number: tried.Tries, Request: step, After: last})
				}
			}
		} else if at == 0 {
			last = -1
		}
		err := tries[at]()
		began := now
		now = time.Since(start)
		raced.Slowest = max(raced.Slowest, now-began)
		if errno, _ := errors.AsType[unix.Errno](err); !(call.Reply{Errno: errno}).Refused() {
			tried.Unrefused = append(tried.Unrefused, call.Unrefused{Number: tried.Tries, Request: loop.Targets[at], Errno: errno, After: last})
			if errno != 0 {
				break
			}
			_ = targets[at].call(&targets[at].unlock) // the wrong grant is the finding
		}
	}
	return raced
}
