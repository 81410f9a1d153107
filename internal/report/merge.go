package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/topic"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// Merge joins one or more runs. It refuses runs on different storage, and changes none of them.
func Merge(runs []*results.Run) (*results.Run, error) {
	first := runs[0]
	merged := &results.Run{Format: results.Format, Started: first.Started, Complete: true, Settings: first.Settings}
	if i := slices.IndexFunc(runs, func(run *results.Run) bool { return run.CrossHost }); i >= 0 {
		// Its hosts go first, since their boot ids are the proof of two kernels.
		merged.CrossHost, merged.Settings, merged.Hosts = true, runs[i].Settings, slices.Clone(runs[i].Hosts)
	}
	merged.Settings.Only = askedFor(runs)
	someAsUser := slices.ContainsFunc(runs, func(run *results.Run) bool { return !matrix.AsRoot(run) })
	for i, run := range runs {
		if run.Check != nil {
			return nil, fmt.Errorf("run %d is of locktrial check, whose hosts' rows cannot be merged", i+1)
		} else if err := SameStorage(first, run); err != nil {
			return nil, fmt.Errorf("runs 1 and %d are on different storage: %w", i+1, err)
		}
		merged.Settings.Question = matrix.JoinQuestions(merged.Settings.Question, run.Settings.Question)
		// A run that is merged a second time must not add its trials again.
		parts := strings.Split(run.ID, " + ")
		if run.ID != "" && slices.ContainsFunc(parts, func(id string) bool { return mention(merged.ID, " + ", id) == merged.ID }) {
			run = withoutCounts(run)
		}
		for _, id := range parts {
			merged.ID = mention(merged.ID, " + ", id)
		}
		merged.Label = mention(merged.Label, " + ", run.Label)
		merged.Tool = mention(merged.Tool, " + ", run.Tool)
		if run.Started.Before(merged.Started) {
			merged.Started = run.Started
		}
		merged.Duration += run.Duration
		merged.Complete = merged.Complete && run.Complete
		merged.Problems = append(merged.Problems, run.Problems...)
		merged.Faults = append(merged.Faults, run.Faults...)
		merged.Resumed = distinct.Append(merged.Resumed, run.Resumed...)
		merged.Soaks = append(merged.Soaks, run.Soaks...)
		// A narrow run of a later release does not hold an older, whole one to probes that it could not have.
		if len(run.Settings.Only) == 0 || len(merged.Settings.Only) > 0 {
			merged.Catalogue = max(merged.Catalogue, matrix.Derive(run).Catalogue)
		}
		merged.Traces = append(merged.Traces, run.Traces...)
		merged.Hosts = mergeByKey(merged.Hosts, run.Hosts, func(h results.Host) string { return h.Name }, joinHosts)
		if merged.CrossHost && !run.CrossHost {
			run = withoutSameHostPasses(run)
		}
		if someAsUser && matrix.AsRoot(run) {
			run = withoutPasses(run, func(id string) bool { return probes.Find(id).BearsOn == topic.Accounts }, "passed only in a run as root")
		}
		merged.Probes = mergeByKey(merged.Probes, run.Probes, func(p results.Probe) string { return p.ID }, probes.Join)
		merged.Benchmarks = mergeByKey(merged.Benchmarks, run.Benchmarks, func(b results.Benchmark) [2]string { return [2]string{b.ID, b.Host} }, worseBenchmark)
	}
	return merged, nil
}

// askedFor returns the ids that the runs were narrowed to, or none if one of them was not narrowed.
func askedFor(runs []*results.Run) (ids []string) {
	for _, run := range runs {
		if len(run.Settings.Only) == 0 {
			return nil
		}
		ids = append(ids, run.Settings.Only...)
	}
	return distinct.Of(ids)
}

func mention(list, separator, item string) string {
	if list == "" || item == "" || slices.Contains(strings.Split(list, separator), item) {
		return cmp.Or(list, item)
	}
	return list + separator + item
}

// mergeByKey adds items to a list, and resolves those whose key it already has.
func mergeByKey[T any, K comparable](list, items []T, key func(T) K, resolve func(T, T) T) []T {
	for _, item := range items {
		if i := slices.IndexFunc(list, func(have T) bool { return key(have) == key(item) }); i >= 0 {
			list[i] = resolve(list[i], item)
		} else {
			list = append(list, item)
		}
	}
	return list
}

func joinHosts(a, b results.Host) results.Host {
	a.Kernel = mention(a.Kernel, " + ", b.Kernel)
	a.RecoverLostLocks = a.RecoverLostLocks || b.RecoverLostLocks
	if a.UID == 0 {
		a.UID, a.GID = b.UID, b.GID
	}
	if b.FileTimeSkew.Abs() > a.FileTimeSkew.Abs() {
		a.FileTimeSkew = b.FileTimeSkew
	}
	return a
}

// withoutPasses returns a copy of the run in which the chosen probes count as skipped if they passed.
func withoutPasses(run *results.Run, chosen func(id string) bool, why string) *results.Run {
	kept := *run
	kept.Probes = slices.Clone(run.Probes)
	for i, probe := range kept.Probes {
		if probe.Status == results.Pass && chosen(probe.ID) {
			kept.Probes[i] = results.Probe{ID: probe.ID, Level: probe.Level, Status: results.Skipped, Summary: why}
		}
	}
	return &kept
}

// withoutSameHostPasses keeps what passed on one kernel from counting as a pass between two.
// A host's own sync latency needs no second host.
func withoutSameHostPasses(run *results.Run) *results.Run {
	kept := withoutPasses(run, matrix.Everything, "passed only in a run on one host")
	kept.Benchmarks = slices.DeleteFunc(slices.Clone(run.Benchmarks), func(b results.Benchmark) bool {
		return b.Status == results.Pass && !probes.Find(b.ID).OnOneHost
	})
	return kept
}

func withoutCounts(run *results.Run) *results.Run {
	kept := *run
	kept.Probes = slices.Clone(run.Probes)
	for i, probe := range kept.Probes {
		kept.Probes[i].Measures = maps.Clone(probe.Measures)
		for _, count := range probes.Counts() {
			delete(kept.Probes[i].Measures, count)
		}
	}
	return &kept
}

// worseBenchmark keeps the longer of two measurements, but with the worse of each figure, so that
// a calm soak does not hide a stall that a quick run saw.
func worseBenchmark(a, b results.Benchmark) results.Benchmark {
	if probes.Supersedes(results.Probe{Status: b.Status}, results.Probe{Status: a.Status}) || a.Status == b.Status && b.Duration > a.Duration {
		a, b = b, a
	}
	if a.Status != results.Pass || b.Status != results.Pass {
		return a
	}
	a.OpsPerSec, a.CPUWaitShare = min(a.OpsPerSec, b.OpsPerSec), max(a.CPUWaitShare, b.CPUWaitShare)
	a.Latency, a.SyncLatency = worseLatency(a.Latency, b.Latency), worseLatency(a.SyncLatency, b.SyncLatency)
	a.Note = mention(mention(a.Note, "; ", b.Note), "; ", "merged: each figure is the worst of the runs, and the charts show the longest")
	return a
}

func worseLatency(a, b results.Latency) results.Latency {
	a.Samples = max(a.Samples, b.Samples)
	a.Mean, a.P50, a.Max = max(a.Mean, b.Mean), max(a.P50, b.P50), max(a.Max, b.Max)
	a.P90, a.P99, a.P999 = max(a.P90, b.P90), max(a.P99, b.P99), max(a.P999, b.P999)
	// A run too short for a percentile still bounds it from below, by its lower ones.
	if a.P90 > 0 {
		a.P90 = max(a.P90, a.P50)
	}
	if a.P99 > 0 {
		a.P99 = max(a.P99, a.P90, a.P50)
	}
	if a.P999 > 0 {
		a.P999 = max(a.P999, a.P99, a.P90, a.P50)
	}
	return a
}
