// Package call defines what a worker can be asked to do, and what it answers.
package call

import (
	"syscall"
	"time"
)

// Op is a system call, or a short job that must run next to the mount.
type Op string

// The operations. A transcript shows their names.
const (
	Ping      Op = "ping"
	Reset     Op = "reset"  // close every file
	Enter     Op = "enter"  // make Path the directory that later paths are relative to
	Survey    Op = "survey" // describe that directory
	Doze      Op = "doze"   // save CPU; a request that follows a blocked call may then wait 200 ms to be read
	Batch     Op = "batch"  // run Batch in order, whatever fails
	Chain     Op = "chain"  // run Batch in order, until one fails
	Open      Op = "open"
	Close     Op = "close"
	Dup       Op = "dup" // File becomes a copy of Source
	Locking   Op = "lock"
	Read      Op = "pread"
	Write     Op = "pwrite"
	Append    Op = "write"
	WriteAIO  Op = "io_submit"
	Fsync     Op = "fsync"
	Fdatasync Op = "fdatasync"
	Truncate  Op = "ftruncate"
	Fallocate Op = "fallocate"
	Fill      Op = "fill" // write Size random bytes
	Load      Op = "load" // through a shared mapping
	Store     Op = "store"
	Stat      Op = "statx" // of Path, or of File if there is none
	SetTimes  Op = "utimensat"
	Mkdir     Op = "mkdir"
	Rmdir     Op = "rmdir"
	List      Op = "getdents"
	Unlink    Op = "unlink"
	Rename    Op = "rename"
	Symlink   Op = "symlink"
	Readlink  Op = "readlink"
	Inherit   Op = "inherit" // give Path its parent's mode and group, where that is allowed
	RemoveAll Op = "remove"
	Measure   Op = "measure"  // run Loop
	Progress  Op = "progress" // how many operations the running Loop has done
	Halt      Op = "halt"     // end the running Loop
)

// Handle names an open file within one worker. The caller picks it, so that a batch can use it.
type Handle int

// OpenFlags stands in for open's flags, whose values differ between architectures.
type OpenFlags uint

// The flags. Without ReadOnly a file is opened for reading and writing. No open follows a symlink.
const (
	ReadOnly  OpenFlags = 1 << iota
	Create              // O_CREAT|O_EXCL
	Appending           // O_APPEND
	Direct
	Sync
	DataSync
	Directory
)

// Request is one operation, with the fields that it uses.
type Request struct {
	Op Op
	// Aside runs the operation beside those that follow. Otherwise each waits for the one before.
	Aside bool
	// Afresh does a Reset first, which saves a round trip when a worker is used again.
	Afresh bool
	File   Handle
	Source Handle
	Path   string
	To     string
	Flags  OpenFlags
	Mode   uint32
	Offset int64
	Size   int64
	Data   []byte
	// Fresh makes Stat ask the server, with AT_STATX_FORCE_SYNC.
	Fresh bool
	Lock  Lock
	Batch []Request
	Loop  *Loop
}

// Reply is how an operation ended.
type Reply struct {
	Errno syscall.Errno
	// Local is true when Errno is about the host rather than the storage, as when it has no AIO.
	Local bool
	// Began is on the host's CLOCK_MONOTONIC, which the tracer uses too.
	Began time.Duration
	Took  time.Duration

	Data     []byte
	Names    []string
	Conflict Lock // what a query found; its Type is empty if nothing
	Stat     Attributes
	Place    *Place
	Batch    []Reply
	Done     int64
	Measured *Measurement
}

// Outcome is a reply, or the reason why none will come.
type Outcome struct {
	Reply
	Err error
}

// Attributes is what statx said. Times are nanoseconds since 1970, and Birth is 0 if unknown.
type Attributes struct {
	Inode           uint64
	Size            int64
	Modified, Birth int64
	Directory       bool
}

// Place describes the directory that a worker has entered.
type Place struct {
	MountID  int
	Mode     uint32
	Free     int64 // bytes, or -1 if the filesystem does not say
	ReadOnly bool
	// The worker's identity, and the umask that it started with.
	UID, GID int
	Umask    uint32
}
