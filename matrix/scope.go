package matrix

import (
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/fault"
	"locktrial/probes"
	"locktrial/results"
)

// decides reports whether the outcome of a run without demands must wait for an entry's answer.
func decides(entry probes.Entry, strict bool) bool {
	return entry.Kind == probes.Benchmark || entry.Level == results.Core || testsExclusion(entry) || strict && entry.Level == results.Standard
}

// lacks reports whether the run left an entry out. A core probe that was skipped counts as left out,
// and so does a test of exclusion.
func lacks(run *results.Run, entry probes.Entry) bool {
	probe := run.Probe(entry.ID)
	return !inRun(run, entry.ID) || probe != nil && probe.Status == results.Skipped && decides(entry, false) && !excused(run, entry)
}

// excused reports whether a failure explains why an entry was skipped: it needs a lock that does not exclude,
// or a takeover that did not happen.
func excused(run *results.Run, entry probes.Entry) bool {
	failed := func(id string) bool { probe := run.Probe(id); return probe != nil && probe.Status == results.Fail }
	if slices.ContainsFunc(entry.Needs, failed) {
		return true
	}
	for _, api := range fault.APIs() {
		uses := subject(entry.ID) == "fs" || subject(entry.ID) == string(api)
		if uses && !failed(string(api)+".exclusive") && !failed(string(api)+".takeover-after-"+string(entry.Fault)) {
			return false
		}
	}
	return entry.Fault != ""
}

// leftOut returns the harmless ids that an answer needs and the run lacks. The answer is on the ids in only,
// or if there are none on all locks.
func leftOut(run *results.Run, only []string, strict bool) (ids []string) {
	for _, entry := range probes.All() {
		asked := slices.Contains(only, entry.ID)
		if len(only) == 0 {
			asked = entry.Kind != probes.Benchmark && (entry.Kind != probes.Soak || len(run.Soaks) > 0) && (!entry.Thorough || run.Settings.Thorough)
		}
		if asked && existed(run, entry) && entry.Kind != probes.Fault && decides(entry, strict) && lacks(run, entry) {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// Unjudged returns the probes of the run's faults that gave no answer. Only a standard probe that
// cannot show two writers may be inconclusive, or skipped because the storage lacks a feature.
func Unjudged(run *results.Run) (ids []string) {
	for _, entry := range probes.All() {
		if entry.Kind != probes.Fault || entry.Level == results.Trait || !attempted(run, entry.Fault) || !existed(run, entry) {
			continue
		}
		probe := run.Probe(entry.ID)
		essential := entry.Level == results.Core || entry.ID == journalFenced || slices.Contains(twins()[journalFenced], entry.ID)
		if probe == nil || essential && (probe.Status == results.Inconclusive || probe.Status == results.Skipped && !excused(run, entry)) {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// journalFenced is the probe that finds two writers, as its twins do.
const journalFenced = "fs.fenced-after-partition"

// twoWritersEvidence returns the probe that found the run's two writers.
func twoWritersEvidence(run *results.Run) string {
	if i := slices.IndexFunc(run.Probes, func(p results.Probe) bool { return p.Measures[results.LateWrites] > 0 }); i >= 0 {
		return run.Probes[i].ID
	}
	return journalFenced
}

// answeredIDs lists the probes and benchmarks of the given kinds that passed or failed.
func answeredIDs(run *results.Run, kinds ...probes.Kind) (ids []string) {
	for _, entry := range probes.All() {
		probe := run.Probe(entry.ID)
		measured := slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == entry.ID && answered(b.Status) })
		if slices.Contains(kinds, entry.Kind) && (measured || probe != nil && answered(probe.Status)) {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// FailoverNotTested is the part of an outcome's scope that says that the run made no fault.
const FailoverNotTested = "failover not tested"

// holderFaults returns the faults in which the holder is lost.
func holderFaults() []results.FaultKind {
	return slices.DeleteFunc(fault.Kinds(), func(kind results.FaultKind) bool { return !fault.Find(kind).LosesHolder })
}

// whenAHostDies says what the run's protocols are known to do if the holder is lost. It never changes a status.
func whenAHostDies(run *results.Run) (known []string) {
	for _, host := range run.Hosts {
		text := "nothing is known about what this filesystem does with the lock of a host that dies"
		switch {
		case hostinfo.Local(host):
			continue
		case hostinfo.NFSv3(host):
			// NLM has no lease: a lock goes only when the rebooted host's statd notifies the server (statd(8)).
			text = "NFSv3 keeps a dead host's lock until that host boots again, so the standby does not take over"
		case hostinfo.NFSv4(host):
			// RFC 8881, sections 8.3 and 8.4.3: only I/O under the lost lock's state is refused.
			text = "NFSv4 frees a silent host's lock after its lease, but that host can still write to other files, so it must be fenced"
		case hostinfo.SMB(host):
			text = "SMB keeps a dead host's lock until the server drops its connection, which can take hours, so the standby waits"
		case hostinfo.Cluster(host):
			text = "a cluster filesystem frees a dead host's lock only after it has been fenced, and waits for ever if fencing fails"
		}
		known = distinct.Append(known, text)
	}
	return known
}

// warnOfFailover adds, to a pass in which no holder was lost, what is known about that and how to test it.
func (o *Outcome) warnOfFailover(run *results.Run) {
	if slices.ContainsFunc(holderFaults(), func(kind results.FaultKind) bool { return attempted(run, kind) }) {
		return
	}
	if o.Unrehearsed = whenAHostDies(run); len(o.Unrehearsed) == 0 {
		return
	}
	o.Next = append(o.Next, "rehearse the failover: "+command(run, faultFlags(run, []results.FaultKind{suitable(run, holderFaults())})...))
}
