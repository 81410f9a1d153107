package call

import (
	"time"

	"locktrial/results"
)

// Length says how long a loop runs: for at least Least, then on to Samples operations or Most.
type Length struct {
	Least, Most time.Duration
	Samples     int64
}

// Loop is a benchmark's timing loop. It has either Writes or Locks.
type Loop struct {
	Length
	Writes *WritePattern `json:",omitempty"`
	Locks  *LockPattern  `json:",omitempty"`
}

// WritePattern writes blocks one after another, each followed by a sync call.
type WritePattern struct {
	File Handle
	Size int
	// Span bounds the file. At its end the writes start again at 0: in an emptied file if Grow is set.
	Span int64
	Grow bool
	AIO  bool
	Sync Op // Fsync, Fdatasync, or empty when the open flags do it
}

// LockPattern locks and unlocks one target. Given several, the worker starts with the first one locked, and goes
// round them, locking the next before it unlocks the last.
type LockPattern struct {
	API     API
	Targets []LockTarget
	// Handoffs is how many handoffs one step stands for, when it waits for a peer's step too.
	Handoffs int
}

// LockTarget is something to lock.
type LockTarget struct {
	File Handle
	Range
}

// Measurement is what a loop measured.
type Measurement struct {
	Elapsed      time.Duration
	CPUPerOp     time.Duration
	CPUWaitShare float64
	Latency      results.Latency
	SyncLatency  results.Latency
	Repeats      []results.Repeat
	Series       results.Series
}
