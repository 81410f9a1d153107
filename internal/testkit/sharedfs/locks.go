package sharedfs

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// owner is who holds a lock. The kernel chooses the id: one for each process for POSIX locks, and
// one for each open file for OFD and flock locks.
type owner struct {
	mount *Mount
	id    uint64
}

// lock is a lock that is held or wanted. Its range includes End. A flock covers the whole file.
type lock struct {
	fuse.FileLock
	owner  owner
	inode  uint64
	handle uint64 // the open file through which it was taken
	flock  bool
	since  time.Time
}

// overlaps is false between a flock and a range lock, as on a local filesystem: see flock(2).
func (l lock) overlaps(other lock) bool {
	return l.inode == other.inode && l.flock == other.flock && l.Start <= other.End && other.Start <= l.End
}

func (l lock) conflicts(other lock) bool {
	return l.owner != other.owner && l.overlaps(other) && (l.Typ == unix.F_WRLCK || other.Typ == unix.F_WRLCK)
}

// lockManager keeps the locks of all mounts of a share.
type lockManager struct {
	mu      sync.Mutex
	held    map[uint64][]lock // by inode
	count   int
	defects dice
	waiting map[*lock]bool
	lagging []lock
	changed chan struct{} // closed and replaced whenever held changes
}

func newLockManager() *lockManager {
	return &lockManager{held: map[uint64][]lock{}, defects: dice{source: rand.New(rand.NewPCG(1, 1))}, waiting: map[*lock]bool{}, changed: make(chan struct{})}
}

// query returns a lock that is in the way of the wanted one, or one of type F_UNLCK.
func (m *lockManager) query(wanted lock) fuse.FileLock {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at := slices.IndexFunc(m.held[wanted.inode], wanted.conflicts); at >= 0 {
		return m.held[wanted.inode][at].FileLock
	}
	return fuse.FileLock{Typ: unix.F_UNLCK}
}

// set takes, converts or frees a lock. With wait, it waits until it can, or until interrupted is closed.
func (m *lockManager) set(wanted lock, wait bool, interrupted <-chan struct{}) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.flawedRequest(wanted) {
		return nil
	}
	for !wait && m.flawedQueue(wanted) {
		if !m.await(m.changed, interrupted) {
			return unix.EINTR
		}
	}
	// flock(2): a conversion first gives up the old lock.
	if wanted.flock && !m.defects.Liberties && slices.ContainsFunc(m.held[wanted.inode], func(l lock) bool { return l.owner == wanted.owner && l.overlaps(wanted) && l.Typ != wanted.Typ }) {
		unlock := wanted
		unlock.Typ = unix.F_UNLCK
		m.replace(unlock)
	}
	wanted.since = time.Now()
	m.waiting[&wanted] = true
	d := &m.defects
	defer func() {
		if delete(m.waiting, &wanted); d.Liberties || d.has(TryQueuesBehindWriter) {
			m.wakeWaiters() // those behind it in the queue
		}
	}()
	var lateInterrupt error
	for {
		if d.Lapse > 0 {
			m.keep(wanted.inode, slices.DeleteFunc(slices.Clone(m.held[wanted.inode]), func(l lock) bool { return time.Since(l.since) > d.Lapse }))
		}
		at := slices.IndexFunc(m.held[wanted.inode], wanted.conflicts)
		switch {
		case wanted.owner.mount.isKilled():
			return unix.ENOTCONN
		case wanted.Typ == unix.F_UNLCK:
			if !d.strikes(d.LoseUnlockEvery) {
				m.mayLag(wanted)
				m.replace(wanted)
			}
			return nil
		case at < 0 && !m.heldBack(wanted):
			return cmp.Or(m.grant(wanted), lateInterrupt)
		case at >= 0 && !wait && (d.strikes(d.GrantEvery) || m.held[wanted.inode][at].Typ == unix.F_RDLCK && d.strikes(d.GrantBesideReadersEvery)):
			m.replace(wanted)
			return nil
		case !wait:
			m.mu.Unlock()
			sleep(d.SlowRefusal)
			m.mu.Lock()
			return unix.EAGAIN
		case m.waitsFor(wanted, wanted.owner, map[owner]bool{}):
			return unix.EDEADLK
		}
		changed, before := m.changed, m.inTheWay(wanted)
		if d.strikes(d.LoseWakeUpEvery) {
			changed = nil
		}
		if woken := m.await(changed, interrupted); !woken && d.Liberties && d.strikes(2) {
			interrupted, lateInterrupt = nil, unix.EINTR
		} else if !woken {
			m.flawedInterrupt(wanted)
			return unix.EINTR
		}
		if grants, sleeps := m.flawedWakeUp(wanted, before); grants {
			return m.grant(wanted)
		} else if sleeps && !m.await(nil, interrupted) {
			return unix.EINTR
		}
	}
}

// await lets go of the mutex until one of the channels is closed, and reports whether that was the first.
func (m *lockManager) await(changed, interrupted <-chan struct{}) bool {
	m.mu.Unlock()
	defer m.mu.Lock()
	select {
	case <-changed:
		return true
	case <-interrupted:
		return false
	}
}

// grant records a lock that conflicts with none.
func (m *lockManager) grant(wanted lock) error {
	d := &m.defects
	switch {
	case d.Quota > 0 && m.count >= d.Quota:
		return unix.ENOLCK
	case d.ForgetBeyondFiles > 0 && len(m.held) >= d.ForgetBeyondFiles, d.ForgetBeyondRanges > 0 && len(m.held[wanted.inode]) >= d.ForgetBeyondRanges:
		return nil
	case d.GrantGap > 0:
		m.mu.Unlock()
		sleep(d.GrantGap)
		m.mu.Lock()
	}
	m.replace(wanted)
	return nil
}

// waitsFor reports whether a range lock must wait for an owner, directly or through other waiters.
func (m *lockManager) waitsFor(wanted lock, target owner, seen map[owner]bool) bool {
	for _, held := range m.held[wanted.inode] {
		if wanted.flock || !wanted.conflicts(held) || seen[held.owner] {
			continue
		}
		if seen[held.owner] = true; held.owner == target {
			return true
		}
		for waiter := range m.waiting {
			if waiter.owner == held.owner && m.waitsFor(*waiter, target, seen) {
				return true
			}
		}
	}
	return false
}

// replace puts a lock, or an unlock, in the place of what its owner has in that range.
// As fcntl(2) says, it splits the owner's other locks, and merges with neighbours of the same type.
func (m *lockManager) replace(next lock) {
	kept := make([]lock, 0, len(m.held[next.inode])+2)
	next.since = time.Now()
	merged, widened := next, next
	widened.Start, widened.End = max(next.Start, 1)-1, next.End+1
	for _, old := range m.held[next.inode] {
		switch {
		// A new open file can get the owner id of one whose release is still on its way, and must not inherit its locks.
		case old.owner == next.owner && old.handle == next.handle && old.Typ == next.Typ && old.overlaps(widened):
			merged.Start, merged.End = min(merged.Start, old.Start), max(merged.End, old.End)
		case old.owner == next.owner && old.overlaps(next):
			if before := old; old.Start < next.Start {
				before.End = next.Start - 1
				kept = append(kept, before)
			}
			if after := old; old.End > next.End {
				after.Start = next.End + 1
				kept = append(kept, after)
			}
		default:
			kept = append(kept, old)
		}
	}
	if next.Typ != unix.F_UNLCK {
		kept = append(kept, merged)
	}
	m.keep(next.inode, kept)
	m.wakeWaiters()
}

func (m *lockManager) keep(inode uint64, locks []lock) {
	m.count += len(locks) - len(m.held[inode])
	if m.held[inode] = locks; len(locks) == 0 {
		delete(m.held, inode)
	}
}

// drop frees a file's locks that match.
func (m *lockManager) drop(inode uint64, matches func(lock) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at := slices.IndexFunc(m.held[inode], matches); at >= 0 {
		m.mayLag(m.held[inode][at])
	}
	m.keep(inode, slices.DeleteFunc(m.held[inode], matches))
	m.wakeWaiters()
}

// dropAll frees a mount's locks.
func (m *lockManager) dropAll(mount *Mount) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for inode, locks := range m.held {
		m.keep(inode, slices.DeleteFunc(locks, func(l lock) bool { return l.owner.mount == mount }))
	}
	m.wakeWaiters()
}

func (m *lockManager) wakeWaiters() {
	close(m.changed)
	m.changed = make(chan struct{})
}
