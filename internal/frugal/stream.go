package frugal

import (
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Stream is a pipe or a socket that is read and written without a word to the runtime, which is safe
// because no call on it blocks. Waiting is left to the runtime's poller, as for any file.
type Stream struct{ conn syscall.RawConn }

// NewStream takes a file in non-blocking mode, as those of os.Pipe are. The caller still closes it.
func NewStream(file *os.File) Stream {
	conn, _ := file.SyscallConn() // it fails only for a nil file
	return Stream{conn}
}

func (s Stream) Read(p []byte) (int, error) {
	n, err := transfer(s.conn.Read, unix.SYS_READ, p)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s Stream) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = transfer(s.conn.Write, unix.SYS_WRITE, p[written:])
		written += n
	}
	return written, err
}

func transfer(whenReady func(func(fd uintptr) bool) error, trap uintptr, p []byte) (int, error) {
	var n uintptr
	var errno unix.Errno
	if err := whenReady(func(fd uintptr) bool {
		n, _, errno = unix.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		return errno != unix.EAGAIN
	}); err != nil {
		return 0, err
	}
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
