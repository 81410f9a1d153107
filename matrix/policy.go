package matrix

import (
	"fmt"
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// byApplications returns the reasons for a question that names applications: those of their verdicts.
func (in inquiry) byApplications() (reasons []reason) {
	for _, demand := range in.Demands {
		for _, aspect := range demand.Aspects {
			reasons = append(reasons, in.judge(demand.Profile, aspect)...)
		}
		if len(rulesOf(demand.Profile, demand.Aspects...)) == 0 && len(reasons) == 0 {
			text := fmt.Sprintf("%s has no rules for %s", demand.Name, ui.List(demand.Aspects))
			reasons = append(reasons, newReason(rulesMissing, results.GradeUntested, text))
		}
	}
	if unfenced(in.Run) && !slices.ContainsFunc(reasons, ofKind(twoWriters)) {
		reasons = append(reasons, in.twoWritersReason())
	}
	return reasons
}

const (
	stillWrote = "after the takeover the old holder went on writing to the store"
	fenceFirst = "Fence the old master before the standby starts."
)

// twoWritersReason is a failure, unless fencing is declared. That makes it a condition, but it cannot excuse a
// fence hook that was seen to fail.
func (in inquiry) twoWritersReason() reason {
	failed, tried := failedFence(in.Run)
	found := newCondition(twoWriters, stillWrote+".", fenceFirst, twoWritersEvidence(in.Run))
	if tried {
		found = newCondition(twoWriters, "the fence did not hold: "+failed.Summary+".", fenceFirst, failed.ID)
	}
	if !in.Question.ExternalFencing || byHook(failed) {
		found.Grade = results.GradeFail
	}
	return found
}

// byLevels returns the reasons for a question that names no application. Then a probe's level says what it decides.
func (in inquiry) byLevels() (reasons []reason) {
	if _, tried := failedFence(in.Run); tried && in.twoWritersReason().Grade == results.GradeFail {
		reasons = append(reasons, in.twoWritersReason())
	} else if evidence := twoWritersEvidence(in.Run); in.Run.TwoWriters() {
		found := newReason(twoWriters, results.GradePass, stillWrote, evidence)
		if in.Question.ExternalFencing {
			found.Text += "; --external-fencing declares that something else stops it, which this run did not test"
		} else if in.acceptance(evidence, false) == "" {
			found.Grade = results.GradeFail
		}
		reasons = append(reasons, found)
	}
	groups := in.groupResults()
	for _, group := range []resultGroup{coreProbes, lockProbes, benchmarks, standardProbes} {
		add := func(status results.Status, grade results.Grade, what string) {
			if group == standardProbes && !in.Question.Strict {
				grade, what = results.GradePass, what+", which counts only with --strict"
			}
			if ids := groups[group][status]; len(ids) > 0 {
				text := fmt.Sprintf("%s %s: %s", ui.Count(len(ids), string(group)), what, shortList(ids))
				reasons = append(reasons, newReason(fromEvidence, grade, text, ids...))
			}
		}
		add(results.Fail, results.GradeFail, "failed")
		add(results.Inconclusive, results.GradeUntested, "gave no answer")
	}
	if worstGrade(reasons) == results.GradeFail || !in.Run.Complete || !anythingRan(in.Run) {
		return reasons
	}
	if ids := in.keptFromTesting(); len(ids) > 0 {
		text := "an accepted failure kept these from being tested, and they are not on its list: " + shortList(ids)
		reasons = append(reasons, newReason(fromEvidence, results.GradeUntested, text))
	}
	if ids := leftOut(in.Run, in.Run.Settings.Only, in.Question.Strict); len(ids) > 0 {
		text := "the answer needs what the run left out: " + shortList(ids)
		reasons = append(reasons, newReason(notMade, results.GradeUntested, text))
	}
	return reasons
}

// resultGroup is results that decide alike.
type resultGroup string

const (
	coreProbes resultGroup = "core probe"
	// lockProbes are the standard probes without whose answer two holders are not ruled out.
	lockProbes     resultGroup = "lock probe"
	benchmarks     resultGroup = "benchmark"
	standardProbes resultGroup = "standard probe"
)

// groupResults sorts the ids by group and status. It leaves out traits, and failures that are accepted.
func (in inquiry) groupResults() map[resultGroup]map[results.Status][]string {
	groups := map[resultGroup]map[results.Status][]string{coreProbes: {}, lockProbes: {}, benchmarks: {}, standardProbes: {}}
	add := func(group resultGroup, id string, status results.Status) {
		if status != results.Fail || in.acceptance(id, false) == "" {
			groups[group][status] = distinct.Append(groups[group][status], id)
		}
	}
	unjudged := Unjudged(in.Run) // byWholeRun names these
	for _, probe := range in.Run.Probes {
		switch {
		case probe.Level == results.Trait, slices.Contains(unjudged, probe.ID):
		case probe.Level != results.Standard:
			add(coreProbes, probe.ID, probe.Status)
		case decides(probes.Find(probe.ID), false) && probe.Status != results.Fail:
			add(lockProbes, probe.ID, probe.Status)
		default:
			add(standardProbes, probe.ID, probe.Status)
		}
	}
	for _, benchmark := range in.Run.Benchmarks {
		add(benchmarks, benchmark.ID, benchmark.Status)
	}
	return groups
}

// keptFromTesting returns the probes that would decide, and that were skipped because of an accepted failure.
// To accept that a lock API does not exclude at all is to accept everything about that API.
func (in inquiry) keptFromTesting() []string {
	accepted := func(id string) bool { return in.acceptance(id, false) != "" }
	return probes.IDs(func(entry probes.Entry) bool {
		causes := skippedBecauseOf(in.Run, entry)
		wholeAPIs := !slices.ContainsFunc(causes, func(id string) bool { return probes.Find(id).Behaviour != probes.Exclusive })
		matters := decides(entry, in.Question.Strict) || findsTwoWriters(entry)
		return matters && slices.ContainsFunc(causes, accepted) && !wholeAPIs && !accepted(entry.ID)
	})
}

// byWholeRun returns the reasons that hold whatever was asked.
func (in inquiry) byWholeRun() (reasons []reason) {
	open := func(kind reasonKind, text string, ids ...string) {
		reasons = append(reasons, newReason(kind, results.GradeUntested, text, ids...))
	}
	if ids := Unjudged(in.Run); len(ids) > 0 {
		open(fromEvidence, "the rehearsal gave no answer for "+shortList(ids), ids...)
	}
	if stall := in.Run.Probe(probes.Responsive); stall != nil && stall.Status == results.Fail && in.acceptance(stall.ID, false) == "" {
		reasons = append(reasons, newCondition(stalled, stall.Summary+".", "The application must be able to wait that long.", stall.ID))
	}
	if !in.Run.Complete {
		open(unfinished, "the run did not finish")
	}
	for _, problem := range in.Run.Problems {
		open(unfinished, problem)
	}
	const oneHost = "one kernel took part, so nothing is known about locks between hosts"
	switch {
	case !anythingRan(in.Run) && !in.onlyLooked():
		open(unfinished, "no probe or benchmark gave an answer")
	case in.Run.CrossHost:
	case in.Question.AllowSameKernel && len(in.Demands) == 0 && !in.onlyLooked():
		reasons = append(reasons, newReason(oneKernel, results.GradePass, oneHost))
	default:
		open(oneKernel, oneHost)
	}
	return reasons
}
