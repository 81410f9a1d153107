// Package compare finds what changed between two runs, and whether it changed for the worse.
package compare

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/results"
)

// Weight says what a change means for the outcome.
type Weight string

// The weights, heaviest first.
const (
	Regression  Weight = "regression"
	Unconfirmed Weight = "unconfirmed" // the new run cannot say that it is no worse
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
	Host        Kind = "host"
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
	CrossHost bool `json:"cross_host"`
	// OldRun and NewRun say which runs these are, and Warnings why they may not be the ones that were meant.
	OldRun   Identity `json:"old_run"`
	NewRun   Identity `json:"new_run"`
	Warnings []string `json:"warnings,omitempty"`
	Changes  []Change `json:"changes"`
}

// Identity tells one run from another.
type Identity struct {
	Started time.Time `json:"started,omitzero"`
	Kernels []string  `json:"kernels"`
	// Headline is the run's own, which shows a failure that both runs have.
	Headline string `json:"headline"`
}

// Options say how to judge two runs.
type Options struct {
	// Override changes the questions that the runs saved. Only the applications that it names narrow the comparison.
	matrix.Override
	// Threshold is the smallest rise in latency that counts, as a fraction.
	Threshold float64
}

// Runs compares two runs. It puts the new run's question to both, so that only the evidence differs.
func Runs(before, after *results.Run, options Options) Result {
	now := options.Ask(after)
	old := matrix.Ask(before, now.Question)
	before, after = old.Run, now.Run
	result := Result{
		Status: results.Pass, Old: before.Label, New: after.Label, Threshold: options.Threshold,
		CrossHost: before.CrossHost && after.CrossHost, Warnings: mixUps(before, after),
		OldRun: identify(options.Ask(before)), NewRun: identify(now),
	}
	result.Changes = slices.Concat([]Change{}, runChanges(before, after, *cmp.Or(options.AllowSameKernel, new(false))),
		checkChanges(old, now), evidenceChanges(before, after, options.Threshold), verdictChanges(old, now, len(options.Given.For) > 0))
	// Runs of two shares may be compared in any order.
	if len(result.Warnings) > 0 && before.Label == after.Label && report.StorageName(before) == report.StorageName(after) {
		result.Changes = append(result.Changes, Change{Unconfirmed, Run, "the new run", "", "is not newer", "it says nothing of what has changed since"})
	}
	if len(options.Given.For) > 0 {
		result.setAside(now)
	}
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

// DefaultThreshold is that of the command.
const DefaultThreshold = 0.2

func evidenceChanges(before, after *results.Run, threshold float64) []Change {
	hosts := pairHosts(before, after)
	return slices.Concat(hostChanges(before, after), probeChanges(before, after), benchmarkChanges(before, after, hosts),
		latencyChanges(before, after, hosts, threshold), environmentChanges(before, after, hosts))
}

// Evidence returns just the statuses, latencies and facts that have changed for an answer since an earlier run.
// It is much quicker than Runs, since it judges no application.
func Evidence(before *results.Run, now matrix.Answer) []Change {
	result := Result{Changes: evidenceChanges(before, now.Run, DefaultThreshold)}
	result.setAside(now)
	return slices.DeleteFunc(result.Changes, func(c Change) bool {
		return c.Weight == Unchanged || c.Weight == Neutral && c.Kind != Environment || strings.Contains(c.Detail, busyBaseline)
	})
}

// setAside takes the weight from the changes that no named application depends on.
func (r *Result) setAside(answer matrix.Answer) {
	for i, change := range r.Changes {
		id, _, _ := strings.Cut(change.Subject, " ")
		ofOneResult := change.Kind == Probe || change.Kind == Benchmark || change.Kind == Latency
		if ofOneResult && !answer.DependsOn(id) && (change.Weight == Regression || change.Weight == Unconfirmed) {
			r.Changes[i].Weight, r.Changes[i].Detail = Neutral, "nothing that --for names depends on it"
		}
	}
}

func identify(answer matrix.Answer) Identity {
	kernels := []string{}
	for _, host := range answer.Run.Hosts {
		if host.Kernel != "" {
			kernels = distinct.Append(kernels, host.Kernel)
		}
	}
	return Identity{answer.Run.Started, kernels, answer.Headline}
}

// mixUps finds the signs of a wrong file. A run that stops at a fault of the set-up saves nothing, so the file
// of the run before it stays in place.
func mixUps(before, after *results.Run) []string {
	switch {
	case before.ID != "" && before.ID == after.ID, reflect.DeepEqual(before, after):
		return []string{"both files hold the same run, so nothing was compared: check that the new run was saved"}
	case after.Started.Before(before.Started) && !after.Started.IsZero():
		return []string{"the new run started before the old one: check the order of the files, and that the new run was saved"}
	}
	return nil
}

func (r Result) with(weight Weight) []Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Weight != weight })
}

// pairHosts maps the old hosts to the new: by name, and the rest in order, as pods get new names.
func pairHosts(before, after *results.Run) map[string]string {
	olds, news := before.HostNames(), after.HostNames()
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
	host := cmp.Or(hosts[old.Host], old.Host)
	for _, benchmark := range after.Benchmarks {
		if benchmark.ID == old.ID && benchmark.Host == host {
			return benchmark
		}
	}
	return results.Benchmark{}
}
