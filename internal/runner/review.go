package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/remote"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// judgeStalls judges probes.Responsive from every call so far. A stall is recorded even if that probe was not chosen.
func (r *runner) judgeStalls() {
	var slowest results.Step
	for _, h := range r.hosts {
		if step := h.SlowestCall(); step.Duration > slowest.Duration {
			slowest = step
		}
	}
	entry := probes.Find(probes.Responsive)
	judged := results.Probe{ID: entry.ID, Level: entry.Level, Status: results.Pass, Measures: map[results.Measure]int64{results.Stall: int64(slowest.Duration)}}
	judged.Summary = "the slowest call took " + ui.Duration(slowest.Duration)
	if slowest.Duration >= probes.StallLimit {
		slowest.Expected = "it to return within " + ui.Duration(probes.StallLimit)
		judged.Status, judged.Steps = results.Fail, []results.Step{slowest}
		judged.Summary = fmt.Sprintf("the mount on %s stalled: %s took %s", slowest.Host, slowest.Call, ui.Duration(slowest.Duration))
	}
	switch played := r.run.Probe(entry.ID); {
	case played == nil && judged.Status == results.Fail:
		r.run.Probes = append(r.run.Probes, judged)
	case played != nil && (played.Status == results.Pass || judged.Status == results.Fail):
		*played = judged
	}
}

// checkSetUp ends the run if a host can no longer use the run's directory.
func (r *runner) checkSetUp(ctx context.Context) {
	now := time.Now()
	_ = remote.Each(r.hosts, func(h *remote.Host) error { _, err := h.AwaitCanary(ctx, now); return err }) // Usable has what matters
	for _, h := range r.hosts {
		if fault, is := errors.AsType[scene.SetUpError](context.Cause(h.Usable())); is {
			if r.stop(fault); fault.Removed {
				r.withdrawFailures(fault.Reason)
			}
		}
	}
}

// withdrawFailures is for a directory that was removed. Its files go one by one, so any failure may have come from
// that before the removal showed. What a failure caused to be skipped has no answer either.
func (r *runner) withdrawFailures(reason string) {
	withdraw := func(status *results.Status, summary *string) {
		if *status == results.Fail || *status == results.Skipped {
			*status, *summary = results.Inconclusive, reason
		}
	}
	for i := range r.run.Probes {
		probe := &r.run.Probes[i]
		withdraw(&probe.Status, &probe.Summary)
		probe.OddHost = ""
		for j := range probe.Pairs {
			withdraw(&probe.Pairs[j].Status, &probe.Pairs[j].Summary)
		}
	}
	for i := range r.run.Benchmarks {
		withdraw(&r.run.Benchmarks[i].Status, &r.run.Benchmarks[i].Summary)
	}
}

// checkOpenFiles finds out whether the storage hides a new file until it is closed. The other probes then close each
// new file once, so the probe that does not must run, whatever was chosen.
func (r *runner) checkOpenFiles(ctx context.Context) {
	r.hidesOpenFiles = r.space.HidesOpenFiles(ctx, r.hosts)
	chosen := slices.ContainsFunc(r.Entries, func(entry probes.Entry) bool { return entry.ID == probes.NewFileShared })
	if r.hidesOpenFiles && !chosen {
		r.Entries = append(slices.Clip(r.Entries), probes.Find(probes.NewFileShared))
	}
}
