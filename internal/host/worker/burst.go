package worker

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// preparedTry has a try's arguments ready, since working them out would take as long as a local disk takes to refuse it.
type preparedTry struct {
	lockTarget
	// trap is flock or fcntl. Command is the second argument of either, and flock ignores the record.
	trap    uintptr
	command int
	record  unix.Flock_t
}

func prepareTry(fd int, l call.Lock) preparedTry {
	try := preparedTry{lockTarget: lockTarget{fd, l, call.Lock{API: l.API, Action: call.Unlock}}, trap: unix.SYS_FCNTL}
	switch l.API {
	case call.Flock:
		try.trap, try.command = unix.SYS_FLOCK, flockOperation(l)
	case call.Lockf:
		try.command, try.record = lockfRecord(l.Action, l.Len)
	default:
		try.command, try.record = recordLock(l)
	}
	return try
}

// burst makes at least one try, and goes on for a time while they are refused. It does not count one that was not.
//
// To the Go runtime it is one long system call. Otherwise the runtime's monitor would keep waking to preempt it, and would move
// it from thread to thread. Until exitsyscall it must neither allocate, nor write a pointer, nor call what could grow the stack.
//
//go:nosplit
//go:norace
func (c *contender) burst(length time.Duration) (errno unix.Errno, refused bool) {
	entersyscallblock()
	last := nanotime()
	for end, stride, left := last+int64(length), 1, 1; ; {
		try := &c.targets[c.next]
		returned, _ := unix.RawSyscallNoError(try.trap, uintptr(try.fd), uintptr(try.command), uintptr(unsafe.Pointer(&try.record)))
		errno = unix.Errno(-returned)
		// This is Reply.Refused, whose call could grow the stack.
		if refused = errno == unix.EAGAIN || errno == unix.EACCES; refused {
			c.count()
		}
		if left--; refused && left > 0 {
			continue
		}
		now := nanotime()
		took := time.Duration(now - last)
		if c.slowest = max(c.slowest, took); !refused || now >= end || c.Tries >= c.loop.Enough {
			break
		}
		// On a local disk the clock would cost a tenth of a try, so it is read less often while tries are that quick.
		if stride = min(2*stride, 64); took > 30*time.Microsecond {
			stride = 1
		}
		last, left = now, stride
	}
	exitsyscall()
	return errno, refused
}

//go:nosplit
//go:norace
func (c *contender) count() {
	if c.Tries, c.next = c.Tries+1, c.next+1; c.next == len(c.targets) {
		c.next = 0
	}
}

// The runtime keeps these three for use from outside: see https://go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

//go:linkname nanotime runtime.nanotime
func nanotime() int64
