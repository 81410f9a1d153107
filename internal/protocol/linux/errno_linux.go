package linux

import "syscall"

// Errno is an error of a system call on a host.
type Errno = syscall.Errno
