package bpf

import (
	"time"

	"locktrial/internal/base/histogram"
	"locktrial/results"
)

// Syscalls sums up the calls that have returned since Open. The kernel counts them, so none is
// lost however fast they come.
func (t *Tracer) Syscalls() ([]results.SyscallStats, error) {
	var stats []results.SyscallStats
	for syscall := range tracerSyscallSYSCALL_UNTIMED {
		var (
			buckets tracerBuckets
			perCPU  []tracerTotals
		)
		if err := t.maps[tracerMapHistograms].Lookup(uint32(syscall), &buckets); err != nil {
			return nil, err
		}
		// The kernel adds to the totals first, so these cover every call in the buckets.
		if err := t.maps[tracerMapTotals].Lookup(uint32(syscall), &perCPU); err != nil {
			return nil, err
		}
		if latency := latencyOf(buckets.Counts[:], perCPU); latency.Samples > 0 {
			stats = append(stats, results.SyscallStats{Name: syscall.name(), Latency: latency})
		}
	}
	return stats, nil
}

func latencyOf(counts []uint64, perCPU []tracerTotals) results.Latency {
	var sum, longest time.Duration
	for _, totals := range perCPU {
		sum += time.Duration(totals.Sum)
		longest = max(longest, time.Duration(totals.Max))
	}
	durations := histogram.New()
	for bucket, count := range counts {
		if count > 0 {
			durations.RecordMany(min(largestIn(bucket), longest), int64(count))
		}
	}
	latency := durations.Latency()
	if latency.Samples > 0 {
		latency.Mean, latency.Max = sum/time.Duration(latency.Samples), longest
	}
	return latency
}

// largestIn is the inverse of bucket_of in c/syscalls.h.
func largestIn(bucket int) time.Duration {
	const precision = tracerHistogramHISTOGRAM_PRECISION
	shift := max(bucket>>precision-1, 0)
	return time.Duration(bucket-shift<<precision+1)<<shift - 1
}
