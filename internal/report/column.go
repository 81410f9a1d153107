package report

import (
	"cmp"
	"fmt"
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// column is a run with its answer, and with the verdicts and findings that a report shows.
type column struct {
	results.Run
	name     string // unique in the report
	answer   matrix.Answer
	findings []matrix.Finding
}

func newColumns(answers []matrix.Answer) (columns []*column) {
	taken := map[string]bool{}
	for _, answer := range answers {
		c := newColumn(answer)
		for base, n := c.name, 2; taken[c.name]; n++ {
			c.name = fmt.Sprintf("%s (%d)", base, n)
		}
		taken[c.name] = true
		columns = append(columns, c)
	}
	return columns
}

func newColumn(answer matrix.Answer) *column {
	c := &column{Run: *answer.Run, answer: answer, findings: matrix.Diagnose(answer.Run)}
	c.Verdicts, c.name = answer.Verdicts(), cmp.Or(c.Label, c.everyHost(hostinfo.Filesystem), "run")
	return c
}

// decides reports whether the question names an application, so that the answer is a go or a no go.
func (c *column) decides() bool { return len(c.answer.Demands) > 0 }

// sameApplications reports whether all runs were asked about the same applications, and so can be ranked.
func sameApplications(columns []*column) bool {
	return !slices.ContainsFunc(columns, func(c *column) bool {
		return !c.decides() || c.answer.Applications() != columns[0].answer.Applications()
	})
}

// narrowed returns the column with only what bears on the applications that were asked about.
func (c *column) narrowed() *column {
	if !c.decides() {
		return c
	}
	narrow, dependsOn := *c, c.answer.DependsOn
	narrow.Probes = slices.DeleteFunc(slices.Clone(c.Probes), func(p results.Probe) bool { return !dependsOn(p.ID) })
	narrow.Benchmarks = slices.DeleteFunc(slices.Clone(c.Benchmarks), func(b results.Benchmark) bool { return !dependsOn(b.ID) })
	narrow.Verdicts = slices.DeleteFunc(slices.Clone(c.Verdicts), func(v results.Verdict) bool {
		return !slices.ContainsFunc(c.answer.Demands, func(d matrix.Demand) bool { return d.Name == v.Application })
	})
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
	return probe.Status == results.Fail && c.answer.Acceptance(probe.ID) != ""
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

func probeIDs(columns ...*column) (ids []string) {
	for _, c := range columns {
		for _, probe := range c.Probes {
			ids = append(ids, probe.ID)
		}
	}
	return inCatalogueOrder(ids)
}

func benchmarkIDs(columns ...*column) (ids []string) {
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

func isFaultProbe(id string) bool { return probes.Find(id).Kind == probes.Fault }
