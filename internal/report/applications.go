package report

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// verdicts shows a row for each application, and the reasons for its grades.
func (c *column) verdicts(p page.Page, withProducts bool) {
	table, profiles := page.Table{Head: []string{"application", "locking", "failover", "latency", "covers"}}, c.answer.Profiles()
	for _, verdict := range c.Verdicts {
		row, covers := page.Row(applicationName(verdict)), ""
		for _, aspect := range results.Aspects() {
			row = append(row, verdictCell(verdict, aspect))
		}
		if at := slices.IndexFunc(profiles, func(p results.Profile) bool { return p.Name == verdict.Application }); withProducts {
			covers = joined("; ", profiles[at].Product, profiles[at].Versions)
		}
		table.Rows = append(table.Rows, append(row, page.Cell{Text: covers, Tone: page.Prose}))
	}
	p.Table(table.WithoutColumnsOf(""))
	p.Fold(page.Cell{Tone: page.Doubtful}, "Reasons, conditions and vendors' notes", func() { p.Facts(c.reasons()) })
}

// briefVerdicts groups the applications by their grades.
func (c *column) briefVerdicts(p page.Page) {
	var facts []page.Fact
	for _, aspect := range results.Aspects() {
		var byGrade groups
		for _, verdict := range c.Verdicts {
			name := verdict.Application
			if verdictCell(verdict, aspect).Text == needsFencing {
				name += " (takes no lock, so " + needsFencing + ")"
			}
			byGrade.add(string(verdict.Grade(aspect)), name)
		}
		for _, grade := range []results.Grade{results.GradeFail, results.GradeConditional, results.GradeAccepted, results.GradePass, results.GradeUntested} {
			names := byGrade.names[string(grade)]
			if len(names) == 0 {
				continue
			}
			text := strings.Join(names, ", ")
			if grade == results.GradeUntested && len(names) > 3 {
				text = ui.Count(len(names), "application")
			}
			facts = append(facts, page.Fact{Name: string(aspect), Mark: gradeCell(grade), Text: text})
		}
	}
	p.Gap()
	p.Facts(facts)
}

// reasons gives each condition, failure and note once, with the applications that it concerns.
func (c *column) reasons() []page.Fact {
	var facts []page.Fact
	for _, aspect := range results.Aspects() {
		for _, grade := range []results.Grade{results.GradeFail, results.GradeConditional, results.GradeAccepted, results.GradeUntested} {
			var reasons groups
			for _, verdict := range c.Verdicts {
				for _, reason := range verdict.Reasons {
					if reason.Aspect == aspect && reason.Grade == grade {
						reasons.add(reason.Text, verdict.Application)
					}
				}
			}
			for _, line := range reasons.lines(len(c.Verdicts)) {
				facts = append(facts, page.Fact{Name: string(aspect), Mark: gradeCell(grade), Text: line})
			}
		}
	}
	var notes groups
	for _, verdict := range c.Verdicts {
		for _, note := range verdict.Notes {
			notes.add(note, verdict.Application)
		}
	}
	facts = append(facts, named("note", notes.lines(len(c.Verdicts)))...)
	return facts
}

// reasonsFor joins the reasons behind one grade.
func reasonsFor(verdict results.Verdict, aspect results.Aspect) string {
	var texts []string
	for _, reason := range verdict.Reasons {
		if reason.Aspect == aspect {
			texts = append(texts, fmt.Sprintf("%s: %s", reason.Grade, reason.Text))
		}
	}
	return strings.Join(texts, "; ")
}

// eachNamedGrade visits the aspects that the question names, and that their profiles have rules for.
func (c *column) eachNamedGrade(visit func(results.Verdict, results.Aspect)) {
	for _, verdict := range c.Verdicts {
		for _, aspect := range results.Aspects() {
			if verdict.Grade(aspect) != results.GradeNA && c.answer.Demands.Covers(verdict.Application, aspect) {
				visit(verdict, aspect)
			}
		}
	}
}
