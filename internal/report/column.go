package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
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
	// judge has the accepted failures too.
	judge *matrix.Profiles
	// decision is set if applications were asked about.
	decision *matrix.Decision
}

func judge(runs []*results.Run, options Options) []*column {
	var columns []*column
	taken := map[string]bool{}
	for _, run := range runs {
		c := newColumn(run, options)
		for base, n := c.name, 2; taken[c.name]; n++ {
			c.name = fmt.Sprintf("%s (%d)", base, n)
		}
		taken[c.name] = true
		columns = append(columns, c)
	}
	return columns
}

func newColumn(run *results.Run, options Options) *column {
	var demanded []string
	for _, demand := range options.Policy.Demands {
		demanded = distinct.Append(demanded, demand.Application)
	}
	run = matrix.Derive(run)
	c := &column{Run: *run, policy: options.Policy, judge: options.Profiles, profiles: options.Profiles.All()}
	c.Verdicts, c.outcome = c.judge.Judge(run), c.judge.Conclude(run, options.Policy)
	c.Result, c.findings, c.conflicts = Result(c.outcome), matrix.Diagnose(run), c.judge.Conflicts(demanded)
	c.name = cmp.Or(run.Label, c.everyHost(hostinfo.Filesystem), "run")
	if len(demanded) > 0 {
		c.decision = new(c.judge.Decide(run, options.Policy))
	}
	return c
}

// narrowed returns the column with only what bears on the applications that were asked about.
func (c *column) narrowed() *column {
	if c.decision == nil {
		return c
	}
	narrow, bearsOn := *c, c.judge.BearsOn(c.policy.Demands)
	narrow.Probes = slices.DeleteFunc(slices.Clone(c.Probes), func(p results.Probe) bool { return !bearsOn(p.ID) })
	narrow.Benchmarks = slices.DeleteFunc(slices.Clone(c.Benchmarks), func(b results.Benchmark) bool { return !bearsOn(b.ID) })
	narrow.Verdicts = slices.DeleteFunc(slices.Clone(c.Verdicts), func(v results.Verdict) bool { return !c.demands(v.Application) })
	narrow.profiles = slices.DeleteFunc(slices.Clone(c.profiles), func(p matrix.Profile) bool { return !c.demands(p.Name) })
	narrow.findings = matrix.Diagnose(&narrow.Run)
	return &narrow
}

func narrowed(columns []*column) (narrow []*column) {
	for _, c := range columns {
		narrow = append(narrow, c.narrowed())
	}
	return narrow
}

// accepted reports whether a probe failed, and is on the list of accepted failures.
func (c *column) accepted(probe results.Probe) bool {
	return probe.Status == results.Fail && c.judge.Accepted(&c.Run, c.policy.Demands, probe.ID) != nil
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
