package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// column is a run, with fresh verdicts and all else that is derived from it.
type column struct {
	results.Run
	name      string // unique in the report
	policy    matrix.Policy
	profiles  []matrix.Profile
	outcome   matrix.Outcome
	findings  []matrix.Finding
	conflicts []string
}

func judge(runs []*results.Run, options Options) []*column {
	var demanded []string
	for _, demand := range options.Policy.Demands {
		demanded = append(demanded, demand.Application)
	}
	var columns []*column
	taken := map[string]bool{}
	for _, run := range runs {
		run = matrix.Derive(run)
		c := &column{Run: *run, policy: options.Policy, profiles: options.Profiles.All()}
		c.Verdicts = options.Profiles.Judge(run)
		c.outcome = options.Profiles.Conclude(&c.Run, options.Policy)
		c.Result = Result(c.outcome)
		c.findings = matrix.Diagnose(run)
		c.conflicts = options.Profiles.Conflicts(distinct.Of(demanded))
		base := cmp.Or(run.Label, c.everyHost(func(h results.Host) string { return h.FSType }), "run")
		c.name = base
		for n := 2; taken[c.name]; n++ {
			c.name = fmt.Sprintf("%s (%d)", base, n)
		}
		taken[c.name] = true
		columns = append(columns, c)
	}
	return columns
}

// everyHost lists the distinct values of one fact.
func (c *column) everyHost(fact func(results.Host) string) string {
	var values []string
	for _, host := range c.Hosts {
		if value := fact(host); value != "" {
			values = append(values, value)
		}
	}
	return ui.Some(distinct.Of(values), 3)
}

func (c *column) demands(application string) bool {
	return slices.ContainsFunc(c.policy.Demands, func(d matrix.Demand) bool { return d.Application == application })
}

// probeIDs lists the probes of all the runs.
func probeIDs(columns ...*column) []string {
	var ids []string
	for _, c := range columns {
		for _, probe := range c.Probes {
			ids = append(ids, probe.ID)
		}
	}
	return inCatalogueOrder(ids)
}

// benchmarkIDs lists the benchmarks of all the runs.
func benchmarkIDs(columns ...*column) []string {
	var ids []string
	for _, c := range columns {
		for _, benchmark := range c.Benchmarks {
			ids = append(ids, benchmark.ID)
		}
	}
	return inCatalogueOrder(ids)
}

// inCatalogueOrder puts ids from another release last.
func inCatalogueOrder(ids []string) []string {
	catalogue := probes.All()
	fromEnd := map[string]int{}
	for i, entry := range catalogue {
		fromEnd[entry.ID] = i - len(catalogue)
	}
	ids = distinct.Of(ids)
	slices.SortStableFunc(ids, func(a, b string) int { return fromEnd[a] - fromEnd[b] })
	return ids
}

func (c *column) orderedProbes() []results.Probe {
	var ordered []results.Probe
	for _, id := range probeIDs(c) {
		ordered = append(ordered, *c.Probe(id))
	}
	return ordered
}

func (c *column) benchmarksOf(id string) []results.Benchmark {
	return slices.DeleteFunc(slices.Clone(c.Benchmarks), func(b results.Benchmark) bool { return b.ID != id })
}

func isFaultProbe(id string) bool {
	entry, _ := probes.Find(id)
	return entry.Kind == probes.Fault || slices.ContainsFunc(fault.Kinds(), func(kind results.FaultKind) bool { return strings.HasSuffix(id, "-"+string(kind)) })
}

func claim(id string) string {
	entry, _ := probes.Find(id)
	return entry.Claim
}
