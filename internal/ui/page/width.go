package page

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"locktrial/internal/ui"
)

// widthOf counts the cells that text takes in a terminal.
func widthOf(text string) int {
	cells := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			cells += 2
		default:
			cells++
		}
	}
	return cells
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// widestAligned keeps one long field from pushing all the rows apart.
const widestAligned = 48

// Align lays rows out as lines with their fields in columns.
func Align(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, field := range row {
			widths[i] = max(widths[i], min(widthOf(ui.SafeLine(field)), widestAligned))
		}
	}
	var lines []string
	for _, row := range rows {
		line := ""
		for i, field := range row {
			if field = ui.SafeLine(field); widths[i] > 0 {
				line += field + spaces(widths[i]-widthOf(field)) + "  "
			}
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// wrap breaks text at spaces. A word that is longer than a line stays whole.
func wrap(text string, limit int) []string {
	var lines []string
	line, used := "", 0
	for i, word := range strings.Split(text, " ") {
		switch size := widthOf(word); {
		case i == 0:
			line, used = word, size
		case used+1+size > limit:
			lines, line, used = append(lines, line), word, size
		default:
			line, used = line+" "+word, used+1+size
		}
	}
	return append(lines, line)
}
