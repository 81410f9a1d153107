package matrix

import (
	"fmt"
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/internal/fault"
	"locktrial/internal/protocol/call"
	"locktrial/internal/race"
	"locktrial/probes"
	"locktrial/results"
)

// judgement holds one aspect of an application against the evidence.
type judgement struct {
	inquiry
	reasons []reason
	// absent lists the ids that the run lacks, and unmade the faults that it did not try.
	absent []string
	unmade []results.FaultKind
}

func (j *judgement) add(r reason) {
	if !slices.ContainsFunc(j.reasons, func(earlier reason) bool { return earlier.Reason == r.Reason }) {
		j.reasons = append(j.reasons, r)
	}
}

// judge returns the reasons why an aspect does not simply pass, the worst first.
func (in inquiry) judge(profile results.Profile, aspect results.Aspect) []reason {
	j, rules := &judgement{inquiry: in}, rulesOf(profile, aspect)
	if j.addOlderFailures(profile, aspect); len(profile.Rules) == 0 {
		j.add(newReason(rulesMissing, results.GradeUntested, "the run does not have the rules of "+profile.Name))
	} else if len(rules)+len(j.reasons) == 0 {
		return nil
	}
	for _, note := range profile.Notes {
		if note.RulesOut && isAbout(note, in.Run) {
			j.add(newReason(ruledOut, results.GradeFail, note.Text))
		}
	}
	for _, rule := range rules {
		j.apply(rule)
	}
	for _, rule := range rules {
		for _, api := range reliedOn(profile, rule) {
			j.applyExclusion(rule, api)
		}
	}
	j.applyDepartures(profile, aspect)
	if aspect != results.AspectLatency && has(in.Run, probes.SoakJournal, results.Fail) {
		j.apply(results.Rule{Needs: []string{probes.SoakJournal}, Why: "Every application needs its synced data."})
	}
	if aspect == results.AspectFailover && unfenced(in.Run) {
		j.addTwoWriters()
	}
	if len(j.absent) > 0 {
		j.add(newReason(fromEvidence, results.GradeUntested, "not run: "+shortList(j.absent), j.absent...))
	}
	if len(j.unmade) > 0 {
		j.addUnmade(profile)
	}
	if !in.Run.CrossHost {
		j.add(newReason(oneKernel, results.GradeUntested, "one host only: the run shows nothing about a second host"))
	}
	slices.SortStableFunc(j.reasons, func(a, b reason) int { return results.Compare(b.Grade, a.Grade) })
	// Beside a failure the rest is mostly its echo.
	if worstGrade(j.reasons) == results.GradeFail {
		j.reasons = where(j.reasons, func(r reason) bool { return r.Grade == results.GradeFail })
	}
	for i := range j.reasons {
		j.reasons[i].application, j.reasons[i].Aspect = profile.Name, aspect
	}
	return j.reasons
}

// addOlderFailures is for an application whose profile came from a file that an older run did not save.
func (j *judgement) addOlderFailures(profile results.Profile, aspect results.Aspect) {
	for _, failure := range profile.Failures {
		if failure.Aspect == aspect {
			j.add(newReason(rulesMissing, results.GradeFail, failure.Text, failure.Evidence))
		}
	}
}

// apply holds the evidence against one rule.
func (j *judgement) apply(rule results.Rule) {
	if rule.Open != "" {
		found := newReason(noProbe, results.GradeUntested, rule.Why)
		found.settle = fmt.Sprintf("%s Then remove the rules named %s from the profile.", rule.Open, rule.Name)
		j.add(found)
	} else if len(rule.Needs) == 0 {
		j.add(newCondition(fromEvidence, rule.Why, rule.Condition))
	}
	var broken []string
	for _, id := range needsIn(j.Run, rule) {
		seen, entry, accepted := observe(j.Run, rule, id), probes.Find(id), j.acceptance(id, true)
		switch {
		case seen.status == results.Pass && hiddenFromRun(j.Run, entry):
			j.addHiddenByRoot(rule, id)
		case seen.status == results.Pass, seen.status == results.Skipped && rule.Optional:
		case accepted != "" && (seen.status == results.Fail || skippedForFailure(j.Run, entry)):
			j.add(newReason(acceptedFailure, results.GradeAccepted, seen.text+". That is "+accepted+".", id))
		case seen.status == results.Fail:
			broken = append(broken, id)
		case entry.Fault != "" && !attempted(j.Run, entry.Fault):
			j.unmade = distinct.Append(j.unmade, entry.Fault)
		default:
			j.addOpen(id, seen.text)
		}
	}
	if len(broken) > 0 {
		j.addBroken(rule, broken)
	}
}

// applyExclusion breaks a rule if the lock API that it relies on does not exclude, whichever probe shows that.
func (j *judgement) applyExclusion(rule results.Rule, api call.API) {
	var broken []string
	for _, probe := range j.Run.Probes {
		if breaksAPI(probe, api) {
			broken = append(broken, probe.ID)
		}
	}
	said := slices.ContainsFunc(j.reasons, func(r reason) bool {
		return slices.Contains(broken, r.Evidence) && results.Compare(r.Grade, gradeIfBroken(rule)) >= 0
	})
	if len(broken) > 0 && !said {
		j.addBroken(rule, broken)
	}
	for _, id := range exclusionProbes(api) {
		// The other probes of an API that does not exclude at all are skipped, and have nothing to add.
		seen, entry := observe(j.Run, results.Rule{}, id), probes.Find(id)
		// Generated programs only add to what the named probes show, so a run from before them keeps its verdicts.
		tooOld := entry.Behaviour == probes.Generated && !existed(j.Run, entry)
		unclear := seen.status == results.Fail && race.MayBeTwoHolders(*j.Run.Probe(id))
		if !seen.status.Answered() && !skippedForFailure(j.Run, entry) && !tooOld || unclear {
			j.addOpen(id, seen.text)
		}
	}
}

// addOpen notes that an id gave no answer. All those that the run lacks share one reason.
func (j *judgement) addOpen(id, text string) {
	if inRun(j.Run, id) {
		j.add(newReason(fromEvidence, results.GradeUntested, text, id))
	} else {
		j.absent = distinct.Append(j.absent, id)
	}
}

func gradeIfBroken(rule results.Rule) results.Grade {
	if rule.Condition == "" {
		return results.GradeFail
	}
	return results.GradeConditional
}

func (j *judgement) addBroken(rule results.Rule, broken []string) {
	kind, text := fromEvidence, observe(j.Run, rule, broken[0]).text
	if observe(j.Run, results.Rule{}, broken[0]).status != results.Fail {
		kind = overLimit
	}
	if len(broken) > 1 {
		text += " (also " + shortList(broken[1:]) + ")"
	}
	// No condition makes up for a benchmark that met an I/O error.
	if rule.Condition == "" || slices.ContainsFunc(broken, func(id string) bool { return failedBenchmark(j.Run, id) }) {
		j.add(newReason(kind, results.GradeFail, text+". "+rule.Why, broken...))
	} else {
		j.add(newCondition(kind, text+".", rule.Condition, broken...))
	}
}

// addHiddenByRoot states the rule's condition, which is safe whatever the answer. A rule without one is untested.
func (j *judgement) addHiddenByRoot(rule results.Rule, id string) {
	text := id + " ran as root, which hides faults of accounts; --user tests it."
	if rule.Condition != "" {
		j.add(newCondition(hiddenByRoot, text, rule.Condition, id))
	} else {
		j.add(newReason(hiddenByRoot, results.GradeUntested, text, id))
	}
}

// addTwoWriters holds whatever the rules say. A rule that has its own condition for it only lends its words.
func (j *judgement) addTwoWriters() {
	found := j.twoWritersReason()
	at := slices.IndexFunc(j.reasons, func(r reason) bool {
		return r.Grade == results.GradeConditional && findsTwoWriters(probes.Find(r.Evidence))
	})
	if at < 0 {
		j.add(found)
		return
	}
	j.reasons[at].kind, j.reasons[at].Grade = found.kind, found.Grade
}

// addUnmade leaves each fault that was not made open, unless it is taken on trust or cannot happen to this storage.
// The failover is never taken wholly on trust.
func (j *judgement) addUnmade(profile results.Profile) {
	essential := essentialFaults(profile)
	rehearsed := slices.ContainsFunc(fault.All(), func(f fault.Fault) bool {
		return attempted(j.Run, f.Kind) && (slices.Contains(essential, f.Kind) || slices.Contains(essential, f.StandsFor))
	})
	if !rehearsed {
		kind := suitable(j.Run, essential)
		found := newReason(noFailover, results.GradeUntested, "not rehearsed: it needs --fault "+orList(essential))
		found.fault = kind
		j.add(found)
		j.unmade = slices.DeleteFunc(j.unmade, func(other results.FaultKind) bool { return other == kind })
	}
	for _, kind := range j.unmade {
		f := fault.Find(kind)
		found := newReason(notMade, results.GradeUntested, fmt.Sprintf("--fault %s was neither made nor assumed", kind))
		if slices.Contains(j.Question.Assumed, kind) {
			found = newCondition(assumed, fmt.Sprintf("--fault %s is taken on trust.", kind), "Make sure that "+f.Assumption+".")
		}
		if found.fault = kind; f.AppliesTo(j.Run.Hosts) {
			j.add(found)
		}
	}
}

// essentialFaults returns those of which one must be made. Unless the profile says, they are those that lose the holder.
func essentialFaults(profile results.Profile) []results.FaultKind {
	named := faultsNeeded(profile.Rules)
	if len(profile.RehearseOneOf) > 0 {
		return profile.RehearseOneOf
	} else if losing := where(named, among(holderFaults())); len(losing) > 0 {
		return losing
	}
	return named
}
