package runner

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"locktrial/internal/scene"
	"locktrial/internal/testkit/seeded"
	"locktrial/probes"
	"locktrial/results"
)

func onNFS() *runner { return &runner{run: &results.Run{Hosts: []results.Host{{FSType: "nfs4"}}}} }

// divide plays the budget of a default run, and returns what each stage's first race was given.
func divide(takes func(id string, given scene.RaceTime) time.Duration) (parts map[string]scene.RaceTime, total time.Duration) {
	parts = map[string]scene.RaceTime{}
	left := stages(probes.All())
	for budget := onNFS().raceBudget(left); len(left) > 0; left = left[1:] {
		id, given := left[0][0].ID, budget.next(left)
		took := takes(id, given)
		budget.spend(given, took)
		parts[id], total = given, total+took
	}
	return parts, total
}

func TestLaterRacesPayForEarlierOnes(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		_, total := divide(func(id string, given scene.RaceTime) time.Duration {
			if entry, _ := probes.Find(id); !entry.Script().Stage.Alone {
				return time.Duration(rapid.Float64Range(0, 1.5).Draw(t, id) * float64(given.Time))
			} else if rapid.Bool().Draw(t, id) {
				return max(given.Time, given.Left)
			}
			return given.Time
		})
		if total < DefaultRaceTime-time.Millisecond || total > DefaultRaceTime+600*time.Millisecond {
			t.Fatalf("the races took %s", total)
		}
	})
}

func TestALongWaitTakesNothingFromLaterRaces(t *testing.T) {
	usual, _ := divide(func(_ string, given scene.RaceTime) time.Duration { return given.Time })
	waited, _ := divide(func(id string, given scene.RaceTime) time.Duration {
		if id == "flock.race-hand-over" {
			return 30 * time.Second
		}
		return given.Time
	})
	if got, want := waited["fcntl.race-many-files"], usual["fcntl.race-many-files"]; got != want || got.Left < 3*time.Second {
		t.Errorf("got %+v, want %+v with at least 3 s left", got, want)
	}
}

func TestARaceAloneGetsItsShareAndMayGoOnForItsGoal(t *testing.T) {
	entry, _ := probes.Find("fcntl.race-many-files")
	alone := stages([]probes.Entry{entry})
	all, _ := divide(func(_ string, given scene.RaceTime) time.Duration { return given.Time })
	if got := onNFS().raceBudget(alone).next(alone); (got.Time-all[entry.ID].Time).Abs() > time.Millisecond || got.Left != DefaultRaceTime {
		t.Errorf("got %+v alone, and %+v with the others", got, all[entry.ID])
	}
}

func TestFcntlTakesManyLocksFirst(t *testing.T) {
	var alone []string
	for _, races := range stages(probes.All()) {
		if races[0].Script().Stage.Alone {
			alone = append(alone, races[0].ID)
		}
	}
	if want := []string{"fcntl.race-many-ranges", "fcntl.race-many-files", "ofd.race-many-ranges", "flock.race-many-files"}; !slices.Equal(alone, want) {
		t.Errorf("got %v", alone)
	}
}

func TestARaceThatPaysKeepsItsTimeToReachAVerdict(t *testing.T) {
	r, all := onNFS(), stages(probes.All())
	r.RaceTime = 20 * time.Second
	budget := r.raceBudget(all)
	first := budget.next(all)
	budget.spend(first, r.RaceTime)
	if got := budget.next(all[1:]); got.Time > first.Time/4 || got.Longest < 4*first.Time {
		t.Errorf("got %+v after %+v", got, first)
	}
}
