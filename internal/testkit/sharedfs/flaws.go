package sharedfs

import (
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// Flaw is a defect for which no probe was written. Generated programs are measured by how many of them they find.
type Flaw string

// The flaws of locks.
const (
	InterruptFreesHolder   Flaw = "a waiter that is interrupted frees the holder's lock"
	WriterPassesReader     Flaw = "a waiting writer gets the lock when one of two readers leaves"
	AllWaitersWin          Flaw = "a release grants the lock to every waiter"
	InterruptedWaiterStays Flaw = "a waiter that was interrupted gets the lock later"
	OnlyOneReaderWakes     Flaw = "a release wakes only one of the readers that wait"
	TryQueuesBehindWriter  Flaw = "a try for a read lock waits behind a waiting writer"
	ReadLockSpreads        Flaw = "a read lock downgrades its owner's write lock beside it"
	DowngradeFrees         Flaw = "a downgrade frees the lock"
	RefusedUpgradeFrees    Flaw = "an upgrade that is refused frees the read lock"
	SplitLosesTail         Flaw = "an unlock in the middle of a range frees its end too"
	UnlockFreesOtherFiles  Flaw = "an unlock frees the owner's locks on other files"
	ThirdReaderForgotten   Flaw = "a third reader's lock is not recorded"
	TruncateFreesLocks     Flaw = "a truncation frees the file's locks"
	ChmodFreesLocks        Flaw = "a change of mode frees the file's locks"
	FarRangesDoNotConflict Flaw = "ranges beyond 4 GiB never conflict"
)

// The flaws of data and names.
const (
	PageWrittenBack      Flaw = "a write puts back the rest of its page"
	UnlockedWriteHidden  Flaw = "1 write in 200 is dropped, in files that were never locked"
	HoleHasOldBytes      Flaw = "a write beyond the end leaves bytes in the hole"
	ShrinkRoundsUp       Flaw = "a file shrinks only to the end of a page"
	LargeWriteLosesTail  Flaw = "a write of 128 KiB loses its last page"
	AppendsAtOwnSize     Flaw = "an append goes to the size that the host last saw"
	OverwrittenReadStale Flaw = "1 read in 300 returns what the host had read there before"
	ZerosAreSkipped      Flaw = "a write of 512 zero bytes or more inside a file is skipped"
	LoserReplacesFile    Flaw = "the loser of a race with O_CREAT replaces the winner's file"
	SymlinkHasGap        Flaw = "two hosts both make one symlink"
	RenameOfMissingWins  Flaw = "a rename succeeds although another host has just taken its source"
)

const (
	flawGap  = 200 * time.Microsecond
	pageSize = 4096
)

func (d *dice) has(flaw Flaw) bool { return d.Flaw == flaw }

// remove frees locks without a word to the waiters. The caller has the mutex.
func (m *lockManager) remove(inode uint64, matches func(lock) bool) {
	m.keep(inode, slices.DeleteFunc(slices.Clone(m.held[inode]), matches))
}

// flawedRequest lets a flaw act on a lock call before it is served, and reports whether that has answered it.
func (m *lockManager) flawedRequest(wanted lock) (answered bool) {
	held := m.held[wanted.inode]
	own := func(l lock) bool { return l.owner == wanted.owner && l.overlaps(wanted) }
	blocked := slices.ContainsFunc(held, wanted.conflicts)
	switch m.defects.Flaw {
	case DowngradeFrees:
		if wanted.Typ == unix.F_RDLCK && !blocked && slices.ContainsFunc(held, func(l lock) bool { return own(l) && l.Typ == unix.F_WRLCK }) {
			wanted.Typ = unix.F_UNLCK
			m.replace(wanted)
			return true
		}
	case ReadLockSpreads:
		for i, l := range held {
			if wanted.Typ == unix.F_RDLCK && !blocked && l.owner == wanted.owner && (l.End+1 == wanted.Start || wanted.End+1 == l.Start) {
				held[i].Typ = unix.F_RDLCK
			}
		}
	case RefusedUpgradeFrees:
		if wanted.Typ == unix.F_WRLCK && blocked {
			m.remove(wanted.inode, own)
		}
	case SplitLosesTail:
		if wanted.Typ == unix.F_UNLCK {
			for i, l := range m.held[wanted.inode] {
				if own(l) && l.Start < wanted.Start && wanted.End < l.End {
					m.held[wanted.inode][i].End = wanted.End
				}
			}
		}
	case UnlockFreesOtherFiles:
		for inode := range m.held {
			m.remove(inode, func(l lock) bool {
				return wanted.Typ == unix.F_UNLCK && inode != wanted.inode && l.owner == wanted.owner
			})
		}
	case ThirdReaderForgotten:
		readers := slices.DeleteFunc(slices.Clone(held), func(l lock) bool { return own(l) || !l.overlaps(wanted) })
		return wanted.Typ == unix.F_RDLCK && !blocked && len(readers) >= 2
	case FarRangesDoNotConflict:
		return wanted.Typ != unix.F_UNLCK && wanted.Start >= 1<<32
	}
	return false
}

// flawedQueue reports whether a flaw makes a try wait. The caller has the mutex.
func (m *lockManager) flawedQueue(wanted lock) bool {
	if !m.defects.has(TryQueuesBehindWriter) || wanted.Typ != unix.F_RDLCK || len(m.inTheWay(wanted)) > 0 {
		return false
	}
	for waiter := range m.waiting {
		if wanted.conflicts(*waiter) {
			return true
		}
	}
	return false
}

// flawedWakeUp reports whether a flaw grants a waiter its lock, or leaves it asleep. Before has what it waited for.
func (m *lockManager) flawedWakeUp(wanted lock, before []lock) (grants, sleeps bool) {
	now := m.inTheWay(wanted)
	switch m.defects.Flaw {
	case WriterPassesReader:
		return len(now) > 0 && len(now) < len(before) && now[0].Typ == unix.F_RDLCK, false
	case AllWaitersWin:
		return !slices.ContainsFunc(before, func(l lock) bool { return slices.Contains(now, l) }), false
	case OnlyOneReaderWakes:
		reads := func(l lock) bool { return l.owner != wanted.owner && l.overlaps(wanted) }
		return false, len(now) == 0 && slices.ContainsFunc(m.held[wanted.inode], reads)
	}
	return false, false
}

func (m *lockManager) inTheWay(wanted lock) []lock {
	return slices.DeleteFunc(slices.Clone(m.held[wanted.inode]), func(l lock) bool { return !wanted.conflicts(l) })
}

func (m *lockManager) flawedInterrupt(wanted lock) {
	switch m.defects.Flaw {
	case InterruptFreesHolder:
		m.remove(wanted.inode, wanted.conflicts)
	case InterruptedWaiterStays:
		go func() { _ = m.set(wanted, true, nil) }() // nobody is there to be told
	}
}

// flawedSetAttr returns the size that a truncation really gives.
func (f *filesystem) flawedSetAttr(in *fuse.SetAttrIn, fd int) uint64 {
	d := f.defects()
	_, setsMode := in.GetMode()
	size, setsSize := in.GetSize()
	if d.has(TruncateFreesLocks) && setsSize || d.has(ChmodFreesLocks) && setsMode {
		f.mount.share.locks.drop(in.NodeId, func(lock) bool { return true })
	}
	if d.has(ShrinkRoundsUp) && size < sizeOf(fd) {
		return min((size+pageSize-1)/pageSize*pageSize, sizeOf(fd))
	}
	return size
}

func sizeOf(fd int) uint64 {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat) // the descriptor is open
	return uint64(stat.Size)
}

// flawedWrite returns what is really written, and where.
func (f *filesystem) flawedWrite(in *fuse.WriteIn, fd int, data []byte) ([]byte, uint64) {
	switch d := f.defects(); d.Flaw {
	case PageWrittenBack:
		start, end := in.Offset/pageSize*pageSize, in.Offset+uint64(len(data))
		pages := make([]byte, (end+pageSize-1)/pageSize*pageSize-start)
		reader, err := unix.Open(procPath(fd), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil || in.Flags&unix.O_APPEND != 0 {
			break
		}
		defer unix.Close(reader)
		n, _ := unix.Pread(reader, pages, int64(start))
		copy(pages[in.Offset-start:], data)
		sleep(flawGap)
		return pages[:max(uint64(max(n, 0)), end-start)], start
	case UnlockedWriteHidden:
		if _, locked := f.mount.share.everLocked.Load(f.pathOf(fd)); !locked && d.strikes(200) {
			return nil, 0
		}
	case HoleHasOldBytes:
		if size := sizeOf(fd); in.Offset > size && in.Flags&unix.O_APPEND == 0 {
			return append([]byte{'?'}, data...), in.Offset - 1
		}
	case ZerosAreSkipped:
		if len(data) >= 512 && in.Offset+uint64(len(data)) <= sizeOf(fd) && slices.Max(data) == 0 {
			return nil, 0
		}
	case LargeWriteLosesTail:
		if len(data) >= 128<<10 {
			return data[:len(data)-pageSize], in.Offset
		}
	case AppendsAtOwnSize:
		if in.Flags&unix.O_APPEND != 0 {
			_ = unix.Truncate(procPath(fd), int64(in.Offset)) // the kernel gives the size that it knows as the offset
		}
	}
	return data, in.Offset
}

// flawedRead returns what a read really gives.
func (f *filesystem) flawedRead(in *fuse.ReadIn, fd int, data []byte) []byte {
	if !f.defects().has(OverwrittenReadStale) {
		return data
	}
	type place struct {
		path         string
		offset, size uint64
	}
	before, found := f.lastRead.Swap(place{f.pathOf(fd), in.Offset, uint64(in.Size)}, slices.Clone(data))
	if found && f.defects().strikes(300) {
		return before.([]byte)
	}
	return data
}
