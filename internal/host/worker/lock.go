package worker

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// lock makes one lock call. For a query it returns the lock in the way.
func lock(fd int, l call.Lock) (conflict call.Lock, err error) {
	err = retryEINTR(func() error { conflict, err = lockOnce(fd, l); return err })
	return conflict, err
}

func lockOnce(fd int, l call.Lock) (call.Lock, error) {
	switch l.API {
	case call.Flock:
		return call.Lock{}, flock(fd, l)
	case call.Lockf:
		if _, err := unix.Seek(fd, l.Start, io.SeekStart); err != nil {
			return call.Lock{}, err
		}
		return call.Lock{}, lockf(fd, l.Action, l.Len)
	}
	command, record := recordLock(l)
	err := unix.FcntlFlock(uintptr(fd), command, &record)
	if err != nil || l.Action != call.Query || record.Type == unix.F_UNLCK {
		return call.Lock{}, err
	}
	conflict := call.Lock{Type: call.Exclusive, Range: call.Range{Start: record.Start, Len: record.Len}}
	if record.Type == unix.F_RDLCK {
		conflict.Type = call.Shared
	}
	return conflict, nil
}

func flock(fd int, l call.Lock) error {
	how := unix.LOCK_EX
	if l.Type == call.Shared {
		how = unix.LOCK_SH
	}
	switch l.Action {
	case call.Try:
		how |= unix.LOCK_NB
	case call.Unlock:
		how = unix.LOCK_UN
	}
	return unix.Flock(fd, how)
}

// lockf makes the fcntl calls with which glibc and musl implement lockf(3). Their F_TEST asks about a read lock,
// and ignores a holder that has the caller's pid.
func lockf(fd int, action call.Action, length int64) error {
	l := call.Lock{API: call.Fcntl, Action: action, Type: call.Exclusive, Range: call.Range{Len: length}}
	if action == call.Query {
		l.Type = call.Shared
	}
	command, record := recordLock(l)
	record.Whence = io.SeekCurrent
	err := unix.FcntlFlock(uintptr(fd), command, &record)
	if err == nil && action == call.Query && record.Type != unix.F_UNLCK && int(record.Pid) != os.Getpid() {
		return unix.EACCES
	}
	return err
}

func recordLock(l call.Lock) (command int, record unix.Flock_t) {
	record = unix.Flock_t{Type: unix.F_WRLCK, Start: l.Start, Len: l.Len}
	if l.Action == call.Unlock {
		record.Type = unix.F_UNLCK
	} else if l.Type == call.Shared {
		record.Type = unix.F_RDLCK
	}
	posix, ofd := unix.F_SETLK, unix.F_OFD_SETLK
	switch l.Action {
	case call.Wait:
		posix, ofd = unix.F_SETLKW, unix.F_OFD_SETLKW
	case call.Query:
		posix, ofd = unix.F_GETLK, unix.F_OFD_GETLK
	}
	if l.API == call.OFD {
		return ofd, record
	}
	return posix, record
}
