package runner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/race"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// DefaultRaceTime is what the races may take together. They end sooner on storage that is fast enough.
const DefaultRaceTime = 7 * time.Second

// longestStage lets very slow storage reach a verdict by default.
const longestStage = 40 * time.Second

// raceTime returns the time for all races. One that the user gave is used up.
func (r *runner) raceTime() scene.RaceTime {
	if r.RaceTime > 0 {
		return scene.RaceTime{Time: r.RaceTime, Scale: math.Inf(1)}
	}
	scale := float64(max(r.RaceScale, 1))
	// Nobody deploys across hosts on a local disk, so a run there is a try of the tool, and should be short.
	if !slices.ContainsFunc(r.run.Hosts, func(host results.Host) bool { return !hostinfo.Local(host) }) {
		scale /= 4
	}
	return scene.RaceTime{Time: time.Duration(scale * float64(DefaultRaceTime)), Scale: scale}
}

// stages groups the races that run side by side, in their order.
func stages(entries []probes.Entry) (grouped [][]probes.Entry) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry probes.Entry) bool { return !entry.Race })
	slices.SortStableFunc(entries, func(a, b probes.Entry) int { return cmp.Compare(a.Script().Stage.Order, b.Script().Stage.Order) })
	for i, entry := range entries {
		if stage := entry.Script().Stage; i == 0 || stage.Alone || stage != entries[i-1].Script().Stage {
			grouped = append(grouped, nil)
		}
		grouped[len(grouped)-1] = append(grouped[len(grouped)-1], entry)
	}
	return grouped
}

func shares(grouped [][]probes.Entry) (sum float64) {
	for _, stage := range grouped {
		sum += stage[0].Script().Stage.Share
	}
	return sum
}

// race plays the races after the other probes, whose timing they would disturb.
func (r *runner) race(ctx context.Context) {
	var ready []probes.Entry
	for _, entry := range r.Entries {
		if !entry.Race {
			continue
		} else if status, reason := unmet(entry, r.run.Probe); status != "" {
			r.record(outcome{Probe: results.Probe{ID: entry.ID, Level: entry.Level, Status: status, Summary: reason}})
		} else {
			ready = append(ready, entry)
		}
	}
	left, budget := stages(ready), r.raceTime()
	// Without --race-time, a race takes no longer for running without the others.
	if r.RaceTime == 0 {
		budget.Time = time.Duration(float64(budget.Time) * shares(left) / shares(stages(probes.All())))
	}
	perShare, deadline := float64(budget.Time)/shares(left), time.Now().Add(budget.Time)
	for ; len(left) > 0; left = left[1:] {
		stage := left[0]
		// A stage gets the time that earlier ones left, and does not pay for one that had to wait.
		budget.Time = time.Duration(shares(left[:1]) * max(perShare, float64(time.Until(deadline))/shares(left)))
		if budget.Longest = 4 * budget.Time; r.RaceTime == 0 {
			budget.Longest = max(budget.Longest, longestStage)
		}
		r.Status.Show("races: " + stage[0].ID)
		outcomes := make([]outcome, len(stage))
		var playing sync.WaitGroup
		for i, entry := range stage {
			playing.Go(func() {
				setup := r.setup(entry.ID, scene.AllHosts, r.pairs(scene.AllHosts)[0])
				setup.Race = budget
				outcomes[i] = r.join(entry, nil, []scene.Result{scene.Play(ctx, entry.Script(), setup)})
			})
		}
		playing.Wait()
		for _, o := range outcomes {
			r.record(o)
		}
		r.closeFiles(ctx)
	}
	slices.SortStableFunc(r.run.Probes, func(a, b results.Probe) int { return cmp.Compare(r.place(a.ID), r.place(b.ID)) })
	blameRandomFault(r.run.Probes)
}

func (r *runner) place(id string) int {
	return slices.IndexFunc(r.Entries, func(entry probes.Entry) bool { return entry.ID == id })
}

// blameRandomFault is for storage on which a race has found a fault that comes at random. Any probe can meet that
// fault, so one that failed in only some of its tries says nothing about its own claim.
// A fault in the making of names cannot explain what went wrong with a lock, or under one.
func blameRandomFault(played []results.Probe) {
	ofLocks := func(probe results.Probe) bool { return !strings.HasPrefix(probe.ID, "fs.") }
	for i := range played {
		probe := &played[i]
		at := slices.IndexFunc(played, func(other results.Probe) bool { return race.AtRandom(other) && (ofLocks(other) || !ofLocks(*probe)) })
		if at < 0 {
			continue
		}
		entry, _ := probes.Find(probe.ID)
		everyTime := len(probe.Pairs) > 0 && !slices.ContainsFunc(probe.Pairs, func(pair results.Pair) bool { return pair.Status != results.Fail })
		// Others were skipped because of a probe that they need, so its failure must stay.
		needed := slices.ContainsFunc(probes.All(), func(other probes.Entry) bool { return slices.Contains(other.Needs, probe.ID) })
		if probe.Status != results.Fail || entry.Race || everyTime || needed || probe.ID == probes.Responsive {
			continue
		}
		probe.Status, probe.OddHost = results.Inconclusive, ""
		probe.Summary = "it probably met the random fault that " + played[at].ID + " found: " + probe.Summary
		for j, pair := range probe.Pairs {
			if pair.Status == results.Fail {
				probe.Pairs[j].Status = results.Inconclusive
			}
		}
	}
}
