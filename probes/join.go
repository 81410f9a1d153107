package probes

import (
	"fmt"
	"maps"
	"slices"

	"locktrial/internal/race"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Join makes one result of two that a probe had on the same storage, in a soak or in runs that are merged.
func Join(earlier, later results.Probe) results.Probe {
	kept, other := earlier, later
	if Supersedes(later, earlier) {
		kept, other = later, earlier
	}
	if kept.Status == results.Fail && len(kept.Departures) > 0 {
		kept.Depart(other.Departures...)
	}
	// A failure keeps its own figures.
	if kept.Status == results.Fail && other.Status != results.Fail || len(other.Measures) == 0 {
		return kept
	}
	entry, measures := Find(kept.ID), maps.Clone(other.Measures)
	for name, value := range kept.Measures {
		if slices.Contains(Counts(), name) && !entry.ManyLocks {
			measures[name] += value
		} else {
			measures[name] = max(measures[name], value)
		}
	}
	kept.Measures = measures
	if kept.Status == results.Pass && measures[results.Trials] > 0 {
		kept.Summary = fmt.Sprintf("%s, in %s trials", entry.Claim, ui.Thousands(measures[results.Trials]))
	}
	return kept
}

// Counts lists the measures that Join adds up. Of any other it keeps the largest.
func Counts() []results.Measure {
	return []results.Measure{results.Trials, results.WrongTrials, results.Records}
}

// Supersedes reports whether Join keeps the status and the transcript of the later result.
func Supersedes(later, earlier results.Probe) bool {
	// A probe that was skipped, or a race that only had too few trials, casts no doubt on another's answer.
	idle := func(p results.Probe) bool { return p.Status == results.Skipped || race.TooFewTrials(p) }
	switch {
	case idle(later) != idle(earlier):
		return idle(earlier)
	case later.Status == earlier.Status:
		return reach(later) > reach(earlier)
	}
	return later.Status.Worse(earlier.Status)
}

// reach ranks the failures of one probe by whom they harm. Two holders harm all, and a stale read only those who
// read under the lock. So does a departure only those who make its calls.
func reach(probe results.Probe) int {
	switch {
	case slices.ContainsFunc(probe.Steps, results.Step.SecondHolder):
		return 2
	case race.OnlyStale(probe), len(probe.Departures) > 0:
		return 0
	}
	return 1
}
