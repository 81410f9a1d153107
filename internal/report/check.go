package report

import (
	"io"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// writeCheck shows a check by its groups of hosts, and keeps what was measured apart from what was only read.
func (c *column) writeCheck(w io.Writer, format Format, colour bool) error {
	answer, run := c.answer, c.answer.Run
	p := NewPage(format, "Check of "+run.Label, colour)
	p.Banner(Headline(answer), run.Label+", on "+ui.Count(len(run.Hosts), "host"))
	groups := answer.HostGroups()
	p.Heading("Measured, by calls")
	var rows []page.Item
	for _, group := range groups {
		row := page.Item{Text: ui.Count(len(group.Names), "host") + ": " + group.Found, Mark: c.statusCell(results.Core, group.Status), Detail: group.List()}
		if len(group.Differs) > 0 {
			row.Detail += ", with " + strings.Join(group.Differs, ", ")
		}
		rows = append(rows, row)
	}
	p.List(rows)
	p.Heading("What to change")
	var fixes []page.Item
	for _, finding := range matrix.Diagnose(run) {
		fixes = append(fixes, page.Item{Text: finding.Fix, Detail: finding.Cause})
	}
	p.List(fixes)
	p.Heading("Read, from the settings of " + groups[0].Names[0])
	p.Facts(append(mountFacts(run, groups[0].Names[0]), named("warning", matrix.Warnings(run))...))
	p.Heading("Next")
	if !run.CrossHost {
		p.Paragraph("One kernel took part, so nothing is known about locks between hosts.")
	}
	p.List(listed([]matrix.Item{answer.ProveMore()}))
	_, err := p.WriteTo(w)
	return err
}

func mountFacts(run *results.Run, name string) []page.Fact {
	for _, host := range run.Hosts {
		if host.Name == name && host.FSType != "" {
			return []page.Fact{
				{Name: "storage", Text: hostinfo.Protocol(host) + " from " + host.Source},
				{Name: "options", Text: strings.Join(hostinfo.StableOptions(host), ",")},
				{Name: "kernel", Text: host.Kernel},
				{Name: "takeover", Text: matrix.Timeout(run)},
			}
		}
	}
	return nil
}
