// Package compare finds what changed between two runs, and whether it changed for the worse.
package compare

import (
	"slices"

	"locktrial/matrix"
	"locktrial/results"
)

// Weight says what a change means for the outcome.
type Weight string

// The weights, heaviest first.
const (
	Regression  Weight = "regression"
	Unconfirmed Weight = "unconfirmed" // it passed before, and the new run cannot say that it still does
	Improvement Weight = "improvement"
	Neutral     Weight = "changed"
	Unchanged   Weight = "unchanged" // a median that was compared, and did not move beyond noise and threshold
)

func weights() []Weight { return []Weight{Regression, Unconfirmed, Improvement, Neutral, Unchanged} }

// Kind is what sort of thing changed.
type Kind string

// The kinds.
const (
	Run         Kind = "run"
	Probe       Kind = "probe"
	Benchmark   Kind = "benchmark"
	Latency     Kind = "latency"
	Verdict     Kind = "verdict"
	Environment Kind = "environment"
)

// Change is one difference between the runs.
type Change struct {
	Weight  Weight `json:"weight"`
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject"`
	Old     string `json:"old"`
	New     string `json:"new"`
	Detail  string `json:"detail,omitempty"`
}

// Result is a comparison.
type Result struct {
	// Status is Fail for a regression, and Inconclusive when a pass is unconfirmed.
	Status results.Status `json:"status"`
	Old    string         `json:"old"` // the label
	New    string         `json:"new"`
	// Threshold is the smallest rise in latency that counts, as a fraction.
	Threshold float64 `json:"threshold"`
	// CrossHost is true when both runs had two kernels.
	CrossHost bool     `json:"cross_host"`
	Changes   []Change `json:"changes"`
}

// Runs compares two runs, and judges both by the same profiles.
func Runs(before, after *results.Run, profiles *matrix.Profiles, threshold float64) Result {
	hosts := pairHosts(before, after)
	result := Result{Status: results.Pass, Old: before.Label, New: after.Label, Threshold: threshold, CrossHost: before.CrossHost && after.CrossHost}
	setUp := environmentChanges(before, after, hosts)
	result.Changes = slices.Concat([]Change{}, runChanges(before, after), probeChanges(before, after), benchmarkChanges(before, after, hosts),
		latencyChanges(before, after, hosts, threshold, len(setUp) == 0), verdictChanges(before, after, profiles), setUp)
	slices.SortStableFunc(result.Changes, func(a, b Change) int {
		return slices.Index(weights(), a.Weight) - slices.Index(weights(), b.Weight)
	})
	switch {
	case len(result.with(Regression)) > 0:
		result.Status = results.Fail
	case len(result.with(Unconfirmed)) > 0:
		result.Status = results.Inconclusive
	}
	return result
}

func (r Result) with(weight Weight) []Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Weight != weight })
}

// pairHosts maps the old hosts to the new: by name, and the rest in order, as pods get new names.
func pairHosts(before, after *results.Run) map[string]string {
	names := func(run *results.Run) (names []string) {
		for _, host := range run.Hosts {
			names = append(names, host.Name)
		}
		return names
	}
	olds, news := names(before), names(after)
	spare := slices.DeleteFunc(slices.Clone(news), func(name string) bool { return slices.Contains(olds, name) })
	pairs := map[string]string{}
	for _, name := range olds {
		if slices.Contains(news, name) {
			pairs[name] = name
		} else if len(spare) > 0 {
			pairs[name], spare = spare[0], spare[1:]
		}
	}
	return pairs
}

// counterpart finds the new run's result for an old benchmark, or returns one with no status.
func counterpart(old results.Benchmark, after *results.Run, hosts map[string]string) results.Benchmark {
	host, paired := hosts[old.Host]
	if !paired {
		host = old.Host
	}
	for _, benchmark := range after.Benchmarks {
		if benchmark.ID == old.ID && benchmark.Host == host {
			return benchmark
		}
	}
	return results.Benchmark{}
}
