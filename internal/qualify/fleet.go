package qualify

import (
	"context"
	"slices"

	"locktrial/internal/base/hostinfo"
	"locktrial/probes"
)

// Share is one job of a fleet.
type Share struct {
	Name string
	*Job
	// Err is why the share has no result. It costs the others nothing.
	Err error
}

// Fleet tests shares, several at a time.
type Fleet struct {
	Shares   []*Share
	Parallel int
}

// Prepare prepares every share's job.
func (f Fleet) Prepare(ctx context.Context) {
	f.each(f.Parallel, nil, func(share *Share) error { return share.Prepare(ctx) })
}

// Run goes in three rounds, so that nothing else of the fleet disturbs a benchmark or suffers a fault: all the
// probes, then the benchmarks of shares that have no host or server in common, then one share's faults at a time.
func (f Fleet) Run(ctx context.Context) {
	round := func(kind probes.Kind) func(*Share) error {
		return func(share *Share) error { return share.take(ctx, kind) }
	}
	f.each(f.Parallel, nil, round(probes.Lock))
	f.each(f.Parallel, (*Share).machines, round(probes.Benchmark))
	f.each(1, nil, round(probes.Fault))
}

// machines names the hosts and the servers that a share loads, by every name that is known for them.
func (s *Share) machines() (names []string) {
	for _, host := range s.survey.Hosts {
		names = append(names, "kernel "+host.BootID, "host "+host.Hostname)
		for _, server := range hostinfo.Servers(host) {
			names = append(names, "host "+server)
		}
	}
	return names
}

// each does something with every share that has no error, in their order as far as it can. Two shares that have
// one of their claims in common never have their turns at once.
func (f Fleet) each(parallel int, claims func(*Share) []string, do func(*Share) error) {
	if claims == nil {
		claims = func(*Share) []string { return nil }
	}
	waiting := slices.DeleteFunc(slices.Clone(f.Shares), func(share *Share) bool { return share.Err != nil })
	running, ended := map[*Share][]string{}, make(chan *Share)
	free := func(share *Share) bool {
		for _, taken := range running {
			if slices.ContainsFunc(claims(share), func(claim string) bool { return slices.Contains(taken, claim) }) {
				return false
			}
		}
		return len(running) < parallel
	}
	for len(waiting)+len(running) > 0 {
		next := slices.IndexFunc(waiting, free)
		if next < 0 {
			delete(running, <-ended)
			continue
		}
		share := waiting[next]
		running[share], waiting = claims(share), slices.Delete(waiting, next, next+1)
		go func() {
			share.Err = do(share)
			ended <- share
		}()
	}
}
