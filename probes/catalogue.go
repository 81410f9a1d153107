// Package probes declares what is asked of the storage: lock and filesystem probes, fault
// rehearsals and benchmarks. A declaration is the only source of its listing, docs and advice.
package probes

import (
	"slices"
	"sync"

	"locktrial/internal/fault"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/results"
)

// Kind is the table of the catalogue that an entry belongs to.
type Kind string

// The kinds.
const (
	Lock       Kind = "lock"
	Filesystem Kind = "filesystem"
	Fault      Kind = "fault"
	Soak       Kind = "soak"
	Benchmark  Kind = "benchmark"
)

// Entry describes one probe or benchmark.
type Entry struct {
	// ID is SUBJECT.BEHAVIOUR. The subject is flock, fcntl, lockf, ofd, fs or sync.
	ID    string
	Kind  Kind
	Level results.Level // empty for a benchmark
	// Claim is what holds when it passes; for a benchmark, the pattern.
	Claim string
	// Calls says what it does, Matters who depends on it, Causes why it is known to fail, and
	// Advice what to do then.
	Calls, Matters, Causes, Advice string
	// Needs lists the probes that must pass before this one means anything.
	Needs []string
	// Thorough probes run only with --thorough, or when named.
	Thorough bool
	// Quick benchmarks are the ones that run by default.
	Quick bool
	// Race probes repeat their calls at full speed, to find a fault that comes at random.
	Race bool
	// Since is the edition of the catalogue that added the entry. A run of an earlier edition could not include it.
	Since int
	// Fault is the rehearsal that a fault probe is part of.
	Fault results.FaultKind

	script scene.Script
}

// Script is for locktrial's own runner. A fault probe has none, since it is judged from its rehearsal's history.
func (e Entry) Script() scene.Script { return e.script }

// probe is one declaration. With APIs it stands for an entry for each, whose subject is the API.
type probe struct {
	Name      string
	APIs      []call.API
	Level     results.Level
	Placement scene.Placement
	// Idle, Thorough, Quick and Fault are as in Entry and scene.Script.
	Idle, Thorough, Quick bool
	Fault                 results.FaultKind
	// Ungated probes run even if their API fails to exclude. Also is a second API that must exclude.
	Ungated bool
	Also    call.API
	// Needs is as in Entry, for a probe without APIs.
	Needs []string
	// Stage is set for a race.
	Stage scene.Stage

	Claim, Calls, Matters, Causes, Advice string

	Run func(*scene.Scene)
}

var (
	allAPIs     = []call.API{call.Flock, call.Fcntl, call.Lockf, call.OFD}
	rangeAPIs   = []call.API{call.Fcntl, call.Lockf, call.OFD}
	recordAPIs  = []call.API{call.Fcntl, call.OFD}
	sharingAPIs = []call.API{call.Flock, call.Fcntl, call.OFD}
	familyAPIs  = []call.API{call.Flock, call.Fcntl}
	onlyFcntl   = []call.API{call.Fcntl}
	onlyFlock   = []call.API{call.Flock}
)

var catalogue = sync.OnceValue(func() []Entry {
	return slices.Concat(
		expand(Lock, exclusionProbes, releaseProbes, coherenceProbes, rangeProbes, conversionProbes, modelProbes, ownershipProbes, lockTraits, lockRaces),
		expand(Filesystem, namespaceProbes, accountProbes, storageProbes, filesystemTraits, filesystemRaces),
		expand(Fault, faultProbes()),
		expand(Soak, soakProbes),
		expand(Benchmark, syncBenchmarks, lockBenchmarks),
	)
})

// faultProbes lists the probes that the faults declare.
func faultProbes() (all []probe) {
	for _, f := range fault.All() {
		for _, p := range f.Probes {
			declared := probe{Name: p.Name, Level: p.Level, Fault: f.Kind, Claim: p.Claim, Calls: p.Calls, Matters: p.Matters, Causes: p.Causes, Advice: p.Advice}
			if p.PerAPI {
				declared.APIs = fault.APIs()
			}
			all = append(all, declared)
		}
	}
	return all
}

func expand(kind Kind, groups ...[]probe) []Entry {
	var entries []Entry
	for _, p := range slices.Concat(groups...) {
		entry := Entry{
			ID: p.Name, Kind: kind, Level: p.Level, Thorough: p.Thorough, Quick: p.Quick, Fault: p.Fault, Needs: p.Needs,
			Race: p.Stage.Order > 0, Since: since(p.Name),
			Claim: p.Claim, Calls: p.Calls, Matters: p.Matters, Causes: p.Causes, Advice: p.Advice,
			script: scene.Script{Placement: p.Placement, Idle: p.Idle, FullWait: p.Level == core && p.Stage.Order == 0, Stage: p.Stage, API: call.Fcntl, Run: p.Run},
		}
		if p.APIs == nil {
			entries = append(entries, entry)
		}
		for _, api := range p.APIs {
			entry.ID, entry.script.API, entry.Needs = string(api)+"."+p.Name, api, nil
			entry.script.Stage = stageFor(p.Stage, api)
			for _, used := range []call.API{api, p.Also} {
				if used != "" && !p.Ungated {
					entry.Needs = append(entry.Needs, string(used)+".exclusive")
				}
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// All returns the catalogue, in the order in which reports show it.
func All() []Entry { return slices.Clone(catalogue()) }

// Find returns the entry with the given id.
func Find(id string) (Entry, bool) {
	entry, found := byID()[id]
	return entry, found
}

var byID = sync.OnceValue(func() map[string]Entry {
	entries := map[string]Entry{}
	for _, entry := range catalogue() {
		entries[entry.ID] = entry
	}
	return entries
})
