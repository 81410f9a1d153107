package report

import (
	"fmt"
	"io"
	"slices"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// FleetFormats lists the formats of a fleet's report. Its history writes the gauges.
func FleetFormats() []Format { return []Format{Text, Markdown, HTML, JUnit, Prometheus} }

// FleetShare is one share's part in a fleet's report.
type FleetShare struct {
	Name   string
	Answer matrix.Answer
	// Regressions are its changes for the worse since its last run.
	Regressions []string
}

// WriteFleet writes one report on all shares.
func WriteFleet(w io.Writer, format Format, colour bool, shares []FleetShare) error {
	var answers []matrix.Answer
	var worse []page.Fact
	for _, share := range shares {
		answers, worse = append(answers, share.Answer), append(worse, page.Fact{Name: share.Name, Text: ui.Some(share.Regressions, 5)})
	}
	columns := newColumns(answers)
	for i, c := range columns {
		c.name = shares[i].Name
	}
	if format == JUnit {
		return writeJUnit(w, columns)
	}
	p, worst := NewPage(format, "Shared storage: "+ui.Count(len(columns), "share"), colour), matrix.WorstStatus(answers...)
	counts := map[results.Status]int{}
	// It has a row for each share, since fifty columns would not fit.
	table := page.Table{Head: []string{"share", "result", "for", "storage", "flock", "fcntl", "takeover", "sync p50"}}
	var todo []page.Fact
	for _, c := range columns {
		counts[c.answer.Status]++
		table.Rows, todo = append(table.Rows, c.fleetRow()), append(todo, named(c.name, c.inShort())...)
	}
	headline := map[results.Status]string{results.Pass: "NO FAILURE", results.Fail: "FAIL", results.Inconclusive: "INCONCLUSIVE"}
	if !slices.ContainsFunc(columns, func(c *column) bool { return !c.decides() }) {
		headline[results.Fail], headline[results.Inconclusive] = matrix.NoGo, matrix.Undecided
	}
	p.Banner(page.Cell{Text: headline[worst], Tone: toneOf(worst)}, fmt.Sprintf("%s: %d failed, %d gave no answer, and %d did not fail",
		ui.Count(len(columns), "share"), counts[results.Fail], counts[results.Inconclusive], counts[results.Pass]))
	p.Table(table.WithoutColumnsOf("-"))
	p.Gap()
	p.Paragraph(legend(columns, table))
	p.Gap()
	p.Facts(todo)
	p.Heading("Worse than in the last run")
	p.Facts(worse)
	if format != Text {
		decisions(p, columns)
	}
	_, err := p.WriteTo(w)
	return err
}

func (c *column) fleetRow() []page.Cell {
	latency, _ := matrix.SlowestSync(&c.Run, matrix.Everything)
	return withDashes([]page.Cell{
		{Text: c.name}, c.headline(), {Text: c.answer.Applications()}, {Text: c.everyHost(hostinfo.Protocol)},
		c.exclusionCell(call.Flock), c.exclusionCell(call.Fcntl), c.takeoverCell(), {Text: ui.Figure(latency.P50)},
	})
}

// inShort says what a share needs done, if anything.
func (c *column) inShort() (lines []string) {
	if !c.decides() && c.answer.Status != results.Pass {
		return c.answer.Why
	} else if c.decides() {
		advice := c.answer.Advice()
		for _, item := range slices.Concat(advice.Changes, advice.Open, advice.Conditions) {
			lines = append(lines, item.What)
		}
	}
	return slices.Concat(c.Problems, lines, c.answer.Accepted(), c.answer.Lapsed())
}
