package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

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
	left := stages(ready)
	for budget := r.raceBudget(left); len(left) > 0; left = left[1:] {
		races, given, began := left[0], budget.next(left), time.Now()
		r.Status.Show("races: " + races[0].ID)
		outcomes := make([]outcome, len(races))
		var playing sync.WaitGroup
		for i, entry := range races {
			playing.Go(func() {
				setup := r.setup(entry.ID, scene.AllHosts, r.pairs(scene.AllHosts)[0])
				setup.Race = given
				outcomes[i] = r.join(entry, nil, []scene.Result{scene.Play(ctx, entry.Script(), setup)})
			})
		}
		playing.Wait()
		for _, o := range outcomes {
			r.record(o)
		}
		r.closeFiles(ctx)
		budget.spend(given, time.Since(began))
	}
	slices.SortStableFunc(r.run.Probes, func(a, b results.Probe) int { return cmp.Compare(r.place(a.ID), r.place(b.ID)) })
	blameRandomFault(r.run.Probes)
}

func (r *runner) place(id string) int {
	return slices.IndexFunc(r.Entries, func(entry probes.Entry) bool { return entry.ID == id })
}
