package report

import (
	"io"

	"locktrial/internal/ui/page"
	"locktrial/results"
)

// fewProbes is the size of a run whose passes are worth their transcripts under -v.
const fewProbes = 12

func writeText(w io.Writer, columns []*column, options Options) error {
	p := page.NewTerminal(options.Colour)
	switch {
	case options.Policy.Qualify && columns[0].decision != nil:
		if len(columns) == 1 {
			columns[0].decisionPage(p)
		} else {
			ranking(p, columns)
		}
		if options.Verbose {
			appendix(p, columns, true)
		}
	case options.Verbose:
		everything(p, columns, true)
	case len(columns) == 1:
		columns[0].brief(p)
	default:
		briefComparison(p, columns)
	}
	_, err := p.WriteTo(w)
	return err
}

func writeMarkdown(w io.Writer, columns []*column, options Options) error {
	p := new(page.Markdown)
	if columns[0].decision != nil {
		firstPage(p, columns)
		appendix(p, columns, options.Verbose)
	} else {
		everything(p, columns, options.Verbose)
	}
	_, err := p.WriteTo(w)
	return err
}

// appendix follows the first page, with the evidence on the applications that were asked about.
func appendix(p page.Page, columns []*column, verbose bool) {
	for _, c := range columns {
		if len(columns) > 1 {
			p.Title(c.name)
			c.decisionPage(p)
		}
	}
	p.Title("Appendix")
	everything(p, narrowed(columns), verbose)
}

// brief is about one screen: the answer, the causes, then the detail.
func (c *column) brief(p page.Page) {
	c.answer(p)
	c.grid(p, false)
	c.causes(p, false)
	c.soaks(p)
	c.faults(p, false)
	c.briefVerdicts(p)
	c.benchmarks(p, false)
	c.risks(p, false)
}

func briefComparison(p page.Page, columns []*column) {
	table := overview(columns)
	p.Table(table)
	p.Gap()
	p.Facts(scopes(columns))
	p.Gap()
	p.Paragraph(legend(columns, table))
	var facts []page.Fact
	for _, c := range columns {
		if c.outcome.Status != results.Pass || !c.CrossHost || c.TwoWriters() {
			facts = append(facts, page.Fact{Name: c.name, Mark: c.headline(), Text: joined("; ", c.outcome.Why...)})
		}
	}
	p.Gap()
	p.Facts(facts)
	p.Gap()
	p.Paragraph("-v shows every probe, and each run's causes and fixes.")
}

func everything(p page.Page, columns []*column, verbose bool) {
	if len(columns) == 1 {
		columns[0].whole(p, verbose)
		return
	}
	sideBySideTables(p, columns, "")
	for _, c := range columns {
		p.Title(c.name)
		c.whole(p, verbose)
	}
}

// whole shows every row of one run.
func (c *column) whole(p page.Page, verbose bool) {
	c.answer(p)
	c.grid(p, true)
	p.Heading("Failures")
	c.causes(p, true)
	p.Heading("Transcripts")
	c.evidence(p, func(probe results.Probe) bool {
		return verbose && (c.unshown(probe) || len(c.Probes) <= fewProbes && probe.Status == results.Pass)
	})
	p.Heading("Soak")
	c.soaks(p)
	c.violations(p, nil)
	p.Heading("Faults")
	c.faults(p, true)
	p.Heading("Applications")
	p.Table(c.verdictTable(everyApplication))
	p.Gap()
	p.Facts(c.reasons(everyApplication))
	c.risks(p, true)
	p.Heading("Measurements")
	c.benchmarks(p, true)
	c.benchmarkRPCs(p)
	c.probeMeasures(p)
	p.Heading("Tracing")
	p.Facts(c.traceFacts())
	c.traceTables(p)
	p.Heading("Hosts")
	c.hosts(p)
}
