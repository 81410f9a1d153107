package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/results"
)

const (
	// These bound the memory, and the saved file.
	mostHolds, mostWrites = 200_000, 100_000
	mostAlarms            = 100
	mostWritten           = 20
	// forgetTakeover is how long after a late release the old holder's writes still raise an alarm.
	forgetTakeover = time.Hour
)

// checker sets the hosts' holds and writes against each other. It reads no clock and reaches no host.
type checker struct {
	sessions []*session
	// holds, by file, and writes are those that may still meet something that another host has yet to report.
	holds     map[string][]*hold
	writes    []*writes
	takeovers map[takeoverKey]*takeover
	alarms    []results.Alarm

	// sameInodes says that the hosts agree on inode numbers, and flockIsRange that the storage takes a flock for a
	// lock on the whole range, as NFS and SMB do.
	sameInodes, flockIsRange bool

	onAlarm    func(results.Alarm)
	onTakeover func(old, by *hold)
	onOverflow func()
}

type takeoverKey struct {
	loser *session
	file  string
}

// takeover is a lock that one host got while another had not given it up.
type takeover struct {
	old, by *hold
	// regained is when the old host took the lock again, on its own clock.
	regained time.Duration
}

// check judges what has been reported. It may see the same holds again, when they have grown.
func (c *checker) check(now time.Duration) {
	for _, file := range slices.Sorted(maps.Keys(c.holds)) {
		c.sweep(c.holds[file], now)
	}
	// A host that was only slow to report may turn out to have released its lock in time.
	maps.DeleteFunc(c.takeovers, func(_ takeoverKey, t *takeover) bool { return t.old.Delivered && t.old.certain.to <= t.by.certain.from })
	for _, t := range c.takeovers {
		for _, w := range c.writes {
			c.checkWrites(t, w)
		}
	}
	c.forget(now)
}

// sweep goes through one file's holds in the order of their starts, so that each meets only those that had not ended.
func (c *checker) sweep(holds []*hold, now time.Duration) {
	slices.SortStableFunc(holds, func(a, b *hold) int { return cmp.Compare(a.certain.from, b.certain.from) })
	var open []*hold
	for _, later := range holds {
		open = slices.DeleteFunc(open, func(h *hold) bool {
			return h.Released && h.certain.to <= later.certain.from && !h.cutOffAt(later.certain.from, now)
		})
		for _, earlier := range open {
			if c.conflict(earlier, later) {
				c.checkPair(earlier, later, now)
			}
		}
		if t := c.takeovers[takeoverKey{later.on, later.File}]; t != nil && later.certain.from > t.by.certain.from && later.Excludes(t.by.Lock) {
			t.regained = min(t.regained, later.From)
		}
		open = append(open, later)
	}
}

func (c *checker) conflict(a, b *hold) bool {
	return a.on != b.on && a.Excludes(b.Lock) && (c.flockIsRange || (a.API == proc.Flock) == (b.API == proc.Flock))
}

// cutOffAt reports whether the hold's host could not reach the storage at a time, and had the lock when that began.
// A release that it made meanwhile may have reached nobody.
func (h *hold) cutOffAt(at, now time.Duration) bool {
	stall, found := h.on.stallAt(at, now)
	return found && (!h.Released || !h.Delivered && h.certain.to >= stall.from)
}

func (c *checker) checkPair(earlier, later *hold, now time.Duration) {
	overlap := earlier.certain.to > later.certain.from && later.certain.to > earlier.certain.from
	// Programs that delete their lock file do so just before they unlock it, and the next holder makes a new one.
	if overlap && c.sameInodes && earlier.Inode != later.Inode {
		overlap = earlier.certain.to > later.certain.from+time.Second
	}
	if !earlier.takenOver && (overlap || earlier.cutOffAt(later.certain.from, now)) {
		earlier.takenOver = true
		c.takeovers[takeoverKey{earlier.on, earlier.File}] = &takeover{earlier, later, forever}
		c.onTakeover(earlier, later)
	}
	// A server rightly gives away the lock of a host that is cut off, or that it has told of the loss.
	both := earlier.on.inTouch(span{later.certain.from, earlier.valid})
	if overlap && both.from < both.to && (both.from == later.certain.from || both.from < later.valid) {
		c.raise(results.AlarmTwoHolders, earlier, later, span{both.from, max(both.from, min(both.to, later.valid))}, func(*results.Alarm) {})
	}
}

// checkWrites counts a host's writes after it lost a lock. Any of its processes counts while the lock is still
// thought to be held, and after that only the old holder.
func (c *checker) checkWrites(t *takeover, w *writes) {
	if w.counted || w.on != t.old.on {
		return
	}
	late := func(hostTime, earliest time.Duration) bool {
		return earliest > t.by.certain.from && hostTime < t.regained && (!t.old.Released || hostTime < t.old.Until || w.PID == t.old.PID)
	}
	first, last := late(w.First, w.first), late(w.Last, w.last)
	count, during := w.Count, span{w.first, w.last}
	switch {
	case !first && !last:
		return
	case !first:
		count, during.from = 1, w.last
	case !last:
		count, during.to = 1, w.first
	}
	w.counted = true
	c.raise(results.AlarmTwoWriters, t.old, t.by, during, func(alarm *results.Alarm) {
		if alarm.Writes += count; len(alarm.Written) < mostWritten {
			alarm.Written = distinct.Append(alarm.Written, w.File)
		}
	})
}

// raise makes an alarm, or extends the one that the file and the hosts have.
func (c *checker) raise(kind results.AlarmKind, old, by *hold, during span, add func(*results.Alarm)) {
	i := slices.IndexFunc(c.alarms, func(a results.Alarm) bool {
		return a.Kind == kind && a.File == old.File && a.Old.Host == old.on.Host && a.New.Host == by.on.Host
	})
	if i >= 0 {
		c.alarms[i].From, c.alarms[i].To = min(c.alarms[i].From, during.from), max(c.alarms[i].To, during.to)
		add(&c.alarms[i])
	} else if len(c.alarms) < mostAlarms {
		alarm := results.Alarm{Kind: kind, From: during.from, To: during.to, File: old.File, Old: old.process(), New: by.process()}
		add(&alarm)
		c.alarms = append(c.alarms, alarm)
		c.onAlarm(alarm)
	}
}

// forget drops what no later report can meet.
func (c *checker) forget(now time.Duration) {
	horizon := now
	for _, s := range c.sessions {
		if !s.gone {
			horizon = min(horizon, s.reported)
		}
	}
	horizon -= stallAfter + time.Second
	kept := 0
	for file, holds := range c.holds {
		c.holds[file] = slices.DeleteFunc(holds, func(h *hold) bool {
			return h.Released && h.certain.to < horizon && !h.cutOffAt(horizon, now) || h.on.gone && h.takenOver
		})
		if kept += len(c.holds[file]); len(c.holds[file]) == 0 {
			delete(c.holds, file)
		}
	}
	c.writes = slices.DeleteFunc(c.writes, func(w *writes) bool { return w.counted || w.last < horizon })
	maps.DeleteFunc(c.takeovers, func(_ takeoverKey, t *takeover) bool { return t.old.Released && t.old.certain.to < now-forgetTakeover })
	if kept > mostHolds || len(c.writes) > mostWrites || len(c.takeovers) > mostWrites {
		c.drop(func(h *hold) bool { return h.Released })
		c.writes = nil
		clear(c.takeovers)
		c.onOverflow()
	}
}

func (c *checker) drop(unwanted func(*hold) bool) {
	for file, holds := range c.holds {
		c.holds[file] = slices.DeleteFunc(holds, unwanted)
	}
}

// addHold takes in a hold, or the news of one that is known. It returns the hold and its state before.
func (c *checker) addHold(s *session, reported protocol.Hold, o offset) (h *hold, before protocol.Hold) {
	if h = s.held[reported.ID]; h == nil {
		h = &hold{on: s, certain: span{from: o.latest(reported.From)}}
		s.held[reported.ID], c.holds[reported.File] = h, append(c.holds[reported.File], h)
		s.Locks++
	}
	before, h.Hold = h.Hold, reported
	// A time that has not changed keeps the offset that held then.
	if reported.Until != before.Until {
		h.certain.to = o.earliest(reported.Until)
	}
	if reported.Lost == 0 {
		h.valid = h.certain.to
	} else if before.Lost == 0 {
		h.valid = min(h.certain.to, o.earliest(reported.Lost))
	}
	if reported.Released {
		delete(s.held, reported.ID)
	}
	return h, before
}

func (c *checker) addWrites(s *session, reported protocol.Writes, o offset) *writes {
	w := &writes{Writes: reported, on: s, first: o.earliest(reported.First), last: o.earliest(reported.Last)}
	c.writes, s.Writes = append(c.writes, w), s.Writes+reported.Count
	return w
}
