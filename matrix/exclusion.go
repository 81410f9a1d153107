package matrix

import (
	"slices"
	"strings"
	"sync"

	"locktrial/internal/base/distinct"
	"locktrial/probes"
	"locktrial/results"
)

// twoHolders reports whether a probe failed because two processes held one lock.
func twoHolders(probe results.Probe) bool {
	if probe.Status != results.Fail {
		return false
	}
	// These traits ask whether two locks conflict at all, and no standard says that they must.
	mayShare := slices.Contains([]string{"flock.directory", "flock.excludes-fcntl", "ofd.excludes-fcntl"}, probe.ID)
	return !mayShare && slices.ContainsFunc(probe.Steps, results.Step.SecondHolder)
}

// testsExclusion reports whether a probe tries, in some situation, to take a lock that is held. It lists the
// lock probes that are about something else, so that a new probe counts unless it is added here.
func testsExclusion(entry probes.Entry) bool {
	aboutOtherThings := slices.ContainsFunc([]string{"coherent", "query", "abandoned-wait", "any-close"}, func(stem string) bool {
		return strings.HasPrefix(behaviour(entry.ID), stem)
	})
	return entry.Kind == probes.Lock && entry.Level != results.Trait && !entry.Thorough && !aboutOtherThings
}

// exclusionProbes has, for each lock API, the probes that together show that its locks stay exclusive.
var exclusionProbes = sync.OnceValue(func() map[string][]string {
	ids := map[string][]string{}
	for _, entry := range probes.All() {
		if testsExclusion(entry) {
			ids[subject(entry.ID)] = append(ids[subject(entry.ID)], entry.ID)
		}
	}
	// The kernel keeps lockf and OFD locks as it does fcntl's, so the costly races run for that API alone.
	ids["lockf"], ids["ofd"] = append(ids["lockf"], "fcntl.race-many-files"), append(ids["ofd"], "fcntl.race-many-files")
	return ids
})

// reliedOn returns the lock APIs that a rule relies on to be exclusive. Exclusion is judged under locking, and
// under failover only in a profile that has no locking rules.
func (p *Profile) reliedOn(rule Rule) (apis []string) {
	if rule.Optional || rule.Aspect != results.AspectLocking && len(p.rules(results.AspectLocking)) > 0 {
		return nil
	}
	for _, id := range rule.Needs {
		if entry, _ := probes.Find(id); entry.Kind != probes.Benchmark && len(exclusionProbes()[subject(id)]) > 0 {
			apis = distinct.Append(apis, subject(id))
		}
	}
	return apis
}

// LockAPIs returns the lock APIs that the profile's rules rely on to be exclusive.
func (p *Profile) LockAPIs() (apis []string) {
	for _, rule := range p.Rules {
		apis = distinct.Append(apis, p.reliedOn(rule)...)
	}
	return apis
}

// applyExclusion breaks a rule if any probe shows two holders of a lock that it relies on, or a race for that lock failed. A probe that failed
// in another way counts only in the rules that name it. It returns the ids that the run lacks.
func (j *judgement) applyExclusion(run *results.Run, rule Rule, api string) (absent []string) {
	// The other probes of an API that does not exclude at all are skipped, and have nothing to add.
	first := run.Probe(api + ".exclusive")
	neverExcludes := first != nil && first.Status == results.Fail
	var broken []string
	for _, probe := range run.Probes {
		entry, _ := probes.Find(probe.ID)
		lostRace := (entry.Race || entry.Kind == probes.Soak) && probe.Status == results.Fail
		if neverExcludes && probe.ID == first.ID || (twoHolders(probe) || lostRace) && (subject(probe.ID) == api || probe.ID == "fs.journal-through-soak" || slices.Contains(exclusionProbes()[api], probe.ID)) && entry.Fault == "" {
			broken = append(broken, probe.ID)
		}
	}
	said := func(r results.Reason) bool {
		return r.Grade == rule.gradeIfBroken() && slices.Contains(broken, r.Evidence)
	}
	if len(broken) > 0 && !slices.ContainsFunc(j.reasons, said) {
		j.addBroken(run, rule, broken)
	}
	for _, id := range exclusionProbes()[api] {
		entry, _ := probes.Find(id)
		if probe := run.Probe(id); probe == nil && existed(run, entry) || probe != nil && !answered(probe.Status) && (!neverExcludes || probe.Status != results.Skipped) {
			absent = append(absent, j.addOpen(run, id, Rule{}.observe(run, id).text)...)
		}
	}
	return absent
}

func answered(status results.Status) bool { return status == results.Pass || status == results.Fail }
