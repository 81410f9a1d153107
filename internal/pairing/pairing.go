// Package pairing picks which hosts are tested against which, so that the work grows only with the
// number of hosts, and finds the host that is to blame.
package pairing

import (
	"slices"

	"locktrial/results"
)

// Pair is a holder and a contender, by their places among the hosts.
type Pair struct{ Holder, Contender int }

// Apart reports whether two hosts provably run different kernels.
func Apart(a, b results.Host) bool { return a.BootID != "" && b.BootID != "" && a.BootID != b.BootID }

// CrossHost reports whether at least two kernels take part.
func CrossHost(hosts []results.Host) bool {
	return slices.ContainsFunc(Ring(hosts), func(p Pair) bool { return Apart(hosts[p.Holder], hosts[p.Contender]) })
}

// Neighbour returns the nearest host in a direction, 1 or -1, that runs another kernel, or failing
// that just the nearest.
func Neighbour(hosts []results.Host, of, direction int) int {
	at := func(distance int) int { return (of + direction*distance + len(hosts)) % len(hosts) }
	for distance := 1; distance < len(hosts); distance++ {
		if Apart(hosts[of], hosts[at(distance)]) {
			return at(distance)
		}
	}
	return at(1)
}

// Ring returns pairs in which every host is a holder and a contender, across kernels where there are two.
// They connect all hosts, so that groups which do not see one another's locks cannot hide.
func Ring(hosts []results.Host) []Pair {
	var pairs []Pair
	for i := range hosts {
		pairs = append(pairs, Pair{i, Neighbour(hosts, i, 1)})
	}
	for i := range hosts {
		wanted := Pair{Neighbour(hosts, i, -1), i}
		apart := func(p Pair) bool { return Apart(hosts[p.Holder], hosts[p.Contender]) }
		if !slices.ContainsFunc(pairs, func(p Pair) bool { return p.Contender == i && apart(p) == apart(wanted) }) {
			pairs = append(pairs, wanted)
		}
	}
	return pairs
}

// FollowUps returns the pairs that tell which of a failed pair's hosts is to blame: each in the same
// part again, with a third host.
func FollowUps(hosts int, failed Pair, played []Pair) []Pair {
	for third := range hosts {
		if third != failed.Holder && third != failed.Contender && failed.Holder != failed.Contender {
			more := []Pair{{failed.Holder, third}, {third, failed.Contender}}
			return slices.DeleteFunc(more, func(p Pair) bool { return slices.Contains(played, p) })
		}
	}
	return nil
}

// OddHost returns the one host that is in every failed pair, provided that some pair without it passed.
func OddHost(pairs []results.Pair) string {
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
