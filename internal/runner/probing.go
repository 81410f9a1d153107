package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"locktrial/internal/race"
	"locktrial/internal/remote"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// probeResult is a probe's result, with the steps still tied to their processes.
type probeResult struct {
	results.Probe
	steps []scene.Step
}

// probe plays the lock and filesystem probes side by side, each as soon as what it needs has passed.
func (r *runner) probe(ctx, after context.Context) {
	entries := slices.DeleteFunc(r.entries(probes.Lock, probes.Filesystem, probes.Soak), func(entry probes.Entry) bool { return entry.Race })
	outcomes := make([]probeResult, len(entries))
	decided := map[string]chan struct{}{}
	for _, entry := range entries {
		decided[entry.ID] = make(chan struct{})
	}
	lookUp := func(id string) *results.Probe {
		<-decided[id]
		return &outcomes[slices.IndexFunc(entries, func(e probes.Entry) bool { return e.ID == id })].Probe
	}
	// A soak's probes last for hours. Idle workers would keep the other probes' locks all that time, and a partition refuses those.
	afterTheOthers := sync.OnceFunc(func() {
		for _, entry := range entries {
			if entry.Kind != probes.Soak {
				<-decided[entry.ID]
			}
		}
		r.closeFiles(ctx)
	})
	slots := newSlots(len(r.hosts))
	var done atomic.Int32
	var playing sync.WaitGroup
	for i, entry := range entries {
		playing.Go(func() {
			defer close(decided[entry.ID])
			if entry.Kind == probes.Soak {
				afterTheOthers()
			}
			if status, reason := unmet(entry, lookUp); status != "" {
				outcomes[i].Probe = results.Probe{ID: entry.ID, Level: entry.Level, Status: status, Summary: reason}
			} else {
				outcomes[i] = r.playEverywhere(ctx, entry, slots)
			}
			r.Status.Show(fmt.Sprintf("probes: %d of %d", done.Add(1), len(entries)))
		})
	}
	playing.Wait()

	var steps []*scene.Step
	for _, o := range outcomes {
		for i := range o.steps {
			steps = append(steps, &o.steps[i])
		}
	}
	_ = remote.Each(r.hosts, func(h *remote.Host) error { h.AttributeRPCs(after, steps); return nil })
	for _, o := range outcomes {
		r.record(o)
	}
}

func (r *runner) record(o probeResult) {
	for _, step := range o.steps {
		o.Steps = append(o.Steps, step.Step)
	}
	r.run.Probes = append(r.run.Probes, o.Probe)
}

// unmet returns the status that an entry gets without running, if a probe that it needs did not pass.
func unmet(entry probes.Entry, lookUp func(id string) *results.Probe) (status results.Status, reason string) {
	for _, id := range entry.Needs {
		switch needed := lookUp(id); needed.Status {
		case results.Fail:
			return results.Skipped, id + " failed"
		case results.Inconclusive:
			status, reason = results.Inconclusive, needed.Summary
		}
	}
	return status, reason
}

func (r *runner) playEverywhere(ctx context.Context, entry probes.Entry, slots *slots) probeResult {
	script := entry.Script()
	play := func(pairs []hostPair) []scene.Result {
		played := make([]scene.Result, len(pairs))
		var playing sync.WaitGroup
		for i, pair := range pairs {
			playing.Go(func() {
				setup := r.setup(entry.ID, script.Placement, pair)
				if entry.Kind == probes.Soak {
					setup.Soak, setup.DuringFault = r.Soak, true
				}
				if !script.Idle {
					slot := slots.acquire()
					defer slot.release()
					setup.OnIdle = slot.markWaiting
				}
				played[i] = scene.Play(ctx, script, setup)
			})
		}
		playing.Wait()
		return played
	}
	pairs := r.pairs(script.Placement)
	if entry.Kind == probes.Soak {
		pairs = pairs[:1] // each holder has a run of its own, which can end without the others
	}
	played := play(pairs)
	failed := slices.IndexFunc(played, func(result scene.Result) bool { return result.Status == results.Fail })
	passed := slices.ContainsFunc(played, func(result scene.Result) bool { return result.Status == results.Pass })
	if failed >= 0 && passed && entry.Level != results.Trait {
		more := followUps(len(r.hosts), pairs[failed], pairs)
		pairs, played = append(pairs, more...), append(played, play(more)...)
	}
	if script.Placement == scene.AllHosts {
		pairs = nil
	}
	return r.join(entry, pairs, played)
}

func (r *runner) pairs(placement scene.Placement) []hostPair {
	ring := ring(r.run.Hosts)
	switch placement {
	case scene.AllHosts:
		return ring[:1]
	case scene.OneHost:
		for i := range r.hosts {
			ring[i].Contender = i
		}
		return ring[:len(r.hosts)]
	}
	return ring
}

func (r *runner) setup(id string, placement scene.Placement, pair hostPair) scene.Setup {
	setup := scene.Setup{
		Name:   fmt.Sprintf("%s.%d-%d", id, pair.Holder, pair.Contender),
		Hosts:  []scene.Host{r.hosts[pair.Holder], r.hosts[pair.Contender]},
		Limits: scene.RealLimits(r.Dialer.Timeout), Thorough: r.Settings.Thorough, Seed: r.Settings.Seed,
		ReopenNewFiles: r.hidesOpenFiles,
	}
	for i, h := range r.hosts {
		if placement == scene.AllHosts && i != pair.Holder && i != pair.Contender {
			setup.Hosts = append(setup.Hosts, h)
		}
	}
	return setup
}

// join makes one outcome of a probe's scenes: the worst wins, as does the largest of each measure.
func (r *runner) join(entry probes.Entry, pairs []hostPair, played []scene.Result) probeResult {
	o := probeResult{Probe: results.Probe{ID: entry.ID, Level: entry.Level}}
	for i, result := range played {
		// Only one transcript is kept, and one that shows two holders makes the failure core.
		twoHolders := result.Status == results.Fail && slices.ContainsFunc(result.Steps, scene.Step.SecondHolder)
		beyondStale := result.Status == results.Fail && race.OnlyStale(o.Probe) // it may harm more applications
		if result.Status.Worse(o.Status) || beyondStale || twoHolders && !slices.ContainsFunc(o.steps, scene.Step.SecondHolder) {
			o.Status, o.Summary, o.steps = result.Status, cmp.Or(result.Summary, entry.Claim), result.Steps
			o.StepsLeftOut, o.Calls = result.StepsLeftOut, result.Calls
		}
		if len(result.Departures) > 0 {
			o.steps = nil
			o.Depart(result.Departures...)
		}
		for name, value := range result.Measures {
			if o.Measures == nil {
				o.Measures = map[results.Measure]int64{}
			}
			o.Measures[name] = max(o.Measures[name], value)
		}
		if i < len(pairs) {
			pair := results.Pair{Holder: r.Targets[pairs[i].Holder].Name, Contender: r.Targets[pairs[i].Contender].Name, Status: result.Status}
			if result.Status != results.Pass {
				pair.Summary = result.Summary
			}
			o.Pairs = append(o.Pairs, pair)
		}
	}
	o.OddHost = oddHost(o.Pairs)
	return o
}
