package page

import (
	"strings"
	"unicode"

	"locktrial/internal/ui"
)

// markdown is a Page in GitHub's dialect.
type markdown struct{ buffer }

// NewMarkdown returns an empty page.
func NewMarkdown() Page { return new(markdown) }

// literal escapes whatever could be markup, or become a link or a mention.
func literal(text string) string {
	text = strings.TrimSpace(ui.SafeLine(text))
	var out strings.Builder
	for i, r := range text {
		before, after := text[:i], text[i+1:]
		opensBlock := strings.ContainsRune("-+=", r) && i == 0 && len(text) > 1
		numbers := strings.ContainsRune(".)", r) && i > 0 && strings.TrimFunc(before, unicode.IsDigit) == "" && (after == "" || after[0] == ' ')
		links := r == ':' && strings.HasPrefix(after, "//") || r == '.' && strings.HasSuffix(before, "www")
		if strings.ContainsRune("\\`*_[]<>|&~#$@", r) || opensBlock || numbers || links {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

func marked(cell Cell) string {
	if (cell.Tone == Bad || cell.Tone == Strong) && cell.Text != "" {
		return "**" + literal(cell.Text) + "**"
	}
	return literal(cell.Text)
}

// fence returns more backticks than the text has in a row.
func fence(text string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

func (m *markdown) Title(text string) {
	m.heading = ""
	m.printf("## %s\n\n", literal(text))
}

func (m *markdown) Heading(text string) { m.heading = "### " + literal(text) + "\n\n" }

func (m *markdown) Banner(word Cell, rest string) {
	m.printf("**%s** %s\n\n", literal(word.Text), literal(strings.ReplaceAll(rest, "   ", " · ")))
}

func (m *markdown) Paragraph(text string) {
	if text != "" {
		m.printf("%s\n\n", literal(text))
	}
}

func (m *markdown) Code(lines []string) {
	text := ""
	for _, line := range lines {
		text += ui.SafeLine(line) + "\n"
	}
	if ticks := fence(text, 3); text != "" {
		m.printf("%s\n%s%s\n\n", ticks, text, ticks)
	}
}

func (m *markdown) Fold(mark Cell, summary string, body func()) {
	m.Banner(mark, summary)
	body()
}

func (m *markdown) Facts(facts []Fact) {
	facts = stated(facts)
	for _, fact := range facts {
		text := literal(fact.Text)
		if fact.Command {
			text = codeSpan(fact.Text)
		}
		m.printf("- %s: %s\n", strings.TrimSpace("*"+literal(fact.Name)+"* "+marked(fact.Mark)), text)
	}
	if len(facts) > 0 {
		m.printf("\n")
	}
}

func codeSpan(text string) string {
	ticks := fence(text, 1)
	return ticks + " " + ui.SafeLine(text) + " " + ticks
}

func (m *markdown) List(items []Item) {
	for i, item := range items {
		parts := []string{literal(item.Text)}
		if item.Mark.Text != "" {
			parts = append(parts, "**"+literal(item.Mark.Text)+"**.")
		}
		if parts = append(parts, literal(item.Detail)); item.Command != "" {
			parts = append(parts, codeSpan(item.Command))
		}
		m.printf("%d. %s\n", i+1, strings.TrimSpace(strings.Join(parts, " ")))
	}
	if len(items) > 0 {
		m.printf("\n")
	}
}

func (m *markdown) Table(table Table) {
	if len(table.Rows) == 0 {
		return
	}
	m.row(Row(table.Head...))
	for i := range table.Head {
		if table.numeric(i) {
			m.printf("|--:")
		} else {
			m.printf("|---")
		}
	}
	m.printf("|\n")
	for _, row := range table.Rows {
		m.row(row)
	}
	m.printf("\n")
}

func (m *markdown) row(cells []Cell) {
	for _, cell := range cells {
		m.printf("| %s ", marked(cell))
	}
	m.printf("|\n")
}
