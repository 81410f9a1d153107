package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// This file has the first page of a report on applications, for those who decide.

// nextStep says in one sentence what the answer asks of its reader.
func (c *column) nextStep(advice matrix.Advice) string {
	switch headline := c.answer.Headline; {
	case headline == matrix.NoGo && len(advice.Changes) > 0:
		return "Do not deploy on this storage as it is. Have those who run it make the changes below, then test again."
	case headline == matrix.NoGo:
		return "Do not deploy on this storage as it is: it is safe only on conditions, and none is allowed."
	case headline == matrix.Undecided:
		return "Do not deploy yet. Nothing rules it out so far, but the open questions below must be closed first."
	case headline == matrix.GoOnConditions && len(advice.Conditions) > 0:
		return "Deploy only when every condition below is met. Without them it is not safe."
	case headline == matrix.GoOnConditions:
		return "You can deploy, as long as the accepted failures below do no harm."
	}
	return "You can deploy. Test again when the kernel, the mount options or the storage change."
}

func listed(items []matrix.Item) (list []page.Item) {
	for _, item := range items {
		list = append(list, page.Item{Text: item.What, Detail: item.Why, Command: item.Command})
	}
	return list
}

func (c *column) decisionPage(p page.Page) {
	advice := c.answer.Advice()
	p.Banner(c.headline(), fmt.Sprintf("for %s on %s", c.answer.Applications(), c.name))
	p.Paragraph(c.nextStep(advice))
	p.Gap()
	p.Facts(append(c.whatWasTested(), c.basis()...))
	p.Heading("Six questions")
	var questions []page.Item
	for _, q := range c.answer.SixQuestions() {
		questions = append(questions, page.Item{Text: q.Ask, Mark: page.Cell{Text: q.Reply, Tone: gradeCell(q.Grade).Tone}, Detail: q.Detail})
	}
	p.List(questions)
	p.Heading("What to change")
	p.List(listed(advice.Changes))
	p.Heading("Open questions")
	p.List(listed(advice.Open))
	p.Heading("Conditions")
	p.List(listed(advice.Conditions))
	p.Heading("The mount, with these changes")
	p.Facts([]page.Fact{{Name: "on every host", Text: advice.MountLine, Command: true}})
	p.Heading("Accepted failures")
	p.Facts(append(named("accepted", c.answer.Accepted()), named("review", c.answer.Lapsed())...))
	p.Heading("Notes")
	p.Facts(named("note", slices.Concat(c.answer.Notes(), matrix.Warnings(&c.Run))))
	p.Heading("Not tested")
	p.Paragraph(strings.Join(advice.NotTested, " "))
}

func (c *column) whatWasTested() (facts []page.Fact) {
	for _, demand := range c.answer.Demands {
		facts = append(facts, page.Fact{Name: "application", Text: joined("; ", demand.Product, demand.Versions, demand.File)})
	}
	account := c.everyHost(func(h results.Host) string {
		if h.UID == 0 {
			return "root"
		}
		return joined(", ", h.User, fmt.Sprint("uid ", h.UID))
	})
	common, _ := c.mountOptions()
	facts = append(facts,
		page.Fact{Name: "account", Text: account},
		page.Fact{Name: "storage", Text: fmt.Sprintf("%s from %s, at %s", c.everyHost(hostinfo.Protocol),
			c.everyHost(func(h results.Host) string { return h.Source }), c.everyHost(func(h results.Host) string { return h.Path }))},
		page.Fact{Name: "hosts", Text: fmt.Sprintf("%s, with Linux %s", ui.Some(c.HostNames(), fewHosts), c.everyHost(func(h results.Host) string { return h.Kernel }))},
		page.Fact{Name: "options", Text: strings.Join(common, ", ")},
	)
	if facts = append(facts, named("differ", c.differences())...); !c.Started.IsZero() {
		facts = append(facts, page.Fact{Name: "tested", Text: c.Started.UTC().Format(time.DateOnly)})
	}
	return facts
}

// firstPage is the decision on one run, or the ranking of several.
func firstPage(p page.Page, columns []*column) {
	if len(columns) == 1 {
		columns[0].decisionPage(p)
	} else {
		ranking(p, columns)
	}
}

// opening shows what comes before the evidence where applications were asked about.
func opening(p page.Page, columns []*column) {
	firstPage(p, columns)
	p.Heading("Approval")
	p.Paragraph("Name:____________________ Signature:____________________ Date:____________")
	if len(columns) > 1 {
		decisions(p, columns)
	}
}

// decisions gives each of several runs that names an application its own page.
func decisions(p page.Page, columns []*column) {
	for _, c := range columns {
		if c.decides() {
			p.NewSheet()
			p.Title(c.name)
			c.decisionPage(p)
		}
	}
}
