package page

import (
	"fmt"
	"strings"

	"locktrial/internal/ui"
)

// lineWidth is fixed, so that a report is the same in a terminal, a log and a ticket.
const lineWidth = 100

// terminal is a Page of plain text.
type terminal struct {
	buffer
	colour, gap bool
}

// NewTerminal returns an empty page, which uses escape sequences only if colour is set.
func NewTerminal(colour bool) Page { return &terminal{colour: colour} }

func (t *terminal) line(text string) {
	if t.gap && t.heading == "" {
		t.printf("\n")
	}
	t.gap = false
	t.printf("%s\n", strings.TrimRight(text, " "))
}

func (t *terminal) styled(code, text string) string {
	if !t.colour || code == "" || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (t *terminal) paint(cell Cell) string {
	return t.styled(map[Tone]string{Good: "32", Bad: "1;31", Doubtful: "33", Quiet: "2", Strong: "1"}[cell.Tone], ui.SafeLine(cell.Text))
}

func (t *terminal) Gap() { t.gap = true }

func (t *terminal) Title(text string) {
	t.heading, t.gap = "", true
	t.line(t.styled("1", "== "+ui.SafeLine(text)+" =="))
	t.Gap()
}

func (t *terminal) Heading(text string) {
	t.heading = "\n" + t.styled("1", "-- "+ui.SafeLine(text)+" --") + "\n"
}

func (t *terminal) Banner(word Cell, rest string) { t.line(t.paint(word) + "  " + ui.SafeLine(rest)) }

func (t *terminal) Paragraph(text string) {
	if text == "" {
		return
	}
	for _, line := range wrap(ui.SafeLine(text), lineWidth) {
		t.line(line)
	}
}

func (t *terminal) Code(lines []string) {
	for _, line := range lines {
		t.line("    " + ui.SafeLine(line))
	}
}

func (t *terminal) Fold(mark Cell, summary string, body func()) {
	t.Gap()
	t.Banner(mark, summary)
	body()
}

// Facts prints a name that repeats only once.
func (t *terminal) Facts(facts []Fact) {
	facts = stated(facts)
	names := 0
	for _, fact := range facts {
		names = max(names, widthOf(ui.SafeLine(fact.Name)))
	}
	for i, fact := range facts {
		name := ui.SafeLine(fact.Name)
		if i > 0 && facts[i-1].Name == fact.Name {
			name = ""
		}
		lead, indent := "  "+name+spaces(names-widthOf(name))+"  ", names+4
		if fact.Mark.Text != "" {
			lead, indent = lead+t.paint(fact.Mark)+"  ", indent+widthOf(ui.SafeLine(fact.Mark.Text))+2
		}
		lines := []string{ui.SafeLine(fact.Text)}
		if !fact.Command {
			lines = wrap(lines[0], max(lineWidth-indent, lineWidth/2))
		}
		for _, line := range lines {
			t.line(lead + line)
			lead = spaces(indent)
		}
	}
}

func (t *terminal) List(items []Item) {
	const indent = "     "
	for i, item := range items {
		lead, lines := fmt.Sprintf("%3d. ", i+1), wrap(ui.SafeLine(item.Text), lineWidth-len(indent))
		lines[len(lines)-1] += "  " + t.paint(item.Mark)
		for _, line := range lines {
			t.line(lead + line)
			lead = indent
		}
		if item.Detail != "" {
			for _, line := range wrap(ui.SafeLine(item.Detail), lineWidth-len(indent)) {
				t.line(indent + t.styled("2", line))
			}
		}
		if item.Command != "" {
			t.line(indent + ui.SafeLine(item.Command))
		}
	}
}

func (t *terminal) Table(table Table) {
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
			t.line(stairs + ui.SafeLine(name))
			stairs += "|" + spaces(widths[i+1]+1)
		}
	} else {
		t.row(table, head, widths)
	}
	for _, row := range table.Rows {
		t.row(table, row, widths)
	}
}

func (t *terminal) row(table Table, cells []Cell, widths []int) {
	var line strings.Builder
	for i, cell := range cells {
		padding := spaces(widths[i] - widthOf(ui.SafeLine(cell.Text)))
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
			widths[i] = max(widths[i], widthOf(ui.SafeLine(row[i].Text)))
		}
		total += widths[i] + 2
	}
	return widths, total - 2
}
