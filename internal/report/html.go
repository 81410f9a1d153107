package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/version"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

const howToRead = "A core probe that fails (FAIL) makes the storage unsafe for programs that use that kind of lock. " +
	"A standard probe that fails (fail) differs from POSIX or Linux in a way that breaks some programs. " +
	"A trait is yes or no, and either is legal. A dash means skipped, and a question mark inconclusive. Untested is never a pass."

// when names the runs by their dates.
func when(columns []*column) string {
	var dates []string
	for _, c := range columns {
		if !c.Started.IsZero() {
			dates = append(dates, c.Started.UTC().Format(time.DateOnly))
		}
	}
	return joined(" of ", ui.Count(len(columns), "run"), ui.Some(distinct.Of(dates), 2))
}

func writeHTML(w io.Writer, columns []*column) error {
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	p := page.NewHTML("Shared storage qualification: "+ui.Some(names, 2),
		"Can these hosts safely share this directory? Judged by locktrial "+version.String()+" from "+when(columns)+".")
	verdict := "Verdict"
	if sameApplications(columns) {
		verdict, columns = "Appendix: verdict", opening(p, columns)
		p.NewSheet()
	}
	if len(columns) == 1 {
		c := columns[0]
		p.Title(verdict)
		c.head(p)
		c.htmlVerdicts(p)
		p.Title("Probes")
		p.Paragraph(howToRead)
		p.Table(c.gridWithClaims())
		p.Facts(append(c.star(), c.unanswered(true)...))
		p.Title("Evidence")
		c.htmlEvidence(p)
	} else {
		p.Title(verdict + "s")
		sideBySideTables(p, columns, howToRead)
		if !sameApplications(columns) {
			decisions(p, columns)
		}
		for _, c := range columns {
			p.Title(c.name)
			c.head(p)
			p.Facts(c.unanswered(true))
			c.htmlVerdicts(p)
			c.htmlEvidence(p)
		}
	}
	_, err := p.WriteTo(w)
	return err
}

func (c *column) gridWithClaims() page.Table {
	table := c.gridTable(true)
	table.Head = append(table.Head, "a pass means")
	_, rows := gridRows(c.orderedProbes())
	for i, row := range rows {
		var claims groups
		for _, probe := range row.probes {
			entry := probes.Find(probe.ID)
			claims.add(entry.Claim, entry.Subject)
		}
		text := claims.keys[0]
		if len(claims.keys) > 1 {
			text = strings.Join(claims.lines(len(row.probes)), "; ")
		}
		table.Rows[i] = append(table.Rows[i], page.Cell{Text: text, Tone: page.Prose})
	}
	return table
}

func (c *column) verdictsWithProducts() page.Table {
	table := c.verdictTable()
	table.Head = append(table.Head, "covers")
	profiles := c.answer.Profiles()
	for i, verdict := range c.Verdicts {
		profile := profiles[slices.IndexFunc(profiles, func(p results.Profile) bool { return p.Name == verdict.Application })]
		table.Rows[i] = append(table.Rows[i], page.Cell{Text: joined("; ", profile.Product, profile.Versions), Tone: page.Prose})
	}
	return table
}

func (c *column) htmlVerdicts(p *page.HTML) {
	p.Table(c.verdictsWithProducts())
	var judged, untested []page.Fact
	for _, reason := range c.reasons() {
		if reason.Mark.Tone == page.Quiet {
			untested = append(untested, reason)
		} else {
			judged = append(judged, reason)
		}
	}
	if len(judged) > 0 {
		p.Fold(page.Cell{Tone: page.Doubtful}, "Reasons, conditions and vendors' notes", func() { p.Facts(judged) })
	}
	if len(untested) > 0 {
		p.Fold(page.Cell{Tone: page.Doubtful}, "What was not tested", func() { p.Facts(untested) })
	}
	c.risks(p, true)
}

func (c *column) htmlEvidence(p *page.HTML) {
	p.Heading("Failures")
	for _, finding := range c.findings {
		c.htmlFinding(p, finding)
	}
	p.Heading("Inconclusive probes")
	c.evidence(p, func(probe results.Probe) bool { return probe.Status == results.Inconclusive })
	p.Heading("Soak")
	c.soaks(p)
	c.violations(p, func(around results.Fault) {
		p.Figures(page.Figure{Picture: timelineChart(around), Caption: "The events around the violation"})
	})
	for _, fault := range c.Faults {
		p.Heading("Fault: " + faultTitle(fault))
		p.Figures(page.Figure{Picture: timelineChart(fault), Caption: "Time since the fault began"})
		timeline(p, fault, true)
	}
	p.Heading("Latency")
	c.benchmarks(p, true)
	for _, id := range benchmarkIDs(c) {
		hosts, which := c.benchmarksOf(id), ""
		if len(hosts) > mostLines {
			slices.SortStableFunc(hosts, func(a, b results.Benchmark) int { return cmp.Compare(b.Latency.P50, a.Latency.P50) })
			hosts, which = hosts[:mostLines], fmt.Sprintf(" (the %d slowest hosts)", mostLines)
		}
		p.Figures(page.Figure{Picture: distributionChart(hosts), Caption: id + which + ": share of operations done within a time"},
			page.Figure{Picture: seriesChart(hosts), Caption: id + which + ": longest operation over time; shaded where none ended"})
	}
	c.benchmarkRPCs(p)
	p.Heading("Tracing")
	p.Facts(c.traceFacts())
	c.traceTables(p)
	p.Heading("Hosts")
	c.hosts(p)
	other := func(probe results.Probe) bool {
		return len(probe.Steps) > 0 && (probe.Status == results.Pass || probe.Status == results.Fail && probe.Level == results.Trait)
	}
	if slices.ContainsFunc(c.Probes, other) {
		p.Fold(page.Cell{}, "Transcripts of the traits, and of the probes that passed", func() { c.evidence(p, other) })
	}
}

func (c *column) htmlFinding(p *page.HTML, finding matrix.Finding) {
	p.Fold(c.statusCell(finding.Level, results.Fail), finding.Summary, func() {
		example := c.example(finding)
		if example != nil {
			p.Code(wholeTranscript(*example))
		}
		p.Facts(c.advice(finding))
		c.evidence(p, func(probe results.Probe) bool {
			return slices.Contains(finding.Probes, probe.ID) && c.Probe(probe.ID) != example
		})
	})
}
