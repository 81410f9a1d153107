// Package call defines what a worker can be asked to do, and what it answers.
package call

import (
	"time"

	"locktrial/internal/protocol/linux"
)

// Op is a system call, or a short job that must run next to the mount.
type Op string

// The operations. A transcript shows their names.
const (
	Ping        Op = "ping"
	Reset       Op = "reset"    // close every file
	Enter       Op = "enter"    // make Path the directory that later paths are relative to
	DescribeDir Op = "describe" // describe that directory
	Batch       Op = "batch"    // run Batch in order, whatever fails
	Chain       Op = "chain"    // run Batch in order, until one fails
	Finished    Op = "finished" // the replies so far of the latest Batch or Chain
	Open        Op = "open"
	Close       Op = "close"
	Dup         Op = "dup" // File becomes a copy of Source
	Locking     Op = "lock"
	ListLocks   Op = "fdinfo" // count the locks on File that the kernel itself keeps
	Read        Op = "pread"
	Write       Op = "pwrite"
	Append      Op = "write"
	WriteAIO    Op = "io_submit"
	Fsync       Op = "fsync"
	Fdatasync   Op = "fdatasync"
	Truncate    Op = "ftruncate"
	Fallocate   Op = "fallocate"
	Fill        Op = "fill" // write Size random bytes
	Load        Op = "load" // through a shared mapping
	Store       Op = "store"
	Stat        Op = "statx"  // of Path, or of File if there is none
	Statfs      Op = "statfs" // of an absolute Path. A client cannot answer it from a cache
	SetTimes    Op = "utimensat"
	Mkdir       Op = "mkdir"
	Rmdir       Op = "rmdir"
	List        Op = "getdents"
	Unlink      Op = "unlink"
	Rename      Op = "rename"
	RenameNew   Op = "renameat2" // with RENAME_NOREPLACE
	Link        Op = "link"      // Path becomes another name of To
	Chmod       Op = "fchmod"
	Symlink     Op = "symlink"
	Readlink    Op = "readlink"
	Watch       Op = "inotify_add_watch" // File becomes an inotify instance that hears of new names in Path
	Events      Op = "inotify_read"      // of such a File. It gives EAGAIN if there are none
	Inherit     Op = "inherit"           // give Path its parent's mode and group, where that is allowed
	RemoveAll   Op = "remove"
	Measure     Op = "measure"   // run Loop
	Sweep       Op = "sweep"     // run Batch level with other hosts that race for the same things
	KeepTrying  Op = "try-loop"  // run Tries
	HandOver    Op = "hand-over" // run Ring
	Progress    Op = "progress"  // how many operations the running Loop has done; or a Ring's turn, negated while it waits for its lock
	Interrupt   Op = "interrupt" // signal the blocking lock call, which may then give EINTR
	Halt        Op = "halt"      // end the running Loop
)

// Handle names an open file within one worker. The caller picks it, so that a batch can use it.
type Handle int

// OpenFlags stands in for open's flags, whose values differ between architectures.
type OpenFlags uint

// The flags. Without ReadOnly or WriteOnly a file is opened for reading and writing. No open follows a symlink.
const (
	ReadOnly  OpenFlags = 1 << iota
	Create              // O_CREAT|O_EXCL
	Appending           // O_APPEND
	Direct
	Sync
	DataSync
	Directory
	WriteOnly
	// Reopen goes with Create, and closes the new file and opens it again. Some storage shows it to others only then.
	Reopen
	MayCreate // O_CREAT
)

// Request is one operation, with the fields that it uses.
type Request struct {
	Op Op `json:",omitzero"`
	// Concurrent runs the operation beside those that follow. Otherwise each waits for the one before.
	Concurrent bool `json:",omitzero"`
	// ResetFirst does a Reset first, which saves a round trip when a worker is used again.
	ResetFirst bool      `json:",omitzero"`
	File       Handle    `json:",omitzero"`
	Source     Handle    `json:",omitzero"`
	Path       string    `json:",omitzero"`
	To         string    `json:",omitzero"`
	Flags      OpenFlags `json:",omitzero"`
	Mode       uint32    `json:",omitzero"`
	Offset     int64     `json:",omitzero"`
	Size       int64     `json:",omitzero"`
	Data       []byte    `json:",omitzero"`
	// Fresh makes Stat ask the server, with AT_STATX_FORCE_SYNC. It makes Load and Store map the file for this
	// call alone, and Store call msync.
	Fresh bool      `json:",omitzero"`
	Lock  Lock      `json:",omitzero"`
	Batch []Request `json:",omitzero"`
	// Patience is when the sender takes the call for one that waits for a lock. One that is slower is then no stall.
	Patience time.Duration `json:"-"`
	// Threads is how many calls of a Batch may be under way at once. They may begin and end in any order.
	Threads int `json:",omitzero"`
	// Pace is the time from the start of one call of a Sweep to the next, if they are that quick.
	Pace  time.Duration `json:",omitzero"`
	Loop  *Loop         `json:",omitzero"`
	Tries *TryLoop      `json:",omitzero"`
	Ring  *Ring         `json:",omitzero"`
}

// Reply is how an operation ended.
type Reply struct {
	Errno linux.Errno `json:",omitzero"`
	// Local is true when Errno is about the host rather than the storage, as when it has no AIO.
	Local bool `json:",omitzero"`
	// WrongCount is the impossible count that a read or a write returned. Errno is then EIO.
	WrongCount int `json:",omitzero"`
	// Began is on the host's CLOCK_MONOTONIC, which the tracer uses too.
	Began time.Duration `json:",omitzero"`
	Took  time.Duration `json:",omitzero"`

	Data     []byte       `json:",omitzero"`
	Names    []string     `json:",omitzero"`
	Conflict Lock         `json:",omitzero"` // what a query found; its Type is empty if nothing
	Listed   int          `json:",omitzero"` // the count of ListLocks
	Stat     Attributes   `json:",omitzero"`
	Dir      *DirInfo     `json:",omitzero"`
	Batch    []Reply      `json:",omitzero"`
	Done     int64        `json:",omitzero"`
	Measured *Measurement `json:",omitzero"`
	Raced    *Raced       `json:",omitzero"`
}

// Response is a reply, or the reason why none will come.
type Response struct {
	Reply
	Err error
}

// Attributes is what statx said. Times are nanoseconds since 1970, and Birth is 0 if unknown.
type Attributes struct {
	Inode           uint64
	Size            int64
	Modified, Birth int64
	Directory       bool
	UID             int
	Mode            uint32 // the permission bits
}

// DirInfo describes the directory that a worker has entered.
type DirInfo struct {
	// Path is absolute, and has no symlinks in it.
	Path    string
	Device  uint64
	Inode   uint64
	MountID int
	Magic   uint64 // the type of the filesystem, as statfs gives it
	Mode    uint32
	// Owner and Group are the directory's. InGroup says that the worker's account is in that group on this host.
	Owner, Group int
	InGroup      bool
	Free         int64 // bytes, or -1 if the filesystem does not say
	ReadOnly     bool
	// The worker's identity, and the umask that it started with.
	UID, GID int
	Umask    uint32
}
