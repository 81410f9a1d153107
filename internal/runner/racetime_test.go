package runner

import (
	"testing"
	"time"

	"locktrial/probes"
	"locktrial/results"
)

func TestEachStageOfTheRacesGetsItsShareOfTheTime(t *testing.T) {
	all := stages(probes.All())
	for name, c := range map[string]struct {
		Options
		fstype               string
		time, longest, total time.Duration
	}{
		"by default":      {Options{}, "nfs4", 2 * time.Second, 40 * time.Second, 26 * time.Second},
		"with --for":      {Options{RaceScale: 3}, "nfs4", 6 * time.Second, 40 * time.Second, 78 * time.Second},
		"on a local disk": {Options{}, "ext4", time.Second / 2, 40 * time.Second, 6500 * time.Millisecond},
		"as given":        {Options{Settings: results.Settings{RaceTime: 13 * time.Second}, RaceScale: 3}, "ext4", time.Second, 4 * time.Second, 13 * time.Second},
	} {
		c.Entries = probes.All()
		r := &runner{Options: c.Options, run: &results.Run{Hosts: []results.Host{{FSType: c.fstype}}}}
		total, _ := r.totalRaceTime()
		if got := r.raceTime(all[0], all); got.Time != c.time || got.Longest != c.longest || total != c.total {
			t.Errorf("%s, for %d stages: %+v, and %s in all", name, len(all), got, total)
		}
	}
}
