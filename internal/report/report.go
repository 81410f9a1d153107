// Package report shows saved runs to people and to other programs, with a column for each run.
package report

import (
	"encoding/json"
	"fmt"
	"io"

	"locktrial/internal/base/version"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// Format is a kind of report.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	HTML     Format = "html"
	JUnit    Format = "junit"
	CSV      Format = "csv"
	JSON     Format = "json"
	// Prometheus is the format of node_exporter's textfile collector.
	Prometheus Format = "prometheus"
)

// Formats lists the formats.
func Formats() []Format { return []Format{Text, Markdown, HTML, JUnit, CSV, JSON, Prometheus} }

// NewPage returns an empty page in Markdown or HTML, or else for a terminal. Only HTML shows the title.
func NewPage(format Format, title string, colour bool) page.Page {
	switch format {
	case Markdown:
		return page.NewMarkdown()
	case HTML:
		return page.NewHTML(title, "Judged by locktrial "+version.String()+".")
	}
	return page.NewTerminal(colour)
}

// Options says how much to show, and how.
type Options struct{ Verbose, Colour bool }

// Write writes a report on the answers of one or more runs. A watch must come alone.
func Write(w io.Writer, format Format, options Options, answers ...matrix.Answer) error {
	if answers[0].Run.Watch != nil {
		return writeWatch(w, format, answers[0], options.Colour)
	}
	columns := newColumns(answers)
	switch format {
	case Text, Markdown, HTML:
		if first := answers[0]; len(answers) == 1 && first.Run.Check != nil && len(first.Demands) == 0 {
			return columns[0].writeCheck(w, format, options.Colour)
		}
		return writePage(w, format, columns, options)
	case JUnit:
		return writeJUnit(w, columns)
	case CSV:
		return writeCSV(w, columns)
	case JSON:
		return writeJSON(w, answers)
	case Prometheus:
		return writeMetrics(w, columns)
	}
	return fmt.Errorf("unknown format %q", format)
}

// writeJSON writes one run as a run file, and several as an array of them.
func writeJSON(w io.Writer, answers []matrix.Answer) error {
	if len(answers) == 1 {
		return answers[0].Saved().Encode(w)
	}
	var runs []*results.Run
	for _, answer := range answers {
		runs = append(runs, answer.Saved())
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(runs)
}
