package chart

import (
	"fmt"
	"slices"

	"locktrial/internal/page"
	"locktrial/results"
)

// Timeline draws a row for each event of a fault, and the span with two writers behind them.
// It returns "" when there are no events.
func Timeline(fault results.Fault) page.SVG {
	const wide, row, margin = 1060, 20, 22
	events := slices.DeleteFunc(slices.Clone(fault.Timeline), func(e results.Event) bool { return e.Kind == results.EventNote })
	if len(events) == 0 {
		return ""
	}
	x := scale{high: float64(fault.Overlap.To), start: 190, end: wide - 60}
	for _, event := range events {
		x.low, x.high = min(x.low, float64(event.At)), max(x.high, float64(event.At))
	}
	floor := float64(margin + row*len(events))
	c := newCanvas("whole", wide, floor+margin, "Timeline of the "+string(fault.Kind))
	c.durationAxis(x, margin, floor)
	if fault.Overlap.Writes > 0 {
		from, to := x.at(float64(fault.Overlap.From)), x.at(float64(fault.Overlap.To))
		fmt.Fprintf(c, `<rect x="%.1f" y="%d" width="%.1f" height="%.0f" fill="#a31515" fill-opacity=".15" stroke="#a31515" stroke-dasharray="4 2"/>`,
			from, margin, max(to-from, 2), floor-margin)
		c.text(point{(from + to) / 2, margin - 7}, "middle", "TWO WRITERS")
	}
	for i, event := range events {
		at := point{x.at(float64(event.At)), margin + row*(float64(i)+0.5)}
		c.text(point{0, at.y + 4}, "start", shortened(string(event.Kind)+"  "+event.Host, 28))
		c.rule("grid", point{x.start, at.y}, at)
		fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="4" fill="#0b5fa5"/>`, at.x, at.y)
		c.text(point{at.x + 8, at.y + 4}, "start", label(float64(event.At)))
	}
	return c.done()
}
