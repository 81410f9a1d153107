package report

import (
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/probes"
	"locktrial/results"
)

// gridRow is one behaviour, under each subject that has it.
type gridRow struct {
	behaviour string
	probes    []results.Probe
}

// gridRows splits the probes by subject and behaviour.
func gridRows(shown []results.Probe) (subjects []string, rows []gridRow) {
	for _, probe := range shown {
		entry := probes.Find(probe.ID)
		subjects = append(subjects, entry.Subject)
		i := slices.IndexFunc(rows, func(row gridRow) bool { return row.behaviour == entry.Behaviour })
		if i < 0 {
			i, rows = len(rows), append(rows, gridRow{behaviour: entry.Behaviour})
		}
		rows[i].probes = append(rows[i].probes, probe)
	}
	subjects = distinct.Of(subjects)
	known := []string{"fs", "ofd", "lockf", "fcntl", "flock"}
	slices.SortStableFunc(subjects, func(a, b string) int { return slices.Index(known, b) - slices.Index(known, a) })
	return subjects, rows
}

// notable rows stay in a brief grid.
func (row gridRow) notable() bool {
	return row.behaviour == probes.Exclusive || slices.ContainsFunc(row.probes, func(p results.Probe) bool {
		return p.Status == results.Fail || p.Status == results.Inconclusive || isFaultProbe(p.ID)
	})
}

// briefGrid shows the probes' statuses, and the reasons for those that gave no answer.
func (c *column) briefGrid(p page.Page) {
	p.Table(c.gridTable(false))
	p.Facts(slices.Concat(c.star(), c.traits(), c.unanswered(false)))
}

func (c *column) star() []page.Fact {
	if c.CrossHost {
		return nil
	}
	return []page.Fact{{Name: sameHostStar, Text: sameHostLegend}}
}

// gridTable has a row for each behaviour and a column for each API. A brief one folds uneventful rows.
func (c *column) gridTable(full bool) page.Table {
	shown := c.orderedProbes()
	if !full {
		shown = slices.DeleteFunc(shown, func(p results.Probe) bool { return p.Level == results.Trait })
	}
	subjects, rows := gridRows(shown)
	table := page.Table{Head: append([]string{""}, subjects...)}
	var counted []results.Probe
	for _, row := range rows {
		if !full && len(rows) > 12 && !row.notable() {
			counted = append(counted, row.probes...)
			continue
		}
		cells := make([]page.Cell, len(subjects))
		for _, probe := range row.probes {
			cells[slices.Index(subjects, probes.Find(probe.ID).Subject)] = c.probeCell(probe.ID)
		}
		table.Rows = append(table.Rows, append(page.Row(row.behaviour), cells...))
	}
	for _, level := range []results.Level{results.Core, results.Standard} {
		cells := []page.Cell{{Text: "other " + string(level) + " probes"}}
		for _, subject := range subjects {
			cells = append(cells, c.tally(slices.DeleteFunc(slices.Clone(counted), func(p results.Probe) bool {
				return p.Level != level || probes.Find(p.ID).Subject != subject
			})))
		}
		if slices.ContainsFunc(cells[1:], func(cell page.Cell) bool { return cell.Text != "" }) {
			table.Rows = append(table.Rows, cells)
		}
	}
	return table
}

func (c *column) traits() []page.Fact {
	var answers groups
	for _, probe := range c.orderedProbes() {
		if probe.Level == results.Trait && probe.Status.Answered() {
			answers.add(c.probeCell(probe.ID).Text, probe.ID)
		}
	}
	var facts []page.Fact
	slices.Sort(answers.keys)
	for _, answer := range slices.Backward(answers.keys) {
		facts = append(facts, page.Fact{Name: "traits", Text: answer + ": " + strings.Join(answers.names[answer], ", ")})
	}
	return facts
}

// unanswered gives each reason for a skipped or inconclusive result once.
func (c *column) unanswered(full bool) []page.Fact {
	var facts []page.Fact
	for _, status := range []results.Status{results.Inconclusive, results.Skipped} {
		var reasons groups
		for _, probe := range c.orderedProbes() {
			if probe.Status == status {
				reasons.add(probe.Summary, probe.ID)
			}
		}
		for _, benchmark := range c.Benchmarks {
			if benchmark.Status == status {
				reasons.add(benchmark.Summary, benchmark.ID)
			}
		}
		lines := reasons.lines(2)
		if limit := 5; !full && len(lines) > limit+1 {
			lines = append(lines[:limit], ui.Count(len(lines)-limit, "more reason")+": -v shows them")
		}
		facts = append(facts, named(string(status), lines)...)
	}
	return facts
}

// probeMeasures shows the delays and counts that the probes recorded.
func (c *column) probeMeasures(p page.Page) {
	table := page.Table{Head: []string{"probe", "measured"}}
	for _, probe := range c.orderedProbes() {
		if text := measures(probe); text != "" {
			table.Rows = append(table.Rows, page.Row(probe.ID, text))
		}
	}
	p.Table(table)
}

const howToRead = "A core probe that fails (FAIL) makes the storage unsafe for programs that use that kind of lock. " +
	"A standard probe that fails (fail) differs from POSIX or Linux in a way that breaks some programs. " +
	"A trait is yes or no, and either is legal. A dash means skipped, and a question mark inconclusive. Untested is never a pass."

func (c *column) gridWithClaims() page.Table {
	table := c.gridTable(true)
	table.Head = append(table.Head, "a pass means")
	_, rows := gridRows(c.orderedProbes())
	for i, row := range rows {
		var claims groups
		for _, probe := range row.probes {
			entry := probes.Find(probe.ID)
			claims.add(entry.Claim, entry.Subject)
		}
		text := claims.keys[0]
		if len(claims.keys) > 1 {
			text = strings.Join(claims.lines(len(row.probes)), "; ")
		}
		table.Rows[i] = append(table.Rows[i], page.Cell{Text: text, Tone: page.Prose})
	}
	return table
}
