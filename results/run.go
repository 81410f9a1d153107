// Package results defines the run file: the evidence that a run gathered, from which every
// report and verdict is derived. Durations are nanoseconds on one monotonic clock.
package results

import (
	"slices"
	"time"
)

// Format is the version of the run file that this release writes.
const Format = 1

// Run is one run of locktrial against one shared directory.
type Run struct {
	Format int    `json:"format"`
	Tool   string `json:"tool,omitempty"` // the version that made the run
	// Catalogue is the edition of the list of probes that the release had. It is absent for the first.
	Catalogue int           `json:"catalogue,omitempty"`
	ID        string        `json:"id,omitempty"` // names the run's .locktrial-ID directory
	Label     string        `json:"label"`
	Started   time.Time     `json:"started"`
	Duration  time.Duration `json:"duration_ns,omitempty"`
	// Complete is false when the run was interrupted or lost a host.
	Complete bool `json:"complete"`
	// CrossHost is true when at least two kernels provably took part.
	CrossHost bool     `json:"cross_host"`
	Settings  Settings `json:"settings,omitzero"`
	// Problems are faults of the set-up, never of the storage: a lost host, a directory left behind.
	Problems []string `json:"problems,omitempty"`

	Hosts      []Host      `json:"hosts"`
	Probes     []Probe     `json:"probes"`
	Benchmarks []Benchmark `json:"benchmarks"`
	Faults     []Fault     `json:"faults,omitempty"`
	// Unmade lists the faults that a qualification wanted, and did not make.
	Unmade []Unmade `json:"unmade,omitempty"`
	// Resumed names the steps that a qualification took over from an earlier command, which began at Started.
	Resumed []string `json:"resumed,omitempty"`
	// Soaks has one entry for a soak, and may have more after a merge.
	Soaks []Soak `json:"soaks,omitempty"`
	// Check is set in a file of locktrial check.
	Check *Checked `json:"check,omitempty"`
	// Watch is set in a file of locktrial watch, which has no probes.
	Watch  *Watch  `json:"watch,omitempty"`
	Traces []Trace `json:"traces"`
	// Verdicts is derived from the rest, and reports compute it again.
	Verdicts []Verdict `json:"verdicts"`
	// Result is derived too. It is the answer to the question in Settings.
	Result Result `json:"result,omitzero"`
}

// Result is what heads a report on the run.
type Result struct {
	Headline string `json:"headline"`
	Status   Status `json:"status"`
	// Scope says what the headline covers, and what it does not.
	Scope []string `json:"scope,omitempty"`
	// Strength says how rare a fault the races would have found.
	Strength []string `json:"strength,omitempty"`
	Why      []string `json:"why,omitempty"`
	// Changed says where flags made the question differ from the one that the run had saved.
	Changed []string `json:"changed,omitempty"`
}

// Settings is what it takes to repeat a run.
type Settings struct {
	Seed uint64 `json:"seed,omitempty"`
	// Strict repeats that of the Question.
	Strict   bool `json:"strict,omitempty"`
	Thorough bool `json:"thorough,omitempty"`
	// RaceTime and BenchTime are set if a flag replaced the default.
	RaceTime  time.Duration `json:"race_time_ns,omitempty"`
	BenchTime time.Duration `json:"bench_time_ns,omitempty"`
	// Only holds the ids that --only and --for asked for. If it is empty, the run was asked about all locks.
	Only []string `json:"only,omitempty"`
	// Reach holds the words that follow "locktrial" to reach the same storage again, without secrets:
	// the command, its connection flags, then the targets. Further flags go after the first word.
	Reach []string `json:"reach,omitempty"`
	// Question is what the run was asked. A report answers it again.
	Question Question `json:"question,omitzero"`
}

// Probe returns the result with the given id, or nil if that probe was not part of the run.
func (r *Run) Probe(id string) *Probe {
	for i := range r.Probes {
		if r.Probes[i].ID == id {
			return &r.Probes[i]
		}
	}
	return nil
}

// TwoWriters reports whether a fault showed two hosts writing to the store at once.
func (r *Run) TwoWriters() bool {
	return slices.ContainsFunc(r.Faults, func(fault Fault) bool { return fault.Overlap.Writes > 0 }) ||
		slices.ContainsFunc(r.Probes, func(probe Probe) bool { return probe.Measures[LateWrites] > 0 })
}

// HostNames lists the hosts by the names that the user gave them.
func (r *Run) HostNames() (names []string) {
	for _, host := range r.Hosts {
		names = append(names, host.Name)
	}
	return names
}
