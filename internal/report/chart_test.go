package report

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/results"
)

func TestTicksAreRound(t *testing.T) {
	for _, test := range []struct {
		scale
		want []float64
	}{
		{scale{low: -3, high: 112}, []float64{0, 20, 40, 60, 80, 100}},
		{scale{low: 700, high: 9000, logarithmic: true}, []float64{1000, 2000, 5000}},
		{scale{low: 5, high: 20000, logarithmic: true}, []float64{10, 100, 1000, 10000}},
	} {
		if diff := cmp.Diff(test.want, test.ticks()); diff != "" {
			t.Error(diff)
		}
	}
	if at := (scale{low: 10, high: 1000, start: 0, end: 200, logarithmic: true}).at(100); math.Abs(at-100) > 1e-9 {
		t.Errorf("the geometric middle is at %v", at)
	}
}

func TestADistributionRisesByEachBucketsShare(t *testing.T) {
	picture := distributionChart([]results.Benchmark{{Latency: results.Latency{Histogram: []results.Bucket{{1000, 3}, {4000, 1}}}}})
	// From the floor at 178 to three quarters at 62.5, then to the top at 24.
	if want := `points="134.7,178.0 134.7,62.5 417.3,62.5 417.3,24.0 "`; !strings.Contains(string(picture), want) {
		t.Errorf("want %s in %s", want, picture)
	}
}

func TestOnlyAnIntervalWithNoOperationIsShaded(t *testing.T) {
	busy := results.Point{Ops: 5, Max: time.Millisecond}
	picture := seriesChart([]results.Benchmark{{Series: results.Series{Interval: time.Second, Points: []results.Point{busy, {}, busy, busy}}}})
	if strings.Count(string(picture), "<rect") != 1 || !strings.Contains(string(picture), `<rect x="164.0" y="24" width="112.0"`) {
		t.Errorf("want the second quarter shaded in %s", picture)
	}
}

func TestNoDataDrawsNothing(t *testing.T) {
	if picture := distributionChart(make([]results.Benchmark, 1)) + seriesChart(make([]results.Benchmark, 1)) + timelineChart(results.Fault{}); picture != "" {
		t.Error(picture)
	}
}
