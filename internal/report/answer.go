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
	return joined("   ", storage, strings.Join(hosts, "  "), strings.Join(c.outcome.Scope, "; "))
}

// answer shows the headline, its reasons and the next step.
func (c *column) answer(p page.Page) {
	p.Banner(c.headline(), c.subject())
	facts := append(named("why", c.outcome.Why), named("strength", c.outcome.Strength)...)
	for _, problem := range c.Problems {
		if !slices.ContainsFunc(c.outcome.Why, func(why string) bool { return strings.Contains(why, problem) }) {
			facts = append(facts, page.Fact{Name: "problem", Text: problem})
		}
	}
	facts = append(facts, named("failover", c.unrehearsed())...)
	for _, next := range c.outcome.Next {
		if purpose, arguments, ok := strings.Cut(next, ": locktrial "); ok {
			facts = append(facts, page.Fact{Name: "next", Text: purpose + ":"}, page.Fact{Name: "next", Text: "locktrial " + arguments, Command: true})
		} else {
			facts = append(facts, page.Fact{Name: "next", Text: next})
		}
	}
	p.Facts(facts)
}

// risks shows the warnings, and what the probes cannot test.
func (c *column) risks(p page.Page, full bool) {
	facts := named("warning", slices.Concat(matrix.Warnings(&c.Run), c.conflicts))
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

// unrehearsed says what a pass that lost no holder leaves open.
func (c *column) unrehearsed() (lines []string) {
	for _, known := range c.outcome.Unrehearsed {
		lines = append(lines, "not tested, and "+known)
	}
	return lines
}

// Result returns an outcome as the run file holds it.
func Result(outcome matrix.Outcome) results.Result {
	return results.Result{Headline: outcome.Headline, Status: outcome.Status, Scope: outcome.Scope, Strength: outcome.Strength, Why: slices.Concat(outcome.Why, outcome.Unrehearsed)}
}
