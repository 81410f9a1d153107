package matrix

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"locktrial/internal/base/distinct"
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

func subject(id string) string {
	before, _, _ := strings.Cut(id, ".")
	return before
}

func behaviour(id string) string {
	_, after, _ := strings.Cut(id, ".")
	return after
}

func isTakeover(id string) bool { return strings.HasPrefix(behaviour(id), "takeover-after-") }

// faultOf returns the rehearsal that a probe is part of, or "" for a harmless one.
func faultOf(id string) results.FaultKind {
	entry, _ := probes.Find(id)
	return entry.Fault
}

// faultProbes has the ids of each fault's probes.
var faultProbes = sync.OnceValue(func() map[results.FaultKind][]string {
	ids := map[results.FaultKind][]string{}
	for _, entry := range probes.All() {
		if entry.Fault != "" {
			ids[entry.Fault] = append(ids[entry.Fault], entry.ID)
		}
	}
	return ids
})

// faults returns the rehearsals that the profile's rules need.
func (p *Profile) faults() []results.FaultKind {
	var kinds []results.FaultKind
	for _, rule := range p.Rules {
		for _, id := range rule.Needs {
			if kind := faultOf(id); kind != "" && !rule.Optional {
				kinds = distinct.Append(kinds, kind)
			}
		}
	}
	return kinds
}

// attempted reports whether the run tried a fault, whatever came of it.
func attempted(run *results.Run, kind results.FaultKind) bool {
	return slices.ContainsFunc(run.Faults, func(fault results.Fault) bool { return fault.Kind == kind }) ||
		slices.ContainsFunc(faultProbes()[kind], func(id string) bool { return run.Probe(id) != nil })
}

func (r Rule) observe(run *results.Run, id string) observation {
	if probe := run.Probe(id); probe != nil {
		return r.observeProbe(run, probe)
	}
	worst := observation{results.Skipped, id + " was not run"}
	var measured []string
	for _, benchmark := range run.Benchmarks {
		if benchmark.ID != id {
			continue
		}
		seen := r.observeBenchmark(benchmark)
		if measured = append(measured, benchmark.Host); len(measured) == 1 || shortfall(seen.status) > shortfall(worst.status) {
			worst = seen
		}
	}
	if worst.status == results.Pass && len(measured) < len(run.Hosts) {
		return observation{results.Inconclusive, fmt.Sprintf("%s ran only on %s", id, ui.List(measured))}
	}
	return worst
}

// shortfall ranks the results of hosts or pairs. Unlike in Status.Worse, one that skipped outranks one that passed.
func shortfall(status results.Status) int {
	return slices.Index([]results.Status{results.Pass, results.Skipped, results.Inconclusive, results.Fail}, status)
}

func (r Rule) observeProbe(run *results.Run, probe *results.Probe) observation {
	switch {
	case probe.Status == results.Fail && probe.Level == results.Trait:
		return observation{results.Fail, detailed(probe.ID+" answered no", probe.Summary)}
	case probe.Status == results.Fail && probe.Measures[results.LateWrites] > 0:
		return observation{results.Fail, probe.ID + " failed: " + lateWrites(run, probe)}
	case probe.Status != results.Pass:
		return unpassed(probe.ID, probe.Status, probe.Summary)
	case r.Takeover != 0:
		return r.againstMeasure(probe, results.Takeover, "takeover", "the takeover", r.Takeover)
	case r.Max != 0:
		return r.againstMeasure(probe, results.Stall, "stall", "the longest stall", r.Max)
	}
	return observation{status: results.Pass}
}

func (r Rule) againstMeasure(probe *results.Probe, measure results.Measure, noun, figure string, limit time.Duration) observation {
	value, recorded := probe.Measures[measure]
	if !recorded {
		return observation{results.Inconclusive, probe.ID + " recorded no " + noun}
	}
	return r.against(probe.ID+": "+figure, time.Duration(value), limit)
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
		if span := fault.Overlap.To - fault.Overlap.From; span > 0 && fault.Kind == faultOf(probe.ID) {
			text += fmt.Sprintf(", over the %s that it was watched", ui.Duration(span))
			break
		}
	}
	noticed := run.Probe("fs.loss-noticed")
	if noticed == nil || faultOf(noticed.ID) != faultOf(probe.ID) {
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

func (r Rule) observeBenchmark(benchmark results.Benchmark) observation {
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
		seen := r.against(what+": "+figure.name+of, figure.value, figure.limit)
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

func (r Rule) against(what string, value, limit time.Duration) observation {
	if value <= limit {
		return observation{status: results.Pass}
	}
	whose := map[Author]string{ByVendor: "the vendor's", ByProfile: "this profile's own", ByOperator: "your"}[r.LimitBy]
	return observation{results.Fail, fmt.Sprintf("%s is %s, over %s limit of %s", what, ui.Duration(value), whose, ui.Duration(limit))}
}
