//go:build !linux

package linux

// Errno is an error of a system call on a host.
type Errno uintptr

func (e Errno) Error() string { return ErrnoName(e) }
