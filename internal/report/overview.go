package report

import (
	"slices"
	"strings"
	"time"

	"locktrial/internal/race"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// sideBySide builds a table with a column for each run.
type sideBySide struct {
	page.Table
	columns []*column
}

func newSideBySide(corner string, columns []*column) *sideBySide {
	table := &sideBySide{Table: page.Table{Head: []string{corner}, Stairs: true}, columns: columns}
	for _, c := range columns {
		table.Head = append(table.Head, c.name)
	}
	return table
}

// add appends a row, unless no run has anything to say in it.
func (s *sideBySide) add(name string, cell func(*column) page.Cell) {
	row, news := page.Row(name), false
	for _, c := range s.columns {
		row = append(row, cell(c))
		last := &row[len(row)-1]
		news = news || last.Text != ""
		if last.Text == "" {
			*last = page.Cell{Text: "-", Tone: page.Quiet}
		}
	}
	if news {
		s.Rows = append(s.Rows, row)
	}
}

// overview is the compatibility matrix: short cells, so that a dozen runs fit.
func overview(columns []*column) page.Table {
	table := newSideBySide("", columns)
	table.add("result", (*column).headline)
	table.add("failover tested", func(c *column) page.Cell {
		if slices.Contains(c.outcome.Scope, matrix.FailoverNotTested) {
			return page.Cell{Text: "no", Tone: page.Doubtful}
		}
		return page.Cell{Text: "yes"}
	})
	table.add("Linux", func(c *column) page.Cell { return page.Cell{Text: c.everyHost(kernelSeries)} })
	isExclusive := func(id string) bool { return strings.HasSuffix(id, ".exclusive") }
	for _, id := range probeIDs(columns...) {
		if isExclusive(id) {
			table.add(strings.TrimSuffix(id, ".exclusive")+" excludes", func(c *column) page.Cell { return c.probeCell(id) })
		}
	}
	tally := func(name string, level results.Level, fault bool) {
		table.add(name, func(c *column) page.Cell {
			group := slices.DeleteFunc(slices.Clone(c.Probes), func(p results.Probe) bool {
				return p.Level != level || isFaultProbe(p.ID) != fault || isExclusive(p.ID)
			})
			if len(group) > 0 && !slices.ContainsFunc(group, func(p results.Probe) bool { return p.Status != results.Pass }) {
				return c.statusCell(level, results.Pass)
			}
			return c.tally(group)
		})
	}
	tally("other core probes", results.Core, false)
	table.add("wrong grants under", func(c *column) page.Cell {
		if bound := race.Bound(matrix.Trials(&c.Run, "race-held")); bound > 0 && c.outcome.Status == results.Pass {
			return page.Cell{Text: "1/" + ui.Thousands(bound)}
		}
		return page.Cell{}
	})
	tally("standard probes", results.Standard, false)
	tally("core fault probes", results.Core, true)
	tally("standard fault probes", results.Standard, true)
	table.add("takeover", (*column).takeoverCell)
	table.add("old master fenced", func(c *column) page.Cell { return c.yesOrNo(".fenced-after-") })
	table.add("data kept", func(c *column) page.Cell { return c.yesOrNo("fs.durable-across-") })
	table.add("fsync p50", func(c *column) page.Cell { return c.medianCell("sync.fsync") })
	table.addGrades(results.AspectLocking)
	return table.Table
}

// rehearsed returns the worst status of the fault probes with this in their ids, and their slowest takeover.
func (c *column) rehearsed(stem string) (worst results.Status, takeover time.Duration) {
	for _, probe := range c.Probes {
		if strings.Contains(probe.ID, stem) && probe.Status.Worse(worst) {
			worst = probe.Status
		}
		takeover = max(takeover, time.Duration(probe.Measures[results.Takeover]))
	}
	return worst, takeover
}

func (c *column) yesOrNo(stem string) page.Cell {
	worst, _ := c.rehearsed(stem)
	return page.Cell{Text: map[results.Status]string{results.Pass: "yes", results.Fail: "NO", results.Inconclusive: "?"}[worst], Tone: toneOf(worst)}
}

func (c *column) takeoverCell() page.Cell {
	cell := c.yesOrNo(".takeover-after-")
	if worst, took := c.rehearsed(".takeover-after-"); worst == results.Pass && took > 0 {
		cell.Text = ui.Figure(took)
	}
	return cell
}

// scopes says what the headlines of the overview cover, once for all the runs that are alike in that.
func scopes(columns []*column) []page.Fact {
	var covered, known groups
	for _, c := range columns {
		for _, scope := range c.outcome.Scope {
			covered.add(scope, c.name)
		}
		for _, text := range c.outcome.Unrehearsed {
			known.add(text, c.name)
		}
	}
	for _, scope := range covered.keys {
		if len(covered.names[scope]) == len(columns) {
			covered.names[scope] = []string{"every run"}
		}
	}
	return append(named("scope", covered.lines(len(columns))), named("if a host dies", known.lines(len(columns)))...)
}

func kernelSeries(host results.Host) string {
	parts := strings.SplitN(host.Kernel, ".", 3)
	return strings.Join(parts[:min(2, len(parts))], ".")
}

// addGrades appends a row for each application that has this aspect tested in some run.
func (s *sideBySide) addGrades(aspect results.Aspect) {
	start := len(s.Rows)
	for i, verdict := range s.columns[0].Verdicts {
		if first := s.columns[0]; len(first.policy.Demands) > 0 && !first.demands(verdict.Application) {
			continue
		}
		s.add(applicationName(verdict), func(c *column) page.Cell {
			grade := c.Verdicts[i].Grade(aspect)
			switch {
			case aspect == results.AspectFailover && c.TwoWriters() && grade != results.GradeNA && grade != results.GradeFail:
				return page.Cell{Text: "TWO WRITERS", Tone: c.headline().Tone}
			case verdictCell(c.Verdicts[i], aspect).Text == needsFencing, verdict.TakesNoLock && aspect == results.AspectLocking && grade == results.GradeUntested:
				return page.Cell{Text: "fence", Tone: page.Doubtful}
			case grade == results.GradeUntested, grade == results.GradeNA:
				return page.Cell{}
			case grade == results.GradeConditional:
				return page.Cell{Text: "cond.", Tone: page.Doubtful}
			}
			return gradeCell(grade)
		})
	}
	if len(s.Rows) > start {
		heading := make([]page.Cell, len(s.Head))
		heading[0] = page.Cell{Text: string(aspect) + " for", Tone: page.Strong}
		s.Rows = slices.Insert(s.Rows, start, heading)
	}
}

// medianCell gives the slowest host's p50.
func (c *column) medianCell(id string) page.Cell {
	hosts := c.benchmarksOf(id)
	if len(hosts) == 0 {
		return page.Cell{}
	}
	worst := slowest(hosts)
	if worst.Status != results.Pass {
		return c.statusCell(results.Core, worst.Status)
	}
	if !c.CrossHost {
		return page.Cell{Text: ui.Figure(worst.Latency.P50) + sameHostStar}
	}
	return page.Cell{Text: ui.Figure(worst.Latency.P50)}
}

// sideBySideTables shows the grades, probes and medians of all runs. The key goes above the probes.
func sideBySideTables(p page.Page, columns []*column, key string) {
	summary := overview(columns)
	grades, probes, medians := newSideBySide("", columns), newSideBySide("probe", columns), newSideBySide("p50 of the slowest host", columns)
	grades.addGrades(results.AspectFailover)
	grades.addGrades(results.AspectLatency)
	for _, id := range probeIDs(columns...) {
		probes.add(id, func(c *column) page.Cell { return c.probeCell(id) })
	}
	for _, id := range benchmarkIDs(columns...) {
		medians.add(id, func(c *column) page.Cell { return c.medianCell(id) })
	}
	p.Table(summary)
	p.Facts(scopes(columns))
	p.Paragraph(legend(columns, summary, grades.Table))
	p.Table(grades.Table)
	p.Title("Every probe")
	p.Paragraph(key)
	p.Table(probes.Table)
	p.Table(medians.Table)
}
