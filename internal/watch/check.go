package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	// holds, by file, writes and waits are those that may still meet something that another host has yet to report.
	holds     map[string][]*hold
	writes    []*writes
	waits     []wait
	takeovers map[takeoverKey]*takeover
	alarms    []results.Alarm
	// recent has the latest writes to each file that have been judged.
	recent map[string][]*writes

	// sameInodes says that the hosts agree on inode numbers, and flockIsRange that the storage takes a flock for a
	// lock on the whole range, as NFS and SMB do.
	sameInodes, flockIsRange bool
	// unmatched has the pairs of hosts whose targets could not be shown to be one directory.
	unmatched map[hostPair]bool

	onAlarm    func(results.Alarm)
	onTakeover func(old, by *hold)
	onGap      func(at time.Duration, host, why string)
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
	c.checkNames()
	// A host that was only slow to report may turn out to have released its lock in time.
	maps.DeleteFunc(c.takeovers, func(_ takeoverKey, t *takeover) bool { return t.old.Delivered && t.old.certain.to <= t.by.certain.from })
	for _, t := range c.takeovers {
		for _, w := range c.writes {
			c.checkWrites(t, w)
		}
	}
	c.judgeWrites(c.reportedByAll(now) - foundWithin)
	c.judgeWaits(c.reportedByAll(now) - foundWithin)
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

// checkNames finds conflicting holds on one file under two names, as after a rename or through a hard link. That is
// only a gap, since a new file can get the number of one that was deleted.
func (c *checker) checkNames() {
	if !c.sameInodes {
		return
	}
	all := slices.SortedFunc(slices.Values(slices.Concat(slices.Collect(maps.Values(c.holds))...)), func(a, b *hold) int {
		return cmp.Compare(a.certain.from, b.certain.from)
	})
	open := map[uint64][]*hold{}
	for _, later := range all {
		open[later.Inode] = slices.DeleteFunc(open[later.Inode], func(h *hold) bool { return h.valid <= later.certain.from })
		for _, earlier := range open[later.Inode] {
			if earlier.File != later.File && earlier.on != later.on && c.excludes(earlier.Lock, later.Lock) && later.valid > earlier.certain.from {
				const why = "%s and %s both seem to have held the lock on one file, as %s and as %s"
				c.onGap(later.certain.from, later.on.Host, fmt.Sprintf(why, earlier.on.Host, later.on.Host, earlier.File, later.File))
			}
		}
		open[later.Inode] = append(open[later.Inode], later)
	}
}

func (c *checker) conflict(a, b *hold) bool {
	// One kernel keeps holders apart only on one mount, and only until the lock file is replaced.
	apart := a.on != b.on || a.Device != b.Device || a.Inode != b.Inode && a.PID != b.PID
	return apart && c.excludes(a.Lock, b.Lock)
}

func (c *checker) excludes(a, b proc.Lock) bool {
	return a.Excludes(b) && (c.flockIsRange || (a.API == proc.Flock) == (b.API == proc.Flock))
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
	if overlap && (c.sameInodes || earlier.on == later.on) && earlier.Inode != later.Inode {
		both := span{later.certain.from, min(earlier.certain.to, later.certain.to)}
		earlier.noteDoubled(earlier, both)
		later.noteDoubled(earlier, both)
		overlap = earlier.certain.to > later.certain.from+time.Second
		// One that waited on the deleted file gets its lock, sees that the file is gone, and lets go.
		later.onOldFile = later.onOldFile || slices.ContainsFunc(c.holds[later.File], func(h *hold) bool {
			return h.Inode == later.Inode && h.certain.from < earlier.certain.from
		})
		overlap = overlap && (!later.onOldFile || later.certain.to > later.certain.from+time.Second)
		// A program may lock a new file, publish it by a rename, and keep the lock.
		if overlap && earlier.renamed {
			const why = "%s renamed %s while it had the lock, and %s then locked a new file of that name"
			c.onGap(later.certain.from, later.on.Host, fmt.Sprintf(why, earlier.on.Host, earlier.File, later.on.Host))
			return
		}
	}
	if earlier.on != later.on && !earlier.takenOver && (overlap || earlier.cutOffAt(later.certain.from, now)) {
		earlier.takenOver = true
		c.takeovers[takeoverKey{earlier.on, earlier.File}] = &takeover{earlier, later, forever}
		c.onTakeover(earlier, later)
	}
	// A server rightly gives away the lock of a host that is cut off, or that it has told of the loss.
	both := earlier.on.inTouch(span{later.certain.from, earlier.valid})
	if overlap && both.from < both.to && (both.from == later.certain.from || both.from < later.valid) {
		both.to = max(both.from, min(both.to, later.valid))
		c.raise(alarmOn(results.AlarmTwoHolders, earlier, later), both)
	}
}

// checkWrites counts a host's writes after it lost a lock. Any of its processes counts while the lock is still
// thought to be held, and after that only the old holder.
func (c *checker) checkWrites(t *takeover, w *writes) {
	// A shell's standby makes or empties the lock file each time that it opens it.
	opensLock := w.File == t.old.File && w.PID != t.old.PID &&
		(w.Change == protocol.Created || w.Change == protocol.Emptied)
	if w.counted || w.on != t.old.on || opensLock {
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
	alarm := alarmOn(results.AlarmTwoWriters, t.old, t.by)
	alarm.Writes, alarm.Written = count, []string{w.File}
	c.raise(alarm, during)
}

func alarmOn(kind results.AlarmKind, old, by *hold) results.Alarm {
	return results.Alarm{Kind: kind, File: old.File, Old: old.process(), New: by.process()}
}

// raise makes an alarm, or extends the one that the file and the hosts have.
func (c *checker) raise(alarm results.Alarm, during span) {
	if c.unmatched[pairOf(alarm.Old.Host, alarm.New.Host)] {
		c.onGap(during.from, "", fmt.Sprintf("if %s and %s show one directory, there is an alarm on %s: %s",
			alarm.Old.Host, alarm.New.Host, alarm.File, strings.ReplaceAll(string(alarm.Kind), "-", " ")))
		return
	}
	i := slices.IndexFunc(c.alarms, func(a results.Alarm) bool {
		return a.Kind == alarm.Kind && a.File == alarm.File &&
			a.Old.Host == alarm.Old.Host && a.New.Host == alarm.New.Host
	})
	if i >= 0 {
		known := &c.alarms[i]
		known.From, known.To = min(known.From, during.from), max(known.To, during.to)
		known.Writes += alarm.Writes
		if len(known.Written) < mostWritten {
			known.Written = distinct.Append(known.Written, alarm.Written...)
		}
	} else if len(c.alarms) < mostAlarms {
		alarm.From, alarm.To = during.from, during.to
		c.alarms = append(c.alarms, alarm)
		c.onAlarm(alarm)
	}
}

// reportedByAll returns the time up to which the reports of all hosts are complete.
func (c *checker) reportedByAll(now time.Duration) time.Duration {
	for _, s := range c.sessions {
		if !s.gone {
			now = min(now, s.reported)
		}
	}
	return now
}

// forget drops what no later report can meet.
func (c *checker) forget(now time.Duration) {
	horizon := c.reportedByAll(now) - stallAfter - time.Second
	maps.DeleteFunc(c.recent, func(_ string, all []*writes) bool {
		return all[len(all)-1].last < horizon-rememberWrites
	})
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
	if kept > mostHolds || len(c.writes) > mostWrites || len(c.takeovers) > mostWrites || len(c.recent) > mostWrites || len(c.waits) > mostHolds {
		c.drop(func(h *hold) bool { return h.Released })
		c.writes, c.waits = nil, nil
		clear(c.takeovers)
		clear(c.recent)
		c.onGap(now, "", "the hosts took more locks, or wrote to more files, than could be compared")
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
		s.noteLockFile(reported.File)
		asked := o.latest(cmp.Or(reported.Asked, reported.From))
		c.waits = append(c.waits, wait{s, reported.PID, reported.File, reported.Lock, span{asked, h.certain.from}, h})
	}
	before, h.Hold = h.Hold, reported
	// A time that has not changed keeps the offset that held then.
	if reported.Until != before.Until {
		h.certain.to = o.earliest(reported.Until)
	}
	switch {
	case h.evicted:
	case reported.Lost == 0:
		h.valid = h.certain.to
	case before.Lost == 0:
		h.valid = min(h.certain.to, o.earliest(reported.Lost))
	}
	if reported.Released {
		delete(s.held, reported.ID)
	}
	return h, before
}

func (c *checker) addWrites(s *session, reported protocol.Writes, o offset) *writes {
	w := &writes{Writes: reported, on: s, slack: o.width()}
	w.first, w.last = o.earliest(reported.First), o.earliest(reported.Last)
	s.removes = s.removes || reported.Change == protocol.Removed
	if reported.Renamed && slices.Contains(reported.Cover.Held, reported.File) {
		for _, h := range c.heldDuring(w, reported.File) {
			h.renamed = h.renamed || h.PID == reported.PID
		}
		if !c.sameInodes {
			const why = "%s renamed %s while it had the lock, and here a file cannot be known under another name"
			c.onGap(w.first, s.Host, fmt.Sprintf(why, s.Host, reported.File))
		}
	}
	c.writes, s.Writes = append(c.writes, w), s.Writes+reported.Count
	return w
}
