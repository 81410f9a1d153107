package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync/atomic"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

var pairsChecked atomic.Int64

// agree tries two hosts, and records nothing.
func (c *checker) agree(ctx context.Context, a, b *member) bool {
	return c.playBothWays(ctx, a, b, false).Status == results.Pass
}

// playBothWays plays each probe with either host as the holder, one at a time, so that a host needs only one worker.
func (c *checker) playBothWays(ctx context.Context, partner, newcomer *member, record bool) results.HostCheck {
	row := results.HostCheck{Partner: partner.Target.Name, Status: results.Pass}
	// Each pair has a directory, which goes when it is done. All their files together would take minutes to remove.
	directory := fmt.Sprint("pair", pairsChecked.Add(1))
	inRun := path.Join(c.space.Name(), directory)
	if _, err := partner.Do(ctx, call.Request{Op: call.Mkdir, Path: inRun, Mode: partner.Dir().Mode&0o1777 | 0o700}); err != nil {
		return results.HostCheck{Status: results.Inconclusive, Reason: "its partner could not make a directory: " + c.withoutName(partner.place, err)}
	}
	for _, entry := range c.Entries {
		for turn, pair := range [][2]*member{{partner, newcomer}, {newcomer, partner}} {
			played := c.playOnce(ctx, entry, fmt.Sprintf("%s/%s.%d", directory, entry.ID, turn), pair)
			if record {
				c.recordPair(entry, pair, played)
			}
			if played.Status == results.Fail {
				row.Failed = distinct.Append(row.Failed, entry.ID)
			} else if played.Status != results.Pass {
				row.Reason = cmp.Or(row.Reason, c.withoutName(newcomer.place, errors.New(played.Summary)))
			}
			if row.Status = results.Worst(row.Status, played.Status); played.Status != results.Pass {
				break
			}
		}
		// A host that has hung would cost a timeout in every probe.
		if row.Reason != "" {
			return row
		}
	}
	partner.CloseFiles(ctx)
	newcomer.CloseFiles(ctx)
	_, _ = partner.Do(ctx, call.Request{Op: call.RemoveAll, Path: inRun}) // what stays goes with the run's directory
	return row
}

func (c *checker) playOnce(ctx context.Context, entry probes.Entry, name string, pair [2]*member) scene.Result {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for _, m := range pair {
		defer context.AfterFunc(m.Usable(), func() { stop(context.Cause(m.Usable())) })()
	}
	return scene.Play(ctx, entry.Script(), scene.Setup{Name: name, Hosts: []scene.Host{pair[0].Host, pair[1].Host}, Limits: scene.RealLimits(c.Dialer.Timeout)})
}

// recordPair joins a scene's result to its probe's. A scene that gave no answer shows in its host's row alone.
func (c *checker) recordPair(entry probes.Entry, pair [2]*member, played scene.Result) {
	if !played.Status.Answered() {
		return
	}
	found := c.runner.join(entry, []hostPair{{pair[0].place, pair[1].place}}, []scene.Result{played})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run.CrossHost = c.run.CrossHost || hostinfo.DifferentKernels(pair[0].Facts(), pair[1].Facts())
	if played.Status == results.Pass {
		found.Pairs, found.steps = nil, nil
	}
	at := slices.IndexFunc(c.run.Probes, func(p results.Probe) bool { return p.ID == entry.ID })
	switch {
	case at >= 0 && !found.Status.Worse(c.run.Probes[at].Status):
		c.run.Probes[at].Pairs = append(c.run.Probes[at].Pairs, found.Pairs...)
	case at >= 0:
		c.run.Probes = slices.Delete(c.run.Probes, at, at+1)
		fallthrough
	default:
		c.record(found)
	}
}
