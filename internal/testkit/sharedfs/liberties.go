package sharedfs

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// With Defects.Liberties, a share takes all of these at once:
//   - A release lags now and then, as on NFS and SMB.
//   - A request queues behind the waiters that it conflicts with, as on GFS2.
//   - A flock that cannot be converted is kept, as on NFS.
//   - Half of the interrupts take effect only once the lock has been granted. Until then even a killed waiter stays.
//   - The answer to a waiter is now and then slow, so that others see its effect first.
//   - A lock keeps out the reads and writes of every other open, as on SMB.

// lag is longer than the time for which a generated program polls before it suspects a lock of being stuck.
const lag = 150 * time.Millisecond

// mayLag now and then keeps others out of a range that is being given up. The caller has the mutex.
func (m *lockManager) mayLag(released lock) {
	if !m.defects.Liberties || !m.defects.strikes(30) {
		return
	}
	released.Typ = unix.F_WRLCK
	m.lagging = append(m.lagging, released)
	time.AfterFunc(lag, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.lagging = m.lagging[1:]
		m.wakeWaiters()
	})
}

// heldBack reports whether a lock that conflicts with no holder must wait all the same. A holder never does, or it
// could wait for a waiter that waits for it.
func (m *lockManager) heldBack(wanted lock) bool {
	if !m.defects.Liberties || slices.ContainsFunc(m.held[wanted.inode], func(l lock) bool { return l.owner == wanted.owner }) {
		return false
	}
	for waiter := range m.waiting {
		if waiter.since.Before(wanted.since) && wanted.conflicts(*waiter) {
			return true
		}
	}
	return slices.ContainsFunc(m.lagging, wanted.conflicts)
}

// keepsOut reports whether a mandatory lock forbids some I/O through a handle.
func (m *lockManager) keepsOut(inode, handle, offset, size uint64, writes bool) bool {
	if !m.defects.Liberties {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.held[inode], func(l lock) bool {
		return l.handle != handle && l.Start < offset+size && offset <= l.End && (writes || l.Typ == unix.F_WRLCK)
	})
}
