package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"locktrial/internal/ui/page"
	"locktrial/results"
)

// mostLines is the number of hosts that one chart can tell apart.
const mostLines = 4

const (
	width, height            = 520, 200
	left, right, top, bottom = 52, 500, 24, 178
)

func (c *canvas) key(benchmarks []results.Benchmark) {
	for i, benchmark := range benchmarks {
		x := left + float64(i)*(right-left)/float64(max(len(benchmarks), 3))
		c.line(i, []chartPoint{{x, 9}, {x + 24, 9}})
		c.text(chartPoint{x + 29, 13}, "start", shortened(benchmark.Host, 13))
	}
}

// durationScale is logarithmic, with some room around the values.
func durationScale(least, most, start, end float64) scale {
	return scale{low: max(least/1.5, 1), high: max(most*1.5, 2), start: start, end: end, logarithmic: true}
}

// distributionChart draws, for each host, the share of operations that took at most a given time.
// It returns "" when no benchmark has a histogram.
func distributionChart(benchmarks []results.Benchmark) page.SVG {
	least, most := math.Inf(1), 0.0
	for _, benchmark := range benchmarks {
		for _, bucket := range benchmark.Latency.Histogram {
			least, most = min(least, float64(bucket[0])), max(most, float64(bucket[0]))
		}
	}
	if most == 0 {
		return ""
	}
	x, y := durationScale(least, most, left, right), scale{high: 1, start: bottom, end: top}
	c := newCanvas("half", width, height, "Share of operations by latency")
	for _, share := range []float64{0, 0.25, 0.5, 0.75, 1} {
		c.rule("grid", chartPoint{left, y.at(share)}, chartPoint{right, y.at(share)})
		c.text(chartPoint{left - 6, y.at(share) + 4}, "end", fmt.Sprintf("%.0f%%", 100*share))
	}
	c.durationAxis(x, top, bottom)
	for i, benchmark := range benchmarks {
		total, below := 0.0, 0.0
		for _, bucket := range benchmark.Latency.Histogram {
			total += float64(bucket[1])
		}
		var points []chartPoint
		for _, bucket := range benchmark.Latency.Histogram {
			at := x.at(float64(bucket[0]))
			points = append(points, chartPoint{at, y.at(below / max(total, 1))})
			below += float64(bucket[1])
			points = append(points, chartPoint{at, y.at(below / max(total, 1))})
		}
		c.line(i, points)
	}
	c.key(benchmarks)
	return c.done()
}

// seriesChart draws the longest operation of each interval, and shades those in which none ended.
// It returns "" when no benchmark has a series.
func seriesChart(benchmarks []results.Benchmark) page.SVG {
	least, most, length := math.Inf(1), 0.0, 0.0
	for _, benchmark := range benchmarks {
		length = max(length, float64(benchmark.Series.Interval)*float64(len(benchmark.Series.Points)))
		for _, p := range benchmark.Series.Points {
			if p.Ops > 0 {
				least, most = min(least, float64(p.Max)), max(most, float64(p.Max))
			}
		}
	}
	if most <= 0 || length <= 0 {
		return ""
	}
	x, y := scale{high: length, start: left, end: right}, durationScale(least, most, bottom, top)
	c := newCanvas("half", width, height, "Longest operation over time")
	c.valueAxis(y)
	c.durationAxis(x, top, bottom)
	for i, benchmark := range benchmarks {
		interval := float64(benchmark.Series.Interval)
		var points []chartPoint
		for j, p := range benchmark.Series.Points {
			from, to := x.at(float64(j)*interval), x.at(float64(j+1)*interval)
			if p.Ops > 0 {
				points = append(points, chartPoint{from, y.at(float64(p.Max))}, chartPoint{to, y.at(float64(p.Max))})
			} else {
				fmt.Fprintf(c, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill-opacity=".09"/>`, from, top, max(to-from, 0), bottom-top)
			}
		}
		c.line(i, slices.Compact(points))
	}
	c.key(benchmarks)
	return c.done()
}

// Sample is a run's figure. Zero means that it has none.
type Sample struct {
	When   time.Time
	Value  time.Duration
	Marked bool
}

// TrendChart draws a figure run by run, with a dashed line at each marked run. It returns "" for fewer than two figures.
func TrendChart(samples []Sample) page.SVG {
	measured := slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool { return s.Value <= 0 })
	if len(measured) < 2 {
		return ""
	}
	most := slices.MaxFunc(measured, func(a, b Sample) int { return cmp.Compare(a.Value, b.Value) }).Value
	x, y := scale{high: float64(len(samples) - 1), start: left, end: right}, scale{high: 1.1 * float64(most), start: bottom, end: top}
	c := newCanvas("half", width, bottom+25, "A figure, run by run")
	c.valueAxis(y)
	c.text(chartPoint{left, bottom + 15}, "start", samples[0].When.UTC().Format(time.DateOnly))
	c.text(chartPoint{right, bottom + 15}, "end", samples[len(samples)-1].When.UTC().Format(time.DateOnly))
	var points []chartPoint
	for i, sample := range samples {
		at := x.at(float64(i))
		if sample.Marked {
			c.rule("axis marked", chartPoint{at, top}, chartPoint{at, bottom})
		}
		if sample.Value > 0 {
			points = append(points, chartPoint{at, y.at(float64(sample.Value))})
		}
	}
	c.line(0, points)
	return c.done()
}

// valueAxis labels a vertical scale of times, with grid lines from side to side.
func (c *canvas) valueAxis(y scale) {
	for _, tick := range y.ticks() {
		c.rule("grid", chartPoint{left, y.at(tick)}, chartPoint{right, y.at(tick)})
		c.text(chartPoint{left - 6, y.at(tick) + 4}, "end", tickLabel(tick))
	}
}

func (c *column) latencyCharts(p page.Page) {
	for _, id := range benchmarkIDs(c) {
		hosts := c.benchmarksOf(id)
		if len(hosts) > mostLines {
			slices.SortStableFunc(hosts, func(a, b results.Benchmark) int { return cmp.Compare(b.Latency.P50, a.Latency.P50) })
			hosts, id = hosts[:mostLines], fmt.Sprintf("%s (the %d slowest hosts)", id, mostLines)
		}
		p.Figures(page.Figure{Picture: distributionChart(hosts), Caption: id + ": share of operations done within a time"},
			page.Figure{Picture: seriesChart(hosts), Caption: id + ": longest operation over time; shaded where none ended"})
	}
}
