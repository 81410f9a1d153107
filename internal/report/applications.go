package report

import (
	"fmt"
	"strings"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// verdictTable has a row for each application.
func (c *column) verdictTable() page.Table {
	table := page.Table{Head: []string{"application", "locking", "failover", "latency"}}
	for _, verdict := range c.Verdicts {
		table.Rows = append(table.Rows, append(page.Row(applicationName(verdict)),
			verdictCell(verdict, results.AspectLocking), verdictCell(verdict, results.AspectFailover), verdictCell(verdict, results.AspectLatency)))
	}
	return table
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
