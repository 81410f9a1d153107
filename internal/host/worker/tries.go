package worker

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

const (
	// mostUnrefused bounds the history of a TryLoop.
	mostUnrefused = 16
	// triesPerOther gives the tries this many times as long as the other calls, so that those do not slow the race.
	triesPerOther = 200
)

// contender is the state of a TryLoop.
type contender struct {
	call.Tried
	loop    call.TryLoop
	targets []lockTarget
	// lastOther is the other call that was made last.
	lastOther int
	// allTriedAt is the count of tries at which every target has been tried since that call.
	allTriedAt int64
}

// tryLoop expects each try to be refused. It makes the other calls in between.
func (w *Worker) tryLoop(loop call.TryLoop, others []call.Request) *call.Raced {
	c := &contender{loop: loop, Tried: call.Tried{Others: loop.Others}}
	for _, target := range loop.Targets {
		unlock := call.Lock{API: target.Lock.API, Action: call.Unlock}
		c.targets = append(c.targets, lockTarget{w.fd(target.File), target.Lock, unlock})
	}
	start := time.Now()
	var now, due, otherDue, slowest time.Duration
	for sound := true; sound && len(c.Unrefused) < mostUnrefused && w.goesOn(loop.Budget, now, c.Tries); {
		// The first round of other calls is not spread out, or slow storage would never reach the last.
		if len(others) > 0 && c.Tries >= c.allTriedAt && (c.Others < len(others) || otherDue <= now) {
			otherDue += triesPerOther * c.makeOther(w, others)
		} else {
			sound = c.try()
		}
		before := now
		now = time.Since(start)
		slowest = max(slowest, now-before)
		// Time that was lost in a stall is not made up for, since that would be a burst.
		if due = max(due, before-time.Millisecond) + loop.Pace; due-now > time.Millisecond {
			nanosleep(due - now)
			now = time.Since(start)
		}
	}
	return &call.Raced{Tried: c.Tried, Slowest: slowest}
}

// makeOther makes the next of the other calls, and returns how long it took.
func (c *contender) makeOther(w *Worker, others []call.Request) time.Duration {
	c.lastOther, c.allTriedAt = c.Others%len(others), c.Tries+int64(len(c.targets))
	c.Others++
	made := w.Do(others[c.lastOther])
	for i, reply := range made.Batch {
		step := others[c.lastOther].Batch[i]
		if step.Lock.Action == call.Try && step.Lock.Type == call.Exclusive && reply.Errno == 0 {
			c.Unrefused = append(c.Unrefused, call.Unrefused{Number: c.Tries, Request: step, After: c.lastOther})
		}
	}
	return made.Took
}

// try tries the next target, and records it unless it was refused. It returns false after an error.
func (c *contender) try() bool {
	next := c.Tries % int64(len(c.targets))
	target := &c.targets[next]
	errno, _ := errors.AsType[unix.Errno](target.call(&target.lock))
	if !(call.Reply{Errno: errno}).Refused() {
		try := call.Unrefused{Number: c.Tries, Request: c.loop.Targets[next], Errno: errno, After: -1}
		if c.Tries < c.allTriedAt {
			try.After = c.lastOther
		}
		c.Unrefused = append(c.Unrefused, try)
		if errno != 0 {
			return false
		}
		_ = target.call(&target.unlock) // so that the next try counts again; the wrong grant is the finding
	}
	c.Tries++
	return true
}
