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

// timerSlack is how late the kernel may end a sleep: see PR_SET_TIMERSLACK in prctl(2).
const timerSlack = 50 * time.Microsecond

// pause waits more exactly than time.Sleep, whose timers can be a millisecond late.
func pause(d time.Duration) {
	if d < timerSlack {
		pauseUntil(time.Now().Add(d))
	} else {
		nanosleep(d)
	}
}

// nanosleep ignores its error, since a signal only shortens the sleep.
func nanosleep(d time.Duration) { _ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) }

// pauseUntil is exact to a microsecond, since it spins for the last part of the wait.
func pauseUntil(due time.Time) {
	for left := time.Until(due); left > 0; left = time.Until(due) {
		if left > 3*timerSlack {
			nanosleep(left - 2*timerSlack)
		}
	}
}

// sweep makes calls that other hosts make too, in the same order, and of which only one host's can succeed.
// They begin a pace apart, and later after each win in a row. So the others catch up, and the hosts stay level
// without a common clock.
func (w *Worker) sweep(calls []call.Request, pace time.Duration) (replies []call.Reply) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	replies = make([]call.Reply, len(calls))
	lead, due := 1.0, time.Now()
	for i, request := range calls {
		pauseUntil(due)
		replies[i] = w.Do(request)
		// A host that is less than a round late makes up for it.
		if due = due.Add(pace); time.Since(due) > pace {
			due = time.Now().Add(-pace)
		}
		if replies[i].Errno != 0 {
			lead = 1
			continue
		}
		took := replies[i].Took
		// A host that is overtaken in a pause as long as two calls has not collided. Calls of a few microseconds
		// need longer pauses all the same, to make up for a late start.
		due = due.Add(min(time.Duration((lead-1)*float64(took)), max(5*took/4, time.Millisecond)))
		lead = min(1.5*lead, 1e4)
	}
	return replies
}
