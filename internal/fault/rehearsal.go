package fault

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Plan describes a rehearsal.
type Plan struct {
	Site
	Injector Injector
	// APIs are those that exclude across the hosts. Each gets a lock file.
	APIs []call.API
	// Rejoin logs in to the holder afresh, and ends the old login. It fails unless that host can write to the run's directory.
	Rejoin func(context.Context) (Host, error)
}

// Rehearsed is what a rehearsal recorded.
type Rehearsed struct {
	Fault results.Fault
	// HolderGone says that the connection to the holder's host is dead.
	HolderGone bool
	// HolderEvicted says that the storage refuses the holder's mount for good.
	HolderEvicted bool
	NotUndone     error
}

// rehearsal runs one fault's steps. All its times are on the coordinator's clock, since start.
type rehearsal struct {
	Plan
	Rehearsed
	*scene.Scene
	holder, standby string // the hosts' names

	// workloads run in the background, through the fault, until running ends.
	workloads sync.WaitGroup
	running   context.Context
	cancel    context.CancelFunc

	inEffect, fenced bool
	// standbyMayWrite, if set, is closed once the fence is up.
	standbyMayWrite chan struct{}
	// stopped are the processes that the fault has stopped. If the rehearsal ends early, the scene ends them.
	stopped []*scene.Process
	start   time.Time
	origin  time.Duration // the timeline's zero

	mu      sync.Mutex
	history results.History
}

// The hosts of a rehearsal, as the scene numbers them.
const (
	onHolder  = 0
	onStandby = 1
)

// Rehearse makes and undoes the fault, and records what happens. Judge decides what that proves.
func (f Fault) Rehearse(ctx context.Context, plan Plan, setup scene.Setup) Rehearsed {
	r := &rehearsal{Plan: plan, holder: plan.Holder.Facts().Name, standby: plan.Standby.Facts().Name, start: time.Now()}
	r.Fault = results.Fault{Kind: f.Kind, Holder: r.holder, Standby: r.standby, Method: plan.Injector.Method}
	r.history = results.History{Timeout: plan.Timeout, Lease: plan.Holder.Facts().Lease}
	setup.Hosts = []scene.Host{plan.Holder, plan.Standby}
	setup.DuringFault, setup.Limits.Call = true, max(setup.Limits.Call, plan.Timeout)
	ended := scene.Play(ctx, scene.Script{API: call.Fcntl, Run: func(s *scene.Scene) {
		r.Scene = s
		r.running, r.cancel = context.WithCancel(s.Context())
		defer r.stopWorkloads()
		defer func() { _ = r.tryUnfence() }() // NotUndone has the error
		defer r.tryUndo()
		f.rehearse(r)
	}}, setup)
	r.HolderGone = r.HolderGone || f.LosesHolder && r.holderLost()
	r.history.Stopped = ended.Summary
	r.nextHistory()

	slices.SortStableFunc(r.Fault.Timeline, func(a, b results.Event) int { return cmp.Compare(a.At, b.At) })
	for i := range r.Fault.Timeline {
		r.origin = cmp.Or(r.origin, r.Fault.Timeline[0].At)
		r.Fault.Timeline[i].At -= r.origin
	}
	for _, h := range r.Fault.Histories {
		for i := range h.Operations {
			h.Operations[i].Began -= r.origin
			h.Operations[i].Ended -= r.origin
		}
	}
	return r.Rehearsed
}

// nextHistory saves the history so far, and starts an empty one. No workload may be running.
func (r *rehearsal) nextHistory() {
	r.Fault.Histories = append(r.Fault.Histories, r.history)
	r.history = results.History{Timeout: r.history.Timeout, Lease: r.history.Lease}
}

func (r *rehearsal) now() time.Duration { return time.Since(r.start) }

// note adds a line to the timeline, which is for people and decides nothing.
func (r *rehearsal) note(at time.Duration, kind results.EventKind, host, text string) {
	r.Fault.Timeline = append(r.Fault.Timeline, results.Event{At: at, Kind: kind, Host: host, Text: text})
}

// withdraw ends the rehearsal, and takes back every earlier finding that the fault was in effect.
func (r *rehearsal) withdraw(reason string) {
	r.stopWorkloads()
	unmark := func(h *results.History) {
		h.Stopped, h.Operations = reason, where(h.Operations, func(op results.Operation) bool { return op.Action != faultBegan })
	}
	unmark(&r.history)
	for i := range r.Fault.Histories {
		unmark(&r.Fault.Histories[i])
	}
	r.Inconclusive(reason)
}

// connections asks a host about its connections to the storage. It is empty if the host does not say.
func (r *rehearsal) connections(host Host) protocol.Connections {
	ctx, cancel := context.WithTimeout(r.Context(), r.Seconds(10))
	defer cancel()
	reply, _ := host.Ask(ctx, protocol.AgentRequest{Op: protocol.ListConnections, MountID: host.Dir().MountID})
	return reply.Connections
}

// inject makes the fault, and returns when it was asked for.
func (r *rehearsal) inject() time.Duration {
	r.ShowProgress("making the fault")
	asked := r.now()
	r.inEffect = true
	if err := r.Injector.Make(r.Context()); err != nil {
		r.Inconclusive(scene.Reason(err))
	}
	return asked
}

// tryUndo undoes the fault if it is in effect, even after Ctrl-C.
func (r *rehearsal) tryUndo() {
	if r.inEffect {
		r.ShowProgress("undoing the fault")
		r.inEffect = false
		r.NotUndone = r.Injector.Undo(context.WithoutCancel(r.Context()))
	}
}

// undo undoes the fault and returns the time. If that fails, the rehearsal ends.
func (r *rehearsal) undo() time.Duration {
	if r.tryUndo(); r.NotUndone != nil {
		r.Inconclusive(r.NotUndone.Error())
	}
	for _, p := range r.stopped {
		p.Signal(linux.SIGCONT)
	}
	r.stopped = nil
	if bypass := r.Injector.Bypass(); bypass != "" {
		r.withdraw(fmt.Sprintf("the %s was not complete: %s", r.Fault.Kind, bypass))
	}
	return r.mark(faultUndone, r.now())
}

// repeat runs one step of a workload in the background, with a pause before each, until it returns false.
func (r *rehearsal) repeat(pause time.Duration, step func(context.Context) bool) {
	ctx := r.running
	r.workloads.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			if !step(ctx) {
				return
			}
		}
	})
}

func (r *rehearsal) stopWorkloads() {
	r.cancel()
	r.workloads.Wait()
	r.running, r.cancel = context.WithCancel(r.Context())
}

// effectLimit is how long a fault may take to show after it was asked for.
func (r *rehearsal) effectLimit() time.Duration {
	if r.Injector.Method == byHand {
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
			r.ShowProgress(fmt.Sprintf("waiting for %s, %s left", what, ui.Duration(left)))
		}
	}
}
