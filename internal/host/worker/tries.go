package worker

import (
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// mostUnrefused bounds the history of a TryLoop.
const mostUnrefused = 16

// contender is the state of a TryLoop.
type contender struct {
	call.Tried
	loop    call.TryLoop
	targets []preparedTry
	next    int // of the targets
	// lastOther is the other call that was made last, and afterOther the count at which every target has been tried since.
	lastOther  int
	afterOther int64
}

// preparedTry has a try's arguments ready, since working them out would take as long as a local disk takes to refuse it.
type preparedTry struct {
	lockTarget
	command int
	record  unix.Flock_t
}

func (t *preparedTry) try() error {
	if t.lock.API == call.Fcntl || t.lock.API == call.OFD {
		return fcntl(t.fd, t.command, &t.record)
	}
	return t.call(&t.lock)
}

// tryLoop expects each try to be refused. It makes the other calls in between.
func (w *Worker) tryLoop(loop call.TryLoop, others []call.Request) *call.Raced {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c := &contender{loop: loop, Tried: call.Tried{Others: loop.Others}}
	for _, target := range loop.Targets {
		command, record := recordLock(target.Lock)
		unlock := call.Lock{API: target.Lock.API, Action: call.Unlock}
		c.targets = append(c.targets, preparedTry{lockTarget{w.fd(target.File), target.Lock, unlock}, command, record})
	}
	start := time.Now()
	var now, onOthers, slowest time.Duration
	for burst, sound := 1, true; sound && w.goesOn(loop.Budget, now, c.Tries); {
		// Each of the other calls comes once at the start, for slow storage. Then they get a hundredth of the time, to keep the speed.
		if len(others) > 0 && c.Tries >= c.afterOther && (c.Others < len(others) || 100*onOthers < now) {
			onOthers += c.makeOther(w, others)
		}
		sound = c.try(burst)
		took := time.Since(start) - now
		now, slowest = now+took, max(slowest, took)
		// On a local disk the clock would cost a tenth of a try, so quick tries come in bursts between its readings.
		if burst = min(2*burst, 64); took > 100*time.Microsecond || c.Others < len(others) {
			burst = 1
		}
	}
	return &call.Raced{Tried: c.Tried, Slowest: slowest}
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

// try makes so many tries, and reports whether the loop can go on.
func (c *contender) try(count int) bool {
	for range count {
		//nolint:errorlint // a system call's errno is never wrapped, and errors.Is would slow the loop
		if err := c.targets[c.next].try(); err != unix.EAGAIN && !c.keepUnrefused(err) {
			return false
		}
		if c.Tries, c.next = c.Tries+1, c.next+1; c.next == len(c.targets) {
			c.next = 0
		}
	}
	return len(c.Unrefused) < mostUnrefused
}

// keepUnrefused records a try unless it was refused. It gives up a lock that it got, so that the next try counts again.
func (c *contender) keepUnrefused(err error) (goesOn bool) {
	errno, _ := errors.AsType[unix.Errno](err)
	if (call.Reply{Errno: errno}).Refused() {
		return true
	}
	if len(c.Unrefused) >= mostUnrefused {
		return false
	}
	try := call.Unrefused{Number: c.Tries, Request: c.loop.Targets[c.next], Errno: errno, After: -1}
	if c.Tries < c.afterOther {
		try.After = c.lastOther
	}
	if c.Unrefused = append(c.Unrefused, try); errno != 0 {
		return false
	}
	target := &c.targets[c.next]
	_ = target.call(&target.unlock) // the wrong grant is the finding
	return true
}
