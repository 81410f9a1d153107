package report

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// timelineChart draws the events of a fault, and the span with two writers behind them.
func timelineChart(fault results.Fault) page.SVG {
	events := slices.DeleteFunc(slices.Clone(fault.Timeline), func(e results.Event) bool { return e.Kind == results.EventNote })
	var alarms []results.Alarm
	if fault.Overlap.Writes > 0 {
		alarms = []results.Alarm{{Kind: results.AlarmTwoWriters, From: fault.Overlap.From, To: fault.Overlap.To}}
	}
	return eventChart("Timeline of the "+string(fault.Kind), events, alarms, fault.Overlap.To)
}

// eventChart draws a row for each host and kind of event, and the spans of the alarms behind them. Its axis reaches
// at least to end. It returns "" when there are no events.
func eventChart(title string, events []results.Event, alarms []results.Alarm, end time.Duration) page.SVG {
	const wide, row, margin = 1060, 20, 22
	var rows []string
	label := func(event results.Event) string { return string(event.Kind) + "  " + event.Host }
	x := scale{high: float64(end), start: 190, end: wide - 60}
	for _, event := range events {
		rows = distinct.Append(rows, label(event))
		x.low, x.high = min(x.low, float64(event.At)), max(x.high, float64(event.At))
	}
	if len(rows) == 0 {
		return ""
	}
	floor := float64(margin + row*len(rows))
	c := newCanvas("whole", wide, floor+margin, title)
	c.durationAxis(x, margin, floor)
	for _, alarm := range alarms {
		from, to := x.at(float64(alarm.From)), x.at(float64(alarm.To))
		fmt.Fprintf(c, `<rect x="%.1f" y="%d" width="%.1f" height="%.0f" `, from, margin, max(to-from, 2), floor-margin)
		c.WriteString(`fill="#a31515" fill-opacity=".15" stroke="#a31515" stroke-dasharray="4 2"/>`)
		c.text(chartPoint{(from + to) / 2, margin - 7}, "middle", alarm.Kind.Headline())
	}
	middle := func(i int) float64 { return margin + row*(float64(i)+0.5) }
	for i, name := range rows {
		c.text(chartPoint{0, middle(i) + 4}, "start", shortened(name, 28))
		c.rule("grid", chartPoint{x.start, middle(i)}, chartPoint{x.end, middle(i)})
	}
	for _, event := range events {
		at := chartPoint{x.at(float64(event.At)), middle(slices.Index(rows, label(event)))}
		fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="4" fill="#0b5fa5"/>`, at.x, at.y)
	}
	return c.done()
}
