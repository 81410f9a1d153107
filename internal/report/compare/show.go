package compare

import (
	"cmp"
	"fmt"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// Show puts the answer on a page, then the changes. Only a verbose page lists unchanged medians.
func (r Result) Show(p page.Page, verbose bool) {
	p.Banner(r.headline(), r.subject())
	about := []page.Fact{{Name: "old", Text: r.OldRun.String()}, {Name: "new", Text: r.NewRun.String()}}
	for _, warning := range r.Warnings {
		about = append(about, page.Fact{Name: "warning", Text: warning})
	}
	p.Facts(about)
	for _, section := range []struct {
		weight  Weight
		heading string
	}{
		{Regression, "Regressions"}, {Unconfirmed, "Not tested again, or in doubt"}, {Improvement, "Improvements"}, {Neutral, "Other changes"},
	} {
		p.Heading(section.heading)
		p.Facts(facts(r.with(section.weight), verbose))
	}
	held := r.with(Unchanged)
	if len(held) == 0 {
		return
	}
	p.Heading("Latency")
	p.Paragraph(fmt.Sprintf("Medians within noise or the threshold of %.4g%%: %d.", 100*r.Threshold, len(held)))
	if verbose {
		p.Facts(facts(held, true))
	}
}

func (r Result) headline() page.Cell {
	return map[results.Status]page.Cell{
		results.Pass:         {Text: "NO REGRESSION", Tone: page.Good},
		results.Fail:         {Text: "REGRESSION", Tone: page.Bad},
		results.Inconclusive: {Text: "INCONCLUSIVE", Tone: page.Doubtful},
	}[r.Status]
}

func (r Result) subject() string {
	subject := cmp.Or(r.Old, "old") + " → " + cmp.Or(r.New, "new")
	if !r.CrossHost {
		subject += "   same-host: not every run had two kernels"
	}
	return subject
}

// Cases returns the answer and each change as JUnit has them. A regression is a failure, and what is in doubt an error.
func (r Result) Cases() []report.Case {
	cases := []report.Case{{
		Class: "compare", Name: "result", Status: r.Status, Message: r.headline().Text + "  " + r.subject(),
		Detail: strings.Join(append([]string{"old: " + r.OldRun.String(), "new: " + r.NewRun.String()}, r.Warnings...), "\n"),
	}}
	for _, change := range r.Changes {
		status := cmp.Or(map[Weight]results.Status{Regression: results.Fail, Unconfirmed: results.Inconclusive}[change.Weight], results.Pass)
		cases = append(cases, report.Case{Class: string(change.Kind), Name: change.Subject, Status: status, Message: string(change.Weight) + ": " + change.fromTo(), Detail: change.Detail})
	}
	return cases
}

func (c Change) fromTo() string {
	if c.Old == "" {
		return c.New
	}
	return c.Old + " → " + c.New
}

func (c Change) String() string { return strings.TrimSpace(c.Subject + ": " + c.fromTo()) }

func (i Identity) String() string {
	date := "no date"
	if !i.Started.IsZero() {
		date = i.Started.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	return fmt.Sprintf("%s, Linux %s: %s", date, ui.Some(i.Kernels, 3), i.Headline)
}

// facts joins the subjects that changed alike, so that one cause takes one line.
func facts(changes []Change, verbose bool) []page.Fact {
	var alike []Change
	subjects := map[Change][]string{}
	for _, change := range changes {
		subject := change.Subject
		change.Subject = ""
		if !verbose && (change.Kind == Verdict && change.Weight != Neutral || change.New == string(results.Pass)) {
			change.Detail = "" // the probes above give the cause
		}
		if change.Kind == Environment {
			change.Subject = subject
		}
		alike = distinct.Append(alike, change)
		subjects[change] = append(subjects[change], subject)
	}
	var facts []page.Fact
	for _, change := range alike {
		names := subjects[change]
		text := strings.Join(names, ", ")
		if !verbose {
			text = ui.Some(names, 7)
		}
		facts = append(facts, page.Fact{Name: string(change.Kind), Text: strings.TrimSpace(text + ": " + change.fromTo() + "  " + change.Detail)})
	}
	return facts
}
