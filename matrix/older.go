package matrix

import (
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/probes"
	"locktrial/results"
)

// edition returns the edition of the catalogue that a run was made with. If it does not say, its probes do.
func edition(run *results.Run) int {
	if run.Catalogue > 0 {
		return run.Catalogue
	}
	latest := 1
	for _, probe := range run.Probes {
		entry := probes.Find(probe.ID)
		latest = max(latest, entry.Since)
	}
	return latest
}

// existed reports whether the release that made a run had the entry. If not, the run did not leave it out.
func existed(run *results.Run, entry probes.Entry) bool { return entry.Since <= edition(run) }

// splitFirstEdition gives a run of the first catalogue the narrower probes that its evidence already answers.
func splitFirstEdition(run *results.Run) {
	infer := func(id string, from results.Probe) {
		if entry := probes.Find(id); run.Probe(id) == nil {
			if from.Status == results.Pass {
				from = results.Probe{Status: results.Pass, Summary: "it follows from " + from.ID}
			}
			from.ID, from.Level = id, entry.Level
			run.Probes = append(run.Probes, from)
		}
	}
	refusedDirectory := func(step results.Step) bool {
		return step.Call == "rename" && step.Args == "dir, moved" && (step.Result == "EACCES" || step.Result == "EBUSY")
	}
	for i, probe := range slices.Clone(run.Probes) {
		passed := probe.Status == results.Pass && !slices.ContainsFunc(probe.Pairs, func(pair results.Pair) bool { return pair.Status != results.Pass })
		switch renames := probes.Find(probe.ID).Behaviour == "survives-rename"; {
		case renames && probe.Status == results.Fail && slices.ContainsFunc(probe.Steps, refusedDirectory):
			infer("fs.rename-while-open", probe)
			run.Probes[i] = results.Probe{ID: probe.ID, Level: probe.Level, Status: results.Pass, Summary: "the lock held while its file was renamed"}
		case renames && passed:
			infer("fs.rename-while-open", probe)
		case probe.ID == "fs.stable-times" && passed:
			infer("fs.stable-creation-time", probe)
		case probe.ID == "fs.direct-aio" && passed && slices.Contains([]int64{1, 512}, probe.Measures[results.Alignment]):
			infer("fs.direct-sectors", probe)
		}
	}
}

// inferCoherenceAfterStat gives a run from before that probe its pass, if the one that asks more has passed.
func inferCoherenceAfterStat(run *results.Run) {
	entry, stricter := probes.Find(probes.ID(call.Fcntl, probes.CoherentAfterStat)), probes.ID(call.Fcntl, probes.Coherent)
	if !existed(run, entry) && run.Probe(entry.ID) == nil && has(run, stricter, results.Pass) {
		run.Probes = append(run.Probes, results.Probe{ID: entry.ID, Level: entry.Level, Status: results.Pass, Summary: "it follows from " + stricter})
	}
}

// RestoreQuestion completes the question of a run from a release that saved only a part of it.
func RestoreQuestion(run *results.Run) {
	q := &run.Settings.Question
	q.Strict = q.Strict || run.Settings.Strict
	q.ExternalFencing = q.ExternalFencing || slices.Contains(run.Result.Scope, fencingDeclared)
	for _, verdict := range run.Verdicts {
		name := verdict.Application
		named := slices.ContainsFunc(q.For, func(spec string) bool { other, _ := parseDemand(spec); return other == name })
		fromFile := find(builtIn(), name) == nil || slices.Contains(verdict.Notes, OwnProfileNote(results.Profile{Name: name, File: name}))
		if named && fromFile && find(q.Profiles, name) == nil {
			failures := where(verdict.Reasons, func(r results.Reason) bool { return r.Grade == results.GradeFail })
			q.Profiles = append(q.Profiles, results.Profile{Name: name, Product: name, Failures: failures})
		}
	}
}
