package protocol

import (
	"time"

	"locktrial/internal/base/proc"
)

// Store is the directory whose files a host is to watch.
type Store struct {
	// Path has no symlinks in it.
	Path  string
	Inode uint64
	// Magic is the type of its filesystem, as statfs gives it.
	Magic uint64
	Neighbours
}

// Neighbours divides the mounts of a share among the targets that are on one kernel, so that no lock is reported twice.
type Neighbours struct {
	// Devices are those of the other targets' mounts.
	Devices []uint64 `json:",omitempty"`
	// OnlyOwn says that another target follows the mounts that are no target's.
	OnlyOwn bool `json:",omitempty"`
}

// Activity is what a host's processes have done in the store since its last report.
// All times are on the host's CLOCK_MONOTONIC, and all files are relative to the store.
type Activity struct {
	// The report was begun at Asked and finished at Answered. It is complete up to Asked.
	Asked, Answered time.Duration
	// Holds has the locks that are held, and those that have been released since the last report.
	Holds  []Hold   `json:",omitempty"`
	Writes []Writes `json:",omitempty"`
	// Unsynced says of each file that was written, synced or closed whether it now has data that may not be on the storage.
	Unsynced map[string]bool `json:",omitempty"`
	// Calls has those that failed, were slow or are still blocked. Like ones are listed once.
	Calls []Call `json:",omitempty"`
	// Lost counts the events that are missing from this report.
	Lost uint64 `json:",omitempty"`
	// Unseen says what this host cannot show.
	Unseen []string `json:",omitempty"`
	// Gaps says what a program has done in the store that cannot be followed.
	Gaps []string `json:",omitempty"`
}

// Process is a process on the reporting host.
type Process struct {
	PID  int
	Name string
}

// Hold is a time during which a process had a lock.
type Hold struct {
	// ID stays the same from one report to the next.
	ID uint64
	Process
	File string
	// Device tells apart the mounts of one host that do not share their locks in its kernel.
	Device, Inode uint64
	proc.Lock
	// It was held for certain from From until Until, and perhaps a little longer at either end. If Until is the
	// earlier, it was held at some moment between the two.
	From, Until time.Duration
	// Asked is when its call began, if that was one which waits.
	Asked time.Duration `json:",omitempty"`
	// Earlier says that it was found in /proc, and so was taken at some time before From.
	Earlier  bool `json:",omitempty"`
	Released bool `json:",omitempty"`
	// Delivered says that the call which released it succeeded without a stall, so that the storage knows.
	Delivered bool `json:",omitempty"`
	// Lost is when the kernel learned that the server had taken it away. The process is not told.
	Lost time.Duration `json:",omitempty"`
}

// Change is a kind of write.
type Change int

// The changes.
const (
	Wrote   Change = iota // data, or the file's size
	Emptied               // by opening with O_TRUNC
	Created
	Removed // or renamed, from this name or to it
	Flushed // by a sync or a close, after a write
)

// Extent is the bytes from From up to, but not including, To.
type Extent struct{ From, To int64 }

// Cover is the locks that a host had in the store when it wrote, by their files.
type Cover struct {
	// Held were held. Doubtful may have been, by a process that inherited them.
	Held, Doubtful []string `json:",omitempty"`
	// Locks has, for each file of Held, the modes and ranges.
	Locks map[string][]proc.Lock `json:",omitempty"`
	// Many says that there were too many to list.
	Many bool `json:",omitempty"`
}

// Writes sums up one process's successful writes of one kind to one file, under the same locks. First and Last are
// when they returned.
type Writes struct {
	Process
	File        string
	First, Last time.Duration
	Count       int64
	Change      Change `json:",omitempty"`
	Cover       Cover  `json:",omitzero"`
	// Renamed says that a change of the kind Removed was a rename.
	Renamed bool `json:",omitempty"`
	// Extents were written. With Appended so was the file's end, and with Elsewhere bytes that are not known.
	Extents             []Extent `json:",omitempty"`
	Appended, Elsewhere bool     `json:",omitempty"`
}

// Call is a lock, write or sync call that did not simply succeed.
type Call struct {
	Process
	File, Syscall string
	// Lock is what a lock call asked for.
	Lock         proc.Lock `json:",omitzero"`
	Began, Took  time.Duration
	Error        string `json:",omitempty"`
	StillBlocked bool   `json:",omitempty"`
	Count        int64
}
