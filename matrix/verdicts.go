package matrix

import (
	"slices"

	"locktrial/results"
)

// Profiles returns every profile that the answer has a verdict for.
func (a Answer) Profiles() []results.Profile {
	profiles := Profiles(a.Question.Profiles...)
	for _, demand := range a.Demands {
		profiles = replacing(profiles, demand.Profile)
	}
	return profiles
}

// Verdicts grades every application, whether it was named or not.
func (a Answer) Verdicts() (verdicts []results.Verdict) {
	for _, profile := range a.Profiles() {
		verdict := results.Verdict{
			Application: profile.Name, TakesNoLock: profile.TakesNoLock, Reasons: []results.Reason{},
			Notes: slices.Concat(notesOn(a.Run, profile), takeoverNotes(a.Run, profile)),
		}
		grade := func(aspect results.Aspect) results.Grade {
			reasons := a.judge(profile, aspect)
			if aspect == results.AspectLocking && worstGrade(reasons) != results.GradeFail {
				reasons = append(a.bySettingsFor(profile), reasons...)
			}
			if len(reasons)+len(rulesOf(profile, aspect)) == 0 {
				return results.GradeNA
			}
			for _, r := range reasons {
				verdict.Reasons = append(verdict.Reasons, r.Reason)
			}
			return worstGrade(reasons)
		}
		verdict.Locking = grade(results.AspectLocking)
		verdict.Failover = grade(results.AspectFailover)
		verdict.Latency = grade(results.AspectLatency)
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}

// Saved returns the run as its file holds it: with this question, its answer, and the verdicts.
func (a Answer) Saved() *results.Run {
	run := *a.Run
	run.Settings.Question, run.Settings.Strict, run.Result = a.Question, a.Question.Strict, a.Result
	if run.Watch != nil {
		return &run
	}
	run.Result.Why, run.Verdicts = slices.Concat(a.Why, a.Unrehearsed()), a.Verdicts()
	// Format 1 gains no grade. The reasons say who accepted what.
	inFormat1 := func(grade *results.Grade) {
		if *grade == results.GradeAccepted {
			*grade = results.GradeConditional
		}
	}
	for i := range run.Verdicts {
		verdict := &run.Verdicts[i]
		inFormat1(&verdict.Locking)
		inFormat1(&verdict.Failover)
		inFormat1(&verdict.Latency)
		for j := range verdict.Reasons {
			inFormat1(&verdict.Reasons[j].Grade)
		}
	}
	return &run
}
