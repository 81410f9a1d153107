package runner

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/testkit/seeded"
	"locktrial/results"
)

func hostsWith(bootIDs ...string) (hosts []results.Host) {
	for i, id := range bootIDs {
		hosts = append(hosts, results.Host{Name: fmt.Sprint("h", i), BootID: id})
	}
	return hosts
}

func TestTheRingGivesEveryHostBothPartsAndConnectsThemAll(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		hosts := hostsWith(rapid.SliceOfN(rapid.SampledFrom([]string{"x", "y", "z", ""}), 1, 32).Draw(t, "boot ids")...)
		pairs := ring(hosts)
		reached := map[int]bool{0: true}
		for range hosts {
			for _, p := range pairs {
				if reached[p.Holder] || reached[p.Contender] {
					reached[p.Holder], reached[p.Contender] = true, true
				}
			}
		}
		if len(pairs) > 2*len(hosts) || len(reached) != len(hosts) {
			t.Fatalf("%v reach %d of %d hosts", pairs, len(reached), len(hosts))
		}
		for i, host := range hosts {
			hasPeer := slices.ContainsFunc(hosts, func(other results.Host) bool { return hostinfo.DifferentKernels(host, other) })
			holds := slices.ContainsFunc(pairs, func(p hostPair) bool {
				return p.Holder == i && hostinfo.DifferentKernels(host, hosts[p.Contender]) == hasPeer
			})
			contends := slices.ContainsFunc(pairs, func(p hostPair) bool {
				return p.Contender == i && hostinfo.DifferentKernels(host, hosts[p.Holder]) == hasPeer
			})
			if !holds || !contends {
				t.Fatalf("in %v, host %d: holds %t, contends %t", pairs, i, holds, contends)
			}
		}
	})
}

func TestOnlyKnownAndDifferentBootIDsProveTwoKernels(t *testing.T) {
	for _, c := range []struct {
		ids  []string
		want bool
	}{{[]string{"x"}, false}, {[]string{"x", "x"}, false}, {[]string{"x", ""}, false}, {[]string{"", ""}, false}, {[]string{"x", "x", "y"}, true}} {
		if got := crossHost(hostsWith(c.ids...)); got != c.want {
			t.Errorf("%q: got %t", c.ids, got)
		}
	}
}

func TestTheOddHostIsFoundWhicheverPartItFails(t *testing.T) {
	for count := 2; count <= 6; count++ {
		hosts := hostsWith([]string{"p", "q", "r", "s", "t", "u"}[:count]...)
		for odd := range hosts {
			for name, fails := range map[string]func(hostPair) bool{
				"both":      func(p hostPair) bool { return p.Holder == odd || p.Contender == odd },
				"holder":    func(p hostPair) bool { return p.Holder == odd },
				"contender": func(p hostPair) bool { return p.Contender == odd },
				"everybody": func(hostPair) bool { return true },
			} {
				pairs := ring(hosts)
				var played []results.Pair
				for _, p := range append(pairs, followUps(count, pairs[slices.IndexFunc(pairs, fails)], pairs)...) {
					status := map[bool]results.Status{true: results.Fail, false: results.Pass}[fails(p)]
					played = append(played, results.Pair{Holder: hosts[p.Holder].Name, Contender: hosts[p.Contender].Name, Status: status})
				}
				want := hosts[odd].Name
				if count == 2 || name == "everybody" {
					want = ""
				}
				if got := oddHost(played); got != want {
					t.Errorf("%d hosts, failing as %s: got %q, want %q", count, name, got, want)
				}
			}
		}
	}
}
