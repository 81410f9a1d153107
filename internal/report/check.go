package report

import (
	"fmt"
	"io"
	"slices"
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
	var host results.Host
	if at := slices.IndexFunc(run.Hosts, func(h results.Host) bool { return h.Name == groups[0].Names[0] }); at >= 0 {
		host = run.Hosts[at]
	}
	p.Facts(lockFacts(host, run.Check.Hosts[0].Locks))
	p.Heading("Read, from the settings of " + host.Name)
	p.Facts(slices.Concat(mountFacts(answer, host), breakingFacts(run), named("warning", matrix.Warnings(run))))
	p.Heading("What to change")
	p.List(listed(answer.Fixes()))
	p.Facts([]page.Fact{{Name: "mount", Text: matrix.MountLine(run, run.Settings.Only), Command: true}})
	if len(run.Hosts) == 1 {
		p.Heading("Known of such storage, and not tested here")
		var notes []page.Item
		for _, note := range matrix.Notes(host) {
			notes = append(notes, page.Item{Text: note.Text, Detail: "(" + note.InWords() + ")"})
		}
		p.List(notes)
	}
	p.Heading("Next")
	if !run.CrossHost && groups[0].Status != results.Fail {
		p.Paragraph("One kernel took part, so no call has shown whether locks hold between hosts.")
	}
	p.List(listed([]matrix.Item{answer.ProveMore()}))
	_, err := p.WriteTo(w)
	return err
}

// lockFacts gives the APIs whose calls fared alike one line.
func lockFacts(host results.Host, all []results.LockCalls) (facts []page.Fact) {
	for _, made := range all {
		var text string
		switch {
		case made.Error != "":
			text = "a free file could not be locked: " + made.Error
		case made.KeptByKernel:
			text = "the kernel kept the lock, and did not pass it to the FUSE daemon, so no other host can know of it"
		case hostinfo.FUSE(host):
			text = "the kernel passed the lock to the FUSE daemon; only a second host can show that the daemon shares it"
		case made.Sent == nil:
			text = "a free file can be locked; no counter of the kernel shows whether the lock leaves this host"
		case *made.Sent >= int64(made.Calls):
			text = "the kernel counted a request to the server for each lock"
		default:
			text = fmt.Sprintf("the kernel counted %s to the server for %d locks. A sound client keeps them too, "+
				"while it has a delegation or an SMB lease", ui.Count(int(*made.Sent), "request"), made.Calls)
		}
		if at := slices.IndexFunc(facts, func(fact page.Fact) bool { return fact.Text == text }); at >= 0 {
			facts[at].Name += ", " + made.API
		} else {
			facts = append(facts, page.Fact{Name: made.API, Text: text})
		}
	}
	return facts
}

func mountFacts(answer matrix.Answer, host results.Host) []page.Fact {
	if host.FSType == "" {
		return nil
	}
	var titles, names, others []string
	known, possible := matrix.Recognise(host)
	for _, family := range known {
		titles, names = append(titles, family.Title), append(names, family.Name)
	}
	for _, family := range possible {
		others = append(others, family.Name)
	}
	limit, _ := matrix.AgainstLimit(answer.Run, answer.Question.Limits.Takeover)
	return []page.Fact{
		{Name: "storage", Text: hostinfo.Protocol(host) + " from " + host.Source},
		{Name: "family", Text: ui.List(titles) + ": see locktrial explain " + strings.Join(names, " ")},
		{Name: "may also be", Text: strings.Join(others, ", ")},
		{Name: "options", Text: strings.Join(hostinfo.StableOptions(host), ",")},
		{Name: "kernel", Text: host.Kernel},
		{Name: "takeover", Text: matrix.Timeout(answer.Run)},
		{Name: "your limit", Text: limit},
	}
}

// breakingFacts lists the settings that are known to break locks, also those of an API that was not asked about.
func breakingFacts(run *results.Run) (facts []page.Fact) {
	for _, setting := range matrix.Settings(run) {
		if len(setting.Breaks) > 0 {
			facts = append(facts, page.Fact{Name: "breaks locks", Text: setting.Text + " (" + setting.InWords() + ")"})
		}
	}
	return facts
}
