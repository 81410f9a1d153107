package history

import (
	"path/filepath"
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// This file keeps a share's latest run from passing where the folder has worse news.

// doubtLatest leaves a share's answer open if a file that cannot be read may be its latest run. A file that is named
// like those of some shares puts only those in doubt.
func (h History) doubtLatest(files []file, redact bool) {
	for _, f := range files {
		if f.damaged.IsZero() {
			continue
		}
		suspects := slices.DeleteFunc(slices.Clone(h.Shares), func(s Share) bool {
			return !slices.ContainsFunc(s.Runs, func(p Point) bool { return p.series == seriesOf(f.path) })
		})
		if len(suspects) == 0 {
			suspects = h.Shares
		}
		problem := "a newer file cannot be read"
		if !redact {
			problem += ": " + filepath.Base(f.path)
		}
		for _, share := range suspects {
			if run := share.latest().run; run.Started.Before(f.damaged) && share.latest().File != "" {
				run.Problems = distinct.Append(run.Problems, problem)
			}
		}
	}
}

// carryFailures gives each run that --only narrowed the failures of the runs before that it did not test again.
// A run for an application needs none: it is undecided if it lacks anything that the application needs. A run that is
// narrowed or unfinished, and names no application, is asked the question of the run before, which it cannot close.
func (s Share) carryFailures(override matrix.Override) {
	var before *results.Run
	for i, point := range s.Runs {
		run, forAll := point.run, len(override.Apply(point.run.Settings.Question).For) == 0
		if before != nil && forAll && len(run.Settings.Only) > 0 {
			run, s.Runs[i].carried = withFailuresOf(before, run)
		}
		if before != nil && forAll && (len(run.Settings.Only) > 0 || !run.Complete) && len(before.Settings.Question.For) > 0 {
			run.Settings.Question = before.Settings.Question
		}
		if s.Runs[i].run = run; before != nil && !run.Complete {
			run, _ = withFailuresOf(before, run)
		}
		before = run
	}
}

// withFailuresOf returns a copy of the later run with those failures of the earlier one for which it has no answer.
func withFailuresOf(earlier, later *results.Run) (_ *results.Run, ids []string) {
	run := *later
	run.Probes, run.Benchmarks, run.Faults = slices.Clone(run.Probes), slices.Clone(run.Benchmarks), slices.Clone(run.Faults)
	answered := func(status results.Status) bool { return status == results.Pass || status == results.Fail }
	for _, probe := range earlier.Probes {
		if now := later.Probe(probe.ID); probe.Status != results.Fail || probe.Level == results.Trait || now != nil && answered(now.Status) {
			continue
		}
		run.Probes = append(slices.DeleteFunc(run.Probes, func(p results.Probe) bool { return p.ID == probe.ID }), probe)
		ids = append(ids, probe.ID)
	}
	for _, benchmark := range earlier.Benchmarks {
		again := func(b results.Benchmark) bool { return b.ID == benchmark.ID && answered(b.Status) }
		if benchmark.Status == results.Fail && !slices.ContainsFunc(later.Benchmarks, again) {
			run.Benchmarks, ids = append(run.Benchmarks, benchmark), distinct.Append(ids, benchmark.ID)
		}
	}
	// The record of a fault has the writes that show two writers.
	for _, made := range earlier.Faults {
		if slices.ContainsFunc(ids, func(id string) bool { return probes.Find(id).Fault == made.Kind }) {
			run.Faults = append(run.Faults, made)
		}
	}
	return &run, ids
}

// NewestRuns returns each share's newest run, by the share's name.
func (h History) NewestRuns() map[string]*results.Run {
	latest := map[string]*results.Run{}
	for _, share := range h.Shares {
		latest[share.Name] = share.latest().run
	}
	return latest
}
