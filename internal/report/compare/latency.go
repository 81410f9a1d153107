package compare

import (
	"fmt"

	"golang.org/x/perf/benchmath"

	"locktrial/internal/ui"
	"locktrial/results"
)

const (
	// minRepeats is the smallest sample with which a Mann-Whitney U test can give p < 0.05.
	minRepeats = 4
	// untestedRatio is a ratio of medians that is a regression even with too few repeats to test it.
	untestedRatio = 3
	// busyShare is the CPUWaitShare from which a host counts as busy.
	busyShare = 0.1
	// busyBaseline ends the reason for a doubt that comes from the old run alone, and so is no change.
	busyBaseline = ", which can hide a regression"
)

// latencyChanges compares each benchmark's median on each host. It does not judge tails and rates:
// in a short run a few operations decide them, so they differ even when nothing has changed.
func latencyChanges(before, after *results.Run, hosts map[string]string, threshold float64) []Change {
	var changes []Change
	for _, old := range before.Benchmarks {
		now := counterpart(old, after, hosts)
		if old.Status != results.Pass || now.Status != results.Pass || old.Latency.P50 <= 0 || now.Latency.P50 <= 0 {
			continue
		}
		ratio := float64(now.Latency.P50) / float64(old.Latency.P50)
		weight, why := weighMedians(ratio, medians(old), medians(now), threshold)
		switch {
		case ratio > 1+threshold && now.CPUWaitShare >= busyShare:
			weight, why = Unconfirmed, busy(now)+": repeat the run when the host is quiet"
		case weight != Regression && old.CPUWaitShare >= busyShare && ratio > 1-old.CPUWaitShare:
			weight, why = Unconfirmed, "in the old run "+busy(old)+busyBaseline
		case weight == Improvement && old.CPUWaitShare >= busyShare:
			weight, why = Neutral, "in the old run "+busy(old)
		}
		detail := fmt.Sprintf("%+.0f%% (%s)", 100*(ratio-1), why)
		if old.Latency.P99 > 0 && now.Latency.P99 > 0 {
			detail += fmt.Sprintf("; p99 %s → %s", ui.Duration(old.Latency.P99), ui.Duration(now.Latency.P99))
		}
		changes = append(changes, Change{weight, Latency, fmt.Sprintf("%s p50 on %s", old.ID, old.Host),
			ui.Duration(old.Latency.P50), ui.Duration(now.Latency.P50), detail})
	}
	return changes
}

func busy(benchmark results.Benchmark) string {
	return fmt.Sprintf("the host was busy, and the benchmark waited for a CPU %.0f%% of the time", 100*benchmark.CPUWaitShare)
}

// weighMedians decides whether ratio, the new median over the old, is beyond the threshold and the
// noise. The two samples measure the noise.
func weighMedians(ratio float64, before, after *benchmath.Sample, threshold float64) (Weight, string) {
	if min(len(before.Values), len(after.Values)) < minRepeats {
		switch {
		case ratio > max(untestedRatio, 1+threshold):
			return Regression, "too few repeats to test"
		case ratio > 1+threshold:
			return Unconfirmed, "too few repeats to tell it from noise: use a longer --bench-time"
		}
		return Unchanged, "too few repeats to test"
	}
	test := benchmath.AssumeNothing.Compare(before, after)
	switch {
	case test.P > test.Alpha || max(ratio, 1/ratio) <= 1+threshold:
		return Unchanged, test.String()
	case ratio > 1 && quartilesApart(before, after, threshold):
		return Regression, test.String()
	case ratio < 1 && quartilesApart(after, before, threshold):
		return Improvement, test.String()
	case ratio > 1:
		return Unconfirmed, test.String() + ", but the repeats vary too much to be sure: use a longer --bench-time"
	}
	return Neutral, test.String() + ", but the repeats vary too much to be sure"
}

// medians returns the median of each repeat, sorted.
func medians(benchmark results.Benchmark) *benchmath.Sample {
	var values []float64
	for _, repeat := range benchmark.Repeats {
		if repeat.P50 > 0 {
			values = append(values, float64(repeat.P50))
		}
	}
	return benchmath.NewSample(values, &benchmath.DefaultThresholds)
}

// quartilesApart reports whether slow's lower quartile exceeds fast's upper quartile by the threshold.
func quartilesApart(fast, slow *benchmath.Sample, threshold float64) bool {
	upper, lower := fast.Values[len(fast.Values)-1-len(fast.Values)/4], slow.Values[len(slow.Values)/4]
	return lower > upper*(1+threshold)
}
