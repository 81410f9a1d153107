package report

import (
	"cmp"
	"fmt"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// timeline shows what happened in one rehearsal. A brief one leaves out the asides.
func timeline(p page.Page, fault results.Fault, full bool) {
	p.Figures(page.Figure{Picture: timelineChart(fault), Caption: "The events over time"})
	var rows [][]string
	for _, event := range fault.Timeline {
		if event.Kind == results.EventNote && !full {
			continue
		}
		rows = append(rows, []string{fmt.Sprintf("%+8.2fs", event.At.Seconds()), event.Host, event.Text})
	}
	p.Code(page.Align(rows))
	var facts []page.Fact
	if overlap := fault.Overlap; overlap.Writes > 0 {
		facts = append(facts, page.Fact{Name: "overlap", Mark: page.Cell{Text: "TWO WRITERS", Tone: page.Bad}, Text: fmt.Sprintf(
			"for %s, from %+.2fs to %+.2fs: the storage accepted %s from %s after %s took over",
			ui.Duration(overlap.To-overlap.From), overlap.From.Seconds(), overlap.To.Seconds(),
			ui.Count(overlap.Writes, "write"), cmp.Or(fault.Holder, "the holder"), cmp.Or(fault.Standby, "the standby"))})
	}
	p.Facts(append(facts, page.Fact{Name: "note", Text: fault.Note}))
}

func (c *column) faults(p page.Page, full bool) {
	for _, fault := range c.Faults {
		p.Gap()
		p.Paragraph(fmt.Sprintf("%s (%s): %s held the lock, %s stood by", fault.Kind, fault.Method, fault.Holder, fault.Standby))
		timeline(p, fault, full)
	}
}
