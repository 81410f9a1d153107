package matrix

import (
	"time"

	"locktrial/internal/base/topic"
	"locktrial/probes"
	"locktrial/results"
)

// Everything chooses every probe and benchmark.
func Everything(string) bool { return true }

// Worst returns the worst status among the chosen probes on a topic. It is skipped only if all of them were,
// and empty if there are none.
func Worst(run *results.Run, on topic.Topic, chosen func(id string) bool) (worst results.Status) {
	for _, probe := range run.Probes {
		if probes.Find(probe.ID).BearsOn == on && chosen(probe.ID) {
			if worst == "" || probes.Supersedes(probe, results.Probe{Status: worst}) {
				worst = probe.Status
			}
		}
	}
	return worst
}

// SlowestTakeover returns the longest wait of the standby in the chosen probes. It is 0 unless it always took over.
func SlowestTakeover(run *results.Run, chosen func(id string) bool) time.Duration {
	if Worst(run, topic.Takeover, chosen) != results.Pass {
		return 0
	}
	return slowestTakeover(where(run.Probes, func(probe results.Probe) bool { return chosen(probe.ID) }))
}

// SlowestSync returns the worst of each figure among the chosen sync benchmarks, on all hosts.
func SlowestSync(run *results.Run, chosen func(id string) bool) (worst results.Latency, measured bool) {
	for _, b := range run.Benchmarks {
		if probes.Find(b.ID).BearsOn == topic.SyncSpeed && chosen(b.ID) && b.Status == results.Pass {
			worst.P50, worst.P99 = max(worst.P50, b.Latency.P50), max(worst.P99, b.Latency.P99)
			worst.Max, measured = max(worst.Max, b.Latency.Max), true
		}
	}
	return worst, measured
}
