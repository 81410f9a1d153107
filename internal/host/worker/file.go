package worker

import (
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// fd returns -1 for an unknown handle, so that the call fails with EBADF.
func (w *Worker) fd(handle call.Handle) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if fd, open := w.files[handle]; open {
		return fd
	}
	return -1
}

func (w *Worker) keep(handle call.Handle, fd int, err error) error {
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.files[handle] = fd
	}
	return err
}

func (w *Worker) onFile(r call.Request) ([]byte, error) {
	fd := w.fd(r.File)
	switch r.Op {
	case call.Open:
		opened, err := openAt(w.directory(), r.Path, openFlags(r.Flags), r.Mode)
		if err == nil && r.Flags&call.Reopen != 0 {
			if err = unix.Close(opened); err == nil {
				opened, err = openAt(w.directory(), r.Path, openFlags(r.Flags&^call.Create), 0)
			}
		}
		return nil, w.keep(r.File, opened, err)
	case call.Dup:
		copied, err := unix.FcntlInt(uintptr(w.fd(r.Source)), unix.F_DUPFD_CLOEXEC, 0)
		return nil, w.keep(r.File, copied, err)
	case call.Close:
		return nil, w.close(r.File)
	case call.Read:
		return readAt(fd, r.Offset, r.Size)
	case call.Write, call.WriteAIO:
		return nil, w.write(fd, r)
	case call.Append:
		return nil, writeWhole(r.Data, func(rest []byte) (int, error) { return unix.Write(fd, rest) })
	case call.Truncate:
		return nil, retryEINTR(func() error { return unix.Ftruncate(fd, r.Size) })
	case call.Fallocate:
		return nil, retryEINTR(func() error { return unix.Fallocate(fd, 0, 0, r.Size) })
	case call.Chmod:
		return nil, retryEINTR(func() error { return unix.Fchmod(fd, r.Mode) })
	case call.Fill:
		return nil, fill(fd, r.Size)
	}
	return nil, syncFile(fd, r.Op)
}

func openFlags(portable call.OpenFlags) int {
	flags := unix.O_RDWR
	if portable&call.ReadOnly != 0 {
		flags = unix.O_RDONLY
	} else if portable&call.WriteOnly != 0 {
		flags = unix.O_WRONLY
	}
	for flag, native := range map[call.OpenFlags]int{
		call.Create: unix.O_CREAT | unix.O_EXCL, call.MayCreate: unix.O_CREAT, call.Appending: unix.O_APPEND, call.Direct: unix.O_DIRECT,
		call.Sync: unix.O_SYNC, call.DataSync: unix.O_DSYNC, call.Directory: unix.O_DIRECTORY,
	} {
		if portable&flag != 0 {
			flags |= native
		}
	}
	return flags
}

func openAt(dir int, path string, flags int, mode uint32) (fd int, err error) {
	err = retryEINTR(func() error {
		fd, err = unix.Openat(dir, path, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW, mode)
		return err
	})
	return fd, err
}

func (w *Worker) close(handle call.Handle) error {
	fd := w.fd(handle)
	w.mu.Lock()
	mapping := w.mappings[handle]
	delete(w.files, handle)
	delete(w.mappings, handle)
	w.mu.Unlock()
	if mapping != nil {
		return errors.Join(unix.Munmap(mapping), unix.Close(fd))
	}
	return unix.Close(fd)
}

func (w *Worker) reset() {
	w.mu.Lock()
	handles := slices.Collect(maps.Keys(w.files))
	w.mu.Unlock()
	for _, handle := range handles {
		_ = w.close(handle) // a probe that cares about close makes the call itself
	}
	w.done.Store(0)
	w.halted.Store(false)
}

func syncFile(fd int, op call.Op) error {
	if op == call.Fdatasync {
		return retryEINTR(func() error { return unix.Fdatasync(fd) })
	}
	return retryEINTR(func() error { return unix.Fsync(fd) })
}

// wrongCount is what a read or a write returned, if that was neither an errno nor within its buffer.
// The CephFS client of Linux 6.1 can return a file's stale size less the offset.
type wrongCount int

func (wrongCount) Error() string { return "an impossible count" }
func (wrongCount) Unwrap() error { return unix.EIO }

func checkCount(n int, buffer []byte, err error) (int, error) {
	if err == nil && (n < 0 || n > len(buffer)) {
		return 0, wrongCount(n)
	}
	return n, err
}

func pread(fd int, buffer []byte, offset int64) (int, error) {
	n, err := unix.Pread(fd, buffer, offset)
	return checkCount(n, buffer, err)
}

// readAt returns fewer bytes than asked only at the end of the file. Its buffer suits direct I/O.
func readAt(fd int, offset, size int64) ([]byte, error) {
	data := aligned(int(size))
	for got := 0; got < len(data); {
		n, err := pread(fd, data[got:], offset+int64(got))
		switch {
		case errors.Is(err, unix.EINTR):
		// Direct I/O cannot go on from an end of the file that is not aligned.
		case n == 0 && err == nil, got%512 != 0 && errors.Is(err, unix.EINVAL):
			return data[:got], nil
		case err != nil:
			return nil, err
		default:
			got += n
		}
	}
	return data, nil
}

// write copies the data to an aligned buffer, in case the file is open for direct I/O.
func (w *Worker) write(fd int, r call.Request) error {
	block := aligned(len(r.Data))
	copy(block, r.Data)
	if r.Op == call.Write {
		return writeAt(fd, block, r.Offset)
	}
	aio, err := w.aioContext()
	if err != nil {
		return err
	}
	return aio.writeAt(fd, block, r.Offset)
}

func writeAt(fd int, data []byte, offset int64) error {
	return writeWhole(data, func(rest []byte) (int, error) { return unix.Pwrite(fd, rest, offset+int64(len(data)-len(rest))) })
}

// writeWhole goes on after a short write, so that its cause shows as the next call's error.
func writeWhole(data []byte, write func(rest []byte) (int, error)) error {
	for len(data) > 0 {
		n, err := write(data)
		switch n, err = checkCount(n, data, err); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return err
		case n == 0:
			return unix.EIO
		default:
			data = data[n:]
		}
	}
	return nil
}

func fill(fd int, size int64) error {
	// Small blocks: after large writes the page cache keeps large folios, which make small writes dearer.
	block := aligned(8192)
	for offset := int64(0); offset < size; offset += int64(len(block)) {
		_, _ = rand.Read(block) // documented never to fail
		if err := writeAt(fd, block[:min(int64(len(block)), size-offset)], offset); err != nil {
			return err
		}
	}
	return nil
}
