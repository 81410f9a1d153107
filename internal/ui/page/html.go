package page

import (
	_ "embed" // for the style sheet
	"html"
	"io"
	"strings"

	"locktrial/internal/ui"
)

//go:embed style.css
var style string

// htmlPage is a Page in one file, with no script, whose policy forbids any request.
type htmlPage struct{ buffer }

// Escape makes text safe in an element or a quoted attribute of HTML or SVG.
func Escape(text string) string { return html.EscapeString(ui.SafeLine(text)) }

// NewHTML returns a page with a title and a line under it.
func NewHTML(title, byline string) Page {
	h := new(htmlPage)
	h.printf(`<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>%s</title>
<style>
%s</style>
</head>
<body>
<header><h1>%[1]s</h1><p>%[3]s</p></header>
<main>
`, Escape(title), style, Escape(byline))
	return h
}

// WriteTo ends the page and writes it.
func (h *htmlPage) WriteTo(w io.Writer) (int64, error) {
	h.heading = ""
	h.printf("</main>\n</body>\n</html>\n")
	return h.buffer.WriteTo(w)
}

func badge(cell Cell) string {
	if cell.Text == "" {
		return ""
	}
	return `<span class="mark ` + Escape(string(cell.Tone)) + `">` + Escape(cell.Text) + "</span> "
}

func (h *htmlPage) Title(text string) {
	h.heading = ""
	h.printf("<h2>%s</h2>\n", Escape(text))
}

func (h *htmlPage) Heading(text string) { h.heading = "<h3>" + Escape(text) + "</h3>\n" }

func (h *htmlPage) Banner(word Cell, rest string) {
	h.printf("<p class=\"banner %s\"><strong>%s</strong> <span>%s</span></p>\n",
		Escape(string(word.Tone)), Escape(word.Text), Escape(strings.ReplaceAll(rest, "   ", " · ")))
}

func (h *htmlPage) Paragraph(text string) {
	if text != "" {
		h.printf("<p>%s</p>\n", Escape(text))
	}
}

func (h *htmlPage) Code(lines []string) {
	text := ""
	for _, line := range lines {
		text += Escape(line) + "\n"
	}
	if text != "" {
		h.printf("<pre>%s</pre>\n", text)
	}
}

// Fold is printed open if it is marked Bad or Doubtful.
func (h *htmlPage) Fold(mark Cell, summary string, body func()) {
	h.printf("<details class=\"%s\"><summary>%s%s</summary>\n", Escape(string(mark.Tone)), badge(mark), Escape(summary))
	body()
	h.heading = ""
	h.printf("</details>\n")
}

func (h *htmlPage) Facts(facts []Fact) {
	if facts = stated(facts); len(facts) == 0 {
		return
	}
	h.printf("<dl>\n")
	for i, fact := range facts {
		if i == 0 || facts[i-1].Name != fact.Name {
			h.printf("<dt>%s</dt>", Escape(fact.Name))
		}
		text := Escape(fact.Text)
		if fact.Command {
			text = "<code>" + text + "</code>"
		}
		h.printf("<dd>%s%s</dd>\n", badge(fact.Mark), text)
	}
	h.printf("</dl>\n")
}

func (h *htmlPage) List(items []Item) {
	text := ""
	for _, item := range items {
		text += "<li><b>" + Escape(item.Text) + "</b> " + badge(item.Mark) + "<span>" + Escape(item.Detail) + "</span>"
		if item.Command != "" {
			text += "<code>" + Escape(item.Command) + "</code>"
		}
		text += "</li>\n"
	}
	if text != "" {
		h.printf("<ol>\n%s</ol>\n", text)
	}
}

func (h *htmlPage) NewSheet() {
	h.heading = ""
	h.printf("<hr>\n")
}

func (h *htmlPage) Table(table Table) {
	if len(table.Rows) == 0 {
		return
	}
	class := func(column int, tone Tone) string {
		if table.numeric(column) {
			return "number"
		}
		return Escape(string(tone))
	}
	h.printf("<div class=\"table\"><table>\n<thead><tr>")
	for i, head := range table.Head {
		h.printf(`<th scope="col" class="%s">%s</th>`, class(i, Neutral), Escape(head))
	}
	h.printf("</tr></thead>\n<tbody>\n")
	for _, row := range table.Rows {
		h.printf(`<tr><th scope="row" class="%s">%s</th>`, Escape(string(row[0].Tone)), Escape(row[0].Text))
		for i, cell := range row[1:] {
			h.printf(`<td class="%s">%s</td>`, class(i+1, cell.Tone), Escape(cell.Text))
		}
		h.printf("</tr>\n")
	}
	h.printf("</tbody></table></div>\n")
}

// SVG is a picture whose maker has escaped the text in it.
type SVG string

// Figure is a picture with a caption.
type Figure struct {
	Picture SVG
	Caption string
}

func (h *htmlPage) Figures(figures ...Figure) {
	text := ""
	for _, figure := range figures {
		if figure.Picture != "" {
			text += "<figure><figcaption>" + Escape(figure.Caption) + "</figcaption>" + string(figure.Picture) + "</figure>\n"
		}
	}
	if text != "" {
		h.printf("<div class=\"figures\">\n%s</div>\n", text)
	}
}
