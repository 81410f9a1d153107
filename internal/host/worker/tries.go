package worker

import (
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// mostUnrefused bounds the history of a TryLoop.
const mostUnrefused = 16

// longestBurst is how long a TryLoop may take to notice that it was halted.
const longestBurst = 250 * time.Millisecond

// contender is the state of a TryLoop.
type contender struct {
	call.Tried
	loop    call.TryLoop
	targets []preparedTry
	next    int // of the targets
	slowest time.Duration
	// lastOther is the other call that was made last, and afterOther the count at which every target has been tried since.
	lastOther  int
	afterOther int64
}

// tryLoop expects each try to be refused. It makes the other calls in between.
func (w *Worker) tryLoop(loop call.TryLoop, others []call.Request) *call.Raced {
	c := &contender{loop: loop, Tried: call.Tried{Others: loop.Others}}
	for _, target := range loop.Targets {
		c.targets = append(c.targets, prepareTry(w.fd(target.File), target.Lock))
	}
	// Each of the other calls comes once at the start, for slow storage. Then they get 0.5% of the time, to keep the speed.
	start, otherDue := time.Now(), time.Duration(0)
	for now, sound := time.Duration(0), true; sound && len(c.Unrefused) < mostUnrefused && w.goesOn(loop.Budget, now, c.Tries); now = time.Since(start) {
		length := min(loop.Time-now, longestBurst)
		if len(others) > 0 {
			if c.Tries >= c.afterOther && (c.Others < len(others) || otherDue <= now) {
				took := c.makeOther(w, others)
				otherDue, c.slowest = otherDue+200*took, max(c.slowest, took)
			}
			if length = min(length, otherDue-now); c.Others < len(others) {
				length = 0
			}
		}
		if errno, refused := c.burst(length); !refused && errno != unix.EINTR {
			sound = c.keepUnrefused(errno)
		}
	}
	return &call.Raced{Tried: c.Tried, Slowest: c.slowest}
}

// makeOther makes the next of the other calls, and returns how long it took.
func (c *contender) makeOther(w *Worker, others []call.Request) time.Duration {
	c.lastOther, c.afterOther = c.Others%len(others), c.Tries+int64(len(c.targets))
	c.Others++
	made := w.Do(others[c.lastOther])
	for i, reply := range made.Batch {
		if step := others[c.lastOther].Batch[i]; step.Lock.Action == call.Try && step.Lock.Type == call.Exclusive && reply.Errno == 0 {
			c.Unrefused = append(c.Unrefused, call.Unrefused{Number: c.Tries, Request: step, After: c.lastOther})
		}
	}
	return made.Took
}

// keepUnrefused records a try that was not refused. It gives up a lock that it got, so that the next try counts again.
func (c *contender) keepUnrefused(errno unix.Errno) (goesOn bool) {
	try := call.Unrefused{Number: c.Tries, Request: c.loop.Targets[c.next], Errno: errno, After: -1}
	if c.Tries < c.afterOther {
		try.After = c.lastOther
	}
	if c.Unrefused = append(c.Unrefused, try); errno != 0 {
		return false
	}
	target := &c.targets[c.next]
	_ = target.call(&target.unlock) // the wrong grant is the finding
	c.count()
	return true
}
