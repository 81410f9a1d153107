// Package generated looks for faults that no probe was written for. It generates programs that lock correctly, plays
// them on all hosts, and checks each answer against a model of a local disk.
//
//	generate.go   draws steps from a seed, and knows nothing of the state
//	features.go   the kinds of call that a program may use, and the named probe of each
//	locks.go      the model of locks, and contents.go that of data
//	allowed.go    which steps a correct program may take next
//	lane.go       the processes of a program, and the cap on their rate
//	play*.go      makes the calls, and holds the answers against the model
//	shrink.go     cuts a failing program down, and evidence.go puts it in the run file
//	search.go     plays programs until time is up
//
// A step that the model does not allow is passed over. So any list of steps is a correct program, which lets the
// generator be blind and the shrinker drop what it likes.
package generated

import (
	"time"

	"locktrial/internal/protocol/call"
)

// kind is what a step does.
type kind int

const (
	tryLock kind = iota
	waitLock
	unlock
	// strayUnlock unlocks a range in which the owner has nothing.
	strayUnlock
	query
	closeFile
	dup
	// peek opens a lock file once more, and closes it.
	peek
	// touch makes a call on a lock file that has nothing to do with locks.
	touch
	interrupt
	kill
	pause
	// createTogether has two hosts make the first lock file at once, with O_CREAT. It can only be a program's first call.
	createTogether
	// read and change take their lock and give it up again, unless the process holds it already.
	read
	change
	// race has two processes go for the same new names.
	race
)

// slot is one of a process's descriptors of a lock file. It is opened when a step first uses it.
type slot int

const (
	firstSlot slot = iota
	secondSlot
	appendSlot
	directSlot
	slots
)

// A program has this many processes and lock files. Each lock file also guards a data file.
const processes, lockFiles = 5, 2

// descriptor names a slot of one process.
type descriptor struct {
	process, file int
	slot          slot
}

// step is one thing that a process does, with the fields that its kind uses.
type step struct {
	kind kind
	descriptor
	// together starts the step at the same time as the next one.
	together bool

	lockType call.LockType
	span     call.Range
	// aim, unless it is 0, turns a lock call towards one of the locks that are held when its time comes.
	aim int

	// op is the system call of a touch, a read or a change.
	op    call.Op
	bytes call.Range
	// inDataFile reads or changes the file that the lock file guards, which is opened and closed for that.
	inDataFile bool
	// pieces is how many calls a write is cut into.
	pieces int
	// zeros makes a write one of zero bytes, which storage may take for a hole.
	zeros bool
	// sync follows a change, unless it is empty.
	sync call.Op
	// withoutStat leaves out the fstat before a read or an ftruncate.
	withoutStat bool

	// flags are those of a peek.
	flags  call.OpenFlags
	length time.Duration
	// rivals has the call of each process in a race.
	rivals [2]nameCall
}

func (s step) onData() bool { return s.kind == read || s.kind == change }

func (s step) mapped() bool { return s.op == call.Load || s.op == call.Store }

// flags returns those with which the slot is opened.
func (s slot) flags() call.OpenFlags {
	return map[slot]call.OpenFlags{appendSlot: call.Appending, directSlot: call.Direct}[s]
}

// program is steps, and the features that they may use.
type program struct {
	// number tells apart the programs of one seed.
	number   int
	features Features
	steps    []step
}
