package activity

import (
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
)

// Request is what a lock call asks for. Its Mode is empty for an unlock.
type Request struct {
	proc.Lock
	Blocks, Queries bool
}

// RequestOf reads the arguments of a lock call.
func RequestOf(call bpf.FileCall) Request {
	if call.Syscall == "flock" {
		mode := map[int]proc.Mode{unix.LOCK_SH: proc.Read, unix.LOCK_EX: proc.Write}[call.Flags&^unix.LOCK_NB]
		return Request{Lock: proc.Lock{API: proc.Flock, Mode: mode}, Blocks: mode != "" && call.Flags&unix.LOCK_NB == 0}
	}
	r := Request{Lock: proc.Lock{API: proc.Fcntl, Start: call.Lock.Start, Length: call.Lock.Len}}
	switch call.Lock.Type {
	case unix.F_RDLCK:
		r.Mode = proc.Read
	case unix.F_WRLCK:
		r.Mode = proc.Write
	}
	if call.Flags >= unix.F_OFD_GETLK {
		r.API = proc.OFD
	}
	r.Blocks = r.Mode != "" && (call.Flags == unix.F_SETLKW || call.Flags == unix.F_OFD_SETLKW)
	r.Queries = call.Flags == unix.F_GETLK || call.Flags == unix.F_OFD_GETLK
	return r
}
