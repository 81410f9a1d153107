package compare

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"locktrial/internal/plain"
	"locktrial/results"
)

const (
	// fewestRepeats is the least with which a U test can reach p < 0.05.
	fewestRepeats = 4
	// gross is a ratio of medians that counts even when there are too few repeats to test it.
	gross = 3
	// hostShare bounds the latency that a slower host can account for, as a multiple of the measuring
	// thread's extra CPU time. Kernel threads and interrupts do most of a client's work.
	hostShare = 20
	// crowded is the ratio of CPU times beyond which calls also queue for a CPU, so that their latency
	// grows faster than their CPU time.
	crowded = 1.2
	// doubtful is a ratio of medians that is too large to be put down to the host without another run.
	doubtful = 2
)

// shift is how one host's median of one benchmark moved. Only medians raise an alarm: a short
// run's tail and rate hang on a few operations, and differ between runs of a system at rest.
type shift struct {
	old, now results.Benchmark
	ratio    float64
	// tested is false when there were too few repeats to measure the noise.
	tested bool
	test   benchmath.Comparison
	// moved is 1 for slower and -1 for faster, beyond the threshold and the test's noise.
	moved int
	// clear is true when even the nearer quartiles of the repeats are the threshold apart.
	clear bool
	// pace is the factor of the move that the host's own pace accounts for, and at least 1.
	pace float64
	// byHost is true when the move is within the threshold once that is allowed for.
	byHost bool
}

func measure(old, now results.Benchmark, threshold float64) shift {
	s := shift{old: old, now: now, pace: 1, ratio: float64(now.Latency.P50) / float64(old.Latency.P50)}
	before, after := medians(old), medians(now)
	if s.tested = min(len(before.Values), len(after.Values)) >= fewestRepeats; !s.tested {
		return s
	}
	s.test = benchmath.AssumeNothing.Compare(before, after)
	switch {
	case s.test.P > s.test.Alpha:
	case s.ratio > 1+threshold:
		s.moved, s.clear = 1, apart(before, after, threshold)
	case 1/s.ratio > 1+threshold:
		s.moved, s.clear = -1, apart(after, before, threshold)
	}
	return s
}

// allowForHost takes out the part of a move that the host's own pace explains, as when a virtual
// machine has busy neighbours. Slower storage makes a call wait longer, and costs it no more CPU time.
func (s *shift) allowForHost(threshold float64) {
	fast, slow := s.old, s.now
	if s.moved < 0 {
		fast, slow = slow, fast
	}
	if s.moved == 0 || fast.CPUPerOp <= 0 || slow.CPUPerOp <= fast.CPUPerOp {
		return
	}
	extra := float64(slow.CPUPerOp - fast.CPUPerOp)
	slowed := float64(slow.CPUPerOp) / float64(fast.CPUPerOp)
	s.pace = min(slowed*max(1, slowed/crowded), 1+hostShare*extra/float64(fast.Latency.P50))
	s.byHost = s.beyondHost() <= 1+threshold
}

// beyondHost is the factor of the move, up or down, that the host's pace leaves unexplained.
func (s shift) beyondHost() float64 { return max(s.ratio, 1/s.ratio) / s.pace }

// medians returns the repeats' medians, sorted.
func medians(benchmark results.Benchmark) *benchmath.Sample {
	var values []float64
	for _, repeat := range benchmark.Repeats {
		if repeat.P50 > 0 {
			values = append(values, float64(repeat.P50))
		}
	}
	return benchmath.NewSample(values, &benchmath.DefaultThresholds)
}

func apart(fast, slow *benchmath.Sample, threshold float64) bool {
	upper, lower := fast.Values[len(fast.Values)-1-len(fast.Values)/4], slow.Values[len(slow.Values)/4]
	return lower > upper*(1+threshold)
}

// supported guards against a busy moment, which the repeats of a measurement all share, and which
// can be of any size. Slower storage shows on most hosts, and a slower host in most of its benchmarks.
func (s shift) supported(all []shift) bool {
	agree := func(related func(shift) bool) bool {
		others := slices.DeleteFunc(slices.Clone(all), func(o shift) bool { return !o.tested || !related(o) })
		alike := slices.DeleteFunc(slices.Clone(others), func(o shift) bool { return o.moved != s.moved || o.byHost })
		return len(alike) > max(len(others)/2, 1)
	}
	sameBenchmark := func(o shift) bool { return o.old.ID == s.old.ID }
	sameHost := func(o shift) bool { return o.old.Host == s.old.Host && isSync(o.old.ID) == isSync(s.old.ID) }
	alone := !slices.ContainsFunc(all, func(o shift) bool { return o.tested && sameBenchmark(o) != sameHost(o) })
	// The lock APIs share one path to the server, so a modest change in just one of them is noise.
	oddAPI := !isSync(s.old.ID) && s.beyondHost() < 2 &&
		slices.ContainsFunc(all, func(o shift) bool { return sameHost(o) && !sameBenchmark(o) })
	return alone || agree(sameHost) || agree(sameBenchmark) && !oddAPI
}

// doubled reports whether the rise would be a regression even at the doubtful ratio, if the host's
// pace were not allowed for. Less evidence than that would make a rise with an explanation more
// alarming than the same rise without one.
func (s shift) doubled(all []shift) bool {
	again := func(o shift) shift {
		stricter := measure(o.old, o.now, doubtful-1)
		stricter.pace = o.pace
		return stricter
	}
	others := make([]shift, len(all))
	for i, o := range all {
		others[i] = again(o)
	}
	s = again(s)
	return s.moved > 0 && s.clear && s.supported(others)
}

func isSync(id string) bool { return strings.HasPrefix(id, "sync.") }

func (s shift) weigh(all []shift, threshold float64) (Weight, string) {
	switch {
	case !s.tested && s.ratio > max(gross, 1+threshold):
		return Regression, "too few repeats to test"
	case !s.tested && s.ratio > 1+threshold:
		return Unconfirmed, "too few repeats to tell it from noise: use a longer --bench-time"
	case !s.tested:
		return Unchanged, "too few repeats to test"
	case s.moved == 0:
		return Unchanged, s.test.String()
	case s.byHost && s.doubled(all):
		return Unconfirmed, s.hostsPace() + ": repeat the run when the host is quiet"
	case s.byHost:
		return Neutral, s.hostsPace()
	case !s.clear:
		return Neutral, s.test.String() + ", but the repeats vary too much to be sure"
	case !s.supported(all):
		return Neutral, s.test.String() + ", but other hosts and benchmarks do not agree"
	case s.moved > 0:
		return Regression, s.test.String()
	}
	return Improvement, s.test.String()
}

func (s shift) hostsPace() string {
	return fmt.Sprintf("the host's own pace explains it, as a call's CPU time went from %s to %s", plain.Duration(s.old.CPUPerOp), plain.Duration(s.now.CPUPerOp))
}

// latencyChanges allows for the hosts' pace only if the set-up is the same. Otherwise more CPU time may
// be the very regression that is looked for.
func latencyChanges(before, after *results.Run, hosts map[string]string, threshold float64, sameSetUp bool) []Change {
	var shifts []shift
	for _, old := range before.Benchmarks {
		now := counterpart(old, after, hosts)
		if old.Status == results.Pass && now.Status == results.Pass && old.Latency.P50 > 0 && now.Latency.P50 > 0 {
			s := measure(old, now, threshold)
			if sameSetUp {
				s.allowForHost(threshold)
			}
			shifts = append(shifts, s)
		}
	}
	var changes []Change
	for _, s := range shifts {
		weight, why := s.weigh(shifts, threshold)
		detail := fmt.Sprintf("%+.0f%% (%s)", 100*(s.ratio-1), why)
		if old, now := s.old.Latency.P99, s.now.Latency.P99; old > 0 && now > 0 {
			detail += fmt.Sprintf("; p99 %s → %s", plain.Duration(old), plain.Duration(now))
		}
		changes = append(changes, Change{weight, Latency, fmt.Sprintf("%s p50 on %s", s.old.ID, s.old.Host),
			plain.Duration(s.old.Latency.P50), plain.Duration(s.now.Latency.P50), detail})
	}
	return changes
}
