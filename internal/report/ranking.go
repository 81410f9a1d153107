package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// candidate is a run with the figures by which it is ranked. One that is not known ranks last.
type candidate struct {
	*column
	takeover, overlap, tail time.Duration
	tailName                string
}

const notKnown = time.Duration(math.MaxInt64)

func newCandidates(columns []*column) (candidates []candidate) {
	latencies := make([]results.Latency, len(columns))
	for i, c := range columns {
		latencies[i], _ = matrix.SlowestSync(&c.Run, c.judge.BearsOn(c.policy.Demands))
	}
	// A p99 needs 1,000 samples. Unless all that were measured have one, the longest sync stands for the tail.
	byMax := slices.ContainsFunc(latencies, func(l results.Latency) bool { return l.Max > 0 && l.P99 == 0 })
	for i, c := range columns {
		one := candidate{column: c, takeover: notKnown, tail: cmp.Or(latencies[i].P99, notKnown), tailName: "sync p99"}
		if byMax {
			one.tail, one.tailName = cmp.Or(latencies[i].Max, notKnown), "longest sync"
		}
		if status, took := c.narrowed().rehearsed(".takeover-after-"); status == results.Pass {
			one.takeover = took
		}
		for _, fault := range c.Faults {
			one.overlap = max(one.overlap, fault.Overlap.To-fault.Overlap.From)
		}
		candidates = append(candidates, one)
	}
	return candidates
}

// criterion orders two candidates, and says how the better one differs.
type criterion struct {
	compare func(a, b candidate) int
	says    func(better, worse candidate) string
}

// distinctly orders two times only if they differ by a fifth, since a single takeover or tail varies by as much.
func distinctly(a, b time.Duration) int {
	if (a - b).Abs() <= min(a, b)/5 {
		return 0
	}
	return cmp.Compare(a, b)
}

func timeOrUnknown(d time.Duration) string {
	if d == notKnown {
		return "no measured time"
	}
	return ui.Figure(d)
}

func (c candidate) burden() int {
	return len(c.decision.Conditions) + len(c.decision.Accepted)
}

func criteria() []criterion {
	rank := func(c candidate) int { return slices.Index(matrix.Answers(), c.decision.Answer) }
	twoWriters := func(c candidate) int { return cmp.Compare(c.overlap, 0) }
	return []criterion{{
		func(a, b candidate) int { return rank(a) - rank(b) },
		func(_, worse candidate) string {
			return fmt.Sprintf("%s is %s. %s", worse.name, strings.ToLower(string(worse.decision.Answer)), worse.mainReason())
		},
	}, {
		func(a, b candidate) int { return twoWriters(a) - twoWriters(b) },
		func(_, worse candidate) string {
			return "On " + worse.name + " the old master went on writing after the takeover."
		},
	}, {
		func(a, b candidate) int { return a.burden() - b.burden() },
		func(better, worse candidate) string {
			return fmt.Sprintf("It has %s, against %d.", ui.Count(better.burden(), "condition"), worse.burden())
		},
	}, {
		func(a, b candidate) int { return distinctly(a.takeover, b.takeover) },
		func(better, worse candidate) string {
			return fmt.Sprintf("Its standby took over in %s, against %s.", ui.Figure(better.takeover), timeOrUnknown(worse.takeover))
		},
	}, {
		func(a, b candidate) int { return distinctly(a.tail, b.tail) },
		func(better, worse candidate) string {
			return fmt.Sprintf("Its %s was %s, against %s.", better.tailName, ui.Figure(better.tail), timeOrUnknown(worse.tail))
		},
	}}
}

// separate returns the order of two candidates by the first criterion that tells them apart, and that criterion.
func separate(a, b candidate) (int, criterion) {
	for _, by := range criteria() {
		if a.decision.Answer == matrix.NoGo && b.decision.Answer == matrix.NoGo {
			break // neither will do, however quick it is
		} else if order := by.compare(a, b); order != 0 {
			return order, by
		}
	}
	return 0, criterion{}
}

// mainReason gives the worst of the six answers, or else the first thing to do.
func (c *column) mainReason() string {
	d := c.decision
	for _, grade := range []results.Grade{results.GradeFail, results.GradeConditional} {
		if i := slices.IndexFunc(d.Questions, func(q matrix.Question) bool { return q.Grade == grade }); i >= 0 && (grade == results.GradeFail || d.Answer == matrix.GoOnConditions) {
			return fmt.Sprintf("%s %s.", d.Questions[i].Ask, d.Questions[i].Reply)
		}
	}
	if todo := slices.Concat(d.Changes, d.Open, d.Conditions); len(todo) > 0 {
		return todo[0].What
	}
	return ""
}

func (c candidate) overlapCell() page.Cell {
	if c.overlap > 0 {
		return page.Cell{Text: ui.Figure(c.overlap) + " or more", Tone: page.Doubtful}
	} else if fenced, _ := c.rehearsed("fs.fenced-after-"); fenced == results.Pass {
		return page.Cell{Text: "none", Tone: page.Good}
	}
	return page.Cell{Text: "not tested", Tone: page.Quiet}
}

func (c candidate) takeoverCell() page.Cell {
	if cell := c.narrowed().takeoverCell(); cell.Text == "NO" {
		return page.Cell{Text: "none", Tone: page.Bad}
	} else if c.takeover != notKnown {
		return page.Cell{Text: cell.Text}
	}
	return page.Cell{Text: "not tested", Tone: page.Quiet}
}

func (c candidate) tailCell() page.Cell {
	if c.tail == notKnown {
		return page.Cell{Text: "not tested", Tone: page.Quiet}
	}
	return page.Cell{Text: ui.Figure(c.tail)}
}

// ranking sets the candidates side by side, the best first, and says what puts each ahead of the next.
func ranking(p page.Page, columns []*column) {
	ranked := newCandidates(columns)
	slices.SortStableFunc(ranked, func(a, b candidate) int { order, _ := separate(a, b); return order })
	best := ranked[0]
	if best.decision.Answer == matrix.NoGo {
		p.Banner(best.answerCell(), fmt.Sprintf("for %s on any of the %d candidates", best.applications(), len(ranked)))
	} else {
		p.Banner(best.answerCell(), fmt.Sprintf("for %s on %s, the best of %d candidates", best.applications(), best.name, len(ranked)))
	}
	table := page.Table{Head: []string{"candidate", "answer", "takeover", "overlap", best.tailName, "storage", "Linux"}}
	var differences []page.Item
	for i, c := range ranked {
		table.Rows = append(table.Rows, []page.Cell{
			{Text: c.name}, c.answerCell(), c.takeoverCell(), c.overlapCell(), c.tailCell(), {Text: c.everyHost(hostinfo.Protocol)}, {Text: c.everyHost(kernelSeries)},
		})
		if i == 0 {
			continue
		}
		ahead := ranked[i-1]
		if order, by := separate(ahead, c); order < 0 {
			differences = append(differences, page.Item{Text: fmt.Sprintf("%s is ahead of %s.", ahead.name, c.name), Detail: by.says(ahead, c)})
		} else if c.decision.Answer == matrix.NoGo {
			differences = append(differences, page.Item{Text: c.name + " is no go too.", Detail: c.mainReason()})
		} else {
			differences = append(differences, page.Item{Text: fmt.Sprintf("%s and %s are level.", ahead.name, c.name), Detail: "Their times are within a fifth of each other."})
		}
	}
	p.Table(table)
	p.Gap()
	p.Paragraph("Takeover is how long the standby waited for the lock. Overlap is how long the old master was seen to write beside the new one.")
	p.Heading("What separates them")
	p.List(differences)
	p.Heading("What to do about " + best.name)
	p.Paragraph(best.nextStep())
	p.List(listed(slices.Concat(best.decision.Changes, best.decision.Open, best.decision.Conditions)))
}
