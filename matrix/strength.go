package matrix

import (
	"fmt"
	"slices"

	"locktrial/internal/race"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Trials returns the fewest trials that any lock API had in a race. It is 0 unless that race passed wherever it ran.
func Trials(run *results.Run, name string) int64 {
	var counts []int64
	for _, probe := range run.Probes {
		if probes.Find(probe.ID).Behaviour == name && probe.Status == results.Pass {
			counts = append(counts, probe.Measures[results.Trials])
		} else if probes.Find(probe.ID).Behaviour == name && probe.Status != results.Skipped {
			return 0
		}
	}
	if len(counts) == 0 {
		return 0
	}
	return slices.Min(counts)
}

// strength says how rare a fault a run would have found. A fault may be in one API alone, so each figure is the weakest API's.
func strength(run *results.Run) (lines []string) {
	if held := probes.Find("fcntl.race-held"); !existed(run, held) && run.CrossHost {
		return []string{"unknown: the release that made this run had no races, and would miss a rare fault"}
	}
	if tries := Trials(run, "race-held"); tries > 0 {
		lines = append(lines, race.Strength("wrong grant", tries, "contended tries")+", for each lock API")
	}
	var others []string
	for _, other := range []struct{ name, noun string }{
		{"race-free", "collisions over a free lock"}, {"race-hand-over", "hand-overs"}, {"race-many-files", "files locked at once"},
	} {
		if trials := Trials(run, other.name); trials > 0 {
			others = append(others, fmt.Sprintf("%s %s", ui.Thousands(trials), other.noun))
		}
	}
	if len(others) > 0 {
		lines = append(lines, "no fault in "+ui.List(others))
	}
	return lines
}
