//go:build linux

package linux

import (
	"cmp"
	"fmt"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheNumbersAreThoseOfLinux(t *testing.T) {
	for errno := range Errno(600) {
		if want := cmp.Or(unix.ErrnoName(errno), fmt.Sprint("errno ", int(errno))); ErrnoName(errno) != want {
			t.Errorf("%d is %s, want %s", errno, ErrnoName(errno), want)
		}
	}
	for ours, theirs := range map[Errno]syscall.Errno{
		EPERM: unix.EPERM, ENOENT: unix.ENOENT, EAGAIN: unix.EAGAIN, ENOMEM: unix.ENOMEM, EACCES: unix.EACCES, EBUSY: unix.EBUSY,
		EEXIST: unix.EEXIST, ENOTDIR: unix.ENOTDIR, EINVAL: unix.EINVAL, ENFILE: unix.ENFILE, EMFILE: unix.EMFILE, EFBIG: unix.EFBIG,
		ENOSPC: unix.ENOSPC, EROFS: unix.EROFS, EMLINK: unix.EMLINK, EDEADLK: unix.EDEADLK, ENOLCK: unix.ENOLCK, ENOSYS: unix.ENOSYS,
		EOPNOTSUPP: unix.EOPNOTSUPP, ECONNABORTED: unix.ECONNABORTED, ECONNRESET: unix.ECONNRESET, ENOTCONN: unix.ENOTCONN,
		ETIMEDOUT: unix.ETIMEDOUT, EHOSTDOWN: unix.EHOSTDOWN, EHOSTUNREACH: unix.EHOSTUNREACH, ESTALE: unix.ESTALE,
		EREMOTEIO: unix.EREMOTEIO, EDQUOT: unix.EDQUOT, ENOKEY: unix.ENOKEY, EKEYEXPIRED: unix.EKEYEXPIRED,
		EKEYREVOKED: unix.EKEYREVOKED, EKEYREJECTED: unix.EKEYREJECTED,
	} {
		if ours != theirs {
			t.Errorf("%s is %d, want %d", unix.ErrnoName(theirs), ours, theirs)
		}
	}
	for _, signal := range []syscall.Signal{SIGKILL, SIGCONT, SIGSTOP} {
		if SignalName(signal) != unix.SignalName(signal) {
			t.Errorf("%d is %s, want %s", signal, SignalName(signal), unix.SignalName(signal))
		}
	}
}
