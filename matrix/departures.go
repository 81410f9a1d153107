package matrix

import (
	"slices"

	"locktrial/internal/base/topic"
	"locktrial/internal/generated"
	"locktrial/internal/protocol/call"
	"locktrial/probes"
	"locktrial/results"
)

// harmsTopics has what each harm of a generated program bears on. The rest bear on what their probe does.
var harmsTopics = map[results.Harm]topic.Topic{
	results.TwoHolders: topic.Exclusion, results.TwoWinners: topic.Exclusion, results.WrongData: topic.Coherence,
}

// rulesUsing returns those of the rules that show an application to make a kind of call.
func rulesUsing(rules []results.Rule, api call.API, feature generated.Feature) []results.Rule {
	return where(rules, func(rule results.Rule) bool {
		return slices.ContainsFunc(feature.Probes, func(name string) bool {
			return slices.Contains(rule.Needs, probes.Named(api, name))
		})
	})
}

// ruleBrokenBy returns the rule that a departure breaks, if the application makes all the calls that it takes.
func ruleBrokenBy(profile results.Profile, api call.API, departure results.Departure) (broken results.Rule, found bool) {
	var about []results.Rule
	// Whoever locks far ranges is in danger from two holders there, by whatever other calls they were found.
	if departure.Harm == results.TwoHolders && slices.Contains(departure.Uses, generated.FarRanges) {
		departure.Uses = []results.Feature{generated.FarRanges}
	}
	for _, name := range departure.Uses {
		feature := generated.Find(name)
		using := rulesUsing(profile.Rules, api, feature)
		if len(using) == 0 && len(feature.Probes) > 0 {
			return results.Rule{}, false
		}
		// Every rule that makes these calls is broken, so the strictest speaks.
		slices.SortStableFunc(using, func(a, b results.Rule) int { return results.Compare(gradeIfBroken(b), gradeIfBroken(a)) })
		about = append(about, using[:min(len(using), 1)]...)
	}
	if api != "" {
		relying := where(profile.Rules, func(rule results.Rule) bool { return slices.Contains(reliedOn(profile, rule), api) })
		if len(relying) == 0 {
			return results.Rule{}, false
		}
		about = append(about, relying[0])
	}
	if len(about) == 0 {
		return results.Rule{}, false
	}
	if departure.Harm == results.TwoWinners {
		about[0].Condition = "" // such a condition is for storage that lacks the call
		return about[0], true
	}
	// A condition that keeps the application from one of the calls keeps it from the failure.
	return about[max(slices.IndexFunc(about, func(rule results.Rule) bool { return rule.Condition != "" }), 0)], true
}

// harms reports whether any of a probe's departures counts against an application.
func (ds Demands) harms(probe results.Probe) bool {
	return slices.ContainsFunc(ds, func(demand Demand) bool {
		return slices.ContainsFunc(probe.Departures, func(departure results.Departure) bool {
			rule, found := ruleBrokenBy(demand.Profile, probes.Find(probe.ID).API, departure)
			return found && slices.Contains(demand.Aspects, rule.Aspect)
		})
	})
}

// usesFiles reports whether some of the rules are about calls that generated programs make without a lock.
func usesFiles(rules []results.Rule) bool {
	return slices.ContainsFunc(generated.WithoutLocks(), func(feature generated.Feature) bool {
		return len(rulesUsing(rules, "", feature)) > 0
	})
}

// applyDepartures holds what generated programs found against an aspect. What breaks a lock API for all who use it
// is left to applyExclusion.
func (j *judgement) applyDepartures(profile results.Profile, aspect results.Aspect) {
	for _, probe := range j.Run.Probes {
		for _, departure := range probe.Departures {
			rule, found := ruleBrokenBy(profile, probes.Find(probe.ID).API, departure)
			if !found || rule.Aspect != aspect || generated.BreaksAPI(departure) {
				continue
			}
			text := detailed(probe.ID+" failed", departure.Summary) + "."
			switch accepted := j.acceptance(probe.ID, true); {
			case accepted != "":
				j.add(newReason(acceptedFailure, results.GradeAccepted, text+" That is "+accepted+".", probe.ID))
			case departure.Harm == results.BlockedTry:
				const condition = "The application must be able to wait for a lock that it only tries."
				j.add(newCondition(fromEvidence, text, condition, probe.ID))
			case rule.Condition != "":
				j.add(newCondition(fromEvidence, text, rule.Condition, probe.ID))
			default:
				j.add(newReason(fromEvidence, results.GradeFail, text+" "+rule.Why, probe.ID))
			}
		}
	}
	if entry := probes.Find(probes.GeneratedFiles); usesFiles(rulesOf(profile, aspect)) && existed(j.Run, entry) {
		if seen := observe(j.Run, results.Rule{}, entry.ID); !seen.status.Answered() {
			j.addOpen(entry.ID, seen.text)
		}
	}
}
