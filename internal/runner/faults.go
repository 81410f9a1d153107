package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/advice"
	"locktrial/internal/agent"
	"locktrial/internal/call"
	"locktrial/internal/hostfacts"
	"locktrial/internal/inject"
	"locktrial/internal/pairing"
	"locktrial/internal/partition"
	"locktrial/internal/rehearsal"
	"locktrial/internal/remote"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// fault is a rehearsal that is ready to play. The first host is the holder.
type fault struct {
	kind     results.FaultKind
	standby  int
	injector rehearsal.Injector
	cut      partition.Cut // of a built-in partition
}

// faultKinds returns the chosen faults, with the one that loses a host last.
func (r *runner) faultKinds() []results.FaultKind {
	return slices.DeleteFunc([]results.FaultKind{results.Partition, results.ServerCrash, results.HostCrash}, func(kind results.FaultKind) bool {
		return !slices.ContainsFunc(r.Entries, func(entry probes.Entry) bool { return entry.Fault == kind })
	})
}

// prepareFaults finds out before anything runs whether each fault can be made, and may be.
func (r *runner) prepareFaults(ctx context.Context) (faults []fault, err error) {
	holder := r.hosts[0]
	for _, kind := range r.faultKinds() {
		f := fault{kind: kind, standby: pairing.Neighbour(r.run.Hosts, 0, 1)}
		if !pairing.Apart(holder.Facts(), r.run.Hosts[f.standby]) {
			return nil, advice.With(errors.New("a fault needs a holder and a standby on different kernels, and these targets share one"),
				"name the directory on two hosts, as in a:/mnt/store b:/mnt/store")
		}
		if kind == results.HostCrash && holder.Facts().BootID == hostfacts.Machine().BootID {
			return nil, advice.With(errors.New("the first target is this machine, which a host crash would take down"), "run locktrial on the standby, or on a third machine")
		}
		if r.Hooks.Cover(kind) {
			f.injector = r.Hooks.Injector(kind, inject.Subject{Holder: holder.Target, Mount: holder.Facts()}, r.FaultTimeout, r.Status.Say)
		} else {
			if f.cut, err = r.survey(ctx); err != nil {
				return nil, err
			}
			r.Status.Clear()
			if err := r.Confirm(r.describeCut(f.cut)); err != nil {
				return nil, err
			}
			f.injector = inject.Firewall(holder, f.cut)
		}
		faults = append(faults, f)
	}
	return faults, nil
}

func (r *runner) survey(ctx context.Context) (partition.Cut, error) {
	holder := r.hosts[0]
	request := agent.Request{Op: agent.Survey, MountID: holder.Place().MountID, Cut: partition.Cut{Name: partition.TableName(r.space.ID, r.space.Deadline)}}
	if !pairing.Apart(holder.Facts(), hostfacts.Machine()) {
		request.Paths = r.LocalFiles
	}
	reply, err := holder.Ask(ctx, request)
	if err != nil {
		return partition.Cut{}, fmt.Errorf("refusing to partition: %w", err)
	}
	return reply.Cut, nil
}

func (r *runner) describeCut(cut partition.Cut) string {
	return fmt.Sprintf("The partition cuts %s off from %s, twice. These mounts will stall there, and lose their locks:\n  %s",
		r.Targets[0].Name, cut.Servers[0], strings.Join(cut.Mounts, "\n  "))
}

func (r *runner) rehearse(ctx context.Context, f fault) {
	entries := slices.DeleteFunc(r.entries(probes.Fault), func(entry probes.Entry) bool { return entry.Fault != f.kind })
	decided := map[string]scene.Result{}
	var apis []call.API
	for _, entry := range entries {
		if status, reason := unmet(entry, r.run.Probe); status != "" {
			decided[entry.ID] = scene.Result{Status: status, Summary: reason}
		}
	}
	for _, api := range []call.API{call.Fcntl, call.Flock} {
		if r.run.Probe(string(api)+".exclusive").Status == results.Pass {
			apis = append(apis, api)
		}
	}
	var played rehearsal.Outcome
	if len(decided) < len(entries) {
		played = r.playFault(ctx, f, apis)
	}
	for _, entry := range entries {
		result, found := decided[entry.ID]
		if !found {
			result = played.Result(entry.ID)
		}
		r.record(r.join(entry, []pairing.Pair{{Contender: f.standby}}, []scene.Result{result}))
	}
}

func (r *runner) playFault(ctx context.Context, f fault, apis []call.API) rehearsal.Outcome {
	if ctx.Err() != nil {
		return rehearsal.NotPlayed(scene.Reason(context.Cause(ctx)))
	}
	// Idle workers may still hold locks.
	if err := remote.Each(r.hosts, func(h *remote.Host) error { _, err := h.Dismiss(ctx, false); return err }); err != nil {
		return rehearsal.NotPlayed(scene.Reason(err))
	}
	if f.cut.Name != "" {
		// Somebody may have taken a lock since the first survey.
		if _, err := r.survey(ctx); err != nil {
			return rehearsal.NotPlayed(err.Error())
		}
	}
	holder := r.hosts[0]
	r.unwatch[0]()
	holder.Bear(rehearsal.Longest(f.kind, r.FaultTimeout))
	setup := r.setup(string(f.kind), scene.Pairs, pairing.Pair{Contender: f.standby})
	setup.Progress = func(doing string) { r.Status.Show(string(f.kind) + ": " + doing) }
	played := rehearsal.Play(ctx, rehearsal.Plan{Kind: f.kind, APIs: apis, Injector: f.injector, Holder: holder, Timeout: r.FaultTimeout}, setup)
	holder.Bear(0)
	if played.HolderGone {
		holder.Close()
	} else {
		r.unwatch[0] = r.watch(holder)
	}
	if played.NotMended != nil {
		r.problem(fmt.Sprintf("the %s may not have been undone: %v", f.kind, played.NotMended))
	}
	if len(played.Fault.Timeline) > 0 {
		r.run.Faults = append(r.run.Faults, played.Fault)
	}
	return played
}
