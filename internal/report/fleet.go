package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// Share is one member of a fleet, with the options that judge it. Without a run, Err says why.
type Share struct {
	Name    string
	Run     *results.Run
	Options Options
	Err     error
}

// FleetFormats lists the formats of WriteFleet.
func FleetFormats() []Format { return []Format{Text, Markdown, HTML, JUnit, Prometheus} }

// Fleet is the judged result of many shares.
type Fleet struct {
	shares  []Share
	columns []*column // nil for a share without a run
}

// JudgeFleet judges each share by its own options.
func JudgeFleet(shares []Share) Fleet {
	fleet := Fleet{shares, make([]*column, len(shares))}
	for i, share := range shares {
		if share.Run != nil {
			fleet.columns[i] = newColumn(share.Run, share.Options)
			fleet.columns[i].name = share.Name
		}
	}
	return fleet
}

func (f Fleet) statusOf(i int) results.Status {
	if f.columns[i] == nil {
		return results.Inconclusive
	}
	return f.columns[i].outcome.Status
}

// Status is that of the worst share.
func (f Fleet) Status() (worst results.Status) {
	for i := range f.shares {
		if f.statusOf(i).Worse(worst) {
			worst = f.statusOf(i)
		}
	}
	return worst
}

// Write writes one report on all shares.
func (f Fleet) Write(w io.Writer, format Format, colour bool) error {
	var suites []junitSuite
	var metrics Metrics
	switch format {
	case JUnit:
		for i, c := range f.columns {
			if c != nil {
				suites = append(suites, c.junitSuite())
				continue
			}
			suite := newJUnitSuite(f.shares[i].Name, &results.Run{Started: time.Now()})
			suite.add("run", "result", results.Inconclusive, true, f.shares[i].Err.Error(), ui.Hint(f.shares[i].Err))
			suites = append(suites, suite)
		}
		return writeSuites(w, suites)
	case Prometheus:
		for i, c := range f.columns {
			if c != nil {
				metrics.add(c)
			} else {
				metrics.Set(exitStatusGauge, ExitStatus(f.statusOf(i)), "share", f.shares[i].Name)
			}
		}
		_, err := metrics.WriteTo(w)
		return err
	}
	p := NewPage(format, "Shared storage: "+ui.Count(len(f.shares), "share"), colour)
	f.show(p, format != Text)
	_, err := p.WriteTo(w)
	return err
}

// show has a row for each share, since fifty columns would not fit, and then what is wrong with each.
func (f Fleet) show(p page.Page, full bool) {
	counts := map[results.Status]int{}
	table := page.Table{Head: []string{"share", "result", "for", "storage", "flock", "fcntl", "takeover", "sync p50"}}
	var facts []page.Fact
	for i, c := range f.columns {
		share := f.shares[i]
		if counts[f.statusOf(i)]++; c == nil {
			table.Rows = append(table.Rows, append([]page.Cell{{Text: share.Name}, {Text: "NOT TESTED", Tone: page.Doubtful}}, page.Row("-", "-", "-", "-", "-", "-")...))
			facts = append(facts, named(share.Name, []string{share.Err.Error(), ui.Hint(share.Err)})...)
			continue
		}
		var median page.Cell
		if latency, measured := matrix.SlowestSync(&c.Run, func(string) bool { return true }); measured {
			median.Text = ui.Figure(latency.P50)
		}
		row := []page.Cell{
			{Text: share.Name}, c.headline(), {Text: c.applications()}, {Text: c.everyHost(hostinfo.Protocol)},
			c.probeCell("flock.exclusive"), c.probeCell("fcntl.exclusive"), c.takeoverCell(), median,
		}
		for j := range row {
			row[j].Text = cmp.Or(row[j].Text, "-")
		}
		table.Rows, facts = append(table.Rows, row), append(facts, named(share.Name, c.inShort())...)
	}
	headline := map[results.Status]string{results.Pass: "NO FAILURE", results.Fail: "FAIL", results.Inconclusive: "INCONCLUSIVE"}[f.Status()]
	p.Banner(page.Cell{Text: headline, Tone: toneOf(f.Status())}, fmt.Sprintf("%s: %d failed, %d gave no answer, and %d did not fail",
		ui.Count(len(f.shares), "share"), counts[results.Fail], counts[results.Inconclusive], counts[results.Pass]))
	p.Table(table.WithoutColumnsOf("-"))
	tested := slices.DeleteFunc(slices.Clone(f.columns), func(c *column) bool { return c == nil })
	p.Gap()
	p.Paragraph(legend(tested, table))
	p.Gap()
	p.Facts(facts)
	for _, c := range tested {
		if full && c.decision != nil {
			p.Title(c.name)
			c.decisionPage(p)
		}
	}
}

// inShort says what a share needs done, if anything.
func (c *column) inShort() (lines []string) {
	if c.decision == nil && c.outcome.Status == results.Pass {
		return slices.Concat(c.outcome.Accepted, c.outcome.Lapsed)
	} else if c.decision == nil {
		return c.outcome.Why
	}
	for _, item := range slices.Concat(c.decision.Changes, c.decision.Open, c.decision.Conditions) {
		lines = append(lines, item.What)
	}
	return slices.Concat(c.Problems, lines, c.decision.Accepted, c.decision.Lapsed)
}
