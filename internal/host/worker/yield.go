package worker

import (
	"runtime"
	"time"
)

// yielder keeps the Go runtime from preempting a loop. The runtime preempts a goroutine that has run for 10 ms, in system
// calls too, and its monitor thread then wakes some sixty times, which costs far more than a yield.
type yielder struct{ last time.Duration }

// yield lets the scheduler run if that is due, and reports whether it did. Now is the time since the loop began.
func (y *yielder) yield(now time.Duration) bool {
	if now-y.last < 6*time.Millisecond {
		return false
	}
	runtime.Gosched()
	y.last = now
	return true
}
