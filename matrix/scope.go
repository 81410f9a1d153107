package matrix

import (
	"slices"

	"locktrial/internal/base/topic"
	"locktrial/internal/fault"
	"locktrial/probes"
	"locktrial/results"
)

// decides reports whether an answer that is about no application must wait for an entry's result.
func decides(entry probes.Entry, strict bool) bool {
	return entry.Kind == probes.Benchmark || entry.Level == results.Core || testsExclusion(entry) ||
		entry.Behaviour == probes.Generated || strict && entry.Level == results.Standard
}

// skippedBecauseOf returns the failures that explain why a probe was skipped: of a probe that it needs, or of every
// takeover after which it could have been tested.
func skippedBecauseOf(run *results.Run, entry probes.Entry) (causes []string) {
	if !has(run, entry.ID, results.Skipped) {
		return nil
	}
	failed := func(id string) bool { return has(run, id, results.Fail) }
	if causes = where(entry.Needs, failed); len(causes) > 0 || entry.Fault == "" {
		return causes
	}
	for _, api := range fault.APIs() {
		takeovers := probes.IDs(func(other probes.Entry) bool {
			return other.BearsOn == topic.Takeover && other.Fault == entry.Fault && other.API == api
		})
		found := where(append(takeovers, probes.ID(api, probes.Exclusive)), failed)
		if entry.API != "" && entry.API != api {
			continue
		} else if len(found) == 0 {
			return nil
		}
		causes = append(causes, found...)
	}
	return causes
}

func skippedForFailure(run *results.Run, entry probes.Entry) bool {
	return len(skippedBecauseOf(run, entry)) > 0
}

// leftOut returns the harmless ids that an answer needs and the run lacks. The answer is on the ids in only,
// or if there are none on all locks.
func leftOut(run *results.Run, only []string, strict bool) []string {
	asked := func(entry probes.Entry) bool {
		switch {
		case len(only) > 0:
			return slices.Contains(only, entry.ID)
		case entry.Kind == probes.Soak:
			return len(run.Soaks) > 0
		}
		return entry.Kind != probes.Benchmark && (!entry.Thorough || run.Settings.Thorough)
	}
	// A standard probe may be skipped because the storage lacks a feature. One that always decides may not.
	lacks := func(entry probes.Entry) bool {
		skipped := has(run, entry.ID, results.Skipped) && !skippedForFailure(run, entry)
		return !inRun(run, entry.ID) || skipped && decides(entry, false)
	}
	return probes.IDs(func(entry probes.Entry) bool {
		return entry.Kind != probes.Fault && asked(entry) && existed(run, entry) && decides(entry, strict) && lacks(entry)
	})
}

// Unjudged returns the probes of the run's faults that gave no answer. Only a standard probe that
// cannot show two writers may be inconclusive, or skipped because the storage lacks a feature.
func Unjudged(run *results.Run) []string {
	return probes.IDs(func(entry probes.Entry) bool {
		if entry.Kind != probes.Fault || entry.Level == results.Trait || !existed(run, entry) {
			return false
		}
		probe := run.Probe(entry.ID)
		if probe == nil {
			return attempted(run, entry.Fault)
		}
		essential := entry.Level == results.Core || findsTwoWriters(entry)
		return essential && !probe.Status.Answered() && !skippedForFailure(run, entry)
	})
}

// answeredIDs lists the probes and benchmarks of the given kinds that passed or failed.
func answeredIDs(run *results.Run, kinds ...probes.Kind) []string {
	return probes.IDs(func(entry probes.Entry) bool {
		return slices.Contains(kinds, entry.Kind) && (has(run, entry.ID, results.Pass) || has(run, entry.ID, results.Fail) ||
			slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == entry.ID && b.Status.Answered() }))
	})
}

func anythingRan(run *results.Run) bool {
	return slices.ContainsFunc(run.Probes, func(p results.Probe) bool { return p.Status.Answered() }) ||
		slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.Status.Answered() })
}

// holderFaults returns the faults in which the holder is lost.
func holderFaults() []results.FaultKind {
	return where(fault.Kinds(), func(kind results.FaultKind) bool { return fault.Find(kind).LosesHolder })
}
