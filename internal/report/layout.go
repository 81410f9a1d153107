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
	case sameApplications(columns) && options.Verbose:
		appendix(p, opening(p, columns), true)
	case sameApplications(columns):
		firstPage(p, columns)
		if len(columns) == 1 && columns[0].answer.Status == results.Fail {
			p.Heading("What failed")
			columns[0].narrowed().causes(p, false)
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
	if sameApplications(columns) {
		appendix(p, opening(p, columns), options.Verbose)
	} else {
		everything(p, columns, options.Verbose)
	}
	_, err := p.WriteTo(w)
	return err
}

// appendix follows the first page, with the evidence on the applications that were asked about.
func appendix(p page.Page, columns []*column, verbose bool) {
	p.Title("Appendix")
	everything(p, columns, verbose)
}

// brief is about one screen: the answer, the causes, then the detail.
func (c *column) brief(p page.Page) {
	c.head(p)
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
	var facts []page.Fact
	for i, c := range columns {
		if len(columns) > fewRuns {
			// A terminal has no room for the last column's sentences.
			last := len(table.Head) - 1
			facts, table.Rows[i] = append(facts, page.Fact{Name: c.name, Text: table.Rows[i][last].Text}), table.Rows[i][:last]
		} else if c.answer.Status != results.Pass || !c.CrossHost || c.TwoWriters() || c.decides() {
			facts = append(facts, page.Fact{Name: c.name, Mark: c.headline(), Text: joined("; ", c.answer.Why...)})
		}
	}
	table.Head = table.Head[:len(table.Rows[0])]
	p.Table(table)
	p.Gap()
	p.Facts(scopes(columns))
	p.Gap()
	p.Paragraph(legend(columns, table))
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
	if !sameApplications(columns) {
		decisions(p, columns)
	}
	for _, c := range columns {
		p.Title(c.name)
		c.whole(p, verbose)
	}
}

// whole shows every row of one run.
func (c *column) whole(p page.Page, verbose bool) {
	c.head(p)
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
	p.Table(c.verdictTable())
	p.Gap()
	p.Facts(c.reasons())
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
