package worker

import (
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
