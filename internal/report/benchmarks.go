package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// slowest returns the host's result that is worst: by status, then by its median.
func slowest(benchmarks []results.Benchmark) results.Benchmark {
	worst := benchmarks[0]
	for _, benchmark := range benchmarks {
		if benchmark.Status.Worse(worst.Status) || benchmark.Status == worst.Status && benchmark.Latency.P50 > worst.Latency.P50 {
			worst = benchmark
		}
	}
	return worst
}

func latencyHead() []string { return []string{"p50", "p90", "p99", "p99.9", "max", "samples"} }

func latencyCells(l results.Latency) []page.Cell {
	var cells []page.Cell
	for _, d := range []time.Duration{l.P50, l.P90, l.P99, l.P999, l.Max} {
		cells = append(cells, page.Cell{Text: ui.Figure(d)})
	}
	return append(cells, page.Cell{Text: strconv.FormatInt(l.Samples, 10)})
}

// benchmarks shows a row for each benchmark and host. A brief table of many has the slowest hosts.
func (c *column) benchmarks(p page.Page, full bool) {
	table := page.Table{Head: append([]string{"benchmark", "host", "status", "ops/s"}, latencyHead()...), Numbers: 3}
	var notes groups
	for _, id := range benchmarkIDs(c) {
		hosts := c.benchmarksOf(id)
		for _, benchmark := range hosts {
			if benchmark.Note != "" {
				notes.add(benchmark.Note, id)
			}
			if benchmark.Status == results.Fail {
				notes.add(benchmark.Summary, id+" on "+benchmark.Host)
			}
		}
		if !full && len(hosts) > 1 && len(c.Benchmarks) > 2*fewHosts {
			table.Head[1], hosts = "worst host", []results.Benchmark{slowest(hosts)}
		}
		for _, b := range hosts {
			if b.Status == results.Skipped && !full {
				continue
			}
			status := c.statusCell(results.Core, b.Status)
			table.Rows = append(table.Rows, slices.Concat(page.Row(id, b.Host), []page.Cell{status, {Text: rate(b.OpsPerSec)}}, latencyCells(b.Latency)))
			if full && b.SyncLatency.Samples > 0 {
				table.Rows = append(table.Rows, append(page.Row("  the sync call", b.Host, "", ""), latencyCells(b.SyncLatency)...))
			}
		}
	}
	p.Table(table.WithoutColumnsOf("-"))
	facts := named("note", notes.lines(3))
	if !full {
		facts = append(facts, c.busiestRPCs()...)
	}
	p.Facts(facts)
}

// busiestRPCs says in a line where the first traced benchmark spent its time.
func (c *column) busiestRPCs() []page.Fact {
	for _, benchmark := range c.Benchmarks {
		if len(benchmark.RPCs) == 0 {
			continue
		}
		rpcs := slices.Clone(benchmark.RPCs)
		total := func(rpc results.RPCStats) float64 { return float64(rpc.Latency.Mean) * float64(rpc.Latency.Samples) }
		slices.SortStableFunc(rpcs, func(a, b results.RPCStats) int { return cmp.Compare(total(b), total(a)) })
		var parts []string
		for _, rpc := range rpcs {
			parts = append(parts, fmt.Sprintf("%d %s of %s", rpc.Latency.Samples, rpc.Procedure, ui.Figure(rpc.Latency.Mean)))
		}
		return []page.Fact{{Name: "RPCs", Text: fmt.Sprintf("%s on %s: %s", benchmark.ID, benchmark.Host, ui.Some(parts, 2))}}
	}
	return nil
}

// benchmarkRPCs shows what each benchmark sent.
func (c *column) benchmarkRPCs(p page.Page) {
	table := page.Table{Head: append([]string{"benchmark", "host"}, rpcHead()...), Numbers: 3}
	for _, id := range benchmarkIDs(c) {
		for _, benchmark := range c.benchmarksOf(id) {
			for _, rpc := range benchmark.RPCs {
				table.Rows = append(table.Rows, append(page.Row(id, benchmark.Host), rpcCells(rpc)...))
			}
		}
	}
	p.Table(table.WithoutColumnsOf("-"))
}
