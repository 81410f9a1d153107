package matrix

import (
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// Setting is one that the hosts' facts show, and that bears on locks, caches, durability or fencing.
type Setting struct {
	// Its texts name the hosts.
	Cause
	Hosts []string
}

// Settings reviews the hosts' facts. It leaves out a setting that breaks only what an earlier one does, as nolock
// brings local_lock=all with it.
func Settings(run *results.Run) (found []Setting) {
	broken := map[string][]call.API{}
	for _, family := range familiesOf(run.Hosts...) {
		for _, c := range family.Settings {
			hosts := hostsWhere(run, c.within(family).hosts.and(func(host results.Host) bool {
				return len(c.Breaks) == 0 || slices.ContainsFunc(c.Breaks, not(among(broken[host.Name])))
			}))
			for _, host := range hosts {
				broken[host] = append(broken[host], c.Breaks...)
			}
			if len(hosts) > 0 {
				c.Text, c.Fix = onHosts(c.Text, hosts), onHosts(c.Fix, hosts)
				found = append(found, Setting{c, hosts})
			}
		}
	}
	return found
}
