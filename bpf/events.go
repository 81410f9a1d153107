package bpf

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/results"
)

// Event is a Call, a Request, a LostLock or a FileCall. Its times are read from CLOCK_MONOTONIC.
type Event interface{ event() }

// Process says who made a call or submitted a request.
type Process struct {
	// PID is 0 for a process of another pid namespace, when this one is not the initial one.
	PID int
	// Name is the process's name in a FileCall. Otherwise it is the thread's, and is set only with Options.WholeMount.
	Name string
}

// Call is a lock or sync call.
type Call struct {
	Process         Process
	Start, Duration time.Duration
	Syscall         string // "flock", "fcntl", "fsync" or "fdatasync"
	// Command is the operation of flock or the command of fcntl.
	Command int
	// Lock is what fcntl was given, and Found what a query returned. Type -1 means unreadable.
	Lock, Found unix.Flock_t
	// Error is the name of the errno, or empty.
	Error string
	// File is the last part of the file's name, cut to 63 bytes.
	File  string
	Inode uint64
}

// Request is an RPC or an SMB command that has ended.
type Request struct {
	Process Process
	Start   time.Duration // when it was submitted
	results.RPC
}

// LostLock says that the server took away one owner's locks on a file of the mount.
type LostLock struct {
	At            time.Duration
	Device, Inode uint64
}

func (Call) event()     {}
func (Request) event()  {}
func (LostLock) event() {}
func (FileCall) event() {}

// Drain calls handle for each waiting event, in the order in which they ended. It does not block.
func (t *Tracer) Drain(handle func(Event)) error {
	var record ringbuf.Record
	for left := t.ring.AvailableBytes(); left > 0; {
		if err := t.ring.ReadInto(&record); errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil {
			return err
		}
		left -= unix.BPF_RINGBUF_HDR_SZ + len(record.RawSample)
		handle(decode(record.RawSample))
	}
	return nil
}

// Blocked returns the calls that have not returned, oldest first, with their durations so far.
func (t *Tracer) Blocked() ([]Call, error) {
	// Iteration restarts when its current key is deleted (bpf(2)), so this reads the map in one batch.
	calls := t.maps[tracerMapCalls]
	threads, values := make([]uint32, calls.MaxEntries()), make([]tracerCall, calls.MaxEntries())
	count, err := calls.BatchLookup(new(ebpf.MapBatchCursor), threads, values, nil)
	if err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
		return nil, err
	}
	now := Now()
	var blocked []Call
	for _, value := range values[:count] {
		if value.Syscall < tracerSyscallSYSCALL_UNTIMED {
			value.Duration, value.Result = uint64(now)-value.Start, 0
			blocked = append(blocked, value.call())
		}
	}
	slices.SortFunc(blocked, func(a, b Call) int { return cmp.Compare(a.Start, b.Start) })
	return blocked, nil
}

// Now reads the clock of the events.
func Now() time.Duration { return proc.Clock(unix.CLOCK_MONOTONIC) }

func decode(sample []byte) Event {
	switch kind := view[tracerKind](sample); kind {
	case tracerKindKIND_CALL:
		return view[tracerCall](sample).call()
	case tracerKindKIND_FILE_CALL:
		return new(view[tracerFileCall](sample)).fileCall()
	case tracerKindKIND_LOST_LOCK:
		lost := view[tracerLostLock](sample)
		return LostLock{At: time.Duration(lost.At), Device: userDevice(lost.Device), Inode: lost.Inode}
	default:
		return view[tracerRequest](sample).request()
	}
}

// view copies a C value out of a sample, many times faster than encoding/binary.
func view[T any](sample []byte) (value T) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value)), sample)
	return value
}

func (c tracerCall) call() Call {
	return Call{
		Process:  Process{int(c.Pid), unix.ByteSliceToString(c.Process[:])},
		Start:    time.Duration(c.Start),
		Duration: time.Duration(c.Duration),
		Syscall:  c.Syscall.name(),
		Command:  int(c.Command),
		Lock:     unix.Flock_t{Type: c.Lock.Type, Whence: c.Lock.Whence, Start: c.Lock.Start, Len: c.Lock.Len},
		Found:    unix.Flock_t{Type: c.Found.Type, Whence: c.Found.Whence, Start: c.Found.Start, Len: c.Found.Len, Pid: c.Found.Pid},
		Error:    errorName(int(c.Result)),
		File:     unix.ByteSliceToString(c.File[:]),
		Inode:    c.Inode,
	}
}

func (r tracerRequest) request() Request {
	rpc := results.RPC{Queue: time.Duration(r.Queue), RoundTrip: time.Duration(r.RoundTrip), Total: time.Duration(r.Total)}
	if r.Kind == tracerKindKIND_SMB {
		rpc.Program, rpc.Procedure, rpc.Status = "smb", smbCommandName(r.Command), smbStatusName(uint32(r.Sender.Status))
	} else {
		rpc.Program, rpc.Procedure = unix.ByteSliceToString(r.Program[:]), unix.ByteSliceToString(r.Procedure[:])
		rpc.Status = errorName(int(r.Sender.Status))
	}
	return Request{Process{int(r.Sender.Pid), unix.ByteSliceToString(r.Sender.Process[:])}, time.Duration(r.Sender.Start), rpc}
}
