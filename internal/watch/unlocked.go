package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/results"
)

// This file judges the writes that no lock keeps apart. A program may have its own reasons for them, so they are an
// alarm only where two hosts changed the same data. The rest are gaps.

const (
	// foundWithin is how long a lock whose call was not traced can take to be found in /proc and reported.
	foundWithin = 2 * time.Second
	// Writes are compared with those of the last rememberWrites: at most mostRecent of each file.
	rememberWrites = time.Minute
	mostRecent     = 64
)

// judgeWrites judges, once each, the writes that ended before a time.
func (c *checker) judgeWrites(before time.Duration) {
	due := slices.DeleteFunc(slices.Clone(c.writes), func(w *writes) bool {
		return w.judged || w.counted || w.last >= before
	})
	if len(due) == 0 {
		return
	}
	slices.SortStableFunc(due, func(a, b *writes) int { return cmp.Compare(a.last, b.last) })
	var all, foundLate []*hold
	for _, holds := range c.holds {
		all = append(all, holds...)
	}
	slices.SortFunc(all, func(a, b *hold) int {
		return cmp.Or(cmp.Compare(a.certain.from, b.certain.from), cmp.Compare(a.ID, b.ID))
	})
	for _, h := range all {
		if h.Earlier {
			foundLate = append(foundLate, h)
		}
	}
	for _, w := range due {
		w.judged = true
		switch {
		case w.Change == protocol.Flushed || w.opensLockFile():
		case w.Cover.Many:
			c.onGap(w.first, w.on.Host, w.on.Host+" had locks on too many files to tell which of them covered its writes")
		default:
			w.addLateLocks(foundLate)
			c.findLocks(w)
			c.judge(w, all)
		}
	}
}

// opensLockFile is what every program does before it can ask for the lock.
func (w *writes) opensLockFile() bool {
	return w.on.lockFiles[w.File] && (w.Change == protocol.Created || w.Change == protocol.Emptied)
}

// addLateLocks adds the locks that the host may have had, though it found them only after the write.
func (w *writes) addLateLocks(foundLate []*hold) {
	for _, h := range foundLate {
		if h.on == w.on && w.first < h.certain.from && h.certain.from < w.last+foundWithin {
			w.Cover.Doubtful = append(w.Cover.Doubtful, h.File)
		}
	}
}

func (c *checker) judge(w *writes, holds []*hold) {
	// A lock that no other host asks for, such as one on a pid file, does not stand in for one that they share.
	if !slices.ContainsFunc(w.Cover.Held, func(file string) bool { return file == w.File || c.othersAskFor(w.on.host, file) }) {
		for _, h := range holds {
			if len(w.Cover.Held) > 0 && !w.on.lockFiles[h.File] {
				continue // each host may have a part of the store, with its own lock
			}
			// Only an exclusive lock can make an alarm of it, so that goes before a shared one.
			if (w.despite == nil || w.despite.Mode != proc.Write && h.Mode == proc.Write) && w.ignores(h) {
				w.despite = h
			}
		}
	}
	raised := false
	for _, other := range c.recent[w.File] {
		if other.on.host != w.on.host && w.first-other.last < rememberWrites {
			raised = c.compare(other, w) || raised
		}
		c.checkDoubled(other, w)
	}
	if h := w.despite; h != nil && !raised {
		c.onGap(w.first, w.on.Host, fmt.Sprintf("%s on %s changed %s without a lock, while %s held the lock on %s",
			w.Name, w.on.Host, w.File, h.on.Host, h.File))
	}
	if w.changesData() {
		recent := c.recent[w.File]
		if len(recent) >= mostRecent {
			// A busy host makes room from its own, so that those of a quiet one stay.
			oldest := max(0, slices.IndexFunc(recent, func(other *writes) bool { return other.on == w.on }))
			recent = slices.Delete(recent, oldest, oldest+1)
		}
		c.recent[w.File] = append(recent, w)
	}
}

// ignores reports whether a write without a lock was made, for certain, while another host held one.
func (w *writes) ignores(h *hold) bool {
	during := func(earliest time.Duration) bool { return h.certain.from < earliest && earliest+w.slack < h.valid }
	if h.on == w.on || h.takenOver || !during(w.first) && !during(w.last) {
		return false
	}
	if h.Mode != proc.Write {
		return len(w.locks) == 0
	}
	// The writer may still have had some lock of its own, but not the one that the other host had.
	return !slices.ContainsFunc(w.Cover.Doubtful, func(file string) bool {
		return file != h.File || h.Start != 0 || h.Length != 0
	})
}

// compare sets two hosts' writes to one file against each other, and reports whether that is an alarm.
func (c *checker) compare(earlier, later *writes) (raised bool) {
	if !later.changesData() {
		return false
	}
	// A file may be removed or renamed to hand it over, so that is never more than a gap.
	if earlier.Change == protocol.Removed || later.Change == protocol.Removed {
		c.requireCommonLock(earlier, later, "changed")
		return false
	}
	sameData := earlier.overlaps(later)
	for _, pair := range [][2]*writes{{earlier, later}, {later, earlier}} {
		locked, unlocked := pair[0], pair[1]
		if h := unlocked.despite; h != nil && h.Mode == proc.Write && h.on == locked.on &&
			slices.Contains(locked.Cover.Held, h.File) && (sameData || locked.Appended || unlocked.Appended) {
			c.raiseUnlocked(locked, unlocked)
			return true
		}
	}
	// Where files come and go, one of them may be a lock.
	lockless := func(h *host) bool { return len(h.lockFiles) == 0 && !h.removes }
	switch {
	case sameData && lockless(earlier.on.host) && lockless(later.on.host):
		c.raiseUnlocked(earlier, later)
		return true
	case sameData || earlier.isUnplaced() || later.isUnplaced():
		c.requireCommonLock(earlier, later, "wrote to")
	}
	return false
}

func (c *checker) requireCommonLock(earlier, later *writes, did string) {
	if !c.keptApart(earlier, later) {
		pair := pairOf(earlier.on.Host, later.on.Host)
		const why = "%s and %s both %s %s, and no lock was seen to keep them apart"
		c.onGap(later.first, later.on.Host, fmt.Sprintf(why, pair[0], pair[1], did, later.File))
	}
}

// checkDoubled limits the grace that the holder of a deleted lock file has: it is for unlocking, not for writing.
// That is no alarm, since a host's writes are not known to be those of the process that has its lock.
func (c *checker) checkDoubled(earlier, later *writes) {
	twoWriters := earlier.on != later.on || earlier.PID != later.PID
	inBoth := func(key time.Duration) bool { return slices.Contains(earlier.doubled, key) }
	if twoWriters && later.changesData() && slices.ContainsFunc(later.doubled, inBoth) {
		const why = "two processes changed %s while both a lock file and the one that replaced it were locked"
		c.onGap(later.first, later.on.Host, fmt.Sprintf(why, later.File))
	}
}

func (c *checker) raiseUnlocked(other, unlocked *writes) {
	c.raise(results.Alarm{
		Kind: results.AlarmUnlockedWrite, File: unlocked.File,
		Old: other.on.process(other.Process), New: unlocked.on.process(unlocked.Process),
	}, span{unlocked.first, unlocked.last})
}

func (w *writes) changesData() bool {
	return w.Change == protocol.Wrote || w.Change == protocol.Emptied || w.Change == protocol.Removed
}

func (w *writes) isUnplaced() bool { return w.Appended || w.Elsewhere }

func (w *writes) overlaps(other *writes) bool {
	return slices.ContainsFunc(w.Extents, func(a protocol.Extent) bool {
		return slices.ContainsFunc(other.Extents, func(b protocol.Extent) bool {
			return max(a.From, b.From) < min(a.To, b.To)
		})
	})
}
