package worker

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// ring is one member's state in a hand-over.
type ring struct {
	call.Ring
	call.Raced
	w       *Worker
	fds     []int
	start   time.Time
	counter [call.CounterSize]byte
	// usualWait tends to the median time from a first refusal until the lock is free.
	usualWait time.Duration
}

// handOver goes round the ring until its budget ends or a counter is wrong. A member that leaves does
// not write, so the one behind it reads a wrong counter and leaves too.
func (w *Worker) handOver(part call.Ring) (*call.Raced, error) {
	r := &ring{Ring: part, w: w, start: time.Now()}
	for _, file := range part.Files {
		r.fds = append(r.fds, w.fd(file))
	}
	turn, err := 0, r.read(0)
	for ; err == nil && r.Turns[turn].Read == r.Counter(turn) && w.goesOn(r.Budget, r.Turns[turn].Locked, int64(turn)); turn++ {
		var locked bool
		if locked, err = r.lock(turn + 1); !locked {
			break
		}
		// The read comes straight after the lock, and the unlock straight after the sync, so that the storage has no time to catch up.
		if err = r.read(turn + 1); err == nil {
			err = r.write(turn)
		}
		err = errors.Join(err, r.unlock(turn))
	}
	// If this lock were freed, the ring could come round to one that has stuck, and its owner would free that too.
	if !r.GaveUp {
		err = errors.Join(err, r.unlock(turn))
	}
	return &r.Raced, err
}

func (r *ring) fd(turn int) int { return r.fds[turn%len(r.fds)] }

// failing remembers the first call that gave an error.
func (r *ring) failing(err error, op call.Op, l call.Lock) error {
	if err != nil && r.Failed == nil {
		r.Failed = &call.Request{Op: op, Lock: l, Size: call.CounterSize, Data: r.counter[:]}
	}
	return err
}

// lock takes a turn's lock. A member that polls gives up when its time is over.
func (r *ring) lock(turn int) (locked bool, err error) {
	r.w.done.Store(-int64(turn))
	defer r.w.done.Store(int64(turn))
	target := lockTarget{fd: r.fd(turn), lock: r.Lock(turn)}
	var firstRefused time.Duration
	for refusals := 0; ; refusals++ {
		if err = target.call(&target.lock); err == nil {
			r.noteWait(refusals, time.Since(r.start)-firstRefused)
			return true, nil
		}
		// A deadlock can be reported where there is none (fcntl(2), BUGS).
		if errno, _ := errors.AsType[unix.Errno](err); errno != unix.EDEADLK && (r.Blocking || !call.Reply{Errno: errno}.Refused()) {
			return false, r.failing(err, call.Locking, target.lock)
		}
		now := time.Since(r.start)
		if r.GaveUp = !r.w.goesOn(r.Budget, now, min(int64(turn), r.Enough)-1); r.GaveUp {
			return false, nil
		}
		// Polls must not crowd out the holder's own calls. So the second comes when the lock is usually free, and later ones grow rarer.
		if refusals == 0 {
			firstRefused = now
			pause(r.usualWait)
		} else {
			pause(min((now-firstRefused)/4, 20*time.Millisecond))
		}
	}
}

// noteWait shortens usualWait if the poll after it was granted, and lengthens it if not. Its limit keeps one stall from slowing many turns.
func (r *ring) noteWait(refusals int, waited time.Duration) {
	if refusals == 1 {
		r.usualWait -= r.usualWait / 5
	} else if refusals > 1 {
		r.usualWait = min(r.usualWait+max(r.usualWait/4, (waited-r.usualWait)/8), 100*time.Millisecond)
	}
}

func (r *ring) read(turn int) error {
	locked := time.Since(r.start)
	var got int
	err := retryEINTR(func() (err error) { got, err = pread(r.fd(turn), r.counter[:], 0); return err })
	if err == nil {
		r.Turns = append(r.Turns, call.Turn{Locked: locked, Read: call.ParseCounter(r.counter[:got])})
	}
	return r.failing(err, call.Read, call.Lock{})
}

func (r *ring) write(turn int) error {
	this := &r.Turns[turn]
	if !r.OnlyReads(turn) {
		if err := writeAt(r.fd(turn), call.AppendCounter(r.counter[:0], this.Read+1), 0); err != nil {
			return r.failing(err, call.Write, call.Lock{})
		}
		if r.Sync != "" {
			if err := syncFile(r.fd(turn), r.Sync); err != nil {
				return r.failing(err, r.Sync, call.Lock{})
			}
		}
	}
	this.Unlocking = time.Since(r.start)
	r.Slowest = max(r.Slowest, this.Unlocking-r.Turns[turn+1].Locked)
	return nil
}

func (r *ring) unlock(turn int) error {
	target := lockTarget{fd: r.fd(turn), unlock: call.Lock{API: r.API, Action: call.Unlock}}
	return r.failing(target.call(&target.unlock), call.Locking, target.unlock)
}
