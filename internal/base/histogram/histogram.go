// Package histogram records durations in constant memory and sums them up for the run file.
package histogram

import (
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"locktrial/results"
)

// longest bounds the buckets. Max and Mean stay exact beyond it.
const longest = 24 * time.Hour

// Histogram is an HDR histogram of two significant digits, so a percentile is at most 1% high.
type Histogram struct {
	buckets  *hdr.Histogram
	sum, max time.Duration
}

// New returns an empty histogram.
func New() *Histogram { return &Histogram{buckets: hdr.New(1, int64(longest), 2)} }

// Record adds one duration, and allocates nothing.
func (h *Histogram) Record(d time.Duration) { h.RecordMany(d, 1) }

// RecordMany adds the same duration count times.
func (h *Histogram) RecordMany(d time.Duration, count int64) {
	_ = h.buckets.RecordValues(int64(min(max(d, 0), longest)), count) // it fails only out of range
	h.sum += d * time.Duration(count)
	h.max = max(h.max, d)
}

// Merge adds all of other's durations.
func (h *Histogram) Merge(other *Histogram) {
	h.buckets.Merge(other.buckets)
	h.sum += other.sum
	h.max = max(h.max, other.max)
}

// Reset empties the histogram.
func (h *Histogram) Reset() {
	h.buckets.Reset()
	h.sum, h.max = 0, 0
}

// Count returns the number of durations recorded.
func (h *Histogram) Count() int64 { return h.buckets.TotalCount() }

// Latency returns the distribution, with only the percentiles that the count supports.
func (h *Histogram) Latency() results.Latency {
	count := h.Count()
	if count == 0 {
		return results.Latency{}
	}
	percentile := func(percent float64, needs int64) time.Duration {
		if count < needs {
			return 0
		}
		return min(time.Duration(h.buckets.ValueAtPercentile(percent)), h.max)
	}
	latency := results.Latency{
		Samples: count,
		Mean:    h.sum / time.Duration(count),
		P50:     percentile(50, 1),
		P90:     percentile(90, results.SamplesForP90),
		P99:     percentile(99, results.SamplesForP99),
		P999:    percentile(99.9, results.SamplesForP999),
		Max:     h.max,
	}
	for _, bar := range h.buckets.Distribution() {
		if bar.Count > 0 {
			latency.Histogram = append(latency.Histogram, results.Bucket{bar.To, bar.Count})
		}
	}
	return latency
}
