package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"locktrial/internal/plain"
	"locktrial/results"
)

const notRun = "not run"

func answered(status results.Status) bool { return status == results.Pass || status == results.Fail }

// weigh takes an empty status for a result that the run lacks. A failure with no pass before it
// is news, but no regression.
func weigh(before, after results.Status) Weight {
	switch {
	case before == results.Pass && after == results.Fail:
		return Regression
	case before == results.Pass && after != results.Pass:
		return Unconfirmed
	case before == results.Fail && after == results.Pass:
		return Improvement
	}
	return Neutral
}

func runChanges(before, after *results.Run) []Change {
	var changes []Change
	if before.CrossHost && !after.CrossHost {
		changes = append(changes, Change{Unconfirmed, Run, "kernels", "two or more", "one", "a pass on one host does not repeat a pass between hosts"})
	}
	if !after.Complete {
		changes = append(changes, Change{Unconfirmed, Run, "the new run", "", "did not finish", strings.Join(after.Problems, "; ")})
	}
	probeInBoth := func(p results.Probe) bool {
		return answered(p.Status) && after.Probe(p.ID) != nil && answered(after.Probe(p.ID).Status)
	}
	benchmarkInBoth := func(old results.Benchmark) bool {
		return answered(old.Status) && slices.ContainsFunc(after.Benchmarks, func(b results.Benchmark) bool { return b.ID == old.ID && answered(b.Status) })
	}
	if !slices.ContainsFunc(before.Probes, probeInBoth) && !slices.ContainsFunc(before.Benchmarks, benchmarkInBoth) {
		changes = append(changes, Change{Unconfirmed, Run, "the runs", "", "", "no probe or benchmark gave an answer in both"})
	}
	return changes
}

func probeChanges(before, after *results.Run) []Change {
	var changes []Change
	for _, old := range before.Probes {
		now := cmp.Or(after.Probe(old.ID), &results.Probe{Level: old.Level})
		if now.Status == old.Status {
			changes = append(changes, delayChanges(old, *now)...)
			continue
		}
		change := Change{weigh(old.Status, now.Status), Probe, old.ID, answer(old), answer(*now), now.Summary}
		if now.Level == results.Trait {
			change.Weight = Neutral // either answer is legal, and the verdicts weigh it
		}
		changes = append(changes, change)
	}
	for _, now := range after.Probes {
		if before.Probe(now.ID) == nil {
			changes = append(changes, Change{Neutral, Probe, now.ID, notRun, answer(now), now.Summary})
		}
	}
	return changes
}

func answer(probe results.Probe) string {
	if probe.Level == results.Trait && answered(probe.Status) {
		return map[results.Status]string{results.Pass: "yes", results.Fail: "no"}[probe.Status]
	}
	return cmp.Or(string(probe.Status), notRun)
}

// delayChanges mentions a delay, such as a takeover, that doubled or halved by over a second.
// One sample says nothing about noise, so it never decides.
func delayChanges(old, now results.Probe) []Change {
	var changes []Change
	for _, measure := range slices.Sorted(maps.Keys(old.Measures)) {
		name, isDelay := strings.CutSuffix(string(measure), "_ns")
		value, measured := now.Measures[measure]
		from, to := time.Duration(old.Measures[measure]), time.Duration(value)
		if isDelay && measured && (to-from).Abs() > max(time.Second, min(from, to)) {
			changes = append(changes, Change{Neutral, Probe, old.ID + " " + name, plain.Duration(from), plain.Duration(to), "one sample"})
		}
	}
	return changes
}

func benchmarkChanges(before, after *results.Run, hosts map[string]string) []Change {
	var changes []Change
	matched := map[[2]string]bool{}
	for _, old := range before.Benchmarks {
		now := counterpart(old, after, hosts)
		matched[[2]string{now.ID, now.Host}] = true
		if now.Status != old.Status {
			changes = append(changes, Change{weigh(old.Status, now.Status), Benchmark, old.ID + " on " + old.Host,
				string(old.Status), cmp.Or(string(now.Status), notRun), now.Summary})
		}
	}
	for _, now := range after.Benchmarks {
		if !matched[[2]string{now.ID, now.Host}] {
			changes = append(changes, Change{Weight: Neutral, Kind: Benchmark, Subject: now.ID + " on " + now.Host, Old: notRun, New: string(now.Status)})
		}
	}
	return changes
}
