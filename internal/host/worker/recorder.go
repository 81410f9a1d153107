package worker

import (
	"time"

	"locktrial/internal/base/histogram"
	"locktrial/internal/protocol/call"
	"locktrial/results"
)

const (
	leastRepeats = 8
	leastPoints  = 50
)

// recorder keeps a measurement of any length in constant memory. It cuts time into equal slots, and
// when they run out it joins them in pairs.
type recorder struct {
	repeats     [2 * leastRepeats]*histogram.Histogram
	repeatWidth time.Duration
	points      [2 * leastPoints]point
	pointWidth  time.Duration
}

type point struct {
	ops      int64
	sum, max time.Duration
}

func newRecorder(expected time.Duration) *recorder {
	r := &recorder{repeatWidth: max(expected/leastRepeats, 1), pointWidth: max(expected/leastPoints, 1)}
	for i := range r.repeats {
		r.repeats[i] = histogram.New()
	}
	return r
}

// add records an operation that ended at the given time.
func (r *recorder) add(at, took time.Duration) {
	for at >= r.repeatWidth*time.Duration(len(r.repeats)) {
		r.widenRepeats()
	}
	for at >= r.pointWidth*time.Duration(len(r.points)) {
		r.widenPoints()
	}
	r.repeats[at/r.repeatWidth].Record(took)
	p := &r.points[at/r.pointWidth]
	*p = point{p.ops + 1, p.sum + took, max(p.max, took)}
}

func (r *recorder) widenRepeats() {
	for i := range leastRepeats {
		r.repeats[2*i].Merge(r.repeats[2*i+1])
		r.repeats[2*i+1].Reset()
		r.repeats[i], r.repeats[2*i] = r.repeats[2*i], r.repeats[i]
	}
	r.repeatWidth *= 2
}

func (r *recorder) widenPoints() {
	for i := range leastPoints {
		a, b := r.points[2*i], r.points[2*i+1]
		r.points[i] = point{a.ops + b.ops, a.sum + b.sum, max(a.max, b.max)}
	}
	clear(r.points[leastPoints:])
	r.pointWidth *= 2
}

func (r *recorder) finish(elapsed time.Duration) *call.Measurement {
	measured := &call.Measurement{Elapsed: elapsed, Series: results.Series{Interval: r.pointWidth}}
	whole := histogram.New()
	for i, part := range r.repeats {
		whole.Merge(part)
		// The last slot is cut short, and too small to summarise.
		if latency := part.Latency(); latency.Samples > 0 && time.Duration(i+1)*r.repeatWidth <= elapsed {
			rate := float64(latency.Samples) / r.repeatWidth.Seconds()
			measured.Repeats = append(measured.Repeats, results.Repeat{Samples: latency.Samples, OpsPerSec: rate, P50: latency.P50, Max: latency.Max})
		}
	}
	measured.Latency = whole.Latency()
	for _, p := range r.points[:min(int(elapsed/r.pointWidth)+1, len(r.points))] {
		measured.Series.Points = append(measured.Series.Points, results.Point{Ops: p.ops, Mean: p.sum / time.Duration(max(p.ops, 1)), Max: p.max})
	}
	return measured
}
