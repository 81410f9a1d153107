// Package probes declares what is asked of the storage: lock and filesystem probes, fault
// rehearsals and benchmarks. A declaration is the only source of its listing, docs and advice.
package probes

import (
	"slices"
	"sync"

	"locktrial/internal/call"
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
	// Fault is the rehearsal that a fault probe is part of.
	Fault results.FaultKind

	script scene.Script
}

// Script is for locktrial's own runner. A fault probe has none, since its rehearsal decides it.
func (e Entry) Script() scene.Script { return e.script }

// probe is one declaration. With APIs it stands for an entry for each, whose subject is the API.
type probe struct {
	Name  string
	APIs  []call.API
	Level results.Level
	Cast  scene.Cast
	// Idle, Thorough, Quick and Fault are as in Entry and scene.Script.
	Idle, Thorough, Quick bool
	Fault                 results.FaultKind
	// Ungated probes run even if their API fails to exclude. Also is a second API that must exclude.
	Ungated bool
	Also    call.API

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
		expand(Lock, exclusionProbes, releaseProbes, coherenceProbes, rangeProbes, conversionProbes, modelProbes, ownershipProbes, lockTraits),
		expand(Filesystem, namespaceProbes, storageProbes, filesystemTraits),
		expand(Fault, faultProbes),
		expand(Benchmark, syncBenchmarks, lockBenchmarks),
	)
})

func expand(kind Kind, groups ...[]probe) []Entry {
	var entries []Entry
	for _, p := range slices.Concat(groups...) {
		entry := Entry{
			ID: p.Name, Kind: kind, Level: p.Level, Thorough: p.Thorough, Quick: p.Quick, Fault: p.Fault,
			Claim: p.Claim, Calls: p.Calls, Matters: p.Matters, Causes: p.Causes, Advice: p.Advice,
			script: scene.Script{Cast: p.Cast, Idle: p.Idle, Patient: p.Level == core, API: call.Fcntl, Run: p.Run},
		}
		if p.APIs == nil {
			entries = append(entries, entry)
		}
		for _, api := range p.APIs {
			entry.ID, entry.script.API, entry.Needs = string(api)+"."+p.Name, api, nil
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
	for _, entry := range catalogue() {
		if entry.ID == id {
			return entry, true
		}
	}
	return Entry{}, false
}
