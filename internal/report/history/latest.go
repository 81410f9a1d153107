package history

import (
	"path/filepath"
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// This file keeps a share's latest run from passing where the folder has worse news.

// doubtLatest leaves a share's answer open if a file that is left out may have later news of it. A file that is named
// like those of some shares puts only those in doubt.
func (h History) doubtLatest(files []file, redact bool) {
	for _, share := range h.Shares {
		if run := share.latest().run; len(share.Runs) > 1 && time.Until(run.Started) > 24*time.Hour {
			run.Problems = distinct.Append(run.Problems, "its date is in the future, so another run may be the latest")
		}
	}
	for _, f := range files {
		if f.doubt == "" {
			continue
		}
		suspects := slices.DeleteFunc(slices.Clone(h.Shares), func(s Share) bool {
			return !slices.ContainsFunc(s.Runs, func(p Point) bool { return p.series == seriesOf(f.path) })
		})
		if len(suspects) == 0 {
			suspects = h.Shares
		}
		problem := f.doubt
		if !redact {
			problem += ": " + filepath.Base(f.path)
		}
		for _, share := range suspects {
			if run := share.latest().run; run.Started.Before(f.written) && share.latest().File != "" {
				run.Problems = distinct.Append(run.Problems, problem)
			}
		}
	}
}

// carryFailures gives each run that --only narrowed the failures of the runs before that it did not test again.
// A run for an application needs none: it is undecided if it lacks anything that the application needs. A run that is
// narrowed or unfinished, and names no application, is asked the question of the run before, which it cannot close.
// And an application that has got a NO GO is asked about until it passes, whatever later runs were for.
func (s Share) carryFailures(override matrix.Override) {
	var before *results.Run
	var stands bool
	for i, point := range s.Runs {
		run, forAll := point.run, len(override.Apply(point.run.Settings.Question).For) == 0
		if before != nil && len(override.Given.For) == 0 && dropsAnApplication(before, run) {
			status := override.Ask(asOfToday(before)).Status
			stands = status == results.Fail || stands && status != results.Pass
		} else {
			stands = false
		}
		if stands || before != nil && forAll && len(run.Settings.Only) > 0 {
			run, s.Runs[i].carried = withFailuresOf(before, run)
		}
		switch question := &run.Settings.Question; {
		case before == nil || len(before.Settings.Question.For) == 0:
		case forAll && (stands || len(run.Settings.Only) > 0 || !run.Complete):
			own := *question
			if *question = before.Settings.Question; own.AcceptFile != "" {
				question.AcceptFile, question.Accepted = own.AcceptFile, own.Accepted
			}
		case stands:
			both := matrix.JoinQuestions(before.Settings.Question, *question)
			question.For, question.Profiles, question.Limits = both.For, both.Profiles, both.Limits
		}
		if s.Runs[i].run = run; before != nil && !run.Complete {
			run, _ = withFailuresOf(before, run)
		}
		before = run
	}
}

// asOfToday returns a copy of a run in which the acceptances are held against today's date.
func asOfToday(saved *results.Run) *results.Run {
	run := *saved
	question := &run.Settings.Question
	question.Accepted = slices.Clone(question.Accepted)
	for i, accepted := range question.Accepted {
		question.Accepted[i] = accepted.On(time.Now())
	}
	return &run
}

func dropsAnApplication(earlier, later *results.Run) bool {
	return slices.ContainsFunc(earlier.Settings.Question.For, func(asked string) bool {
		return !slices.Contains(later.Settings.Question.For, asked)
	})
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
