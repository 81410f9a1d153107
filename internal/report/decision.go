package report

import (
	"fmt"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// This file has the first page of a report on applications, for those who decide.

func (c *column) answerCell() page.Cell {
	tone := map[matrix.Answer]page.Tone{matrix.Go: page.Good, matrix.GoOnConditions: page.Doubtful, matrix.Undecided: page.Doubtful, matrix.NoGo: page.Bad}
	return page.Cell{Text: string(c.decision.Answer), Tone: tone[c.decision.Answer]}
}

func replyCell(q matrix.Question) page.Cell {
	cell := gradeCell(q.Grade)
	cell.Text = q.Reply
	return cell
}

// applications names those that were asked about.
func (c *column) applications() string {
	var names []string
	for _, demand := range c.policy.Demands {
		names = append(names, demand.String())
	}
	return ui.List(names)
}

// nextStep says in one sentence what the answer asks of its reader.
func (c *column) nextStep() string {
	d := c.decision
	switch {
	case d.Answer == matrix.NoGo && len(d.Changes) > 0:
		return "Do not deploy on this storage as it is. Have those who run it make the changes below, then test again."
	case d.Answer == matrix.NoGo:
		return "Do not deploy on this storage as it is: it is safe only on conditions, and none is allowed."
	case d.Answer == matrix.Undecided:
		return "Do not deploy yet. Nothing has failed so far, but the open questions below must be closed first."
	case d.Answer == matrix.GoOnConditions && len(d.Conditions) > 0:
		return "Deploy only when every condition below is met. Without them it is not safe."
	case d.Answer == matrix.GoOnConditions:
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
	d := c.decision
	p.Banner(c.answerCell(), fmt.Sprintf("for %s on %s", c.applications(), c.name))
	p.Paragraph(c.nextStep())
	p.Gap()
	p.Facts(c.whatWasTested())
	p.Heading("Six questions")
	var questions []page.Item
	for _, q := range d.Questions {
		questions = append(questions, page.Item{Text: q.Ask, Mark: replyCell(q), Detail: q.Detail})
	}
	p.List(questions)
	p.Heading("What to change")
	p.List(listed(d.Changes))
	p.Heading("Open questions")
	p.List(listed(d.Open))
	p.Heading("Conditions")
	p.List(listed(d.Conditions))
	p.Heading("The mount, with these changes")
	p.Facts([]page.Fact{{Name: "on every host", Text: d.MountLine, Command: true}})
	p.Heading("Accepted failures")
	p.Facts(append(named("accepted", d.Accepted), named("review", d.Lapsed)...))
	p.Heading("Notes")
	p.Facts(named("note", c.notes()))
	p.Heading("Not tested")
	p.Paragraph(strings.Join(d.NotTested, " "))
}

// notes has the vendors' notes and the warnings. The six questions have the times of the takeovers.
func (c *column) notes() (notes []string) {
	for _, profile := range c.profiles {
		if c.demands(profile.Name) {
			notes = append(notes, profile.NotesOn(&c.Run)...)
		}
	}
	return append(append(notes, c.conflicts...), matrix.Warnings(&c.Run)...)
}

func (c *column) whatWasTested() (facts []page.Fact) {
	var limits, hosts []string
	for _, profile := range c.profiles {
		if c.demands(profile.Name) {
			facts = append(facts, page.Fact{Name: "application", Text: joined("; ", profile.Product, profile.Versions)})
			limits = distinct.Append(limits, profile.OperatorLimits()...)
		}
	}
	for _, host := range c.Hosts {
		hosts = append(hosts, host.Name)
	}
	account := c.everyHost(func(h results.Host) string {
		if h.UID == 0 {
			return "root"
		}
		return joined(", ", h.User, fmt.Sprint("uid ", h.UID))
	})
	common, _ := c.mountOptions()
	facts = append(facts,
		page.Fact{Name: "limits", Text: strings.Join(limits, "; ")},
		page.Fact{Name: "account", Text: account},
		page.Fact{Name: "storage", Text: fmt.Sprintf("%s from %s, at %s", c.everyHost(hostinfo.Protocol),
			c.everyHost(func(h results.Host) string { return h.Source }), c.everyHost(func(h results.Host) string { return h.Path }))},
		page.Fact{Name: "hosts", Text: fmt.Sprintf("%s, with Linux %s", ui.Some(hosts, fewHosts), c.everyHost(func(h results.Host) string { return h.Kernel }))},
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
	p.Heading("Approval")
	p.Paragraph("Name:____________________ Signature:____________________ Date:____________")
}
