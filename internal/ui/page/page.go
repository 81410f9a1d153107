// Package page lays out headings, tables and transcripts for a terminal, Markdown or HTML.
// Whatever it is given stays text there.
package page

import (
	"io"
	"slices"
	"strings"
)

// Page takes a document block by block. An empty block is left out, and so is a heading with
// nothing under it.
type Page interface {
	// Title starts a part of the document, and Heading a section of that part.
	Title(text string)
	Heading(text string)
	// Banner shows a headline, such as PASS, and its subject.
	Banner(word Cell, rest string)
	Paragraph(text string)
	Table(table Table)
	Facts(facts []Fact)
	// List shows numbered items.
	List(items []Item)
	// Code shows lines in a fixed width.
	Code(lines []string)
	// Fold shows a summary over blocks that a reader may not need.
	Fold(mark Cell, summary string, body func())
	// Gap adds an empty line in a terminal. Other pages already separate all blocks.
	Gap()
	// Figures shows pictures side by side, and NewSheet starts a sheet in print. Only HTML has either.
	Figures(figures ...Figure)
	NewSheet()
	// WriteTo writes the finished page.
	io.WriterTo
}

// Tone is the colour of a cell. The text must say the same without it.
type Tone string

// The tones.
const (
	Neutral  Tone = ""
	Good     Tone = "good"
	Bad      Tone = "bad"
	Doubtful Tone = "doubtful"
	Quiet    Tone = "quiet"
	Strong   Tone = "strong" // heads the rows under it
	Prose    Tone = "prose"  // a sentence, which may wrap
)

// Cell is a few words with a tone.
type Cell struct {
	Text string
	Tone Tone
}

// Row returns cells with no tone.
func Row(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// Fact is a named sentence.
type Fact struct {
	Name string
	Mark Cell // goes before the text
	Text string
	// Command text is for pasting, so it is never broken across lines.
	Command bool
}

func stated(facts []Fact) []Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(f Fact) bool { return f.Text == "" && f.Mark.Text == "" })
}

// Item is an entry of a list: its text, a mark after that, and under it the detail and a command to paste.
type Item struct {
	Text            string
	Mark            Cell
	Detail, Command string
}

// Table has rows that are each as long as its head.
type Table struct {
	Head []string
	Rows [][]Cell
	// Numbers is the first of the columns that are aligned to the right, or 0 for none.
	Numbers int
	// Stairs lets a terminal put each column's head on its own line, if the table is too wide.
	Stairs bool
}

func (t Table) numeric(column int) bool { return t.Numbers > 0 && column >= t.Numbers }

// Has reports whether some cell ends in this word.
func (t Table) Has(word string) bool {
	return slices.ContainsFunc(slices.Concat(t.Rows...), func(c Cell) bool { return strings.HasSuffix(" "+c.Text, " "+word) })
}

// WithoutColumnsOf drops the columns that hold nothing but the filler.
func (t Table) WithoutColumnsOf(filler string) Table {
	kept := Table{Rows: make([][]Cell, len(t.Rows)), Numbers: t.Numbers}
	for i, head := range t.Head {
		if !slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[i].Text != filler }) {
			if i < t.Numbers {
				kept.Numbers--
			}
			continue
		}
		kept.Head = append(kept.Head, head)
		for j, row := range t.Rows {
			kept.Rows[j] = append(kept.Rows[j], row[i])
		}
	}
	return kept
}
