package generated

import (
	"math"
	"slices"

	"locktrial/internal/protocol/call"
)

// extent is the bytes from start up to, but not including, end.
type extent struct{ start, end int64 }

var everything = extent{0, math.MaxInt64}

func extentOf(span call.Range) extent {
	if span.Len == 0 {
		return extent{span.Start, math.MaxInt64}
	}
	return extent{span.Start, span.Start + span.Len}
}

func (e extent) span() call.Range {
	if e.end == everything.end {
		return call.Range{Start: e.start}
	}
	return call.Range{Start: e.start, Len: e.end - e.start}
}

func (e extent) overlaps(other extent) bool { return e.start < other.end && other.start < e.end }
func (e extent) covers(other extent) bool   { return e.start <= other.start && other.end <= e.end }

// openFile numbers an open file description, which the copies of a descriptor share: see open(2).
type openFile int

// lock is a lock that is held or wanted.
type lock struct {
	process, file int
	through       openFile
	lockType      call.LockType
	extent
	// step is the index of the step that asked for it.
	step int
}

// lockModel is what a local kernel would know of a program's locks.
//
// It forgets a lock when its release is called, and records one when its grant has returned. So the locks that it has
// are held for certain, in whatever order the storage saw the calls, and a grant that conflicts with one is wrong.
// A refusal is never wrong by itself, since a release may lag. But a lock that is owed must come in the end.
type lockModel struct {
	// rules is the lock API whose rules hold.
	rules call.API
	open  map[descriptor]openFile
	opens int
	held  []lock
	// waiting has the blocking calls that have not returned. Abandoned has those that were interrupted or killed, which
	// the storage may keep in its queue until their turn comes.
	waiting, abandoned []lock
	// released has what was given up, the latest last.
	released []release
}

type release struct {
	lock
	by int // the index of the step
}

func newLockModel(api call.API) *lockModel {
	return &lockModel{rules: api, open: map[descriptor]openFile{}}
}

// ownedByProcess is false where a lock belongs to the open file: see fcntl(2) and flock(2).
func (m *lockModel) ownedByProcess() bool { return m.rules == call.Fcntl || m.rules == call.Lockf }

func (m *lockModel) sameOwner(a, b lock) bool {
	return a.process == b.process && a.file == b.file && (m.ownedByProcess() || a.through == b.through)
}

func (m *lockModel) conflict(a, b lock) bool {
	return a.file == b.file && a.overlaps(b.extent) && !m.sameOwner(a, b) &&
		(a.lockType == call.Exclusive || b.lockType == call.Exclusive)
}

// lockOf returns the lock that a step is about.
func (m *lockModel) lockOf(s step, index int) lock {
	return lock{s.process, s.file, m.open[s.lockDescriptor()], s.lockType, extentOf(s.span), index}
}

// inTheWay returns those of the locks that conflict with the wanted one.
func (m *lockModel) inTheWay(wanted lock, locks []lock) []lock {
	return where(locks, func(other lock) bool { return m.conflict(wanted, other) })
}

func (m *lockModel) blocked(wanted lock) bool { return len(m.inTheWay(wanted, m.held)) > 0 }

// own returns what the lock's owner holds in its range.
func (m *lockModel) own(l lock) []lock {
	return where(m.held, func(held lock) bool { return m.sameOwner(held, l) && held.overlaps(l.extent) })
}

func (m *lockModel) heldBy(process int) []lock {
	return where(m.held, func(held lock) bool { return held.process == process })
}

// waitOf returns the lock that a process waits for.
func (m *lockModel) waitOf(process int) (wanted lock, waits bool) {
	if at := slices.IndexFunc(m.waiting, func(l lock) bool { return l.process == process }); at >= 0 {
		return m.waiting[at], true
	}
	return lock{}, false
}

func (m *lockModel) stopWaiting(process int) {
	m.waiting = slices.DeleteFunc(m.waiting, func(l lock) bool { return l.process == process })
}

// owed reports whether a try must succeed in the end. A fair lock manager may keep it behind a waiter.
func (m *lockModel) owed(wanted lock) bool {
	return !m.blocked(wanted) && len(m.inTheWay(wanted, slices.Concat(m.waiting, m.abandoned))) == 0
}

// due returns waiters of which one must be woken. None is due while one could be in a queue behind a blocked waiter.
func (m *lockModel) due() []lock {
	free := where(m.waiting, func(l lock) bool { return !m.blocked(l) })
	blocked := where(slices.Concat(m.waiting, m.abandoned), m.blocked)
	if slices.ContainsFunc(free, func(l lock) bool { return len(m.inTheWay(l, blocked)) > 0 }) {
		return nil
	}
	return free
}

// grant records a lock, in the place of what its owner had in that range.
func (m *lockModel) grant(l lock) {
	m.unlock(l)
	m.held = append(m.held, l)
}

// unlock takes a range out of its owner's locks.
func (m *lockModel) unlock(span lock) {
	own := m.own(span)
	for _, old := range own {
		before, after := old, old
		before.end, after.start = span.start, span.end
		m.held = append(m.held, where([]lock{before, after}, func(rest lock) bool { return rest.start < rest.end })...)
	}
	m.drop(span.step, func(held lock) bool { return slices.Contains(own, held) })
}

func (m *lockModel) drop(step int, gone func(lock) bool) {
	for _, l := range where(m.held, gone) {
		m.released = append(m.released, release{l, step})
	}
	m.held = slices.DeleteFunc(m.held, gone)
}

// abandon records a call that was interrupted or killed. It has no owner now, so it may stand in the way of its own
// process, or of the one that takes that process's place.
func (m *lockModel) abandon(wanted lock) {
	wanted.process = -1
	m.abandoned = append(m.abandoned, wanted)
}

// forgetAbandoned drops the abandoned calls whose turn has come.
func (m *lockModel) forgetAbandoned() {
	m.abandoned = where(m.abandoned, func(l lock) bool { return m.blocked(l) || len(m.inTheWay(l, m.waiting)) > 0 })
}

func (m *lockModel) opened(d descriptor) {
	m.opens++
	m.open[d] = openFile(m.opens)
}

// closed frees a process's locks on the file at any close, and an open file's at its last.
func (m *lockModel) closed(d descriptor, step int) {
	through := m.open[d]
	delete(m.open, d)
	for _, other := range m.open {
		if other == through && !m.ownedByProcess() {
			return
		}
	}
	m.drop(step, func(held lock) bool {
		return m.sameOwner(held, lock{process: d.process, file: d.file, through: through})
	})
}

func (m *lockModel) descriptorsOf(process int) (open []descriptor) {
	for _, d := range allDescriptors() {
		if d.process == process && m.open[d] != 0 {
			open = append(open, d)
		}
	}
	return open
}

func allDescriptors() (all []descriptor) {
	for process := range processes {
		for file := range lockFiles {
			for slot := range slots {
				all = append(all, descriptor{process, file, slot})
			}
		}
	}
	return all
}

func where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
