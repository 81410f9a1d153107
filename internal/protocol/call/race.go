package call

import (
	"strconv"
	"time"

	"locktrial/internal/protocol/linux"
)

// Budget says how long a race goes on: for Time, or until it has made Enough operations. If Time gives
// fewer than Fewest, it goes on until Longest.
type Budget struct {
	Time, Longest  time.Duration
	Enough, Fewest int64
}

// Allows reports whether the race should go on.
func (b Budget) Allows(spent time.Duration, count int64) bool {
	return spent < b.Time && count < b.Enough || count < b.Fewest && spent < b.Longest
}

// TryLoop tries locks that another process holds, one after another, as fast as they are refused.
// The request's Batch has other things to do to the files, each a Batch, which are spread among the tries.
type TryLoop struct {
	Budget
	Targets []Request
	// Pace is the least time for each try, on average.
	Pace time.Duration `json:",omitzero"`
	// Others is how many of the other things earlier loops have done. This one goes on with the next.
	Others int `json:",omitzero"`
}

// Tried is the history of a TryLoop. Refusals are only counted.
type Tried struct {
	Tries int64
	// Others is the TryLoop's Others, and those that it did.
	Others int `json:",omitzero"`
	// Unrefused has the first tries that were not refused. The loop ends at an error, or when this is full.
	Unrefused []Unrefused `json:",omitzero"`
}

// Unrefused is a try that was granted, or gave an error.
type Unrefused struct {
	Number  int64 // how many tries came before it
	Request Request
	Errno   linux.Errno `json:",omitzero"`
	// After is the index in the request's Batch of what was done just before, or -1.
	After int
}

// Ring is one member's part in a hand-over. The members chase each other round one more file than
// there are members, each locking the next file before it unlocks the last, so every lock goes from
// one member to the one behind. Each file has a counter.
type Ring struct {
	Budget
	API API
	// Files are in the order in which this member visits them. It starts with the first one locked.
	Files []Handle
	// Earlier has, for each file, how many visits come before this member's first.
	Earlier []int64
	// Blocking members wait in the kernel. The others poll.
	Blocking bool
	// Sync follows each write, unless it is empty.
	Sync Op
}

// visitsPerReader makes every fifth visit to a file a reader's, with a shared lock and no write.
const visitsPerReader = 5

// Visit returns how many visits to its file came before a member's turn.
func (r Ring) Visit(turn int) int64 {
	members := len(r.Files) - 1
	return r.Earlier[turn%len(r.Files)] + int64(turn/len(r.Files)*members)
}

// OnlyReads reports whether a turn leaves the counter as it is.
func (r Ring) OnlyReads(turn int) bool { return r.Visit(turn)%visitsPerReader == visitsPerReader-1 }

// Counter returns what a turn must read.
func (r Ring) Counter(turn int) int64 { return r.Visit(turn) - r.Visit(turn)/visitsPerReader }

// Lock returns the lock call of a turn.
func (r Ring) Lock(turn int) Lock {
	lock := Lock{API: r.API, Action: Try, Type: Exclusive}
	if r.Blocking {
		lock.Action = Wait
	}
	if r.OnlyReads(turn) && r.API != Lockf {
		lock.Type = Shared
	}
	return lock
}

// CounterSize is the size of a ring's files.
const CounterSize = 12

// NoCounter stands for a read of 0 bytes.
const NoCounter = -1

// AppendCounter appends a counter as it stands in its file.
func AppendCounter(to []byte, counter int64) []byte {
	// The leading 1 pads it without fmt, which would slow the loop.
	return strconv.AppendInt(to, 1e11+counter, 10)
}

// ParseCounter is the inverse of AppendCounter. Anything but a counter gives a negative number.
func ParseCounter(data []byte) int64 {
	if len(data) == 0 {
		return NoCounter
	}
	padded, _ := strconv.ParseInt(string(data), 10, 64)
	return padded - 1e11
}

// Turn is one visit to a file. A member's last turn is cut short: it does not write.
// Its times are on the member's own clock.
type Turn struct {
	// Locked is when the lock call returned, and Unlocking when the unlock began.
	Locked    time.Duration `json:"l"`
	Unlocking time.Duration `json:"u"`
	Read      int64         `json:"r"`
}

// Raced is what a worker recorded in a TryLoop or a Ring.
type Raced struct {
	Tried Tried  `json:",omitzero"`
	Turns []Turn `json:",omitzero"`
	// GaveUp says that a member polled for its next lock until its time was over. It still holds its last.
	GaveUp bool `json:",omitzero"`
	// Failed is the call whose error ended a Ring.
	Failed *Request `json:",omitzero"`
	// Slowest is the longest that the storage took over a call that had no lock to wait for.
	Slowest time.Duration
}
