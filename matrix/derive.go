package matrix

import (
	"slices"

	"locktrial/internal/base/hostinfo"
	"locktrial/probes"
	"locktrial/results"
)

// Derive returns a copy of the run in which each level and status, and cross_host, follow from the evidence
// beside them. Where the two disagree the worse stands, so neither an edit nor an older release can give a pass.
func Derive(run *results.Run) *results.Run {
	derived := *run
	derived.CrossHost = run.CrossHost && slices.ContainsFunc(run.Hosts, func(host results.Host) bool {
		return slices.ContainsFunc(run.Hosts, func(other results.Host) bool { return hostinfo.DifferentKernels(host, other) })
	})
	derived.Probes = slices.Clone(run.Probes)
	if derived.Catalogue = edition(run); derived.Catalogue == 1 {
		splitFirstEdition(&derived)
	}
	inferCoherenceAfterStat(&derived)
	for i := range derived.Probes {
		deriveProbe(&derived.Probes[i])
	}
	return &derived
}

func deriveProbe(probe *results.Probe) {
	worsen := func(status results.Status, summary string) {
		if status.Worse(probe.Status) {
			probe.Status, probe.Summary = status, summary
		}
	}
	for _, pair := range probe.Pairs {
		worsen(pair.Status, pair.Summary)
	}
	// An inconclusive probe may show a grant too: a holder that has died has lost its lock rightly.
	if probe.Status != results.Inconclusive && slices.ContainsFunc(probe.Steps, results.Step.SecondHolder) {
		worsen(results.Fail, "its transcript shows a lock that was granted while another process held it")
	}
	if probe.Measures[results.LateWrites] > 0 || probe.Measures[results.LostRecords] > 0 {
		worsen(results.Fail, "its measures count late writes or lost records")
	}

	probe.Depart()
	levels := []results.Level{results.Trait, results.Standard, results.Core}
	if entry := probes.Find(probe.ID); slices.Index(levels, entry.Level) > slices.Index(levels, probe.Level) {
		probe.Level = entry.Level
	}
	if twoHolders(*probe) {
		probe.Level = results.Core
	}
}
