package generated

import (
	"math"
	"slices"

	"locktrial/internal/protocol/call"
)

// directAlignment suits direct I/O on any device.
const directAlignment = 4096

// model is the state of a program.
type model struct {
	*lockModel
	// hostCount is how many hosts the program runs on. Its processes go to them in turn.
	hostCount int
	// lockFiles and dataFiles are what those files hold.
	lockFiles, dataFiles [lockFiles]contents
	// hasLocked has the lock files on which each process has been granted a lock.
	hasLocked [processes][lockFiles]bool
}

func (m *model) contentsOf(s step) *contents {
	if s.inDataFile {
		return &m.dataFiles[s.file]
	}
	return &m.lockFiles[s.file]
}

// aimed returns a step with its aim taken: at all of a lock that is held, or at its first or last byte. A lock that
// the storage has lost shows only if someone asks for it, and a conversion comes only from its holder.
func (m *model) aimed(s step, features Features) step {
	aim := s.aim
	if s.aim = 0; aim == 0 || len(m.held) == 0 {
		return s
	}
	target := m.held[aim%len(m.held)]
	if part := aim / len(m.held) % 4; features.has(ranges) && part == 0 {
		target.end = target.start + 1
	} else if features.has(ranges) && part == 1 && target.end != everything.end {
		target.start = target.end - 1
	}
	s.file, s.span = target.file, target.span()
	if byItsHolder := aim%5 == 0; byItsHolder && features.has(conversions) {
		s.process = target.process
	}
	return s
}

// uses returns the features that a step would use now, and whether a correct program may take it.
func (m *model) uses(s step) (used Features, allowed bool) {
	used = neighbours.when(s.process >= m.hostCount) | twoFiles.when(s.file > 0) | secondOpens.when(s.slot == secondSlot)
	_, waiting := m.waitOf(s.process)
	holds, wanted := m.heldBy(s.process), m.lockOf(s, 0)
	switch {
	case m.rules == "" && !s.onData() && s.kind != race:
		return 0, false
	case s.kind == createTogether:
		return newLockFile, m.opens == 0
	case s.kind == pause:
		return 0, len(m.held) > 0
	case s.kind == kill && !waiting:
		return used | killedHolders, len(holds) > 0
	case s.kind == kill, s.kind == interrupt:
		// A killed waiter may live on until its turn comes, as for a flock on GFS2, and would keep its other locks.
		return used | abandonedWaits, waiting && len(holds) == 0
	case waiting:
		return 0, false
	case s.kind == tryLock, s.kind == waitLock, s.onData() && !m.covered(wanted):
		if m.riskOfDeadlock(wanted) {
			return 0, false
		}
	}
	switch s.kind {
	case tryLock:
		return used | usedByLock(s) | m.usedByConversion(wanted), true
	case waitLock:
		return used | usedByLock(s) | m.usedByConversion(wanted) | waits, len(holds) == 0 || m.mayHoldAndWait(wanted)
	case unlock:
		own := m.own(wanted)
		inPart := slices.ContainsFunc(own, func(held lock) bool { return !wanted.covers(held.extent) })
		return used | usedByRange(s) | splits.when(inPart) | m.usedByOtherOpen(wanted, own), len(own) > 0
	case strayUnlock:
		// If a host unlocks a file that it has never locked, dlm_controld can answer out of turn. Any pending lock
		// call may then get that ENOENT, an application's too.
		return used | usedByRange(s) | strayUnlocks, len(m.own(wanted)) == 0 && m.hasLocked[s.process][s.file]
	case query:
		return used | usedByLock(s) | queries, m.blocked(wanted)
	case closeFile, peek:
		onFile := where(holds, func(held lock) bool { return held.file == s.file })
		if s.kind == peek {
			return used | touches | secondOpens.when(len(onFile) > 0), true
		}
		return used | m.usedByOtherOpen(wanted, onFile), m.open[s.descriptor] != 0
	case dup:
		return used | secondOpens, m.open[s.descriptor] == 0 && m.open[s.twin()] != 0
	case touch:
		return used | touches, true
	case race:
		return s.rivals[0].feature() | s.rivals[1].feature(), true
	}
	return used | usedByLock(s) | usedByData(s), m.mayAccess(s, wanted)
}

// twin returns the descriptor that a dup copies.
func (d descriptor) twin() descriptor { return descriptor{d.process, d.file, secondSlot - d.slot} }

func usedByRange(s step) Features {
	return ranges.when(s.span != call.Range{}) | farRanges.when(s.span.Start+s.span.Len > math.MaxInt32)
}

func usedByLock(s step) Features { return usedByRange(s) | sharedLocks.when(s.lockType == call.Shared) }

func (m *model) usedByConversion(wanted lock) Features {
	own := m.own(wanted)
	inPart := slices.ContainsFunc(own, func(held lock) bool { return held.extent != wanted.extent })
	return conversions.when(len(own) > 0) | splits.when(inPart) | m.usedByOtherOpen(wanted, own)
}

// usedByOtherOpen is for a call that bears on locks which were taken through another open of the file.
func (m *model) usedByOtherOpen(l lock, affected []lock) Features {
	return secondOpens.when(slices.ContainsFunc(affected, func(held lock) bool { return held.through != l.through }))
}

// mayHoldAndWait lets one process at a time wait while it holds a lock, so that no deadlock can form.
func (m *model) mayHoldAndWait(wanted lock) bool {
	forItself := slices.ContainsFunc(m.inTheWay(wanted, m.held), func(held lock) bool { return held.process == wanted.process })
	// The model must know when a lock is given up. A downgrade that waits does it at some time before it returns, and
	// so may any conversion of a flock.
	givesUp := slices.ContainsFunc(m.own(wanted), func(held lock) bool {
		return m.rules == call.Flock || held.lockType == call.Exclusive && wanted.lockType == call.Shared
	})
	return len(m.waiting)+len(m.abandoned) == 0 && !forItself && !givesUp
}

// riskOfDeadlock reports whether a flock could wait for its own process. On GFS2 even a try can wait for any holder, and
// no signal ends that wait, so the host could never unmount the filesystem.
func (m *model) riskOfDeadlock(wanted lock) bool {
	holds := m.heldBy(wanted.process)
	forItself := slices.ContainsFunc(holds, func(held lock) bool { return held.file == wanted.file && held.through != wanted.through })
	waiterHolds := slices.ContainsFunc(m.waiting, func(waiter lock) bool { return len(m.heldBy(waiter.process)) > 0 })
	return m.rules == call.Flock && (forItself || len(holds) > 0 && waiterHolds)
}

func usedByData(s step) Features {
	used := resizing.when(s.op == call.Truncate) | allocation.when(s.op == call.Fallocate) | mappings.when(s.mapped())
	used |= appends.when(s.slot == appendSlot) | directIO.when(s.slot == directSlot)
	used |= largeIO.when(extentOf(s.bytes).end > smallFile)
	if s.inDataFile {
		return used | dataFiles
	}
	used |= readsWithoutStat.when(s.kind == read && s.withoutStat) | resizingWithoutStat.when(s.op == call.Truncate && s.withoutStat)
	return used | lockFileData | unsynced.when(s.kind == change && s.sync == "")
}

// mayAccess reports whether a read or a change is one that every shared filesystem must get right.
func (m *model) mayAccess(s step, wanted lock) bool {
	bytes := extentOf(s.bytes)
	switch {
	case !wanted.covers(bytes),
		s.op != call.Read && s.op != call.Write && wanted.extent != everything,
		s.slot == directSlot && (bytes.start%directAlignment != 0 || bytes.end%directAlignment != 0),
		s.mapped() && bytes.end > m.contentsOf(s).size():
		return false
	case m.rules == "":
		return s.inDataFile
	}
	return m.covered(wanted) || len(m.own(wanted)) == 0 && m.owed(wanted)
}

// covered reports whether the process holds a lock that is as good as the wanted one. It must have taken it through the
// same open, since SMB's locks keep out the I/O of every other.
func (m *model) covered(wanted lock) bool {
	return slices.ContainsFunc(m.own(wanted), func(held lock) bool {
		strong := held.lockType == call.Exclusive || wanted.lockType == call.Shared
		return strong && held.through == wanted.through && held.covers(wanted.extent)
	})
}

// mayOverlap reports whether two steps may be under way at once. They may if the model need not know their order.
func (m *model) mayOverlap(a, b step) bool {
	simple := func(s step) bool {
		takes := s.kind == tryLock || s.kind == waitLock
		return takes && len(m.heldBy(s.process)) == 0 || s.kind == unlock || s.kind == closeFile ||
			s.onData() && !s.inDataFile && (s.op == call.Read || s.op == call.Write)
	}
	apart := a.file != b.file || !extentOf(a.span).overlaps(extentOf(b.span))
	return a.process != b.process && simple(a) && simple(b) && (apart || !a.onData() && !b.onData())
}
