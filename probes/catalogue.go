// Package probes declares what is asked of the storage: lock and filesystem probes, fault
// rehearsals and benchmarks. A declaration is the only source of its listing, docs and advice.
package probes

import (
	"slices"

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
}

var catalogue []Entry

// All returns the catalogue, in the order in which reports show it.
func All() []Entry { return slices.Clone(catalogue) }

// Find returns the entry with the given id.
func Find(id string) (Entry, bool) {
	for _, entry := range catalogue {
		if entry.ID == id {
			return entry, true
		}
	}
	return Entry{}, false
}
