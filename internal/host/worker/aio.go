package worker

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// aligned returns a buffer that suits direct I/O on any device.
func aligned(size int) []byte {
	const alignment = 4096
	buffer := make([]byte, size+alignment)
	skip := int(-uintptr(unsafe.Pointer(&buffer[0])) % alignment)
	return buffer[skip : skip+size]
}

// aioContext runs one Linux AIO write at a time. It lives on the heap, where nothing moves, because
// the kernel keeps addresses that Go cannot see.
type aioContext struct {
	id      uintptr
	buffer  []byte
	request iocb
	list    [1]*iocb
	event   ioEvent
}

// iocb and ioEvent are from linux/aio_abi.h, as laid out on little-endian machines.
type iocb struct {
	_      [2]uint64
	opcode uint16
	_      int16
	fd     uint32
	buffer uint64
	size   uint64
	offset int64
	_      [2]uint64
}

type ioEvent struct {
	_      [2]uint64
	result int64
	_      int64
}

const iocbCmdPwrite = 1

// aioContext sets up the context on first use. It is never destroyed, as that takes tens of milliseconds.
func (w *Worker) aioContext() (*aioContext, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.aio == nil {
		aio := new(aioContext)
		if _, _, errno := unix.Syscall(unix.SYS_IO_SETUP, 1, uintptr(unsafe.Pointer(&aio.id)), 0); errno != 0 {
			return nil, errors.Join(errLocal, errno)
		}
		aio.list[0] = &aio.request
		w.aio = aio
	}
	return w.aio, nil
}

func (c *aioContext) writeAt(fd int, data []byte, offset int64) error {
	c.buffer = data
	c.request = iocb{opcode: iocbCmdPwrite, fd: uint32(fd), buffer: uint64(uintptr(unsafe.Pointer(&data[0]))), size: uint64(len(data)), offset: offset}
	if _, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, c.id, 1, uintptr(unsafe.Pointer(&c.list))); errno != 0 {
		return errno
	}
	for {
		got, _, errno := unix.Syscall6(unix.SYS_IO_GETEVENTS, c.id, 1, 1, uintptr(unsafe.Pointer(&c.event)), 0, 0)
		switch {
		case errno == unix.EINTR || errno == 0 && got == 0:
		case errno != 0:
			return errno
		case c.event.result < 0:
			return unix.Errno(-c.event.result)
		case c.event.result != int64(len(data)):
			return unix.ENOSPC // the one cause of a short direct write that is not reported as an error
		default:
			return nil
		}
	}
}
