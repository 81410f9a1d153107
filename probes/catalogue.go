// Package probes declares what is asked of the storage: lock and filesystem probes, fault
// rehearsals and benchmarks. A declaration is the only source of its listing, docs and advice.
package probes

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"locktrial/internal/base/topic"
	"locktrial/internal/fault"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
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
	ID, Subject, Behaviour string
	// API is the subject, if that is a lock API.
	API     call.API
	Kind    Kind
	Level   results.Level // empty for a benchmark
	BearsOn topic.Topic
	// OnlyWhereNamed is for a probe of exclusion on which only some users of its API rely.
	OnlyWhereNamed bool
	// NeedNotConflict is for a probe of two locks that no standard sets against each other.
	NeedNotConflict bool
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
	// ManyLocks is for a race whose trials are locks that are held at once.
	ManyLocks bool
	// Seeded probes repeat their calls with the same seed.
	Seeded bool
	// OnOneHost is for an entry whose answer does not depend on a second host.
	OnOneHost bool
	// Since is the edition of the catalogue that added the entry. A run of an earlier edition could not include it.
	Since int
	// Fault is the rehearsal that a fault probe is part of.
	Fault results.FaultKind
	// Twin is a probe of another fault. A rule that needs the twin needs this probe too, if its fault was made.
	Twin string

	script scene.Script
}

// Script is for locktrial's own runner. A fault probe has none, since it is judged from its rehearsal's history.
func (e Entry) Script() scene.Script { return e.script }

// probe is one declaration. With APIs it stands for an entry for each, whose subject is the API.
type probe struct {
	Name      string
	APIs      []call.API
	Placement scene.Placement
	// Idle is as in scene.Script.
	Idle bool
	// These are as in Entry.
	Level                                                    results.Level
	BearsOn                                                  topic.Topic
	OnlyWhereNamed, NeedNotConflict, Thorough, Quick, Seeded bool
	Fault                                                    results.FaultKind
	Twin                                                     string
	// Ungated probes run even if their API fails to exclude. Also is a second API that must exclude.
	Ungated bool
	Also    call.API
	// Needs is as in Entry, for a probe without APIs.
	Needs []string
	// Stage is set for a race, which runs on all hosts.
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
		expand(Lock, exclusionProbes, releaseProbes, coherenceProbes, rangeProbes, conversionProbes, modelProbes, ownershipProbes, lockTraits, lockRaces, generatedLockProbes),
		expand(Filesystem, namespaceProbes, publishingProbes, accountProbes, storageProbes, unlockedProbes, filesystemTraits, filesystemRaces, generatedFileProbes),
		expand(Fault, faultProbes()),
		expand(Soak, soakProbes),
		expand(Benchmark, syncBenchmarks, lockBenchmarks),
	)
})

// faultProbes lists the probes that the faults declare.
func faultProbes() (all []probe) {
	for _, f := range fault.All() {
		for _, p := range f.Probes {
			declared := probe{
				Name: p.Name, Level: p.Level, BearsOn: p.BearsOn, Fault: f.Kind, Twin: p.Twin,
				Claim: p.Claim, Calls: p.Calls, Matters: p.Matters, Causes: p.Causes, Advice: p.Advice,
			}
			if at := slices.IndexFunc(all, func(other probe) bool { return other.Name == p.Twin }); at >= 0 {
				declared.Matters, declared.Causes = cmp.Or(p.Matters, all[at].Matters), cmp.Or(p.Causes, all[at].Causes)
				declared.Advice = cmp.Or(p.Advice, all[at].Advice)
			}
			if p.PerAPI {
				declared.APIs = fault.APIs()
			}
			all = append(all, declared)
		}
	}
	return all
}

func expand(kind Kind, groups ...[]probe) (entries []Entry) {
	for _, p := range slices.Concat(groups...) {
		entry := p.entry(kind)
		if p.APIs == nil {
			entry.Subject, entry.Behaviour, _ = strings.Cut(p.Name, ".")
			entries = append(entries, entry)
		}
		for _, api := range p.APIs {
			entry.ID, entry.Subject, entry.Behaviour = ID(api, p.Name), string(api), p.Name
			entry.API, entry.script.API, entry.Needs = api, api, nil
			if p.Twin != "" {
				entry.Twin = ID(api, p.Twin)
			}
			for _, used := range []call.API{api, p.Also} {
				if used != "" && !p.Ungated {
					entry.Needs = append(entry.Needs, ID(used, Exclusive))
				}
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

func (p probe) entry(kind Kind) Entry {
	if p.Stage > 0 {
		p.Placement = scene.AllHosts
	}
	return Entry{
		ID: p.Name, Kind: kind, Level: p.Level, BearsOn: p.BearsOn, Since: since(p.Name), Needs: p.Needs,
		OnlyWhereNamed: p.OnlyWhereNamed, NeedNotConflict: p.NeedNotConflict, OnOneHost: p.Placement == scene.OneHost,
		Thorough: p.Thorough, Quick: p.Quick, Seeded: p.Seeded, Fault: p.Fault, Twin: p.Twin,
		Race: p.Stage > 0, ManyLocks: p.Stage == manyLocksStage,
		Claim: p.Claim, Calls: p.Calls, Matters: p.Matters, Causes: p.Causes, Advice: p.Advice,
		script: scene.Script{
			Placement: p.Placement, Idle: p.Idle, FullWait: p.Level == core && p.Stage == 0, Stage: p.Stage,
			API: call.Fcntl, Run: p.Run,
		},
	}
}

// Exclusive is the behaviour that an API's other probes need.
const Exclusive = "exclusive"

// ID returns the id of a behaviour under one lock API.
func ID(api call.API, behaviour string) string { return string(api) + "." + behaviour }

// APIs lists the lock APIs.
func APIs() []call.API { return slices.Clone(allAPIs) }

// All returns the catalogue, in the order in which reports show it.
func All() []Entry { return slices.Clone(catalogue()) }

// Find returns the entry with the given id. For an id from a later release, its Kind is empty.
func Find(id string) Entry {
	if entry, known := byID()[id]; known {
		return entry
	}
	return Entry{ID: id, Subject: "other", Behaviour: id, BearsOn: topic.Features}
}

// IDs returns the ids of the chosen entries.
func IDs(chosen func(Entry) bool) (ids []string) {
	for _, entry := range catalogue() {
		if chosen(entry) {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// Suggest returns the hint for an id that does not exist.
func Suggest(id string) string {
	return "did you mean " + ui.Nearest(id, IDs(func(Entry) bool { return true })) + "? locktrial list shows them all"
}

var byID = sync.OnceValue(func() map[string]Entry {
	entries := map[string]Entry{}
	for _, entry := range catalogue() {
		entries[entry.ID] = entry
	}
	return entries
})
