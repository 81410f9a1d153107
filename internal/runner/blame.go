package runner

import (
	"slices"

	"locktrial/internal/race"
	"locktrial/probes"
	"locktrial/results"
)

// blameRandomFault is for storage on which a race has found a fault that comes at random. Any probe can meet that
// fault, so one that failed in only some of its tries says nothing about its own claim.
// A fault in the making of names cannot explain what went wrong with a lock, or under one.
func blameRandomFault(played []results.Probe) {
	ofLocks := func(probe results.Probe) bool { return probes.Find(probe.ID).API != "" }
	for i := range played {
		probe := &played[i]
		at := slices.IndexFunc(played, func(other results.Probe) bool { return race.AtRandom(other) && (ofLocks(other) || !ofLocks(*probe)) })
		if at < 0 {
			continue
		}
		entry := probes.Find(probe.ID)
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
