package report

import (
	"fmt"
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// departures draws each program that failed. The first one's transcript is the probe's own, and the others get theirs here.
func departures(p page.Page, probe results.Probe) {
	for i, departure := range probe.Departures {
		if i > 0 {
			p.Paragraph("also " + departure.Summary)
			p.Code(transcript(departure.Steps, true))
		}
		p.Figures(page.Figure{Picture: programChart(departure), Caption: "The program that gave " + string(departure.Harm)})
	}
}

// programChart draws a column for each process, with its calls from top to bottom. The one that went wrong has a frame.
func programChart(departure results.Departure) page.SVG {
	const wide, row, top, letter = 1060, 22, 30, 7
	who := func(step results.Step) string { return fmt.Sprintf("%s, process %d", step.Host, step.Process) }
	var columns []string
	for _, step := range departure.Steps {
		columns = distinct.Append(columns, who(step))
	}
	if slices.Sort(columns); len(columns) == 0 {
		return ""
	}
	width, floor := wide/float64(len(columns)), float64(top+row*(len(departure.Steps)+1))
	fit := func(text string) string { return shortened(text, max(int(width)/letter-3, 2)) }
	c := newCanvas("whole", wide, floor+4, departure.Summary)
	for i, name := range columns {
		x := width*float64(i) + 8
		c.text(chartPoint{x - 4, top - 14}, "start", fit(name))
		c.rule("axis", chartPoint{x, top - 8}, chartPoint{x, floor})
	}
	for i, step := range departure.Steps {
		at := chartPoint{width*float64(slices.Index(columns, who(step))) + 8, top + row*(float64(i)+0.5)}
		fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="4" fill="#0b5fa5"/>`, at.x, at.y)
		result := " → " + shortened(step.Result, 24)
		room := max(int(width)/letter-3-len([]rune(result)), 2)
		c.text(chartPoint{at.x + 10, at.y + 4}, "start", shortened(step.Call+"("+step.Args+")", room)+result)
		if step.Expected != "" {
			fmt.Fprintf(c, `<rect x="%.1f" y="%.1f" width="%.1f" height="%d" `, at.x-7, at.y-row/2, width-4, 2*row)
			c.WriteString(`fill="#a31515" fill-opacity=".15" stroke="#a31515" stroke-dasharray="4 2"/>`)
			c.text(chartPoint{at.x + 10, at.y + 4 + row}, "start", fit("expected "+step.Expected))
		}
	}
	return c.done()
}
