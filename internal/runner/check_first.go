package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/remote"
	"locktrial/internal/runner/workspace"
	"locktrial/results"
)

// mostVoters bounds the hosts that are tried against one another to find the first partner.
const mostVoters = 9

// commonestFirst puts those hosts first that mount the share as most do, so that an odd one does not become the measure of all.
func (c *checker) commonestFirst(sample []*member) []*member {
	rank := map[*member]int{}
	for _, m := range sample {
		for _, other := range sample {
			if hostinfo.SameMount(m.Facts(), other.Facts()) {
				rank[m]++
			}
		}
		// A mount point with no mount is wrong, and so is a setting such as nolock, however many hosts have that.
		if !hostinfo.Local(m.Facts()) {
			rank[m] += 2 * len(sample)
		}
		if !c.breaksLocks(m.Facts()) {
			rank[m] += len(sample)
		}
	}
	slices.SortFunc(sample, func(a, b *member) int { return cmp.Or(rank[b]-rank[a], a.place-b.place) })
	return sample
}

// begin makes the directory and finds the first partner. It returns the hosts of the sample that are still to test.
func (c *checker) begin(ctx context.Context, sample []*member) (untested []*member) {
	for _, m := range sample {
		switch {
		case len(c.Targets) == 1:
			c.lookAlone(ctx, m)
		case c.keeper != nil || m.Dir().ReadOnly:
			untested = append(untested, m)
		default:
			c.makeDirectory(ctx, m)
		}
	}
	if c.keeper == nil || len(c.Targets) == 1 {
		return untested
	}
	voters := []*member{c.keeper}
	for _, m := range untested[:min(len(untested), mostVoters-1)] {
		if c.join(ctx, m) == nil {
			voters = append(voters, m)
		}
	}
	first := c.elect(ctx, voters)
	c.decide(first.place, results.HostCheck{Status: results.Inconclusive, Reason: noPartner})
	c.partners <- first
	if first != c.keeper {
		untested = append(slices.DeleteFunc(untested, func(m *member) bool { return m == first }), c.keeper)
	}
	return untested
}

// elect returns a host of the largest group that shares its locks, since an odd host can look just like the others.
func (c *checker) elect(ctx context.Context, voters []*member) *member {
	elected, most := voters[0], 1
	for rest := voters; len(voters) > 2 && len(rest) > most; {
		candidate, others, votes := rest[0], slices.Clone(rest[1:]), 1
		// Two hosts on one kernel agree even if their locks are local, so those count last.
		slices.SortStableFunc(others, func(a, b *member) int { return sharesKernel(a, candidate) - sharesKernel(b, candidate) })
		rest = nil
		for _, m := range others {
			met := c.meet(ctx, candidate, m)
			if met.broken == candidate {
				rest, votes = others, 0
				break
			}
			if met.row.Status == results.Pass {
				votes++
			} else if met.broken != m {
				rest = append(rest, m)
			}
			if votes > len(voters)/2 {
				return candidate
			}
		}
		if votes > most {
			elected, most = candidate, votes
		}
	}
	return elected
}

func sharesKernel(a, b *member) int {
	if hostinfo.DifferentKernels(a.Facts(), b.Facts()) {
		return 0
	}
	return 1
}

func (c *checker) makeDirectory(ctx context.Context, m *member) {
	if c.halfMade {
		_ = c.space.Remove(ctx, []*remote.Host{m.Host}) // if it stays, Create says that it exists
	}
	err := c.space.Create(ctx, []*remote.Host{m.Host}, c.Dialer.Timeout, c.Status.Say)
	if err == nil {
		c.keeper, m.joined, c.run.ID = m, true, c.space.ID
		return
	}
	if !errors.As(err, new(workspace.NotMadeError)) {
		c.hosts, c.halfMade = []*remote.Host{m.Host}, true
		c.cleanUp(context.WithoutCancel(ctx))
	}
	c.dismiss(m, results.HostCheck{Status: results.Inconclusive, Reason: c.withoutName(m.place, err)})
}
