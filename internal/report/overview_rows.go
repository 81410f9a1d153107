package report

import (
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// rowForEachRun is the compatibility matrix for many runs.
func rowForEachRun(columns []*column) page.Table {
	table := page.Table{Head: []string{"storage", "result", "locks work", "takeover", "its timeout", "old master stops", "what to do"}}
	for _, c := range columns {
		table.Rows = append(table.Rows, withDashes([]page.Cell{
			{Text: c.name}, c.headline(), c.locksWork(), c.takeoverCell(), c.timeoutCell(), c.rehearsed(topic.Fencing),
			{Text: c.answer.WhatToDo(), Tone: page.Prose},
		}))
	}
	return table.WithoutColumnsOf("-")
}

// locksWork sums up the core probes of the lock APIs while no fault is made. It names the APIs that failed, unless all did.
func (c *column) locksWork() page.Cell {
	var worst results.Status
	var tested, failed, limits []string
	onlyLimited := true
	for _, probe := range c.orderedProbes() {
		entry := probes.Find(probe.ID)
		if entry.API == "" || entry.Kind == probes.Fault || probe.Level != results.Core || probe.Status == results.Skipped {
			continue
		}
		worst, tested = results.Worst(worst, probe.Status), distinct.Append(tested, entry.Subject)
		if probe.Status != results.Fail {
			continue
		}
		switch failed = distinct.Append(failed, entry.Subject); {
		case matrix.OnlyFarRanges(probe):
			limits = distinct.Append(limits, "not beyond 2 GiB")
		case matrix.TopicOf(probe) == topic.Coherence:
			limits = distinct.Append(limits, "stale reads")
		default:
			onlyLimited = false
		}
	}
	lostInFault := func(api call.API) bool { return c.exclusionCell(api).Tone == page.Bad }
	cell := yesOrNo(worst)
	switch {
	case len(failed) > 0 && onlyLimited && !slices.ContainsFunc(probes.APIs(), lostInFault):
		cell.Text = strings.Join(limits, "; ")
	case len(failed) > 0 && len(failed) < len(tested):
		cell.Text += ": " + ui.List(failed)
	case worst != results.Fail && slices.ContainsFunc(probes.APIs(), lostInFault):
		cell = page.Cell{Text: "NO: in a fault", Tone: page.Bad}
	case worst == results.Pass && !c.CrossHost:
		cell.Text += sameHostStar
	}
	return cell
}

func (c *column) timeoutCell() page.Cell {
	if c.takeoverCell().Text == "" {
		return page.Cell{}
	}
	return page.Cell{Text: matrix.Timeout(&c.Run), Tone: page.Prose}
}
