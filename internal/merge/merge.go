// Package merge joins runs on one storage into one run, in which the worst result wins.
package merge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"locktrial/results"
)

// Runs joins one or more runs. It refuses runs on different storage, and changes none of them.
func Runs(runs []*results.Run) (*results.Run, error) {
	first := runs[0]
	merged := &results.Run{Format: results.Format, Started: first.Started, Complete: true, Settings: first.Settings}
	if i := slices.IndexFunc(runs, func(run *results.Run) bool { return run.CrossHost }); i >= 0 {
		merged.CrossHost, merged.Settings = true, runs[i].Settings
	}
	for i, run := range runs {
		if err := sameStorage(first, run); err != nil {
			return nil, fmt.Errorf("runs 1 and %d are on different storage: %w", i+1, err)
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
		merged.Traces = append(merged.Traces, run.Traces...)
		merged.Hosts = join(merged.Hosts, run.Hosts, func(h results.Host) string { return h.Name }, joinHosts)
		if merged.CrossHost && !run.CrossHost {
			run = withoutSameHostPasses(run)
		}
		merged.Probes = join(merged.Probes, run.Probes, func(p results.Probe) string { return p.ID }, worseProbe)
		merged.Benchmarks = join(merged.Benchmarks, run.Benchmarks, func(b results.Benchmark) [2]string { return [2]string{b.ID, b.Host} }, worseBenchmark)
	}
	return merged, nil
}

func mention(list, separator, item string) string {
	if list == "" || item == "" || slices.Contains(strings.Split(list, separator), item) {
		return cmp.Or(list, item)
	}
	return list + separator + item
}

// join adds items to a list, and resolves those whose key it already has.
func join[T any, K comparable](list, items []T, key func(T) K, resolve func(T, T) T) []T {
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
	return a
}

// withoutSameHostPasses keeps what passed on one kernel from counting as a pass between two.
// A host's own sync latency needs no second host.
func withoutSameHostPasses(run *results.Run) *results.Run {
	kept := *run
	kept.Probes = slices.Clone(run.Probes)
	for i, probe := range kept.Probes {
		if probe.Status == results.Pass {
			kept.Probes[i] = results.Probe{ID: probe.ID, Level: probe.Level, Status: results.Skipped, Summary: "passed only in a run on one host"}
		}
	}
	kept.Benchmarks = slices.DeleteFunc(slices.Clone(run.Benchmarks), func(b results.Benchmark) bool {
		return b.Status == results.Pass && (!strings.HasPrefix(b.ID, "sync.") || b.ID == "sync.concurrent")
	})
	return &kept
}

func worseProbe(a, b results.Probe) results.Probe {
	if b.Status.Worse(a.Status) {
		return b
	}
	if a.Status == b.Status && len(b.Measures) > 0 {
		measures := maps.Clone(b.Measures)
		for name, value := range a.Measures {
			measures[name] = max(measures[name], value)
		}
		a.Measures = measures
	}
	return a
}

// worseBenchmark keeps the longer of two measurements, but with the worse of each figure, so that
// a calm soak does not hide a stall that a quick run saw.
func worseBenchmark(a, b results.Benchmark) results.Benchmark {
	if b.Status.Worse(a.Status) || a.Status == b.Status && b.Duration > a.Duration {
		a, b = b, a
	}
	if a.Status != results.Pass || b.Status != results.Pass {
		return a
	}
	a.OpsPerSec = min(a.OpsPerSec, b.OpsPerSec)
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
