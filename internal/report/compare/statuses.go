package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

const notRun = "not run"

// weigh classifies a change of status. An empty status means that the run lacks the result.
// A failure that the old run did not have is a regression, even if the old run did not test it.
func weigh(before, after results.Status) Weight {
	switch {
	case before != results.Fail && after == results.Fail:
		return Regression
	case before == results.Fail && after == results.Pass:
		return Improvement
	case after == results.Inconclusive, before == results.Pass && after != results.Pass, after == "" && before != results.Skipped:
		return Unconfirmed
	}
	return Neutral
}

func runChanges(before, after *results.Run, allowSameKernel bool) []Change {
	var changes []Change
	doubt := func(subject, now, detail string) {
		changes = append(changes, Change{Unconfirmed, Run, subject, "", now, detail})
	}
	if after.TwoWriters() && !before.TwoWriters() {
		changes = append(changes, Change{Regression, Run, "the new run", "", "TWO WRITERS", "after the takeover the old holder went on writing to the store"})
	}
	switch {
	case after.CrossHost:
	case before.CrossHost:
		changes = append(changes, Change{Unconfirmed, Run, "kernels", "two or more", "one", "a pass on one host does not repeat a pass between hosts"})
	case !allowSameKernel:
		doubt("kernels", "one", "nothing is known about locks between hosts; --allow-same-kernel accepts that")
	}
	if !after.Complete {
		doubt("the new run", "did not finish", strings.Join(after.Problems, "; "))
	} else if len(after.Problems) > 0 {
		doubt("the new run", "had a fault of the set-up", strings.Join(after.Problems, "; "))
	}
	if ids := matrix.Unjudged(after); len(ids) > 0 {
		doubt("the new run", "lacks results of its rehearsal", ui.Some(ids, 4))
	}
	probeInBoth := func(p results.Probe) bool {
		return p.Status.Answered() && after.Probe(p.ID) != nil && after.Probe(p.ID).Status.Answered()
	}
	benchmarkInBoth := func(old results.Benchmark) bool {
		return old.Status.Answered() && slices.ContainsFunc(after.Benchmarks, func(b results.Benchmark) bool { return b.ID == old.ID && b.Status.Answered() })
	}
	if !slices.ContainsFunc(before.Probes, probeInBoth) && !slices.ContainsFunc(before.Benchmarks, benchmarkInBoth) {
		doubt("the runs", "", "no probe or benchmark gave an answer in both")
	}
	return changes
}

func probeChanges(before, after *results.Run) []Change {
	var ids []string
	for _, probe := range slices.Concat(before.Probes, after.Probes) {
		ids = append(ids, probe.ID)
	}
	var changes []Change
	for _, id := range distinct.Of(ids) {
		old := cmp.Or(before.Probe(id), &results.Probe{})
		now := cmp.Or(after.Probe(id), &results.Probe{Level: old.Level})
		change := Change{weigh(old.Status, now.Status), Probe, id, answer(*old), answer(*now), now.Summary}
		switch {
		case now.Status == results.Fail && old.Status == results.Fail && now.Level == results.Core && old.Level != results.Core:
			change.Weight, change.New = Regression, "fail, with two holders"
		case now.Status == old.Status && (now.Status != results.Inconclusive || now.Level != results.Core):
			changes = append(changes, delayChanges(*old, *now)...)
			continue
		case change.Weight == Improvement && after.Check != nil:
			continue // the host that had failed may only be down: its own row tells
		case now.Level == results.Trait:
			change.Weight = Neutral // either answer is legal, and the verdicts weigh it
		}
		changes = append(changes, change)
	}
	return changes
}

func answer(probe results.Probe) string {
	if probe.Level == results.Trait && probe.Status.Answered() {
		return map[results.Status]string{results.Pass: "yes", results.Fail: "no"}[probe.Status]
	}
	return cmp.Or(string(probe.Status), notRun)
}

// takeoverNoise is how much longer a takeover may be by chance: the standby's poll, and the tick at which a server expires leases.
const takeoverNoise = 10 * time.Second

// delayChanges mentions a delay that doubled or halved by over a second. One sample says nothing about noise, so only
// a takeover decides, which follows a timer of the storage.
func delayChanges(old, now results.Probe) []Change {
	var changes []Change
	for _, measure := range slices.Sorted(maps.Keys(old.Measures)) {
		name, isDelay := strings.CutSuffix(string(measure), "_ns")
		value, measured := now.Measures[measure]
		from, to := time.Duration(old.Measures[measure]), time.Duration(value)
		if isDelay && measured && (to-from).Abs() > max(time.Second, min(from, to)) {
			change := Change{Neutral, Probe, old.ID + " " + name, ui.Duration(from), ui.Duration(to), "one sample"}
			if measure == results.Takeover && now.Status == results.Pass && to-from > takeoverNoise {
				change.Weight, change.Detail = Regression, "the standby waits over twice as long"
			}
			changes = append(changes, change)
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
			changes = append(changes, Change{weigh("", now.Status), Benchmark, now.ID + " on " + now.Host, notRun, string(now.Status), now.Summary})
		}
	}
	return changes
}
