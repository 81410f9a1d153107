package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"locktrial/internal/report"
	"locktrial/internal/report/compare"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
)

// Formats lists those of Write.
func Formats() []report.Format {
	return []report.Format{report.Text, report.Markdown, report.HTML, report.JSON, report.Prometheus}
}

// Write writes the history. A page that is not verbose folds a long stretch of runs in which nothing changed.
func (h History) Write(w io.Writer, format report.Format, options report.Options) (err error) {
	switch format {
	case report.JSON:
		return json.NewEncoder(w).Encode(h)
	case report.Prometheus:
		var metrics report.Metrics
		for _, share := range h.Shares {
			latest := share.latest()
			metrics.Add(share.Name, latest.answer)
			metrics.Set(report.Gauge{Name: "regressions", Help: "What got worse since the share's run before."}, float64(len(latest.with(isRegression))), "share", share.Name)
		}
		_, err = metrics.WriteTo(w)
		return err
	}
	p := report.NewPage(format, "Shared storage over time", options.Colour)
	for _, share := range h.Shares {
		p.Title(share.Name)
		p.Facts(slices.Concat(share.turningPoints(), share.latest().basis()))
		if share.storage == "" {
			p.Facts([]page.Fact{{Name: "note", Text: "no run has reached this share. If its targets were mistyped, delete " + share.latest().File}})
		}
		p.Figures(share.figures()...)
		p.Table(share.table(options.Verbose))
	}
	if len(h.Skipped) > 0 {
		p.Title("Files that were left out")
		p.Code(h.Skipped)
	}
	_, err = p.WriteTo(w)
	return err
}

func isRegression(c compare.Change) bool { return c.Weight == compare.Regression }
func isSetUp(c compare.Change) bool      { return c.Kind == compare.Environment }
func isResult(c compare.Change) bool     { return !isSetUp(c) }

// with returns the chosen changes, in words.
func (p Point) with(chosen func(compare.Change) bool) (changes []string) {
	for _, change := range p.Changes {
		if chosen(change) {
			changes = append(changes, change.String())
		}
	}
	return changes
}

func (p Point) when() string { return p.Started.UTC().Format("2006-01-02 15:04") }

// turningPoints names the first run in which a result changed, and the one since which the headline has stood.
func (s Share) turningPoints() []page.Fact {
	latest, since := s.latest(), len(s.Runs)-1
	for since > 0 && s.Runs[since-1].Headline == latest.Headline {
		since--
	}
	facts := []page.Fact{{Name: "now", Mark: report.Headline(latest.answer), Text: fmt.Sprintf("since %s, in %d of %s", s.Runs[since].when(), len(s.Runs)-since, ui.Count(len(s.Runs), "run"))}}
	at := slices.IndexFunc(s.Runs, func(p Point) bool { return len(p.with(isResult)) > 0 })
	if at < 0 {
		return append(facts, page.Fact{Name: "first change", Text: "no status, latency or takeover has changed"})
	}
	first := s.Runs[at]
	return append(facts,
		page.Fact{Name: "first change", Text: fmt.Sprintf("%s, in %s: %s", first.when(), first.File, ui.Some(first.with(isResult), 3))},
		page.Fact{Name: "along with", Text: cmp.Or(strings.Join(first.with(isSetUp), "; "), "no change of kernel or options")})
}

// basis says what the answer is for, and what it rests on besides its own run.
func (p Point) basis() []page.Fact {
	facts := []page.Fact{{Name: "for", Text: p.For}}
	for _, fact := range p.answer.Basis() {
		facts = append(facts, page.Fact{Name: fact.Name, Text: fact.Value})
	}
	if len(p.carried) > 0 {
		facts = append(facts, page.Fact{Name: "older", Text: ui.Some(p.carried, 3) + " failed earlier, and no run has tested that since"})
	}
	return append(facts, page.Fact{Name: "problem", Text: strings.Join(p.run.Problems, "; ")})
}

// newQuestion says what a run was asked about, if the run before was asked about something else.
func (s Share) newQuestion(i int) []string {
	if i == 0 || s.Runs[i].For == s.Runs[i-1].For {
		return nil
	}
	asked := func(p Point) string { return cmp.Or(p.For, "all locks") }
	return []string{fmt.Sprintf("* asked about %s → %s", asked(s.Runs[i-1]), asked(s.Runs[i]))}
}

func (s Share) table(verbose bool) page.Table {
	table := page.Table{Head: []string{"started, UTC", "result", "failed", "sync p50", "sync p99", "takeover", "changed"}}
	quiet := func(i int) bool {
		return i > 0 && i < len(s.Runs) && len(s.Runs[i].Changes)+len(s.newQuestion(i)) == 0 && s.Runs[i].Headline == s.Runs[i-1].Headline
	}
	folded := 0
	for i, p := range s.Runs {
		// The run before a change stays, to show what it changed from.
		if !verbose && quiet(i) && quiet(i+1) && (folded > 0 || quiet(i+2)) {
			folded++
			continue
		} else if folded > 0 {
			table.Rows, folded = append(table.Rows, page.Row(fmt.Sprintf("… %d more", folded), "", "", "", "", "", "")), 0
		}
		changed := s.newQuestion(i)
		for _, change := range p.with(isSetUp) {
			changed = append(changed, "* "+change)
		}
		if inResults := p.with(isResult); len(inResults) > 0 {
			changed = append(changed, ui.Some(inResults, 2))
		}
		row := slices.Concat(page.Row(p.when()), []page.Cell{report.Headline(p.answer)}, page.Row(fmt.Sprint(p.Failed), ui.Figure(p.SyncP50), ui.Figure(p.SyncP99), ui.Figure(p.Takeover)))
		table.Rows = append(table.Rows, append(row, page.Cell{Text: strings.Join(changed, "; "), Tone: page.Prose}))
	}
	return table
}

func (s Share) figures() (figures []page.Figure) {
	for _, series := range []struct {
		name string
		of   func(Point) time.Duration
	}{{"Sync p50", func(p Point) time.Duration { return p.SyncP50 }}, {"Takeover", func(p Point) time.Duration { return p.Takeover }}} {
		var samples []report.Sample
		for _, p := range s.Runs {
			samples = append(samples, report.Sample{When: p.Started, Value: series.of(p), Marked: len(p.with(isSetUp)) > 0})
		}
		figures = append(figures, page.Figure{Picture: report.TrendChart(samples), Caption: series.name + ", run by run; a dashed line marks a change of kernel or options"})
	}
	return figures
}
