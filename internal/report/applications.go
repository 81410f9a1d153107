package report

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// verdictTable has a row for each application.
func (c *column) verdictTable(keep func(application string) bool) page.Table {
	table := page.Table{Head: []string{"application", "locking", "failover", "latency"}}
	for _, verdict := range c.Verdicts {
		if keep(verdict.Application) {
			table.Rows = append(table.Rows, append(page.Row(applicationName(verdict)),
				verdictCell(verdict, results.AspectLocking), verdictCell(verdict, results.AspectFailover), verdictCell(verdict, results.AspectLatency)))
		}
	}
	return table
}

func everyApplication(string) bool { return true }

// briefVerdicts shows the applications that were asked for, or else groups them all by locking grade.
func (c *column) briefVerdicts(p page.Page) {
	if len(c.policy.Demands) > 0 {
		p.Table(c.verdictTable(c.demands))
		p.Facts(slices.DeleteFunc(c.reasons(c.demands), func(fact page.Fact) bool {
			_, reason, _ := strings.Cut(fact.Text, ": ")
			return slices.ContainsFunc(c.outcome.Why, func(why string) bool { return strings.Contains(why, reason) })
		}))
		return
	}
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
		for _, grade := range []results.Grade{results.GradeFail, results.GradeConditional, matrix.GradeAccepted, results.GradePass, results.GradeUntested} {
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
func (c *column) reasons(keep func(application string) bool) []page.Fact {
	var facts []page.Fact
	for _, aspect := range results.Aspects() {
		for _, grade := range []results.Grade{results.GradeFail, results.GradeConditional, matrix.GradeAccepted, results.GradeUntested} {
			var reasons groups
			for _, verdict := range c.Verdicts {
				for _, reason := range verdict.Reasons {
					if keep(verdict.Application) && reason.Aspect == aspect && reason.Grade == grade {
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
			if keep(verdict.Application) {
				notes.add(note, verdict.Application)
			}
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
