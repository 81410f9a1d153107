package runner

import (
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

// meeting is what came of testing a newcomer against a partner.
type meeting struct {
	row    results.HostCheck
	scenes []pairScene
	// broken is the one of the two that fails by itself, if any. The row is then about that host.
	broken *member
}

type pairScene struct {
	scene.Result
	entry probes.Entry
	pair  [2]*member
}

// meet plays each probe with either host as the holder, one at a time, so that a host needs only one worker.
func (c *checker) meet(ctx context.Context, partner, newcomer *member) (met meeting) {
	met.row = results.HostCheck{Partner: partner.Target.Name, Status: results.Pass}
	row := &met.row
	// Each pair has a directory, which goes when it is done. All their files together would take minutes to remove.
	directory := fmt.Sprint("pair", pairsChecked.Add(1))
	inRun := path.Join(c.space.Name(), directory)
	if _, err := newcomer.Do(ctx, call.Request{Op: call.Mkdir, Path: inRun, Mode: newcomer.Dir().Mode&0o1777 | 0o700}); err != nil {
		row.Status, row.Reason = results.Inconclusive, "it could not make a directory: "+c.withoutName(newcomer.place, err)
		met.broken = newcomer
		return met
	}
	for _, entry := range c.Entries {
		for turn, pair := range [][2]*member{{partner, newcomer}, {newcomer, partner}} {
			played := c.playOnce(ctx, entry, fmt.Sprintf("%s/%s.%d", directory, entry.ID, turn), pair)
			met.scenes = append(met.scenes, pairScene{played, entry, pair})
			if played.Status == results.Pass {
				continue
			} else if broken, why := c.failsAlone(ctx, entry.API, newcomer, partner); broken != nil {
				row.Status, row.Reason, row.Failed, met.broken = played.Status, why, nil, broken
			} else if row.Status = results.Worst(row.Status, played.Status); played.Status == results.Fail {
				row.Failed = distinct.Append(row.Failed, entry.ID)
			} else {
				row.Reason = c.withoutName(newcomer.place, errors.New(played.Summary))
			}
			break
		}
		// A host that has hung would cost a timeout in every probe.
		if row.Reason != "" {
			return met
		}
	}
	partner.CloseFiles(ctx)
	newcomer.CloseFiles(ctx)
	_, _ = newcomer.Do(ctx, call.Request{Op: call.RemoveAll, Path: inRun}) // what stays goes with the run's directory
	return met
}

// failsAlone returns the first of some hosts that has gone, or cannot even lock a file of its own, and why.
func (c *checker) failsAlone(ctx context.Context, api call.API, hosts ...*member) (broken *member, why string) {
	for _, m := range hosts {
		if m.Usable().Err() != nil {
			return m, c.withoutName(m.place, context.Cause(m.Usable()))
		}
	}
	for _, m := range hosts {
		if _, err := lockRepeatedly(ctx, m, api, c.Dialer.Timeout); err != nil && ctx.Err() == nil {
			return m, "it cannot use a file of its own: " + c.withoutName(m.place, err)
		}
	}
	return nil, ""
}

func (c *checker) playOnce(ctx context.Context, entry probes.Entry, name string, pair [2]*member) scene.Result {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for _, m := range pair {
		defer context.AfterFunc(m.Usable(), func() { stop(context.Cause(m.Usable())) })()
	}
	return scene.Play(ctx, entry.Script(), scene.Setup{Name: name, Hosts: []scene.Host{pair[0].Host, pair[1].Host}, Limits: scene.RealLimits(c.Dialer.Timeout)})
}

// recordScenes joins results to those of their probes. A scene that gave no answer shows in its host's row alone.
func (c *checker) recordScenes(scenes []pairScene) {
	for _, played := range scenes {
		if played.Status.Answered() {
			c.recordPair(played.entry, played.pair, played.Result)
		}
	}
}

func (c *checker) recordPair(entry probes.Entry, pair [2]*member, played scene.Result) {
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
