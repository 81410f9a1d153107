package report

import (
	"slices"
	"strings"

	"locktrial/internal/base/topic"
	"locktrial/internal/race"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/probes"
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
	var cells []page.Cell
	for _, c := range s.columns {
		cells = append(cells, cell(c))
	}
	if slices.ContainsFunc(cells, func(cell page.Cell) bool { return cell.Text != "" }) {
		s.Rows = append(s.Rows, append(page.Row(name), withDashes(cells)...))
	}
}

func withDashes(cells []page.Cell) []page.Cell {
	for i, cell := range cells {
		if cell.Text == "" {
			cells[i] = page.Cell{Text: "-", Tone: page.Quiet}
		}
	}
	return cells
}

// fewRuns is the most runs for which the compatibility matrix has a column each.
const fewRuns = 4

// overview is the compatibility matrix.
func overview(columns []*column) page.Table {
	if len(columns) > fewRuns {
		return rowForEachRun(columns)
	}
	table := newSideBySide("", columns)
	table.add("result", (*column).headline)
	table.add("failover tested", func(c *column) page.Cell {
		if !c.answer.FailoverTested() {
			return page.Cell{Text: "no", Tone: page.Doubtful}
		}
		return page.Cell{Text: "yes"}
	})
	table.add("Linux", func(c *column) page.Cell { return page.Cell{Text: c.everyHost(kernelSeries)} })
	for _, api := range probes.APIs() {
		table.add(string(api)+" excludes", func(c *column) page.Cell { return c.exclusionCell(api) })
	}
	tally := func(name string, level results.Level, fault bool) {
		table.add(name, func(c *column) page.Cell {
			group := slices.DeleteFunc(slices.Clone(c.Probes), func(p results.Probe) bool {
				return p.Level != level || isFaultProbe(p.ID) != fault || probes.Find(p.ID).Behaviour == probes.Exclusive
			})
			if len(group) > 0 && !slices.ContainsFunc(group, func(p results.Probe) bool { return p.Status != results.Pass }) {
				return c.statusCell(level, results.Pass)
			}
			return c.tally(group)
		})
	}
	tally("other core probes", results.Core, false)
	table.add("wrong grants under", func(c *column) page.Cell {
		if bound := race.Bound(matrix.Trials(&c.Run, "race-held")); bound > 0 && c.answer.Status == results.Pass {
			return page.Cell{Text: "1/" + ui.Thousands(bound)}
		}
		return page.Cell{}
	})
	tally("standard probes", results.Standard, false)
	tally("core fault probes", results.Core, true)
	tally("standard fault probes", results.Standard, true)
	table.add("takeover", (*column).takeoverCell)
	table.add("old master fenced", func(c *column) page.Cell { return c.rehearsed(topic.Fencing) })
	table.add("data kept", func(c *column) page.Cell { return c.rehearsed(topic.Durability) })
	table.add("fsync p50", func(c *column) page.Cell { return c.medianCell("sync.fsync") })
	table.addGrades(results.AspectLocking)
	return table.Table
}

// rehearsed sums up the fault probes on one topic.
func (c *column) rehearsed(on topic.Topic) page.Cell {
	return yesOrNo(matrix.Worst(&c.Run, on, isFaultProbe))
}

func yesOrNo(status results.Status) page.Cell {
	words := map[results.Status]string{results.Pass: "yes", results.Fail: "NO", results.Inconclusive: "?"}
	return page.Cell{Text: words[status], Tone: toneOf(status)}
}

func (c *column) takeoverCell() page.Cell {
	cell := c.rehearsed(topic.Takeover)
	if took := matrix.SlowestTakeover(&c.Run, matrix.Everything); took > 0 {
		cell.Text = ui.Figure(took)
	}
	return cell
}

// scopes says what the headlines of the overview cover, once for all the runs that are alike in that.
func scopes(columns []*column) []page.Fact {
	var covered, known groups
	for _, c := range columns {
		for _, scope := range slices.Concat(c.answer.Scope, c.answer.Changed) {
			covered.add(scope, c.name)
		}
		for _, text := range c.answer.Unrehearsed() {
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
	for _, first := range s.columns[0].Verdicts {
		s.add(applicationName(first), func(c *column) page.Cell {
			// Each run may have profiles of its own.
			at := slices.IndexFunc(c.Verdicts, func(v results.Verdict) bool { return v.Application == first.Application })
			if at < 0 {
				return page.Cell{}
			}
			switch grade := c.Verdicts[at].Grade(aspect); {
			case verdictCell(c.Verdicts[at], aspect).Text == needsFencing:
				return page.Cell{Text: "fence", Tone: page.Doubtful}
			case grade == results.GradeUntested, grade == results.GradeNA:
				return page.Cell{}
			case grade == results.GradeConditional:
				return page.Cell{Text: "cond.", Tone: page.Doubtful}
			default:
				return gradeCell(grade)
			}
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

// sideBySideTables shows the grades, probes and medians of all runs.
func sideBySideTables(p page.Page, columns []*column) {
	summary := overview(columns)
	grades, probes, medians := newSideBySide("", columns), newSideBySide("probe", columns), newSideBySide("p50 of the slowest host", columns)
	if len(columns) > fewRuns {
		grades.addGrades(results.AspectLocking)
	}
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
	p.Paragraph(legend(columns, summary))
	p.Title("Applications")
	p.Table(grades.Table)
	p.Paragraph(legend(nil, grades.Table))
	p.Title("Every probe")
	p.Paragraph(howToRead)
	p.Table(probes.Table)
	p.Table(medians.Table)
}
