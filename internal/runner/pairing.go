package runner

import (
	"slices"

	"locktrial/internal/base/hostinfo"
	"locktrial/results"
)

// hostPair is a holder and a contender, by their places among the hosts.
type hostPair struct{ Holder, Contender int }

// crossHost reports whether at least two kernels take part.
func crossHost(hosts []results.Host) bool {
	return slices.ContainsFunc(ring(hosts), func(p hostPair) bool { return hostinfo.DifferentKernels(hosts[p.Holder], hosts[p.Contender]) })
}

// neighbour returns the nearest host in a direction, 1 or -1, that runs another kernel, or failing
// that just the nearest.
func neighbour(hosts []results.Host, of, direction int) int {
	at := func(distance int) int { return (of + direction*distance + len(hosts)) % len(hosts) }
	for distance := 1; distance < len(hosts); distance++ {
		if hostinfo.DifferentKernels(hosts[of], hosts[at(distance)]) {
			return at(distance)
		}
	}
	return at(1)
}

// ring returns pairs in which every host is a holder and a contender, across kernels where there are two.
// They connect all hosts, so that groups which do not see one another's locks cannot hide.
func ring(hosts []results.Host) []hostPair {
	var pairs []hostPair
	for i := range hosts {
		pairs = append(pairs, hostPair{i, neighbour(hosts, i, 1)})
	}
	for i := range hosts {
		wanted := hostPair{neighbour(hosts, i, -1), i}
		apart := func(p hostPair) bool { return hostinfo.DifferentKernels(hosts[p.Holder], hosts[p.Contender]) }
		if !slices.ContainsFunc(pairs, func(p hostPair) bool { return p.Contender == i && apart(p) == apart(wanted) }) {
			pairs = append(pairs, wanted)
		}
	}
	return pairs
}

// followUps returns the pairs that tell which of a failed pair's hosts is to blame: each in the same
// part again, with a third host.
func followUps(hosts int, failed hostPair, played []hostPair) []hostPair {
	for third := range hosts {
		if third != failed.Holder && third != failed.Contender && failed.Holder != failed.Contender {
			more := []hostPair{{failed.Holder, third}, {third, failed.Contender}}
			return slices.DeleteFunc(more, func(p hostPair) bool { return slices.Contains(played, p) })
		}
	}
	return nil
}

// oddHost returns the one host that is in every failed pair, provided that some pair without it passed.
func oddHost(pairs []results.Pair) string {
	in := func(host string, p results.Pair) bool { return p.Holder == host || p.Contender == host }
	var suspects []string
	hosts := map[string]bool{}
	for _, pair := range pairs {
		for _, host := range []string{pair.Holder, pair.Contender} {
			failedWithout := slices.ContainsFunc(pairs, func(p results.Pair) bool { return p.Status == results.Fail && !in(host, p) })
			passedWithout := slices.ContainsFunc(pairs, func(p results.Pair) bool { return p.Status == results.Pass && !in(host, p) })
			if hosts[host] = true; pair.Status == results.Fail && !failedWithout && passedWithout && !slices.Contains(suspects, host) {
				suspects = append(suspects, host)
			}
		}
	}
	if len(suspects) != 1 || len(hosts) < 3 {
		return ""
	}
	return suspects[0]
}
