// Package rehearsal plays a fault against a holder and a standby, and decides the fault probes.
// Everything is ordered by the coordinator's own clock, as news arrives over the control channel.
// A fault that cannot be shown to have happened decides nothing.
package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"locktrial/internal/call"
	"locktrial/internal/plain"
	"locktrial/internal/scene"
	"locktrial/results"
)

// Injector makes a fault and undoes it. Mend follows each Break, whatever happens.
type Injector struct {
	Method      string
	Break, Mend func(context.Context) error
	// ByHand says that they only ask a person, who takes time.
	ByHand bool
}

// Holder is the holder's host, as a crash sees it.
type Holder interface {
	// Silence is the time since it last answered anything.
	Silence() time.Duration
	// Farewell is what it said as it went, if anything, and how long it had been silent before.
	Farewell() (words string, quietBefore time.Duration)
	// Revisit connects afresh.
	Revisit(ctx context.Context) (bootID string, uptime time.Duration, err error)
}

// Plan describes a rehearsal.
type Plan struct {
	Kind results.FaultKind
	// APIs are those that exclude across the hosts. Each gets a lock file.
	APIs     []call.API
	Injector Injector
	Holder   Holder
	// Timeout bounds each wait for the storage, a machine or a person.
	Timeout time.Duration
}

// Outcome is what a rehearsal showed.
type Outcome struct {
	Fault results.Fault
	// HolderGone says that the connection to the holder's host is dead.
	HolderGone bool
	NotMended  error

	decided   map[string]scene.Result
	otherwise scene.Result
}

// NotPlayed returns the outcome of a rehearsal that could not begin.
func NotPlayed(reason string) Outcome {
	return Outcome{otherwise: scene.Result{Status: results.Inconclusive, Summary: reason}}
}

// Result returns a fault probe's result.
func (o Outcome) Result(id string) scene.Result {
	if result, found := o.decided[id]; found {
		return result
	}
	return o.otherwise
}

// Longest returns how long a rehearsal can take, if each of its waits runs out.
func Longest(kind results.FaultKind, timeout time.Duration) time.Duration {
	waits := map[results.FaultKind]time.Duration{results.Partition: 10, results.HostCrash: 6, results.ServerCrash: 6}
	return waits[kind]*timeout + time.Minute
}

// MostBytes returns how much a rehearsal can write. Its journals grow only while the storage answers.
func MostBytes(kind results.FaultKind, timeout time.Duration) int64 {
	journals := map[results.FaultKind]int64{results.Partition: 2, results.HostCrash: 1, results.ServerCrash: 4}
	return journals[kind] * recordSize * recordsPerSecond * int64((2*timeout + time.Minute).Seconds())
}

type rehearsal struct {
	Plan
	Outcome
	*scene.Scene
	holder, standby string

	// background is the work that goes on through the fault, until quiet is called.
	background sync.WaitGroup
	working    context.Context
	stopWork   context.CancelFunc

	broken bool
	origin time.Time // of the timeline
	events []event
}

type event struct {
	when time.Time
	results.Event
}

// Play rehearses a fault between the first two hosts of the setup.
func Play(ctx context.Context, plan Plan, setup scene.Setup) Outcome {
	r := &rehearsal{Plan: plan, holder: setup.Hosts[0].Facts().Name, standby: setup.Hosts[1].Facts().Name}
	r.decided = map[string]scene.Result{}
	setup.Disturbed, setup.Limits.Call = true, max(setup.Limits.Call, plan.Timeout)
	script := map[results.FaultKind]func(){results.Partition: r.partition, results.HostCrash: r.hostCrash, results.ServerCrash: r.serverCrash}
	ended := scene.Play(ctx, scene.Script{API: call.Fcntl, Run: func(s *scene.Scene) {
		r.Scene = s
		r.working, r.stopWork = context.WithCancel(s.Context())
		defer r.quiet()
		defer r.mend()
		script[plan.Kind]()
	}}, setup)

	// What went wrong outside a probe's own checks says nothing about that probe.
	if r.otherwise = ended; ended.Status != results.Skipped {
		r.otherwise.Status = results.Inconclusive
	}
	r.otherwise.Steps = nil
	r.Fault.Kind, r.Fault.Holder, r.Fault.Standby, r.Fault.Method = plan.Kind, r.holder, r.standby, plan.Injector.Method
	slices.SortStableFunc(r.events, func(a, b event) int { return a.when.Compare(b.when) })
	for _, e := range r.events {
		e.At = e.when.Sub(cmp.Or(r.origin, r.events[0].when))
		r.Fault.Timeline = append(r.Fault.Timeline, e.Event)
	}
	return r.Outcome
}

// decide runs one probe's checks.
func (r *rehearsal) decide(id string, checks func()) { r.decided[id] = r.Decide(checks) }

func (r *rehearsal) note(when time.Time, kind results.EventKind, host, text string) {
	r.events = append(r.events, event{when, results.Event{Kind: kind, Host: host, Text: text}})
}

// inject makes the fault, and returns when it was asked for.
func (r *rehearsal) inject() time.Time {
	r.Tell("making the fault")
	began := time.Now()
	r.broken = true
	if err := r.Injector.Break(r.Context()); err != nil {
		r.Inconclusive(scene.Reason(err))
	}
	return began
}

// mend undoes the fault if it is up, even after an interruption.
func (r *rehearsal) mend() {
	if r.broken {
		r.Tell("undoing the fault")
		r.broken = false
		r.NotMended = r.Injector.Mend(context.WithoutCancel(r.Context()))
	}
}

// mustMend is mend for a script that goes on.
func (r *rehearsal) mustMend() {
	if r.mend(); r.NotMended != nil {
		r.Inconclusive(r.NotMended.Error())
	}
}

// quiet ends the background work.
func (r *rehearsal) quiet() {
	r.stopWork()
	r.background.Wait()
	r.working, r.stopWork = context.WithCancel(r.Context())
}

// effectLimit is how long a fault may take to show after it was asked for.
func (r *rehearsal) effectLimit() time.Duration {
	if r.Injector.ByHand {
		return r.Timeout
	}
	return r.Seconds(10)
}

// await waits for something with a countdown, and reports whether it happened.
func (r *rehearsal) await(what string, limit time.Duration, happened func() bool) bool {
	shown := time.Duration(-1)
	for deadline := time.Now().Add(limit); ; r.Sleep(r.Seconds(0.05)) {
		left := time.Until(deadline)
		if happened() {
			return true
		} else if left <= 0 {
			return false
		}
		if left = left.Round(time.Second); left != shown {
			shown = left
			r.Tell(fmt.Sprintf("waiting for %s, %s left", what, plain.Duration(left)))
		}
	}
}

// ask makes a call that may hang or fail while the storage comes back, within a deadline.
func (r *rehearsal) ask(p *scene.Process, deadline time.Time, requests ...call.Request) call.Outcome {
	ctx, cancel := context.WithDeadline(r.Context(), deadline)
	defer cancel()
	return batch(ctx, p, requests...)
}

// batch makes calls in order. The outcome has the errno of the first that failed.
func batch(ctx context.Context, p *scene.Process, requests ...call.Request) call.Outcome {
	outcome := p.Ask(ctx, call.Request{Op: call.Batch, Batch: requests})
	for _, reply := range outcome.Batch {
		outcome.Errno = cmp.Or(outcome.Errno, reply.Errno)
	}
	return outcome
}

// pause is Sleep for background work, and reports whether that should go on.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
