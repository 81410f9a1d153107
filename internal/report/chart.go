package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
)

// Charts are inline SVG. Their lines differ in their dashes and carry names, so nothing depends on colour.

type chartPoint struct{ x, y float64 }

// scale maps values from low to high onto pixels from start to end.
type scale struct {
	low, high, start, end float64
	logarithmic           bool
}

func (s scale) at(value float64) float64 {
	low, high := s.low, s.high
	value = min(max(value, low), high)
	if s.logarithmic {
		low, high, value = math.Log(low), math.Log(high), math.Log(value)
	}
	if high <= low {
		return s.start
	}
	return s.start + (s.end-s.start)*(value-low)/(high-low)
}

// ticks returns about five round values on the scale.
func (s scale) ticks() []float64 {
	var ticks []float64
	if s.logarithmic {
		multiples := []float64{1}
		if s.high/s.low < 200 {
			multiples = []float64{1, 2, 5}
		}
		for decade := math.Pow(10, math.Floor(math.Log10(s.low))); decade <= s.high; decade *= 10 {
			for _, multiple := range multiples {
				if tick := decade * multiple; tick >= s.low && tick <= s.high {
					ticks = append(ticks, tick)
				}
			}
		}
		return ticks
	}
	span := max(s.high-s.low, 1)
	step := math.Pow(10, math.Floor(math.Log10(span/5)))
	for _, multiple := range []float64{2, 2.5, 2} {
		if span/step > 7 {
			step *= multiple
		}
	}
	for i := range 8 {
		if tick := (math.Ceil(s.low/step) + float64(i)) * step; tick <= s.high {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

func tickLabel(nanoseconds float64) string {
	if nanoseconds == 0 {
		return "0"
	}
	return ui.Duration(time.Duration(nanoseconds))
}

type canvas struct{ strings.Builder }

func newCanvas(class string, width, height float64, description string) *canvas {
	c := new(canvas)
	fmt.Fprintf(c, `<svg class="%s" viewBox="0 0 %.0f %.0f" role="img" aria-label="%s">`, class, width, height, page.Escape(description))
	return c
}

func (c *canvas) done() page.SVG { return page.SVG(c.String() + "</svg>") }

func (c *canvas) text(at chartPoint, anchor, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`, at.x, at.y, anchor, page.Escape(text))
}

func (c *canvas) rule(class string, from, to chartPoint) {
	fmt.Fprintf(c, `<line class="%s" x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f"/>`, class, from.x, from.y, to.x, to.y)
}

// durationAxis labels a horizontal scale, with grid lines from top to bottom.
func (c *canvas) durationAxis(x scale, top, bottom float64) {
	for _, tick := range x.ticks() {
		c.rule("grid", chartPoint{x.at(tick), top}, chartPoint{x.at(tick), bottom})
		c.text(chartPoint{x.at(tick), bottom + 15}, "middle", tickLabel(tick))
	}
	c.rule("axis", chartPoint{x.start, bottom}, chartPoint{x.end, bottom})
}

// line draws in the nth style.
func (c *canvas) line(n int, points []chartPoint) {
	colours := []string{"#0b5fa5", "#c2510a", "#1b7a4b", "#7a3e9d"}
	dashes := []string{"none", "6 3", "1 4", "9 3 1 3"}
	fmt.Fprintf(c, `<polyline fill="none" stroke="%s" stroke-dasharray="%s" stroke-width="1.6" stroke-linecap="round" points="`,
		colours[n%len(colours)], dashes[n%len(dashes)])
	for _, p := range points {
		fmt.Fprintf(c, "%.1f,%.1f ", p.x, p.y)
	}
	c.WriteString(`"/>`)
}

func shortened(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
