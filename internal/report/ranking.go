package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// candidate is a run with the figures by which it is ranked. One that is not known ranks last.
type candidate struct {
	*column
	advice                  matrix.Advice
	takeover, overlap, tail time.Duration
	tailName                string
}

const notKnown = time.Duration(math.MaxInt64)

func newCandidates(columns []*column) (candidates []candidate) {
	latencies := make([]results.Latency, len(columns))
	for i, c := range columns {
		latencies[i], _ = matrix.SlowestSync(&c.Run, c.answer.DependsOn)
	}
	// A p99 needs 1,000 samples. Unless all that were measured have one, the longest sync stands for the tail.
	byMax := slices.ContainsFunc(latencies, func(l results.Latency) bool { return l.Max > 0 && l.P99 == 0 })
	for i, c := range columns {
		one := candidate{column: c, advice: c.answer.Advice(), tail: cmp.Or(latencies[i].P99, notKnown), tailName: "sync p99"}
		if byMax {
			one.tail, one.tailName = cmp.Or(latencies[i].Max, notKnown), "longest sync"
		}
		one.takeover = cmp.Or(matrix.SlowestTakeover(&c.Run, c.answer.DependsOn), notKnown)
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
	return len(c.advice.Conditions) + len(c.answer.Accepted())
}

func criteria() []criterion {
	twoWriters := func(c candidate) int { return cmp.Compare(c.overlap, 0) }
	return []criterion{{
		func(a, b candidate) int { return results.Compare(a.answer.Grade(), b.answer.Grade()) },
		func(_, worse candidate) string { return worse.standing() },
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
		if a.answer.Headline == matrix.NoGo && b.answer.Headline == matrix.NoGo {
			break // neither will do, however quick it is
		} else if order := by.compare(a, b); order != 0 {
			return order, by
		}
	}
	return 0, criterion{}
}

// standing says what the answer on a candidate is, and gives the main reason for it.
func (c candidate) standing() string {
	verdict := map[string]string{
		matrix.GoOnConditions: "is safe only on conditions", matrix.Undecided: "is still undecided", matrix.NoGo: "is not safe to deploy on",
	}[c.answer.Headline]
	var reasons []string
	for _, check := range c.answer.SixQuestions() {
		if check.Grade == c.answer.Grade() && check.Grade != results.GradeUntested {
			reasons = append(reasons, check.Detail)
		}
	}
	for _, item := range slices.Concat(c.advice.Changes, c.advice.Open, c.advice.Conditions) {
		reasons = append(reasons, item.Why)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s. %s", c.name, verdict, cmp.Or(reasons...)))
}

// basisOfAll says what the answers rest on, once for all the candidates that are alike in it.
func basisOfAll(columns []*column) (facts []page.Fact) {
	sharing := map[page.Fact][]string{}
	for _, c := range columns {
		for _, fact := range c.basis() {
			facts, sharing[fact] = distinct.Append(facts, fact), append(sharing[fact], c.name)
		}
	}
	for i, fact := range facts {
		if len(sharing[fact]) < len(columns) {
			facts[i].Text = "on " + ui.List(sharing[fact]) + ": " + fact.Text
		}
	}
	slices.SortStableFunc(facts, func(a, b page.Fact) int { return strings.Compare(a.Name, b.Name) })
	return facts
}

func (c candidate) overlapCell() page.Cell {
	if c.overlap > 0 {
		return page.Cell{Text: ui.Figure(c.overlap) + " or more", Tone: page.Doubtful}
	} else if matrix.Worst(&c.Run, topic.Fencing, matrix.Everything) == results.Pass {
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
	if best.answer.Headline == matrix.NoGo {
		p.Banner(best.headline(), fmt.Sprintf("for %s on any of the %d candidates", best.answer.Applications(), len(ranked)))
	} else {
		p.Banner(best.headline(), fmt.Sprintf("for %s on %s, the best of %d candidates", best.answer.Applications(), best.name, len(ranked)))
	}
	table := page.Table{Head: []string{"candidate", "answer", "takeover", "overlap", best.tailName, "storage", "Linux"}}
	var differences []page.Item
	for i, c := range ranked {
		table.Rows = append(table.Rows, []page.Cell{
			{Text: c.name}, c.headline(), c.takeoverCell(), c.overlapCell(), c.tailCell(), {Text: c.everyHost(hostinfo.Protocol)}, {Text: c.everyHost(kernelSeries)},
		})
		if i == 0 {
			continue
		}
		ahead := ranked[i-1]
		if order, by := separate(ahead, c); order < 0 {
			differences = append(differences, page.Item{Text: fmt.Sprintf("%s is ahead of %s.", ahead.name, c.name), Detail: by.says(ahead, c)})
		} else if c.answer.Headline == matrix.NoGo {
			differences = append(differences, page.Item{Text: c.name + " will not do either.", Detail: c.standing()})
		} else {
			differences = append(differences, page.Item{Text: fmt.Sprintf("%s and %s are level.", ahead.name, c.name), Detail: "Their times are within a fifth of each other."})
		}
	}
	p.Table(table)
	p.Gap()
	p.Paragraph("Takeover is how long the standby waited for the lock. Overlap is how long the old master was seen to write beside the new one.")
	p.Facts(basisOfAll(columns))
	p.Heading("What separates them")
	p.List(differences)
	p.Heading("What to do about " + best.name)
	p.Paragraph(best.nextStep(best.advice))
	p.List(listed(slices.Concat(best.advice.Changes, best.advice.Open, best.advice.Conditions)))
}
