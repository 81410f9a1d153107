package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/topic"
	"locktrial/internal/fault"
	"locktrial/internal/protocol/call"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Demand is an application that a question names, with the operator's limits among its rules.
type Demand struct {
	results.Profile
	// Aspects are those that decide the answer.
	Aspects []results.Aspect
}

// Demands are all the applications that a question names.
type Demands []Demand

// parseDemand reads one value of --for.
func parseDemand(spec string) (name string, aspects []results.Aspect) {
	name, aspect, narrowed := strings.Cut(strings.ToLower(spec), ":")
	if narrowed {
		return name, []results.Aspect{results.Aspect(aspect)}
	}
	return name, results.Aspects()
}

// DemandsOf returns the applications of a question. One that it has no profile for has no rules.
func DemandsOf(question results.Question) (demands Demands) {
	profiles := Profiles(question.Profiles...)
	for _, spec := range question.For {
		name, aspects := parseDemand(spec)
		at := slices.IndexFunc(demands, func(d Demand) bool { return d.Name == name })
		if at < 0 {
			profile := cmp.Or(find(profiles, name), &results.Profile{Name: name})
			at, demands = len(demands), append(demands, Demand{Profile: *profile})
		}
		demands[at].Aspects = distinct.Append(demands[at].Aspects, aspects...)
	}
	for i, demand := range demands {
		for _, rule := range limitRules(demand.Rules, question.Limits) {
			if len(demand.Rules) > 0 && len(rule.Needs) > 0 && slices.Contains(demand.Aspects, rule.Aspect) {
				demands[i].Rules = append(slices.Clip(demands[i].Rules), rule)
			}
		}
	}
	return demands
}

func checkApplications(specs []string, question results.Question) error {
	profiles := Profiles(question.Profiles...)
	for _, spec := range specs {
		name, aspects := parseDemand(spec)
		profile := find(profiles, name)
		switch {
		case profile == nil:
			var names []string
			for _, known := range profiles {
				names = append(names, known.Name)
			}
			return unknownProfile(fmt.Errorf("unknown application %q", name), name, names)
		case !slices.Contains(results.Aspects(), aspects[0]):
			err := fmt.Errorf("unknown aspect %q in %q", aspects[0], spec)
			return ui.WithHint(err, "the aspects are "+ui.List(results.Aspects()))
		case len(profile.Rules) > 0 && len(rulesOf(*profile, aspects...)) == 0:
			err := fmt.Errorf("%s has no %s rules, so there is nothing to judge", name, aspects[0])
			return ui.WithHint(err, "it has "+ui.List(AspectsOf(*profile)))
		}
	}
	return nil
}

// AspectsOf returns the aspects for which a profile has rules.
func AspectsOf(profile results.Profile) []results.Aspect {
	return where(results.Aspects(), func(aspect results.Aspect) bool { return len(rulesOf(profile, aspect)) > 0 })
}

// Covers reports whether an aspect of an application decides the answer.
func (ds Demands) Covers(application string, aspect results.Aspect) bool {
	return slices.ContainsFunc(ds, func(d Demand) bool {
		return d.Name == application && slices.Contains(d.Aspects, aspect)
	})
}

func (ds Demands) rules() (rules []results.Rule) {
	for _, demand := range ds {
		rules = append(rules, rulesOf(demand.Profile, demand.Aspects...)...)
	}
	return rules
}

func (ds Demands) lockAPIs() (apis []call.API) {
	for _, demand := range ds {
		apis = distinct.Append(apis, reliedOn(demand.Profile, rulesOf(demand.Profile, demand.Aspects...)...)...)
	}
	return apis
}

func (ds Demands) exclusionIDs() (ids []string) {
	for _, api := range ds.lockAPIs() {
		ids = distinct.Append(ids, exclusionProbes(api)...)
	}
	if usesFiles(ds.rules()) {
		ids = append(ids, probes.GeneratedFiles)
	}
	return ids
}

// Needs is what a run must include to answer a question.
type Needs struct {
	IDs []string // harmless probes and benchmarks
	// OptionalIDs take long, and count if they run, but no verdict waits for them: a thorough run adds them.
	OptionalIDs []string
	// MinSamples and MinTime say, by benchmark id, how long the limits need it to last.
	MinSamples map[string]int64
	MinTime    map[string]time.Duration
}

// Needs returns what the applications need.
func (ds Demands) Needs() Needs {
	needs := Needs{IDs: ds.exclusionIDs(), MinSamples: map[string]int64{}, MinTime: map[string]time.Duration{}}
	for _, rule := range ds.rules() {
		for _, id := range rule.Needs {
			needs.add(rule, id)
		}
	}
	return needs
}

func (n *Needs) add(rule results.Rule, id string) {
	switch kind := probes.Find(id).Kind; {
	case kind == probes.Fault, kind == probes.Soak:
		return
	case rule.Optional && probes.Find(id).Thorough:
		n.OptionalIDs = distinct.Append(n.OptionalIDs, id)
	default:
		n.IDs = distinct.Append(n.IDs, id)
	}
	if rule.P50 != 0 {
		n.MinSamples[id] = max(n.MinSamples[id], samplesForP50)
	}
	if rule.P99 != 0 {
		n.MinSamples[id] = results.SamplesForP99
	}
	if rule.Max != 0 {
		n.MinTime[id] = timeForMax
	}
}

// Faults returns the rehearsals that the applications need.
func (ds Demands) Faults() []results.FaultKind { return faultsNeeded(ds.rules()) }

func faultsNeeded(rules []results.Rule) []results.FaultKind {
	return where(fault.Kinds(), func(kind results.FaultKind) bool {
		return len(needed(rules, func(entry probes.Entry) bool { return entry.Fault == kind })) > 0
	})
}

// needed returns the chosen ids among those that the rules cannot do without.
func needed(rules []results.Rule, chosen func(probes.Entry) bool) (ids []string) {
	for _, rule := range rules {
		for _, id := range rule.Needs {
			if !rule.Optional && chosen(probes.Find(id)) {
				ids = distinct.Append(ids, id)
			}
		}
	}
	return ids
}

// dependencies returns the ids that can change the applications' verdicts on a run.
func (ds Demands) dependencies(run *results.Run) map[string]bool {
	ids := map[string]bool{probes.Responsive: true}
	for _, rule := range ds.rules() {
		for _, id := range needsIn(run, rule) {
			ids[id] = true
		}
	}
	for _, id := range ds.exclusionIDs() {
		ids[id] = true
	}
	for _, probe := range run.Probes {
		entry := probes.Find(probe.ID)
		breaks := slices.ContainsFunc(ds.lockAPIs(), func(api call.API) bool { return breaksAPI(probe, api) })
		if len(probe.Departures) > 0 {
			ids[probe.ID] = breaks || ds.harms(probe)
		} else if breaks || findsTwoWriters(entry) || probe.ID == probes.SoakJournal {
			ids[probe.ID] = true
		}
	}
	return ids
}

// findsTwoWriters holds for the probes in which an old holder writes to files other than the one that it had locked.
func findsTwoWriters(entry probes.Entry) bool {
	return entry.BearsOn == topic.Fencing && entry.API == ""
}
