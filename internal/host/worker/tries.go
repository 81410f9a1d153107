package worker

import (
	"errors"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// mostUnrefused bounds the history of a TryLoop.
const mostUnrefused = 16

// longestBurst is the most tries between two readings of the clock.
const longestBurst = 64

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
	// isRecord says that the try is an fcntl call, with the command and the record.
	isRecord bool
	command  int
	record   unix.Flock_t
}

// tryLoop expects each try to be refused. It makes the other calls in between.
func (w *Worker) tryLoop(loop call.TryLoop, others []call.Request) *call.Raced {
	c := &contender{loop: loop, Tried: call.Tried{Others: loop.Others}}
	for _, target := range loop.Targets {
		command, record := recordLock(target.Lock)
		unlock := call.Lock{API: target.Lock.API, Action: call.Unlock}
		isRecord := target.Lock.API == call.Fcntl || target.Lock.API == call.OFD
		c.targets = append(c.targets, preparedTry{lockTarget{w.fd(target.File), target.Lock, unlock}, isRecord, command, record})
	}
	start := time.Now()
	var now, onOthers, slowest time.Duration
	var scheduler yielder
	for burst, sound := 1, true; sound && w.goesOn(loop.Budget, now, c.Tries); {
		// Each of the other calls comes once at the start, for slow storage. Then they get a hundredth of the time, to keep the speed.
		if len(others) > 0 && c.Tries >= c.afterOther && (c.Others < len(others) || 100*onOthers < now) {
			onOthers += c.makeOther(w, others)
		}
		sound = c.try(burst)
		took := time.Since(start) - now
		now, slowest = now+took, max(slowest, took)
		// On a local disk the clock would cost a tenth of a try, so quick tries come in bursts between its readings.
		if burst = min(2*burst, longestBurst); took > 100*time.Microsecond || c.Others < len(others) {
			burst = 1
		}
		scheduler.yield(now)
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

// try makes so many tries, and reports whether the loop can go on. The longest burst comes only where a try takes microseconds,
// and so waits for no server. Its tries bypass the scheduler, whose bookkeeping would take a tenth of their time.
func (c *contender) try(count int) bool {
	for range count {
		target, errno := &c.targets[c.next], unix.EINTR
		if count == longestBurst && target.isRecord {
			_, _, errno = syscall.RawSyscall6(unix.SYS_FCNTL, uintptr(target.fd), uintptr(target.command), uintptr(unsafe.Pointer(&target.record)), 0, 0, 0)
		}
		if errno == unix.EINTR {
			errno, _ = errors.AsType[unix.Errno](target.call(&target.lock))
		}
		if errno != unix.EAGAIN && !c.keepUnrefused(errno) {
			return false
		}
		if c.Tries, c.next = c.Tries+1, c.next+1; c.next == len(c.targets) {
			c.next = 0
		}
	}
	return len(c.Unrefused) < mostUnrefused
}

// keepUnrefused records a try unless it was refused. It gives up a lock that it got, so that the next try counts again.
func (c *contender) keepUnrefused(errno unix.Errno) (goesOn bool) {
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
