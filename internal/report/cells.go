package report

import (
	"fmt"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/protocol/call"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// A pass on one kernel is marked in full, or in a table by a star that a legend explains.
const (
	sameHostMark   = " (same-host)"
	sameHostStar   = "*"
	sameHostLegend = "(same-host) one kernel took part, so this says nothing about two hosts"
)

func toneOf(status results.Status) page.Tone {
	switch status {
	case results.Pass:
		return page.Good
	case results.Fail:
		return page.Bad
	case results.Skipped:
		return page.Quiet
	}
	return page.Doubtful
}

// word is a status in full, for formats that have no legend.
func (c *column) word(level results.Level, status results.Status) string {
	word := string(status)
	if level == results.Trait && status == results.Pass {
		word = "yes"
	}
	if level == results.Trait && status == results.Fail {
		word = "no"
	}
	if status == results.Pass && !c.CrossHost {
		word += sameHostMark
	}
	return word
}

// statusCell is a status in a grid. Only a core failure is in capitals.
func (c *column) statusCell(level results.Level, status results.Status) page.Cell {
	cell := page.Cell{Text: strings.Replace(c.word(level, status), sameHostMark, sameHostStar, 1), Tone: toneOf(status)}
	switch {
	case status == results.Skipped:
		cell.Text = "-"
	case status == results.Inconclusive:
		cell.Text = "?"
	case level == results.Trait:
		cell.Tone = page.Neutral
	case status == results.Fail && level == results.Standard:
		cell.Tone = page.Doubtful
	case status == results.Fail:
		cell.Text = "FAIL"
	}
	return cell
}

func (c *column) probeCell(id string) page.Cell {
	probe := c.Probe(id)
	if probe == nil {
		return page.Cell{}
	} else if c.accepted(*probe) {
		return gradeCell(results.GradeAccepted)
	}
	return c.statusCell(probe.Level, probe.Status)
}

// tally sums up probes of one level by their worst status: "12 pass", "2 FAIL".
func (c *column) tally(group []results.Probe) page.Cell {
	if len(group) == 0 {
		return page.Cell{}
	}
	worst, counts := group[0], map[results.Status]int{}
	for _, probe := range group {
		counts[probe.Status]++
		if probe.Status.Worse(worst.Status) && probe.Status != results.Skipped || worst.Status == results.Skipped ||
			probe.Status == worst.Status && c.accepted(worst) {
			worst = probe
		}
	}
	cell := c.probeCell(worst.ID)
	if worst.Status != results.Skipped {
		cell.Text = fmt.Sprintf("%d %s", counts[worst.Status], cell.Text)
	}
	return cell
}

func gradeCell(grade results.Grade) page.Cell {
	switch grade {
	case results.GradePass:
		return page.Cell{Text: "pass", Tone: page.Good}
	case results.GradeFail:
		return page.Cell{Text: "FAIL", Tone: page.Bad}
	case results.GradeConditional, results.GradeAccepted:
		return page.Cell{Text: string(grade), Tone: page.Doubtful}
	}
	return page.Cell{Text: string(grade), Tone: page.Quiet}
}

// needsFencing stands for "conditional" where the application takes no lock. That is so on any storage.
const needsFencing = "needs fencing"

func verdictCell(verdict results.Verdict, aspect results.Aspect) page.Cell {
	cell := gradeCell(verdict.Grade(aspect))
	if verdict.TakesNoLock && verdict.Grade(aspect) == results.GradeConditional && aspect != results.AspectLatency {
		cell.Text = needsFencing
	}
	return cell
}

func applicationName(verdict results.Verdict) string {
	if verdict.TakesNoLock {
		return verdict.Application + " (takes no lock)"
	}
	return verdict.Application
}

// Headline returns an answer's headline, with the tone of its status.
func Headline(answer matrix.Answer) page.Cell {
	tone := toneOf(answer.Status)
	if tone == page.Good && !answer.Flawless() {
		tone = page.Doubtful
	}
	return page.Cell{Text: answer.Headline, Tone: tone}
}

func (c *column) headline() page.Cell { return Headline(c.answer) }

// exclusionCell says whether an API's locks exclude, by every probe that can show two holders.
func (c *column) exclusionCell(api call.API) page.Cell {
	probe := matrix.Exclusion(&c.Run, api)
	if probe == nil {
		return page.Cell{}
	} else if c.accepted(*probe) {
		return gradeCell(results.GradeAccepted)
	}
	return c.statusCell(results.Core, probe.Status)
}

// legend explains the marks that the tables use.
func legend(columns []*column, tables ...page.Table) string {
	var parts []string
	for _, mark := range []struct{ text, meaning string }{
		{"fail", "fail: differs from POSIX or Linux, which breaks some programs"},
		{"cond.", "cond.: passes on a condition"},
		{"fence", "fence: " + needsFencing + ", whatever the storage"},
		{"?", "?: inconclusive"},
		{"-", "-: skipped or not tested"},
	} {
		for _, table := range tables {
			if table.Has(mark.text) {
				parts = append(parts, mark.meaning)
			}
		}
	}
	for _, c := range columns {
		if !c.CrossHost {
			parts = append(parts, sameHostStar+" "+sameHostLegend)
		}
	}
	return joined("; ", distinct.Of(parts)...)
}
