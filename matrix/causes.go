package matrix

import (
	"slices"
	"sync"

	"locktrial/probes"
	"locktrial/results"
)

// causesByID has the causes that can make each probe fail, in the order in which they are tried: the settings, those
// that are marked first, and then the rest. Each of these goes from the narrowest family to the widest.
var causesByID = sync.OnceValue(func() map[string][]Cause {
	var settings, first, rest []Cause
	for _, family := range families() {
		for _, c := range family.Settings {
			settings = append(settings, c.within(family))
		}
		for _, c := range family.Causes {
			if c.First {
				first = append(first, c.within(family))
			} else {
				rest = append(rest, c.within(family))
			}
		}
	}
	byID := map[string][]Cause{}
	for _, c := range slices.Concat(settings, first, rest) {
		for _, id := range probes.IDs(func(entry probes.Entry) bool { return matchesAny(c.Probes, entry.ID) }) {
			byID[id] = append(byID[id], c)
		}
	}
	return byID
})

func (c Cause) within(family Family) Cause {
	c.hosts = family.hosts.and(c.hosts)
	return c
}

// explain returns the texts of the known cause that fits a failure.
func explain(failed failure) (text, fix string, known bool) {
	c, hosts := knownCause(failed)
	return onHosts(c.Text, hosts), onHosts(c.Fix, hosts), len(hosts) > 0
}

// knownCause returns the first cause that fits a failure, with the hosts on which it does. If none fits there are no hosts.
func knownCause(failed failure) (Cause, []string) {
	for _, c := range causesByID()[failed.ID] {
		if !c.shows(failed) {
			continue
		}
		if hosts := hostsWhere(failed.run, func(host results.Host) bool { return c.hosts(host) && failed.involves(host) }); len(hosts) > 0 {
			return c, hosts
		}
	}
	return Cause{}, nil
}
