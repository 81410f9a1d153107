package report

import (
	"io"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// fewProbes is the size of a run whose passes are worth their transcripts under -v.
const fewProbes = 12

// layout says how much a page that shows every row has room for.
type layout struct {
	// transcripts adds those that no finding shows, and prose the columns that explain a row.
	transcripts, prose bool
}

func writePage(w io.Writer, format Format, columns []*column, options Options) error {
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	p := NewPage(format, "Shared storage qualification: "+ui.Some(names, 2), options.Colour)
	full := layout{transcripts: options.Verbose || format == HTML, prose: format == HTML}
	switch brief := format == Text && !options.Verbose; {
	case brief && sameApplications(columns):
		firstPage(p, columns)
		if len(columns) == 1 && columns[0].answer.Status == results.Fail {
			p.Heading("What failed")
			columns[0].narrowed().briefCauses(p)
		}
	case brief && len(columns) == 1:
		columns[0].brief(p)
	case brief:
		briefComparison(p, columns)
	case sameApplications(columns):
		opening(p, columns)
		p.NewSheet()
		p.Title("Appendix")
		full.everything(p, narrowed(columns))
	case format == HTML:
		p.Title("Verdict") // a browser's outline would otherwise begin in the middle of the evidence
		fallthrough
	default:
		full.everything(p, columns)
	}
	_, err := p.WriteTo(w)
	return err
}

// brief is about one screen: the answer, the causes, then the detail.
func (c *column) brief(p page.Page) {
	c.head(p)
	c.briefGrid(p)
	c.briefCauses(p)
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

func (l layout) everything(p page.Page, columns []*column) {
	if len(columns) == 1 {
		l.whole(p, columns[0], true)
		return
	}
	sideBySideTables(p, columns)
	if !sameApplications(columns) {
		decisions(p, columns)
	}
	for _, c := range columns {
		p.Title(c.name)
		l.whole(p, c, false)
	}
}

// whole shows every row of one run. Beside other runs, its probes are in the table that they share.
func (l layout) whole(p page.Page, c *column, alone bool) {
	c.head(p)
	p.Heading("Probes")
	if alone && l.prose {
		p.Paragraph(howToRead)
		p.Table(c.gridWithClaims())
	} else if alone {
		p.Table(c.gridTable(true))
	}
	p.Facts(append(c.star(), c.unanswered(true)...))
	p.Heading("Failures")
	c.causes(p)
	if p.Heading("Transcripts"); l.transcripts {
		c.evidence(p, c.unshown)
		if l.prose || len(c.Probes) <= fewProbes {
			p.Fold(page.Cell{}, "Those of the traits, and of the probes that passed", func() { c.evidence(p, legal) })
		}
	}
	p.Heading("Soak")
	c.soaks(p)
	c.violations(p)
	p.Heading("Faults")
	c.faults(p, true)
	p.Heading("Applications")
	c.verdicts(p, l.prose)
	c.risks(p, true)
	p.Heading("Measurements")
	c.benchmarks(p, true)
	c.latencyCharts(p)
	c.benchmarkRPCs(p)
	c.probeMeasures(p)
	p.Heading("Tracing")
	p.Facts(c.traceFacts())
	c.traceTables(p)
	p.Heading("Hosts")
	c.hosts(p)
}
