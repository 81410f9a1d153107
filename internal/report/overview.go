package report

import (
	"slices"
	"strings"

	"locktrial/internal/page"
	"locktrial/internal/plain"
	"locktrial/results"
)

// sideBySide builds a table with a column a run.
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
	table.add("result", func(c *column) page.Cell {
		cell := c.headline()
		if c.outcome.Status == results.Inconclusive && c.CrossHost {
			cell.Text = "?"
		}
		return cell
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
	tally("standard probes", results.Standard, false)
	tally("core fault probes", results.Core, true)
	tally("standard fault probes", results.Standard, true)
	table.add("fsync p50", func(c *column) page.Cell { return c.medianCell("sync.fsync") })
	table.addGrades(results.AspectLocking)
	return table.Table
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
		s.add(verdict.Application, func(c *column) page.Cell {
			grade := c.Verdicts[i].Grade(aspect)
			switch grade {
			case results.GradeUntested, results.GradeNA:
				return page.Cell{}
			case results.GradeConditional:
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

// otherGrades has the aspects that the overview leaves out.
func otherGrades(columns []*column) page.Table {
	table := newSideBySide("", columns)
	table.addGrades(results.AspectFailover)
	table.addGrades(results.AspectLatency)
	return table.Table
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
		return page.Cell{Text: plain.Figure(worst.Latency.P50) + sameHostStar}
	}
	return page.Cell{Text: plain.Figure(worst.Latency.P50)}
}

func allProbes(columns []*column) page.Table {
	table := newSideBySide("probe", columns)
	for _, id := range probeIDs(columns...) {
		table.add(id, func(c *column) page.Cell { return c.probeCell(id) })
	}
	return table.Table
}

func allMedians(columns []*column) page.Table {
	table := newSideBySide("p50 of the slowest host", columns)
	for _, id := range benchmarkIDs(columns...) {
		table.add(id, func(c *column) page.Cell { return c.medianCell(id) })
	}
	return table.Table
}
