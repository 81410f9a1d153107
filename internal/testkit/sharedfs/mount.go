package sharedfs

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"
)

// Mount is one host's view of a share. Its methods may be called at any time, also from a Hook.
type Mount struct {
	// Dir is the mount point.
	Dir string

	share *Share

	mu      sync.Mutex
	hook    Hook
	resumed chan struct{} // not nil while the mount hangs
	killed  bool
}

// Op is a kind of request.
type Op string

// The kinds of request. Lock, Unlock and QueryLock are for fcntl, lockf and OFD locks, which FUSE
// does not tell apart. Flush comes at each close, and Release after the last close of an open file.
const (
	Lookup    Op = "lookup"
	GetAttr   Op = "getattr"
	SetAttr   Op = "setattr"
	StatFS    Op = "statfs"
	Mkdir     Op = "mkdir"
	Remove    Op = "remove"
	Rename    Op = "rename"
	Link      Op = "link"
	Readlink  Op = "readlink"
	ReadDir   Op = "readdir"
	Create    Op = "create"
	Open      Op = "open"
	Read      Op = "read"
	Write     Op = "write"
	Fallocate Op = "fallocate"
	Fsync     Op = "fsync"
	Flush     Op = "flush"
	Release   Op = "release"
	Lock      Op = "lock"
	Unlock    Op = "unlock"
	QueryLock Op = "query-lock"
	Flock     Op = "flock"
	Funlock   Op = "funlock"
)

// Request is what the kernel asks of a mount.
type Request struct {
	Op Op
	// Path is the file's name in the share, such as "/dir/file".
	Path string
}

// Hook sees each request before the mount serves it, and may take its time. It returns nil to have
// the request served, a unix.Errno to fail it, or ErrIgnore. Several calls can run at once.
type Hook func(Request) error

// ErrIgnore makes a mount report success and do nothing: it grants a lock that it has not taken, or
// loses a write. A request that must return something, such as Open or Read, fails with EIO instead.
var ErrIgnore = errors.New("ignore the request")

// SetHook replaces the mount's hook. Nil removes it.
func (m *Mount) SetHook(hook Hook) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hook = hook
}

// Hang makes every new request wait until Resume or Kill. The mount keeps its locks.
// Not even SIGKILL ends a process that waits.
func (m *Mount) Hang() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.resumed == nil && !m.killed {
		m.resumed = make(chan struct{})
	}
}

// Resume ends a Hang, and serves the requests that waited.
func (m *Mount) Resume() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.resumed != nil {
		close(m.resumed)
		m.resumed = nil
	}
}

// DropLocks frees the mount's locks and does not tell their holders, as when a lease expires.
func (m *Mount) DropLocks() {
	m.share.locks.dropAll(m)
}

// Kill frees the mount's locks, and fails its waiting and later requests with ENOTCONN.
// Programs see the same when a FUSE server dies.
func (m *Mount) Kill() {
	m.mu.Lock()
	m.killed = true
	m.mu.Unlock()
	m.DropLocks()
	m.Resume()
}

func (m *Mount) isKilled() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.killed
}

// admit returns nil when the request should be served. It calls path only if there is a hook.
func (m *Mount) admit(op Op, path func() string) (err error) {
	m.mu.Lock()
	hook := m.hook
	m.mu.Unlock()
	if hook != nil && !m.isKilled() {
		err = hook(Request{op, path()})
	}
	m.mu.Lock()
	resumed := m.resumed
	m.mu.Unlock()
	if resumed != nil {
		<-resumed
	}
	if m.isKilled() {
		return unix.ENOTCONN
	}
	return err
}
