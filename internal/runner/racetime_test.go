package runner

import (
	"testing"
	"time"

	"locktrial/probes"
	"locktrial/results"
)

func TestEachStageOfTheRacesGetsAnEqualTime(t *testing.T) {
	count := len(stages(probes.All()))
	for name, c := range map[string]struct {
		Options
		fstype        string
		time, longest time.Duration
	}{
		"by default":      {Options{}, "nfs4", 2 * time.Second, 40 * time.Second},
		"with --for":      {Options{RaceScale: 3}, "nfs4", 6 * time.Second, 40 * time.Second},
		"on a local disk": {Options{}, "ext4", time.Second / 2, 40 * time.Second},
		"as given":        {Options{Settings: results.Settings{RaceTime: 8 * time.Second}, RaceScale: 3}, "ext4", time.Second, 4 * time.Second},
	} {
		r := &runner{Options: c.Options, run: &results.Run{Hosts: []results.Host{{FSType: c.fstype}}}}
		if got := r.raceTime(count); got.Time != c.time || got.Longest != c.longest {
			t.Errorf("%s, for %d stages: %+v", name, count, got)
		}
	}
}
