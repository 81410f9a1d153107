package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/remote"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/scene"
	"locktrial/results"
)

const (
	// sampleSize is how many hosts are looked at to learn how most of them mount the share.
	sampleSize = 32
	// testsAtOnce bounds the hosts that are connected at one time, and with it the coordinator's memory.
	testsAtOnce = 16

	noPartner = "no other host could be tested against it"
)

// checker tests each host against one other that has passed, so its work grows only as the hosts do. Hosts that
// exclude a common host share its lock manager, and so exclude one another.
type checker struct {
	*runner
	// breaksLocks holds of a host that has a setting which is known to do so.
	breaksLocks func(results.Host) bool
	// keeper makes the run's directory and removes it, so it stays connected.
	keeper *member
	// halfMade says that a host has failed in making the directory. If it cannot see it, it cannot remove it either.
	halfMade bool
	// partners are the hosts that a newcomer may be tested against, each by one newcomer at a time.
	partners chan *member
	// The runner's mutex guards these.
	spare   int
	decided map[int]bool
}

// member is a host that is logged in, with its place among the targets.
type member struct {
	*remote.Host
	place int
	// joined says that it works in the run's directory.
	joined bool
}

// Check shows of each target whether it shares the others' locks and data, by the probes in Entries. It makes so many
// logins at a time. A host that cannot be reached costs only its own row. One host alone only makes some lock calls.
// A host whose settings are known to break locks is the last that others are tested against.
func Check(ctx context.Context, options Options, logins int, breaksLocks func(results.Host) bool) *results.Run {
	started := time.Now()
	c := &checker{runner: &runner{Options: options, run: newRun(options)}, breaksLocks: breaksLocks}
	c.partners, c.decided = make(chan *member, 2*testsAtOnce+sampleSize), map[int]bool{}
	defer c.Status.Clear()
	c.run.Check = &results.Checked{}
	for _, t := range c.Targets {
		c.run.Check.Hosts = append(c.run.Check.Hosts, results.HostCheck{Host: t.Name, Status: results.Inconclusive, Reason: "it was not tested"})
	}
	c.space = workspace.New(started.Add(probeTime + time.Duration(len(c.Targets))*c.Dialer.Timeout/time.Duration(logins)))
	arrivals := c.logIn(ctx, logins)
	var sample []*member
	for m := range arrivals {
		if sample = append(sample, m); len(sample) == sampleSize {
			break
		}
	}
	untested := c.begin(ctx, c.commonestFirst(sample))
	var testing sync.WaitGroup
	for _, m := range untested {
		testing.Go(func() { c.test(ctx, m) })
	}
	testing.Wait()
	for range testsAtOnce {
		testing.Go(func() {
			for m := range arrivals {
				c.test(ctx, m)
			}
		})
	}
	testing.Wait()
	c.end(context.WithoutCancel(ctx))
	c.run.Complete, c.run.Duration = ctx.Err() == nil, time.Since(started)
	return c.run
}

// logIn sends each host that has the directory, once its facts are known.
func (c *checker) logIn(ctx context.Context, atOnce int) <-chan *member {
	places, arrivals := make(chan int, len(c.Targets)), make(chan *member)
	// Odd hosts are often neighbours in the list, such as one rack, and must not make up the sample.
	for _, place := range rand.New(rand.NewPCG(0, 0)).Perm(len(c.Targets)) {
		places <- place
	}
	close(places)
	var logins sync.WaitGroup
	for range atOnce {
		logins.Go(func() {
			for place := range places {
				if m := c.enter(ctx, place); m != nil {
					arrivals <- m
				}
			}
		})
	}
	go func() { logins.Wait(); close(arrivals) }()
	return arrivals
}

func (c *checker) enter(ctx context.Context, place int) *member {
	if ctx.Err() != nil {
		return nil
	}
	h, err := remote.Connect(ctx, c.Dialer, c.Targets[place], c.User)
	if err != nil {
		c.decide(place, results.HostCheck{Status: results.Inconclusive, Reason: c.withoutName(place, err)})
		return nil
	}
	err = cmp.Or(h.Enter(ctx), h.StartTrace(ctx, protocol.TraceOff))
	c.run.Hosts[place] = h.Facts()
	c.run.Hosts[place].User = c.User
	switch {
	case errors.Is(err, linux.ENOENT) && len(c.Targets) > 1:
		c.decide(place, results.HostCheck{Status: results.Fail, Reason: "the directory does not exist, so the share is not mounted there"})
	case err != nil:
		c.decide(place, results.HostCheck{Status: results.Inconclusive, Reason: "the directory cannot be entered: " + c.withoutName(place, err)})
	default:
		return &member{Host: h, place: place}
	}
	h.Close()
	return nil
}

func (c *checker) join(ctx context.Context, m *member) (err error) {
	if !m.joined {
		err = c.space.Join(ctx, m.Host)
		m.joined = err == nil
	}
	return err
}

// test decides a newcomer's row. If it passes, it becomes a partner.
func (c *checker) test(ctx context.Context, m *member) {
	if row, cannot := c.admit(ctx, m); cannot {
		c.dismiss(m, row)
		return
	}
	partner := <-c.partners
	met := c.meet(ctx, partner, m)
	c.recordScenes(met.scenes)
	row := met.row
	// A partner that has broken says nothing about the newcomer.
	if met.broken == partner {
		row.Partner = m.Target.Name
		c.dismiss(partner, row)
		if c.takeSpare() {
			c.test(ctx, m)
		} else {
			c.decide(m.place, results.HostCheck{Status: results.Inconclusive, Reason: noPartner})
			c.partners <- m
		}
		return
	}
	if met.broken == nil {
		c.creditFirstPartner(partner, m, row)
	}
	if row.Status != results.Pass {
		c.partners <- partner
		c.dismiss(m, row)
		return
	}
	c.decide(m.place, row)
	c.partners <- m
	c.mu.Lock()
	keep := c.spare < testsAtOnce
	if keep {
		c.spare++
	}
	c.mu.Unlock()
	if keep {
		c.partners <- partner
	} else {
		c.release(partner)
	}
}

// admit returns the row of a host that cannot be tested.
func (c *checker) admit(ctx context.Context, m *member) (row results.HostCheck, cannot bool) {
	row.Status = results.Inconclusive
	if c.keeper == nil {
		row.Reason = "no host could make a directory to test in"
		return row, true
	}
	ours, theirs := m.Facts(), c.keeper.Facts()
	switch err := c.join(ctx, m); {
	case err == nil:
		return row, false
	case errors.Is(err, workspace.ErrNotSeen) && (ours.FSType != theirs.FSType || ours.Source != theirs.Source || hostinfo.Local(ours)):
		row.Status, row.Reason = results.Fail, "it has another directory than the others, as when the share is not mounted"
	case m.Dir().ReadOnly && !errors.Is(err, workspace.ErrNotSeen):
		row.Reason = "it sees the others' data, but its mount is read-only, so its locks cannot be tested"
	default:
		row.Reason = c.withoutName(m.place, err)
	}
	return row, true
}

// takeSpare reports whether there is another partner in place of one that has gone.
func (c *checker) takeSpare() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spare == 0 {
		return false
	}
	c.spare--
	return true
}

// creditFirstPartner gives the first partner, which was tested against nobody, the best row of those that it has met.
func (c *checker) creditFirstPartner(partner, newcomer *member, row results.HostCheck) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := &c.run.Check.Hosts[partner.place]
	if own.Partner == "" || own.Status.Worse(row.Status) && row.Status == results.Pass {
		row.Host, row.Partner = own.Host, newcomer.Target.Name
		*own = row
	}
}

func (c *checker) decide(place int, row results.HostCheck) {
	c.mu.Lock()
	defer c.mu.Unlock()
	row.Host = c.Targets[place].Name
	c.run.Check.Hosts[place], c.decided[place] = row, true
	c.Status.Show(fmt.Sprintf("hosts: %d of %d", len(c.decided), len(c.Targets)))
}

func (c *checker) dismiss(m *member, row results.HostCheck) {
	c.decide(m.place, row)
	c.release(m)
}

func (c *checker) release(m *member) {
	if m != c.keeper {
		m.Close()
	}
}

func (c *checker) end(ctx context.Context) {
	close(c.partners)
	var hosts []*remote.Host
	for m := range c.partners {
		if m != c.keeper {
			hosts = append(hosts, m.Host)
		}
	}
	if c.keeper != nil {
		// One more host can remove the directory if the keeper has gone. The others must have closed their files by then.
		spare := min(len(hosts), 1)
		remote.CloseAll(hosts[spare:])
		c.hosts = append([]*remote.Host{c.keeper.Host}, hosts[:spare]...)
		c.cleanUp(ctx)
		remote.CloseAll(c.hosts)
	}
}

// withoutName words an error so that hosts with the same trouble get the same words.
func (c *checker) withoutName(place int, err error) string {
	name := regexp.MustCompile(`\b` + regexp.QuoteMeta(cmp.Or(c.Targets[place].Host, c.Targets[place].Name)) + `\b`)
	return name.ReplaceAllString(strings.TrimPrefix(scene.Reason(err), "host "+c.Targets[place].Name+": "), "HOST")
}
