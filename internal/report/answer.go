package report

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// fewHosts is the most hosts that a brief report lists one by one.
const fewHosts = 4

// subject says what was tested, and what was not.
func (c *column) subject() string {
	storage := joined(" ", c.everyHost(hostinfo.Filesystem), c.everyHost(func(h results.Host) string { return h.Path }))
	var hosts []string
	for _, host := range c.Hosts {
		hosts = append(hosts, fmt.Sprintf("%s (%s)", host.Name, host.Kernel))
	}
	if len(hosts) > fewHosts {
		hosts = []string{fmt.Sprintf("%d hosts (%s)", len(hosts), c.everyHost(func(h results.Host) string { return h.Kernel }))}
	}
	return joined("   ", storage, strings.Join(hosts, "  "), strings.Join(c.answer.Scope, "; "))
}

// head shows the headline, its reasons and the next step.
func (c *column) head(p page.Page) {
	p.Banner(Headline(c.answer), c.subject())
	facts := slices.Concat(named("why", c.answer.Why), named("strength", c.answer.Strength))
	for _, known := range c.answer.Unrehearsed() {
		facts = append(facts, page.Fact{Name: "failover", Text: "not tested, and " + known})
	}
	// The first page has these for an application.
	if !c.decides() {
		facts = append(facts, c.basis()...)
		for _, next := range c.answer.Next() {
			facts = append(facts, page.Fact{Name: "next", Text: next.What}, page.Fact{Name: "next", Text: next.Command, Command: true})
		}
	}
	p.Facts(facts)
}

func (c *column) basis() (facts []page.Fact) {
	for _, fact := range c.answer.Basis() {
		facts = append(facts, page.Fact{Name: fact.Name, Text: fact.Value})
	}
	return facts
}

// risks shows the warnings, and what the probes cannot test.
func (c *column) risks(p page.Page, full bool) {
	facts := named("warning", matrix.Warnings(&c.Run))
	if !full {
		facts = append(facts, named("differ", c.differences())...)
		p.Gap()
		p.Facts(append(facts, c.traceFacts()...))
		return
	}
	facts = append(facts, named("unseen", matrix.Unseen(&c.Run))...)
	if len(facts) > 0 {
		p.Heading("Risks that this run cannot show")
		p.Facts(facts)
	}
}
