package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// soaks shows how long each soak ran, its takeover times, and how often each probe failed.
func (c *column) soaks(p page.Page) {
	for _, soak := range c.Soaks {
		facts := []page.Fact{{Name: "soak", Text: fmt.Sprintf("%s of a planned %s; --seed %d --interval %s repeats the schedule",
			ui.Count(soak.Cycles, "cycle"), ui.Duration(soak.Planned), soak.Seed, soak.Interval)}}
		for _, id := range slices.Sorted(maps.Keys(soak.Failures)) {
			facts = append(facts, page.Fact{Name: "failed", Text: id + ", " + ui.Count(soak.Failures[id], "time")})
		}
		p.Gap()
		p.Facts(facts)
		table := page.Table{Head: []string{"fault", "made", "takeovers", "quickest", "p50", "p90", "slowest", "longest stall"}}
		for _, fault := range soak.Faults {
			takeover, quickest := fault.Takeover, time.Duration(0)
			if len(takeover.Histogram) > 0 {
				quickest = min(time.Duration(takeover.Histogram[0][0]), takeover.P50)
			}
			table.Rows = append(table.Rows, page.Row(string(fault.Kind), fmt.Sprint(fault.Count), fmt.Sprint(takeover.Samples),
				ui.Figure(quickest), ui.Figure(takeover.P50), ui.Figure(takeover.P90), ui.Figure(takeover.Max), ui.Figure(fault.Stall.Max)))
		}
		p.Table(table)
	}
}

// violations shows the events around each violation that a soak kept.
func (c *column) violations(p page.Page) {
	for _, soak := range c.Soaks {
		for _, v := range soak.Violations {
			p.Gap()
			p.Paragraph(fmt.Sprintf("cycle %d, by %s: %s failed: %s", v.Cycle, ui.Duration(v.At.Round(time.Second)), v.ID, v.Summary))
			timeline(p, results.Fault{Kind: "violation", Timeline: v.Timeline, Overlap: v.Overlap}, true)
		}
	}
}
