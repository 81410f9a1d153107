// Package frugal keeps the Go runtime's monitor thread asleep in processes that mostly pass messages.
// It would wake several times around each system call, and on a small virtual machine those thread
// switches cost more than the calls.
package frugal

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// SlackenTimers lets every timed wait of this process, and of its later children, end that much late.
// It interrupts the calls of other threads. In a build with cgo it does nothing.
func SlackenTimers(slack time.Duration) {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0)
}
