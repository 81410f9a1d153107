package runner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

const (
	// mostCallsPerSecond caps the stages that keep many calls under way, on all hosts together.
	mostCallsPerSecond = 25_000
	// stageTime is the default time for each share of the races.
	stageTime = 2 * time.Second
	// longestStage is how long a stage goes on by default while it has too few trials.
	longestStage = 40 * time.Second
)

// stages groups the races into those that run side by side.
func stages(entries []probes.Entry) (grouped [][]probes.Entry) {
	stageOf := func(entry probes.Entry) scene.Stage { return entry.Script().Stage }
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry probes.Entry) bool { return !entry.Race })
	slices.SortStableFunc(entries, func(a, b probes.Entry) int { return cmp.Compare(stageOf(a), stageOf(b)) })
	for i, entry := range entries {
		if i == 0 || entry.ManyLocks || stageOf(entry) != stageOf(entries[i-1]) {
			grouped = append(grouped, nil)
		}
		grouped[len(grouped)-1] = append(grouped[len(grouped)-1], entry)
	}
	return grouped
}

// raceTime returns the time of one stage among all.
func (r *runner) raceTime(stage []probes.Entry, all [][]probes.Entry) scene.RaceTime {
	shares := time.Duration(stage[0].Shares())
	limits := scene.RaceTime{Longest: longestStage, Scale: float64(max(r.RaceScale, 1)), Rate: mostCallsPerSecond / len(stage), Hold: r.Hold}
	// Nobody deploys across hosts on a local disk, so a run there is a try of the tool, and should be short.
	if r.onLocalDisk() {
		limits.Scale, limits.Rate = limits.Scale/4, 0
	}
	limits.Time = time.Duration(limits.Scale * float64(shares*stageTime))
	if r.Settings.RaceTime > 0 {
		var total time.Duration
		for _, other := range all {
			total += time.Duration(other[0].Shares())
		}
		limits.Time, limits.Scale = r.Settings.RaceTime*shares/total, math.Inf(1)
		limits.Longest = 4 * limits.Time
	}
	return limits
}

func (r *runner) onLocalDisk() bool {
	return !slices.ContainsFunc(r.run.Hosts, func(host results.Host) bool { return !hostinfo.Local(host) })
}

// totalRaceTime returns the time of all stages together.
func (r *runner) totalRaceTime() (usual, longest time.Duration) {
	all := stages(r.Entries)
	for _, stage := range all {
		limits := r.raceTime(stage, all)
		usual, longest = usual+limits.Time, longest+max(limits.Time, limits.Longest)
	}
	return usual, longest
}

// race plays the races after the other probes, whose timing they would disturb.
func (r *runner) race(ctx context.Context) {
	var ready []probes.Entry
	for _, entry := range slices.Concat(stages(r.Entries)...) {
		if status, reason := unmet(entry, r.run.Probe); status != "" {
			r.record(probeResult{Probe: results.Probe{ID: entry.ID, Level: entry.Level, Status: status, Summary: reason}})
		} else {
			ready = append(ready, entry)
		}
	}
	all := stages(ready)
	for _, races := range all {
		r.Status.Show("races: " + races[0].ID)
		played := make([]probeResult, len(races))
		var playing sync.WaitGroup
		for i, entry := range races {
			playing.Go(func() {
				setup := r.setup(entry.ID, scene.AllHosts, r.pairs(scene.AllHosts)[0])
				setup.Race = r.raceTime(races, all)
				setup.Failed = func(name string) bool {
					probe := r.run.Probe(probes.Named(entry.API, name))
					return probe != nil && probe.Status == results.Fail
				}
				played[i] = r.join(entry, nil, []scene.Result{scene.Play(ctx, entry.Script(), setup)})
			})
		}
		playing.Wait()
		for _, result := range played {
			r.record(result)
		}
		r.closeFiles(ctx)
	}
	slices.SortStableFunc(r.run.Probes, func(a, b results.Probe) int { return r.place(a.ID) - r.place(b.ID) })
	blameRandomFault(r.run.Probes)
}

func (r *runner) place(id string) int {
	return slices.IndexFunc(r.Entries, func(entry probes.Entry) bool { return entry.ID == id })
}
