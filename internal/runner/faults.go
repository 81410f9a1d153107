package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/internal/fault"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/remote"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// faults returns the chosen faults in the order of their rehearsal.
func (r *runner) faults() []fault.Fault {
	return slices.DeleteFunc(fault.InOrder(), func(f fault.Fault) bool {
		return !slices.ContainsFunc(r.Entries, func(entry probes.Entry) bool { return entry.Fault == f.Kind })
	})
}

// standby is the number of the host that stands by in a rehearsal. The first host is the holder.
func (r *runner) standby() int { return neighbour(r.run.Hosts, 0, 1) }

func (r *runner) site() fault.Site {
	return fault.Site{
		Holder: r.hosts[0], Standby: r.hosts[r.standby()], HolderAddress: cmp.Or(r.Targets[0].Node, r.Targets[0].Host),
		Coordinator: proc.MachineFacts(), LocalFiles: r.LocalFiles, RunID: r.space.ID, Deadline: r.space.Deadline,
		Hooks: r.Hooks, NotUndone: r.NotUndone, Timeout: r.FaultTimeout, Say: r.Status.Say,
	}
}

// confirmFaults finds out before anything runs whether each fault can be made, and whether the user agrees.
func (r *runner) confirmFaults(ctx context.Context) error {
	if r.Confirmed {
		return nil
	}
	for _, f := range r.faults() {
		injector, err := f.Prepare(ctx, r.site())
		if err == nil && injector.Warning != "" {
			r.Status.Clear()
			err = r.Confirm(f.Kind, injector.Warning)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rehearse makes one fault, and records the results of its probes.
func (r *runner) rehearse(ctx context.Context, f fault.Fault) {
	entries := slices.DeleteFunc(r.entries(probes.Fault), func(entry probes.Entry) bool { return entry.Fault != f.Kind })
	apis := slices.DeleteFunc(fault.APIs(), func(api call.API) bool {
		return r.run.Probe(probes.ID(api, probes.Exclusive)).Status != results.Pass
	})
	slices.Reverse(apis) // fcntl first: the old holder looks for its loss on the first lock file
	var judged results.Run
	otherwise := results.Probe{Status: results.Skipped, Summary: "no lock excludes across these hosts, so there is nothing to take over"}
	runnable := slices.ContainsFunc(entries, func(entry probes.Entry) bool { status, _ := unmet(entry, r.run.Probe); return status == "" })
	if runnable && (len(apis) > 0 || !f.NeedsLock) {
		var err error
		if judged.Probes, err = r.makeFault(ctx, f, apis); err != nil {
			otherwise = results.Probe{Status: results.Inconclusive, Summary: scene.Reason(err)}
		}
	}
	for _, entry := range entries {
		probe := *cmp.Or(judged.Probe(entry.ID), &otherwise)
		if status, reason := unmet(entry, r.run.Probe); status != "" {
			probe = results.Probe{Status: status, Summary: reason}
		}
		o := r.join(entry, []hostPair{{Contender: r.standby()}}, []scene.Result{{Status: probe.Status, Summary: probe.Summary, Measures: probe.Measures}})
		o.Steps = probe.Steps
		r.record(o)
	}
}

func (r *runner) makeFault(ctx context.Context, f fault.Fault, apis []call.API) ([]results.Probe, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if r.holderUnfit != nil {
		return nil, fmt.Errorf("%w: mount the share again there, and rehearse this fault in a run of its own", r.holderUnfit)
	}
	if r.BeforeFault != nil {
		r.BeforeFault(f)
	}
	// Idle workers may still hold locks.
	if err := remote.Each(r.hosts, func(h *remote.Host) error { _, err := h.StopWorkers(ctx, false); return err }); err != nil {
		return nil, err
	}
	// The refusals are checked again, since another process may have taken a lock after the user agreed.
	injector, err := f.Prepare(ctx, r.site())
	if err != nil {
		return nil, err
	}
	r.unwatch[0]()
	r.hosts[0].AllowSilence(f.Longest(r.FaultTimeout))
	setup := r.setup(string(f.Kind), scene.Pairs, hostPair{Contender: r.standby()})
	setup.Progress = func(doing string) { r.Status.Show(string(f.Kind) + ": " + doing) }
	rehearsed := f.Rehearse(ctx, fault.Plan{Site: r.site(), Injector: injector, APIs: apis, Rejoin: func(ctx context.Context) (fault.Host, error) {
		err := r.rejoin(ctx)
		r.hosts[0].AllowSilence(f.Longest(r.FaultTimeout))
		return r.hosts[0], err
	}}, setup)
	r.takeHolderBack(ctx, f, rehearsed)
	if rehearsed.NotUndone != nil {
		r.problem(fmt.Sprintf("the %s may not have been undone: %v", f.Kind, rehearsed.NotUndone))
	}
	judged, overlap := fault.Judge(rehearsed.Fault)
	if rehearsed.Fault.Overlap = overlap; len(rehearsed.Fault.Timeline) > 0 {
		r.run.Faults = append(r.run.Faults, rehearsed.Fault)
	}
	return judged, nil
}

// mountAfterBoot is how long a host that a fence has restarted gets to mount the share.
const mountAfterBoot = time.Minute

// takeHolderBack makes the first host fit for the rest of the run, or notes why it is not.
func (r *runner) takeHolderBack(ctx context.Context, f fault.Fault, rehearsed fault.Rehearsed) {
	name := r.Targets[0].Name
	switch {
	case rehearsed.HolderEvicted:
		r.holderUnfit = fmt.Errorf("the storage has evicted %s", name)
	case rehearsed.HolderGone && (f.KillsHolder || !r.awaitRejoin(ctx)):
		r.holderUnfit = fmt.Errorf("%s has not come back to the share since the %s", name, f.Kind)
		r.hosts[0].Close()
	default:
		r.unwatch[0] = r.watch(r.hosts[0])
	}
	r.hosts[0].AllowSilence(0)
}

func (r *runner) awaitRejoin(ctx context.Context) bool {
	r.Status.Show("waiting for " + r.Targets[0].Name + " to mount the share")
	ctx, cancel := context.WithTimeout(ctx, min(r.FaultTimeout, mountAfterBoot))
	defer cancel()
	for r.rejoin(ctx) != nil {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(time.Second):
		}
	}
	return true
}

// rejoin replaces the connection to the first host, if that host can write to the run's directory.
func (r *runner) rejoin(ctx context.Context) error {
	again, err := remote.Connect(ctx, r.Dialer, r.Targets[0], r.User)
	if err != nil {
		return err
	}
	if err = workspace.Enter(ctx, []*remote.Host{again}); err == nil {
		err = cmp.Or(r.space.Join(ctx, again), again.StartTrace(ctx, protocol.TraceOff))
	}
	if err != nil {
		again.Close()
		return err
	}
	r.endTraces(ctx) // the old connection takes its trace with it
	r.hosts[0].Close()
	r.hosts[0] = again
	return nil
}
