package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
)

// hostFact is one fact, with the hosts grouped by its value.
type hostFact struct {
	name   string
	values groups
}

func (c *column) hostFacts() []hostFact {
	var facts []hostFact
	for _, host := range c.Hosts {
		for i, fact := range hostinfo.Settings(host) {
			if i == len(facts) {
				facts = append(facts, hostFact{name: fact.Name})
			}
			facts[i].values.add(fact.Value, host.Name)
		}
	}
	return facts
}

// mountOptions returns the options that all hosts have, and groups the hosts by the rest.
func (c *column) mountOptions() (common []string, rest groups) {
	have := map[string]int{}
	for _, host := range c.Hosts {
		for _, option := range hostinfo.StableOptions(host) {
			if have[option]++; have[option] == len(c.Hosts) {
				common = append(common, option)
			}
		}
	}
	for _, host := range c.Hosts {
		own := slices.DeleteFunc(hostinfo.StableOptions(host), func(option string) bool { return have[option] == len(c.Hosts) })
		rest.add(strings.Join(own, ","), host.Name)
	}
	return common, rest
}

// differences says where the hosts are not alike. Their clocks are among the warnings.
func (c *column) differences() []string {
	_, options := c.mountOptions()
	var lines []string
	for _, fact := range append(c.hostFacts(), hostFact{"mount options", options}) {
		if len(fact.values.keys) < 2 {
			continue
		}
		var parts []string
		for _, value := range fact.values.keys {
			parts = append(parts, fmt.Sprintf("%s on %s", cmp.Or(value, "none"), ui.Some(fact.values.names[value], 3)))
		}
		lines = append(lines, fact.name+": "+strings.Join(parts, "; "))
	}
	return lines
}

// hosts shows a row for each host, then what they have in common and where they differ.
func (c *column) hosts(p page.Page) {
	table := page.Table{Head: []string{"host", "hostname", "node", "path", "mount point", "clock skew", "boot id"}}
	for _, h := range c.Hosts {
		table.Rows = append(table.Rows, page.Row(h.Name, cmp.Or(h.Hostname, "-"), cmp.Or(h.Node, "-"), h.Path,
			cmp.Or(h.MountPoint, "-"), ui.Figure(h.ClockSkew), cmp.Or(h.BootID, "unknown")))
	}
	p.Table(table.WithoutColumnsOf("-"))
	var facts []page.Fact
	for _, fact := range c.hostFacts() {
		if len(fact.values.keys) == 1 {
			facts = append(facts, page.Fact{Name: fact.name, Text: fact.values.keys[0]})
		}
	}
	common, _ := c.mountOptions()
	facts = append(facts, page.Fact{Name: "mount options", Text: strings.Join(common, ", ")})
	facts = append(facts, named("differ", c.differences())...)
	p.Facts(append(facts, c.provenance()...))
}

// provenance says when and how the run was made.
func (c *column) provenance() []page.Fact {
	facts := []page.Fact{{Name: "label", Text: c.Label}}
	if !c.Started.IsZero() {
		facts = append(facts, page.Fact{Name: "started", Text: c.Started.UTC().Format("2006-01-02 15:04:05 UTC")})
	}
	if c.Duration > 0 {
		facts = append(facts, page.Fact{Name: "took", Text: ui.Figure(c.Duration)})
	}
	return append(facts, page.Fact{Name: "locktrial", Text: c.Tool})
}
