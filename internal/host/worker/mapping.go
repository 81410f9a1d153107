package worker

import (
	"errors"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// throughMapping loads or stores bytes. Unless the request is Fresh, they are in the file's first page, which stays
// mapped until it is closed.
func (w *Worker) throughMapping(r call.Request) ([]byte, error) {
	if !r.Fresh {
		mapping, err := w.mapping(r.File)
		if err != nil {
			return nil, err
		}
		return access(mapping, r)
	}
	protection := unix.PROT_READ
	if r.Op == call.Store {
		protection |= unix.PROT_WRITE
	}
	mapping, err := unix.Mmap(w.fd(r.File), 0, int(r.Offset+r.Size)+len(r.Data), protection, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	data, err := access(mapping, r)
	if err == nil && r.Op == call.Store {
		err = retryEINTR(func() error { return unix.Msync(mapping, unix.MS_SYNC) })
	}
	return data, errors.Join(err, unix.Munmap(mapping))
}

func access(mapping []byte, r call.Request) (data []byte, err error) {
	// A page that the filesystem cannot supply raises SIGBUS.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			data, err = nil, unix.EFAULT
		}
	}()
	if r.Op == call.Store {
		copy(mapping[r.Offset:], r.Data)
		return nil, nil
	}
	return append(data, mapping[r.Offset:r.Offset+r.Size]...), nil
}

func (w *Worker) mapping(handle call.Handle) ([]byte, error) {
	w.mu.Lock()
	mapping := w.mappings[handle]
	w.mu.Unlock()
	if mapping != nil {
		return mapping, nil
	}
	mapping, err := unix.Mmap(w.fd(handle), 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.mappings[handle] = mapping
	}
	return mapping, err
}
