package report

import (
	"fmt"
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// timelineChart draws a row for each event of a fault, and the span with two writers behind them.
// It returns "" when there are no events.
func timelineChart(fault results.Fault) page.SVG {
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
		c.alarmBand(x.at(float64(fault.Overlap.From)), x.at(float64(fault.Overlap.To)), margin, floor, "TWO WRITERS")
	}
	for i, event := range events {
		at := chartPoint{x.at(float64(event.At)), margin + row*(float64(i)+0.5)}
		c.text(chartPoint{0, at.y + 4}, "start", shortened(string(event.Kind)+"  "+event.Host, 28))
		c.rule("grid", chartPoint{x.start, at.y}, at)
		c.dot(at)
		c.text(chartPoint{at.x + 8, at.y + 4}, "start", tickLabel(float64(event.At)))
	}
	return c.done()
}

// watchChart draws a row for each host and kind of event, and the spans of the alarms behind them.
func watchChart(run *results.Run) page.SVG {
	const wide, row, margin = 1060, 20, 22
	var rows []string
	label := func(event results.Event) string { return event.Host + "  " + string(event.Kind) }
	for _, event := range run.Watch.Timeline {
		rows = distinct.Append(rows, label(event))
	}
	if slices.Sort(rows); len(rows) == 0 {
		return ""
	}
	x := scale{high: float64(run.Duration), start: 190, end: wide - 60}
	floor := float64(margin + row*len(rows))
	c := newCanvas("whole", wide, floor+margin, "Timeline of the watch")
	c.durationAxis(x, margin, floor)
	for _, alarm := range run.Watch.Alarms {
		c.alarmBand(x.at(float64(alarm.From)), x.at(float64(alarm.To)), margin, floor, alarm.Kind.Headline())
	}
	middle := func(i int) float64 { return margin + row*(float64(i)+0.5) }
	for i, name := range rows {
		c.text(chartPoint{0, middle(i) + 4}, "start", shortened(name, 28))
		c.rule("grid", chartPoint{x.start, middle(i)}, chartPoint{x.end, middle(i)})
	}
	for _, event := range run.Watch.Timeline {
		c.dot(chartPoint{x.at(float64(event.At)), middle(slices.Index(rows, label(event)))})
	}
	return c.done()
}

func (c *canvas) alarmBand(from, to, top, floor float64, name string) {
	fmt.Fprintf(c, `<rect x="%.1f" y="%.0f" width="%.1f" height="%.0f" fill="#a31515" fill-opacity=".15" stroke="#a31515" stroke-dasharray="4 2"/>`,
		from, top, max(to-from, 2), floor-top)
	c.text(chartPoint{(from + to) / 2, top - 7}, "middle", name)
}

func (c *canvas) dot(at chartPoint) {
	fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="4" fill="#0b5fa5"/>`, at.x, at.y)
}
