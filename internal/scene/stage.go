// Package scene is the language that probes are written in: processes on hosts make calls, and a
// script says what each call must return. It keeps the rules that hold for every probe, such as
// which errors count against the storage, and when a timeout does.
package scene

import (
	"context"
	"syscall"
	"time"

	"locktrial/internal/call"
	"locktrial/results"
)

// Host is a target that scenes can play on.
type Host interface {
	Facts() results.Host
	// Place describes the directory under test.
	Place() call.Place
	// Hire returns a worker that starts with no open files, inside the run's directory.
	Hire(ctx context.Context) (Worker, error)
	// Poke starts an fsync on another file, unless one is under way.
	Poke()
	// Answers waits for such an fsync, and returns the longest that one took since the given time.
	Answers(ctx context.Context, since time.Time) (time.Duration, error)
	// RPCs returns what the host has sent since it was last asked, and whether lock RPCs can show in it.
	RPCs(ctx context.Context) (sent []results.RPCStats, showsLocks bool)
}

// Worker is one process on a host.
type Worker interface {
	PID() int
	// Start sends a request. Exactly one outcome follows, unless the call never returns.
	Start(request call.Request) <-chan call.Outcome
	Signal(ctx context.Context, signal syscall.Signal) error
	// Exited is closed when the process has gone.
	Exited() <-chan struct{}
	// Release gives it back. Its files stay open until it is hired again or dismissed.
	Release()
}

// Limits are the times that scenes allow.
type Limits struct {
	// Call bounds a call that should return at once.
	Call time.Duration
	// Patience bounds a wake-up or a release. NFS waiters may poll only every 30 s.
	Patience time.Duration
	// Second is what scripts mean by a second, when they hold a lock or watch a trait.
	Second time.Duration
}

// RealLimits returns the limits for real storage.
func RealLimits(timeout time.Duration) Limits {
	return Limits{Call: timeout, Patience: 70 * time.Second, Second: time.Second}
}

// Cast says which hosts a script plays on, and how often.
type Cast int

// The casts.
const (
	Pairs    Cast = iota // once for each host as holder, with another as contender
	OneHost              // once on each host, which has both parts
	AllHosts             // once
)

// Script is a probe or a benchmark, ready to play.
type Script struct {
	Cast Cast
	API  call.API
	// Idle scripts mostly wait, so they start first and take no place from others.
	Idle bool
	// Patient scripts give every release the full patience, as all do in a thorough run.
	Patient bool
	Run     func(*Scene)
}

// Setup is what a scene is played with.
type Setup struct {
	// Name is unique in the run, and starts the name of each file that the scene makes.
	Name string
	// Hosts has the holder, then the contender, then any others. A host may stand twice.
	Hosts    []Host
	Limits   Limits
	Thorough bool
	Seed     uint64
	// Length is how long a benchmark runs. It is zero for a probe.
	Length call.Length
	// Disturbed says that a fault is being rehearsed, so that a stalled host is no news.
	Disturbed bool
	// MakeRoom, if set, is called while the scene only waits, so that another can start.
	MakeRoom func()
	// Progress, if set, is told what a long scene is doing.
	Progress func(string)
}

// Result is how a scene ended.
type Result struct {
	Status   results.Status
	Summary  string
	Measures map[results.Measure]int64
	Steps    []Step
	// Benchmarks has what each host measured, without an id.
	Benchmarks []results.Benchmark
}
