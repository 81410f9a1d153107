package report

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/page"
	"locktrial/matrix"
	"locktrial/results"
)

// fewHosts is the most hosts that a brief report lists one by one.
const fewHosts = 4

// subject says what was tested, and what was not.
func (c *column) subject() string {
	storage := joined(" ", c.everyHost(func(h results.Host) string { return h.FSType }), c.everyHost(func(h results.Host) string { return h.Path }))
	var hosts []string
	for _, host := range c.Hosts {
		hosts = append(hosts, fmt.Sprintf("%s (%s)", host.Name, host.Kernel))
	}
	if len(hosts) > fewHosts {
		hosts = []string{fmt.Sprintf("%d hosts (%s)", len(hosts), c.everyHost(func(h results.Host) string { return h.Kernel }))}
	}
	caveat := ""
	if !slices.ContainsFunc(c.Probes, func(p results.Probe) bool { return isFaultProbe(p.ID) && p.Status != results.Skipped }) {
		caveat = "failover not tested"
	}
	return joined("   ", storage, strings.Join(hosts, "  "), caveat)
}

// answer shows the headline, its reasons and the next step.
func (c *column) answer(p page.Page) {
	p.Banner(c.headline(), c.subject())
	var facts []page.Fact
	for _, why := range c.outcome.Why {
		facts = append(facts, page.Fact{Name: "why", Text: why})
	}
	for _, problem := range c.Problems {
		if !slices.ContainsFunc(c.outcome.Why, func(why string) bool { return strings.Contains(why, problem) }) {
			facts = append(facts, page.Fact{Name: "problem", Text: problem})
		}
	}
	for _, next := range c.outcome.Next {
		if purpose, arguments, ok := strings.Cut(next, ": locktrial "); ok {
			facts = append(facts, page.Fact{Name: "next", Text: purpose + ":"}, page.Fact{Name: "next", Text: "locktrial " + arguments, Command: true})
		} else {
			facts = append(facts, page.Fact{Name: "next", Text: next})
		}
	}
	p.Facts(facts)
}

// risks shows what no probe could.
func (c *column) risks(p page.Page, full bool) {
	var facts []page.Fact
	for _, warning := range slices.Concat(matrix.Warnings(&c.Run), c.conflicts) {
		facts = append(facts, page.Fact{Name: "warning", Text: warning})
	}
	if !full {
		for _, difference := range c.differences() {
			facts = append(facts, page.Fact{Name: "differ", Text: difference})
		}
		p.Gap()
		p.Facts(append(facts, c.traceFacts()...))
		return
	}
	for _, unseen := range matrix.Unseen(&c.Run) {
		facts = append(facts, page.Fact{Name: "unseen", Text: unseen})
	}
	if len(facts) > 0 {
		p.Heading("Risks that this run cannot show")
		p.Facts(facts)
	}
}
