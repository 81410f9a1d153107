package matrix

import (
	"cmp"
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/topic"
	"locktrial/internal/generated"
	"locktrial/internal/protocol/call"
	"locktrial/internal/race"
	"locktrial/probes"
	"locktrial/results"
)

// twoHolders reports whether a probe's transcript shows that two processes held one lock.
func twoHolders(probe results.Probe) bool {
	return probe.Status == results.Fail && !probes.Find(probe.ID).NeedNotConflict &&
		slices.ContainsFunc(probe.Steps, results.Step.SecondHolder)
}

// breaksExclusion reports whether a probe failed in a way that lets two processes hold one lock, or win one name.
func breaksExclusion(probe results.Probe) bool {
	return twoHolders(probe) || probe.Status == results.Fail && TopicOf(probe) == topic.Exclusion
}

// TopicOf returns what a result bears on. A probe of exclusion that met only stale data has found a fault of coherence.
func TopicOf(probe results.Probe) topic.Topic {
	if race.OnlyStale(probe) {
		return topic.Coherence
	} else if len(probe.Departures) > 0 {
		return cmp.Or(harmsTopics[probe.Departures[0].Harm], probes.Find(probe.ID).BearsOn)
	}
	return probes.Find(probe.ID).BearsOn
}

// testsExclusion holds for the probes of every default run that try to take a lock which is held.
func testsExclusion(entry probes.Entry) bool {
	triesHeldLock := entry.BearsOn == topic.Exclusion || entry.BearsOn == topic.Locking
	return entry.Kind == probes.Lock && triesHeldLock && !entry.Thorough && !entry.OnlyWhereNamed
}

// speaksFor reports whether a probe tests the locks of an API. The kernel keeps lockf and OFD locks as it does fcntl's,
// so the costliest probes run for fcntl alone.
func speaksFor(entry probes.Entry, api call.API) bool {
	if entry.API == call.Fcntl && (api == call.Lockf || api == call.OFD) {
		return entry.Kind == probes.Soak || entry.ID == "fcntl.race-many-files"
	}
	return entry.API == api
}

// exclusionProbes returns the probes that together show that the locks of an API stay exclusive.
func exclusionProbes(api call.API) []string {
	return probes.IDs(func(entry probes.Entry) bool { return testsExclusion(entry) && speaksFor(entry, api) })
}

// breaksAPI reports whether a probe's failure concerns all who rely on a lock API while no fault is made.
func breaksAPI(probe results.Probe, api call.API) bool {
	if probe.Status != results.Fail {
		return false
	}
	switch entry := probes.Find(probe.ID); {
	case entry.Kind == "": // it is from a later release, so it may be of any API
		return twoHolders(probe)
	case entry.ID == probes.NewFileShared:
		return true // each host would lock a file of its own, by any API
	case entry.Kind == probes.Fault, !speaksFor(entry, api):
		return false
	case OnlyFarRanges(probe):
		return false
	case entry.OnlyWhereNamed:
		return twoHolders(probe)
	}
	return breaksExclusion(probe)
}

// OnlyFarRanges reports whether generated programs found two holders, but only in ranges beyond 2 GiB.
func OnlyFarRanges(probe results.Probe) bool {
	return len(probe.Departures) > 0 && probe.Departures[0].Harm == results.TwoHolders && !slices.ContainsFunc(probe.Departures, generated.BreaksAPI)
}

// reliedOn returns the lock APIs that some of a profile's rules rely on to be exclusive. That is judged under locking,
// and under another aspect only in a profile that has no locking rules.
func reliedOn(profile results.Profile, rules ...results.Rule) (apis []call.API) {
	if len(rulesOf(profile, results.AspectLocking)) > 0 {
		rules = rulesOf(results.Profile{Rules: rules}, results.AspectLocking)
	}
	for _, id := range needed(rules, func(entry probes.Entry) bool { return entry.Kind != probes.Benchmark }) {
		if api := probes.Find(id).API; api != "" {
			apis = distinct.Append(apis, api)
		}
	}
	return apis
}

// LockAPIs returns the lock APIs that a profile relies on to be exclusive.
func LockAPIs(profile results.Profile) []call.API { return reliedOn(profile, profile.Rules...) }

// Exclusion returns the result that says most about whether an API's locks exclude: one that shows that they do not,
// or else one that gave no answer, or else its plainest probe. It is nil if the run has none.
func Exclusion(run *results.Run, api call.API) *results.Probe {
	shown := run.Probe(probes.ID(api, probes.Exclusive))
	for i, probe := range run.Probes {
		entry := probes.Find(probe.ID)
		if breaksAPI(probe, api) || entry.API == api && twoHolders(probe) {
			return &run.Probes[i]
		} else if entry.API == api && testsExclusion(entry) && probe.Status == results.Inconclusive {
			shown = &run.Probes[i]
		}
	}
	return shown
}
