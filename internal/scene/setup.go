// Package scene is the language that probes are written in: processes on hosts make calls, and a
// script says what each call must return. It keeps the rules that hold for every probe, such as
// which errors count against the storage, and when a timeout does.
package scene

import (
	"context"
	"math"
	"syscall"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// Host is a target that scenes can play on.
type Host interface {
	Facts() results.Host
	// Dir describes the directory under test.
	Dir() call.DirInfo
	// AcquireWorker returns a worker that starts with no open files, inside the run's directory.
	AcquireWorker(ctx context.Context) (Worker, error)
	// StartCanary starts an fsync on a file that no probe uses, unless one is under way.
	StartCanary()
	// AwaitCanary waits for such an fsync, and returns the longest that one took since the given time.
	AwaitCanary(ctx context.Context, since time.Time) (time.Duration, error)
	// RPCs returns what the host has sent since it was last asked, and whether lock RPCs can show in it.
	RPCs(ctx context.Context) (sent []results.RPCStats, showsLocks bool)
}

// SetUpError is AwaitCanary's error when the run can no longer use its directory, for a reason that says nothing
// about the storage.
type SetUpError struct {
	Reason string
	// Removed says that the directory has gone.
	Removed bool
}

func (e SetUpError) Error() string { return e.Reason }

// RenewTicket is the advice for a call that lacked credentials.
const RenewTicket = "the account's Kerberos ticket has expired or is missing, so renew it with kinit"

// Worker is one process on a host.
type Worker interface {
	PID() int
	// Start sends a request. Exactly one outcome follows, unless the call never returns.
	Start(request call.Request) <-chan call.Response
	Signal(ctx context.Context, signal syscall.Signal) error
	// Exited is closed when the process has gone.
	Exited() <-chan struct{}
	// Release returns it to the host's pool. Its files stay open until its next use.
	Release()
}

// Limits are the times that scenes allow.
type Limits struct {
	// Call bounds a call that should return at once.
	Call time.Duration
	// Release bounds a wake-up or a release. NFS waiters may poll only every 30 s.
	Release time.Duration
	// Second is what scripts mean by a second, when they hold a lock or watch a trait.
	Second time.Duration
}

// RealLimits returns the limits for real storage.
func RealLimits(timeout time.Duration) Limits {
	return Limits{Call: timeout, Release: 70 * time.Second, Second: time.Second}
}

// Placement says which hosts a script plays on, and how often.
type Placement int

// The placements.
const (
	Pairs    Placement = iota // once for each host as holder, with another as contender
	OneHost                   // once on each host, which has both parts
	AllHosts                  // once
)

// Script is a probe or a benchmark, ready to play.
type Script struct {
	Placement Placement
	API       call.API
	// Idle scripts mostly sleep, so they do not count against the limit on concurrent scenes.
	Idle bool
	// FullWait scripts wait the whole of Limits.Release for every release, as all do in a thorough run.
	FullWait bool
	// Stage is set for a race.
	Stage Stage
	Run   func(*Scene)
}

// Stage says when a race runs, from 1. The races of one stage run side by side.
type Stage int

// RaceTime is a race's part of --race-time.
type RaceTime struct {
	Time time.Duration
	// Longest is how long it may go on while it has too few trials for a verdict.
	Longest time.Duration
	// Scale multiplies the count at which a race has seen enough, and may end early.
	Scale float64
	// Rate caps the calls a second of a race that has many under way at once, on all hosts together. 0 is no cap.
	Rate int
	// Hold is for how long a generated program stands still, with a lock held and a waiter behind it.
	Hold time.Duration
}

// Pace returns the time for each call of so many loops that share the rate.
func (t RaceTime) Pace(loops int) time.Duration {
	if t.Rate == 0 {
		return 0
	}
	return time.Duration(loops) * time.Second / time.Duration(t.Rate)
}

// Budget returns the race's budget. Enough is the count at which a default run ends early, and fewest what a pass needs.
func (t RaceTime) Budget(enough, fewest int64) call.Budget {
	return call.Budget{Time: t.Time, Longest: t.Longest, Enough: int64(min(float64(enough)*t.Scale, math.MaxInt64/2)), Fewest: fewest}
}

// Soak is how the scripts that last through a soak learn of its course.
type Soak interface {
	// Stop asks all of them to end, and Stopped reports whether that was asked.
	Stop()
	Stopped() bool
	// FaultSince reports whether a fault has been up at any moment since the time.
	FaultSince(time.Time) bool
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
	Race   RaceTime
	Soak   Soak
	// DuringFault says that a fault is being rehearsed, so that a stalled host is expected.
	DuringFault bool
	// ReopenNewFiles is for storage that hides a new file until it is closed, so that this one defect hides no other.
	ReopenNewFiles bool
	// Failed, if set, reports whether a probe that has run did fail. It takes an id, or a behaviour of the scene's lock API.
	Failed func(probe string) bool
	// OnIdle, if set, is called while the scene only waits, so that another can start.
	OnIdle func()
	// Progress, if set, is told what a long scene is doing.
	Progress func(string)
}

// Result is how a scene ended.
type Result struct {
	Status   results.Status
	Summary  string
	Measures map[results.Measure]int64
	Steps    []Step
	// StepsLeftOut and Calls are those of results.Probe.
	StepsLeftOut int
	Calls        []results.Call
	// Departures, if there are any, stand for the summary, the steps and the calls.
	Departures []results.Departure
	// Benchmarks has what each host measured, without an id.
	Benchmarks []results.Benchmark
}
