package page

import (
	"strings"

	"locktrial/internal/plain"
)

// lineWidth is fixed, so that a report is the same in a terminal, a log and a ticket.
const lineWidth = 100

// Terminal is a Page of plain text.
type Terminal struct {
	buffer
	colour, gap bool
}

// NewTerminal returns an empty page, which uses escape sequences only if colour is set.
func NewTerminal(colour bool) *Terminal { return &Terminal{colour: colour} }

func (t *Terminal) line(text string) {
	if t.gap && t.heading == "" {
		t.printf("\n")
	}
	t.gap = false
	t.printf("%s\n", strings.TrimRight(text, " "))
}

func (t *Terminal) styled(code, text string) string {
	if !t.colour || code == "" || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (t *Terminal) paint(cell Cell) string {
	return t.styled(map[Tone]string{Good: "32", Bad: "1;31", Doubtful: "33", Quiet: "2", Strong: "1"}[cell.Tone], plain.Line(cell.Text))
}

// Gap implements Page.
func (t *Terminal) Gap() { t.gap = true }

// Title implements Page.
func (t *Terminal) Title(text string) {
	t.heading, t.gap = "", true
	t.line(t.styled("1", "== "+plain.Line(text)+" =="))
	t.Gap()
}

// Heading implements Page.
func (t *Terminal) Heading(text string) {
	t.heading = "\n" + t.styled("1", "-- "+plain.Line(text)+" --") + "\n"
}

// Banner implements Page.
func (t *Terminal) Banner(word Cell, rest string) { t.line(t.paint(word) + "  " + plain.Line(rest)) }

// Paragraph implements Page.
func (t *Terminal) Paragraph(text string) {
	if text == "" {
		return
	}
	for _, line := range wrap(plain.Line(text), lineWidth) {
		t.line(line)
	}
}

// Code implements Page.
func (t *Terminal) Code(lines []string) {
	for _, line := range lines {
		t.line("    " + plain.Line(line))
	}
}

// Fold implements Page.
func (t *Terminal) Fold(mark Cell, summary string, body func()) {
	t.Gap()
	t.Banner(mark, summary)
	body()
}

// Facts implements Page. A name that repeats is printed once.
func (t *Terminal) Facts(facts []Fact) {
	facts = stated(facts)
	names := 0
	for _, fact := range facts {
		names = max(names, widthOf(plain.Line(fact.Name)))
	}
	for i, fact := range facts {
		name := plain.Line(fact.Name)
		if i > 0 && facts[i-1].Name == fact.Name {
			name = ""
		}
		lead, indent := "  "+name+spaces(names-widthOf(name))+"  ", names+4
		if fact.Mark.Text != "" {
			lead, indent = lead+t.paint(fact.Mark)+"  ", indent+widthOf(plain.Line(fact.Mark.Text))+2
		}
		lines := []string{plain.Line(fact.Text)}
		if !fact.Command {
			lines = wrap(lines[0], max(lineWidth-indent, lineWidth/2))
		}
		for _, line := range lines {
			t.line(lead + line)
			lead = spaces(indent)
		}
	}
}

// Table implements Page.
func (t *Terminal) Table(table Table) {
	if len(table.Rows) == 0 {
		return
	}
	t.Gap()
	head := Row(table.Head...)
	widths, total := columnWidths(append([][]Cell{head}, table.Rows...))
	if narrow, least := columnWidths(table.Rows); total > lineWidth && least < total && table.Stairs {
		widths = narrow
		t.Paragraph(table.Head[0])
		stairs := spaces(widths[0] + 2)
		for i, name := range table.Head[1:] {
			t.line(stairs + plain.Line(name))
			stairs += "|" + spaces(widths[i+1]+1)
		}
	} else {
		t.row(table, head, widths)
	}
	for _, row := range table.Rows {
		t.row(table, row, widths)
	}
}

func (t *Terminal) row(table Table, cells []Cell, widths []int) {
	var line strings.Builder
	for i, cell := range cells {
		padding := spaces(widths[i] - widthOf(plain.Line(cell.Text)))
		if table.numeric(i) {
			line.WriteString(padding + t.paint(cell) + "  ")
		} else {
			line.WriteString(t.paint(cell) + padding + "  ")
		}
	}
	t.line(line.String())
}

func columnWidths(rows [][]Cell) (widths []int, total int) {
	widths = make([]int, len(rows[0]))
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], widthOf(plain.Line(row[i].Text)))
		}
		total += widths[i] + 2
	}
	return widths, total - 2
}
