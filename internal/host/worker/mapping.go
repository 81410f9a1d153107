package worker

import (
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// throughMapping loads or stores bytes of the file's first page, which stays mapped until it is closed.
func (w *Worker) throughMapping(r call.Request) (data []byte, err error) {
	mapping, err := w.mapping(r.File)
	if err != nil {
		return nil, err
	}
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
