package qualify

import (
	"slices"
	"time"

	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// ResumeWithin is how long saved steps are good for. It is short of a day, so that a nightly job tests afresh.
const ResumeWithin = 12 * time.Hour

// Asks reports whether a saved run is a qualification of the same applications in the same directories.
func (j *Job) Asks(saved *results.Run) bool {
	return slices.Equal(saved.Settings.Question.For, j.Settings.Question.For) &&
		slices.EqualFunc(saved.Hosts, j.survey.Hosts, func(a, b results.Host) bool { return a.Name == b.Name && a.Path == b.Path })
}

// Resume takes over the steps that such a run finished, and reports whether it did. It does so only if that run
// ended undecided, lately, with the same kernels, account and mount options, and there is something left to do.
func (j *Job) Resume(saved *results.Run) bool {
	now := &results.Run{Hosts: j.survey.Hosts}
	sameHosts := slices.EqualFunc(saved.Hosts, now.Hosts, func(a, b results.Host) bool { return a.Kernel == b.Kernel && a.UID == b.UID && a.Lease == b.Lease })
	if !sameHosts || report.SameStorage(saved, now) != nil || time.Since(saved.Started) > ResumeWithin || saved.Settings.Thorough != j.Settings.Thorough {
		return false
	}
	left := slices.DeleteFunc(slices.Clone(j.steps), func(s step) bool { return j.answered(saved, s) })
	if len(left) == 0 || len(left) == len(j.steps) || saved.Result.Status != results.Inconclusive {
		return false
	}
	j.run, j.steps = withoutOpenResults(saved, left), left
	return true
}

// answered reports whether a run has all that a step would find.
func (j *Job) answered(run *results.Run, s step) bool {
	for _, entry := range j.Entries {
		if stepOf(entry) != s {
			continue
		}
		if probe := run.Probe(entry.ID); s.kind == probes.Fault && (probe == nil || slices.Contains(matrix.Unjudged(run), entry.ID)) ||
			s.kind == probes.Lock && (probe == nil || probe.Status == results.Inconclusive) {
			return false
		}
		measured := slices.DeleteFunc(slices.Clone(run.Benchmarks), func(b results.Benchmark) bool {
			// A new limit may need a longer measurement.
			short := b.Status == results.Pass && (b.Latency.Samples < j.MinSamples[b.ID] || b.Duration < j.MinTime[b.ID])
			return b.ID != entry.ID || b.Status == results.Inconclusive || short
		})
		if s.kind == probes.Benchmark && len(measured) < len(run.Hosts) {
			return false
		}
	}
	return true
}

// withoutOpenResults drops what gave no answer in the steps that will be taken again. A failure is never dropped.
func withoutOpenResults(saved *results.Run, again []step) *results.Run {
	run := *saved
	repeated := func(id string) bool { entry := probes.Find(id); return slices.Contains(again, stepOf(entry)) }
	run.Complete, run.Problems = true, nil
	run.Probes = slices.DeleteFunc(slices.Clone(run.Probes), func(p results.Probe) bool { return p.Status != results.Fail && repeated(p.ID) })
	run.Benchmarks = slices.DeleteFunc(slices.Clone(run.Benchmarks), func(b results.Benchmark) bool { return b.Status != results.Fail && repeated(b.ID) })
	run.Faults = slices.DeleteFunc(slices.Clone(run.Faults), func(f results.Fault) bool { return slices.Contains(again, step{probes.Fault, f.Kind}) })
	return &run
}
