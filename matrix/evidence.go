package matrix

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/topic"
	"locktrial/internal/race"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// What a benchmark must have measured before it can be said to meet a limit.
const (
	samplesForP50 = 20
	timeForMax    = time.Minute
)

// observation is what a run says about one id that a rule needs.
type observation struct {
	// status is Skipped also for what was not part of the run.
	status results.Status
	text   string
}

// attempted reports whether the run tried a fault, whatever came of it.
func attempted(run *results.Run, kind results.FaultKind) bool {
	return slices.ContainsFunc(run.Faults, func(fault results.Fault) bool { return fault.Kind == kind }) ||
		slices.ContainsFunc(faultProbes()[kind], func(entry probes.Entry) bool { return run.Probe(entry.ID) != nil })
}

var (
	faultProbes = indexBy(func(entry probes.Entry) results.FaultKind { return entry.Fault })
	twins       = indexBy(func(entry probes.Entry) string { return entry.Twin })
)

// indexBy groups the catalogue by a key, when that is first needed.
func indexBy[Key comparable](key func(probes.Entry) Key) func() map[Key][]probes.Entry {
	return sync.OnceValue(func() map[Key][]probes.Entry {
		index := map[Key][]probes.Entry{}
		for _, entry := range probes.All() {
			index[key(entry)] = append(index[key(entry)], entry)
		}
		return index
	})
}

// needsIn returns what a rule needs, with the twins whose fault the run tried. So such a fault counts
// in every profile, a user's own too, and a run without it lacks nothing. A rule that needs the data under
// a lock to be coherent also needs whichever probe of that lock has met stale data.
func needsIn(run *results.Run, rule results.Rule) []string {
	ids := slices.Clone(rule.Needs)
	for _, id := range rule.Needs {
		for _, twin := range twins()[id] {
			if attempted(run, twin.Fault) {
				ids = distinct.Append(ids, twin.ID)
			}
		}
		entry := probes.Find(id)
		if slices.Contains(entry.Needs, probes.NewFileShared) && has(run, probes.NewFileShared, results.Fail) {
			ids = distinct.Append(ids, probes.NewFileShared) // it has shown two winners, and so kept this one from running
		}
		if entry.Behaviour == probes.Coherent || entry.Behaviour == probes.CoherentAfterStat {
			for _, stale := range where(run.Probes, race.OnlyStale) {
				if probes.Find(stale.ID).API == entry.API {
					ids = distinct.Append(ids, stale.ID)
				}
			}
		}
	}
	return ids
}

func has(run *results.Run, id string, status results.Status) bool {
	probe := run.Probe(id)
	return probe != nil && probe.Status == status
}

func inRun(run *results.Run, id string) bool {
	return run.Probe(id) != nil || slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == id })
}

func failedBenchmark(run *results.Run, id string) bool {
	return slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == id && b.Status == results.Fail })
}

// AsRoot reports whether the workers of some host ran as root.
func AsRoot(run *results.Run) bool {
	return slices.ContainsFunc(run.Hosts, func(host results.Host) bool { return host.UID == 0 })
}

// hiddenFromRun reports whether a pass of the entry shows nothing, because root passes every check that it is about.
func hiddenFromRun(run *results.Run, entry probes.Entry) bool {
	return entry.BearsOn == topic.Accounts && AsRoot(run)
}

// twoWritersEvidence returns the probe that found the run's two writers.
func twoWritersEvidence(run *results.Run) string {
	if i := slices.IndexFunc(run.Probes, func(p results.Probe) bool { return p.Measures[results.LateWrites] > 0 }); i >= 0 {
		return run.Probes[i].ID
	}
	return probes.IDs(findsTwoWriters)[0]
}

// observe returns what the run says about an id, held against the limits of a rule.
func observe(run *results.Run, r results.Rule, id string) observation {
	if probe := run.Probe(id); probe != nil {
		return observeProbe(run, r, probe)
	}
	worst := observation{results.Skipped, id + " was not run"}
	var measured []string
	for _, benchmark := range run.Benchmarks {
		if benchmark.ID != id {
			continue
		}
		seen := observeBenchmark(r, benchmark)
		if measured = append(measured, benchmark.Host); len(measured) == 1 || seen.status.Worse(worst.status) {
			worst = seen
		}
	}
	if worst.status == results.Pass && len(measured) < len(run.Hosts) {
		return observation{results.Inconclusive, fmt.Sprintf("%s ran only on %s", id, ui.List(measured))}
	}
	return worst
}

func observeProbe(run *results.Run, r results.Rule, probe *results.Probe) observation {
	switch {
	case probe.Status == results.Fail && probe.Level == results.Trait:
		return observation{results.Fail, detailed(probe.ID+" answered no", probe.Summary)}
	case probe.Status == results.Fail && probe.Measures[results.LateWrites] > 0:
		return observation{results.Fail, probe.ID + " failed: " + lateWrites(run, probe)}
	case probe.Status != results.Pass:
		return unpassed(probe.ID, probe.Status, probe.Summary)
	case findsTwoWriters(probes.Find(probe.ID)) && probe.Measures[results.NewFileTries] == 0:
		return observation{results.Inconclusive, probe.ID + " passed in an older release, which did not try to write a new file"}
	case r.Takeover != 0:
		return againstMeasure(r, probe, results.Takeover, "takeover", "the takeover", r.Takeover)
	case r.Max != 0:
		return againstMeasure(r, probe, results.Stall, "stall", "the longest stall", r.Max)
	}
	return observation{status: results.Pass}
}

func againstMeasure(r results.Rule, probe *results.Probe, measure results.Measure, noun, figure string, limit time.Duration) observation {
	value, recorded := probe.Measures[measure]
	if !recorded {
		return observation{results.Inconclusive, probe.ID + " recorded no " + noun}
	}
	return against(r, probe.ID+": "+figure, time.Duration(value), limit)
}

func unpassed(what string, status results.Status, summary string) observation {
	switch status {
	case results.Fail:
		return observation{status, detailed(what+" failed", summary)}
	case results.Skipped:
		return observation{status, detailed(what+" was skipped", summary)}
	}
	return observation{results.Inconclusive, detailed(what+" was inconclusive", summary)}
}

// lateWrites gives the size of the window in which two hosts wrote, and whether a keep-alive could end it.
func lateWrites(run *results.Run, probe *results.Probe) string {
	text := fmt.Sprintf("the old holder had %s accepted after the takeover", ui.Count(int(probe.Measures[results.LateWrites]), "write"))
	for _, fault := range run.Faults {
		if span := fault.Overlap.To - fault.Overlap.From; span > 0 && fault.Kind == probes.Find(probe.ID).Fault {
			text += fmt.Sprintf(", over the %s that it was watched", ui.Duration(span))
			break
		}
	}
	noticed := run.Probe("fs.loss-noticed")
	if noticed == nil || probes.Find(noticed.ID).Fault != probes.Find(probe.ID).Fault {
		return text
	}
	if delay, recorded := noticed.Measures[results.NoticeDelay]; recorded && noticed.Status == results.Pass {
		return fmt.Sprintf("%s; a stat of the lock file showed it the takeover %s after the heal", text, ui.Duration(time.Duration(delay)))
	}
	if noticed.Status == results.Fail {
		return text + "; a stat of the lock file did not show it the takeover, so no keep-alive would stop it"
	}
	return text
}

func observeBenchmark(r results.Rule, benchmark results.Benchmark) observation {
	what := benchmark.ID + " on " + benchmark.Host
	if benchmark.Status != results.Pass {
		return unpassed(what, benchmark.Status, benchmark.Summary)
	}
	latency, of := benchmark.Latency, ""
	if r.SyncOnly {
		latency, of = benchmark.SyncLatency, " of the sync call"
	}
	worst := observation{status: results.Pass}
	for _, figure := range []struct {
		name         string
		value, limit time.Duration
		samples      int64
	}{
		{"p50", latency.P50, r.P50, samplesForP50},
		{"p99", latency.P99, r.P99, results.SamplesForP99},
		{"the longest stall", latency.Max, r.Max, 1},
	} {
		if figure.limit == 0 {
			continue
		}
		seen := against(r, what+": "+figure.name+of, figure.value, figure.limit)
		if latency.Samples < figure.samples || figure.value <= 0 {
			seen = observation{results.Inconclusive, fmt.Sprintf("%s has %s, and %s needs %d", what, ui.Count(int(latency.Samples), "sample"), figure.name, figure.samples)}
		}
		if seen.status.Worse(worst.status) {
			worst = seen
		}
	}
	// A stall that was seen counts however short the run. That none was seen counts only in a long one.
	if worst.status == results.Pass && r.Max != 0 && benchmark.Duration < timeForMax {
		return observation{results.Inconclusive, fmt.Sprintf("%s ran for %s, and a limit on the longest stall needs %s", what, ui.Duration(benchmark.Duration), ui.Duration(timeForMax))}
	}
	return worst
}

func against(r results.Rule, what string, value, limit time.Duration) observation {
	if value <= limit {
		return observation{status: results.Pass}
	}
	measured, allowed := ui.Duration(value), ui.Duration(limit)
	if measured == allowed { // rounding has hidden the difference
		measured, allowed = value.String(), limit.String()
	}
	return observation{results.Fail, fmt.Sprintf("%s is %s, over %s limit of %s", what, measured, whose(r.LimitBy), allowed)}
}
