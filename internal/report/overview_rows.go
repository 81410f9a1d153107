package report

import (
	"slices"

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
	var tested, failed []string
	onlyStale := true
	for _, probe := range c.orderedProbes() {
		entry := probes.Find(probe.ID)
		if entry.API == "" || entry.Kind == probes.Fault || probe.Level != results.Core || probe.Status == results.Skipped {
			continue
		}
		worst, tested = results.Worst(worst, probe.Status), distinct.Append(tested, entry.Subject)
		if probe.Status == results.Fail {
			failed, onlyStale = distinct.Append(failed, entry.Subject), onlyStale && matrix.TopicOf(probe) == topic.Coherence
		}
	}
	lostInFault := func(api call.API) bool { return c.exclusionCell(api).Tone == page.Bad }
	cell := yesOrNo(worst)
	switch {
	case len(failed) > 0 && onlyStale && !slices.ContainsFunc(probes.APIs(), lostInFault):
		cell.Text = "stale reads"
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
