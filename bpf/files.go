package bpf

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// FileCall is a call on a file under Options.Directory, or one whose path may lead there.
type FileCall struct {
	Process         Process
	Start, Duration time.Duration
	// Operation is 0 for a request of AIO that neither writes nor syncs.
	Operation Operation
	// Syscall is "exit" for the end of a process, and "io_uring" for one of its requests.
	Syscall   string
	Arguments [6]uint64
	// Flags are the flags of an open, mmap or renameat2, the operation of flock, or the command of fcntl.
	Flags int
	// Result is what the call returned. For io_submit it is the size of one request, which has yet to end.
	Result int64
	// Error is the name of the errno, or empty.
	Error string
	// Lock is what fcntl was given, with its range counted from the start of the file.
	Lock unix.Flock_t

	// Path is set for a call that names its file by a path and opens none. If it is relative,
	// File and Inode are those of the directory where it starts.
	Path string
	// File is relative to Options.Directory, and empty for a file outside it.
	File  string
	Inode uint64
	// Description tells apart the open file descriptions that exist at one time. OpenFlags are its status flags.
	Description         uint64
	OpenFlags           int
	IsDirectory, IsPipe bool
	// Mode has the permission bits of an open file.
	Mode uint16
	// Position is the description's offset when the call began.
	Position int64
	// Created and Truncated say what an open did. A rename comes once for each name, and Created marks the new one.
	Created, Truncated bool

	// The rest is set only with Options.ShareMagic. Device and Source are those of the file's mount.
	Device uint64
	Source string
	// Namespace is the inode of the process's mount namespace.
	Namespace uint32
	// Path then starts, in place of File, at Base: a directory relative to the mount with this id.
	MountID int
	Base    string
	// ShareMounted says of a call by path that succeeded that its namespace may have a mount of the share.
	ShareMounted bool
	// Heir is set for a lock call whose process shares the description with its parent, and for Forking.
	Heir Heir
}

// Heir is a process in which a flock or an OFD lock lasts after the one that took it has gone.
type Heir struct {
	Process
	// ClosesOnExec is that flag of its descriptor, which has the same number as that of the call.
	ClosesOnExec bool
}

// LongestPath is the length to which FileCall.Path is cut.
const LongestPath = len(tracerFileCall{}.Path) - 1

// otherCommands are those of fcntl that are reported, but take no lock.
var otherCommands = map[int]string{unix.F_SETLEASE: "F_SETLEASE", unix.F_NOTIFY: "F_NOTIFY"}

// End is when the call returned.
func (c FileCall) End() time.Duration { return c.Start + c.Duration }

// FileCallsInProgress returns the calls on open files that have not returned, with their durations so far.
// A call that began earlier is either among them, or comes with the next Drain.
func (t *Tracer) FileCallsInProgress() ([]FileCall, error) {
	calls := t.maps[tracerMapFileCalls]
	if t.inProgress == nil {
		t.inProgress = make([]tracerFileCall, calls.MaxEntries())
	}
	count, err := calls.BatchLookup(new(ebpf.MapBatchCursor), make([]uint32, len(t.inProgress)), t.inProgress, nil)
	if err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
		return nil, err
	}
	now := Now()
	var found []FileCall
	for i := range count {
		if call := &t.inProgress[i]; call.Description != 0 {
			call.Duration, call.Result = uint64(now)-call.Start, 0
			found = append(found, call.fileCall())
		}
	}
	return found, nil
}

func (c *tracerFileCall) fileCall() FileCall {
	layout := layouts[c.Number]
	call := FileCall{
		Process: Process{int(c.Pid), unix.ByteSliceToString(c.Process[:])},
		Start:   time.Duration(c.Start), Duration: time.Duration(c.Duration),
		Operation: layout.operation, Syscall: layout.name, Arguments: c.Arguments,
		Result: c.Result, Error: errorName(int(c.Result)),
		Path: unix.ByteSliceToString(c.Path[:]), Inode: c.Inode,
		Description: c.Description, OpenFlags: int(c.OpenFlags), IsDirectory: c.Mode&unix.S_IFMT == unix.S_IFDIR,
		Position: c.Position, Device: userDevice(c.Device), Source: unix.ByteSliceToString(c.MountSource[:]),
		Namespace: c.MountNamespace, MountID: int(c.MountId), ShareMounted: c.ShareMounted,
		IsPipe: c.Mode&unix.S_IFMT == unix.S_IFIFO, Mode: c.Mode & 0o777,
	}
	if c.Heir != 0 {
		call.Heir = Heir{Process{int(c.Heir), unix.ByteSliceToString(c.HeirProcess[:])}, c.HeirClosesOnExec}
	}
	if layout.flags > 0 {
		call.Flags = int(int32(c.Arguments[layout.flags]))
	}
	if c.Inside {
		call.File = c.joinedNames()
	} else if c.MountId != 0 || layout.operation == LockingOutside {
		call.Base = c.joinedNames()
	}
	switch {
	case layout.operation == Opening && c.Inside && c.Result >= 0:
		call.Created = c.Created
		call.Truncated = layout.name == "creat" || (call.Flags|int(c.HowFlags))&unix.O_TRUNC != 0
	case layout.operation == Renaming:
		call.Created = c.Created
	case layout.source == tracerSourceSOURCE_FCNTL && otherCommands[call.Flags] != "":
		call.Operation, call.Syscall = Other, otherCommands[call.Flags]
	case layout.source == tracerSourceSOURCE_FCNTL:
		call.Lock = c.absoluteLock()
	case layout.source == tracerSourceSOURCE_IOCBS:
		call.Operation = aioOperations[c.Arguments[0]]
	case c.Number == uint32(tracerPseudoCallPSEUDO_CALL_IO_URING) && c.Arguments[0] == 0:
		call.Operation = Syncing
	}
	return call
}

func (c *tracerFileCall) joinedNames() string {
	names := bytes.Split(bytes.TrimSuffix(c.Names[:c.NamesLength], []byte{0}), []byte{0})
	slices.Reverse(names)
	return cmp.Or(string(bytes.Join(names, []byte("/"))), ".")
}

// aioOperations is indexed by the IOCB_CMD constants of linux/aio_abi.h.
var aioOperations = map[uint64]Operation{1: Writing, 2: Syncing, 3: Syncing, 8: Writing}

// absoluteLock resolves l_whence and a negative l_len, as fcntl(2) describes them.
func (c *tracerFileCall) absoluteLock() unix.Flock_t {
	lock := unix.Flock_t{Type: c.Lock.Type, Start: c.Lock.Start, Len: c.Lock.Len}
	switch c.Lock.Whence {
	case unix.SEEK_CUR:
		lock.Start += c.Position
	case unix.SEEK_END:
		lock.Start += c.Size
	}
	if lock.Len < 0 {
		lock.Start, lock.Len = lock.Start+lock.Len, -lock.Len
	}
	return lock
}
