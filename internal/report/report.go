// Package report shows saved runs to people and to other programs, with a column for each run.
package report

import (
	"encoding/json"
	"errors"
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
		return new(page.Markdown)
	case HTML:
		return page.NewHTML(title, "Judged by locktrial "+version.String()+".")
	}
	return page.NewTerminal(colour)
}

// Options says how to judge the runs and how much to show.
type Options struct {
	Verbose, Colour bool
	Profiles        *matrix.Profiles
	Policy          matrix.Policy
}

// Write judges the runs afresh and writes a report on them. It does not change them. A watch must come alone.
func Write(w io.Writer, format Format, runs []*results.Run, options Options) error {
	if len(runs) == 0 {
		return errors.New("no run to report on")
	}
	if runs[0].Watch != nil {
		return writeWatch(w, format, runs[0], options.Colour)
	}
	columns := judge(runs, options)
	switch format {
	case Text:
		return writeText(w, columns, options)
	case Markdown:
		return writeMarkdown(w, columns, options)
	case HTML:
		return writeHTML(w, columns)
	case JUnit:
		return writeJUnit(w, columns)
	case CSV:
		return writeCSV(w, columns)
	case JSON:
		return writeJSON(w, columns)
	case Prometheus:
		return writeMetrics(w, columns)
	}
	return fmt.Errorf("unknown format %q", format)
}

// writeJSON writes one run as a run file, and several as an array of them.
func writeJSON(w io.Writer, columns []*column) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, c := range columns {
		c.Verdicts = matrix.ForRunFile(c.Verdicts)
	}
	if len(columns) == 1 {
		return encoder.Encode(&columns[0].Run)
	}
	var runs []*results.Run
	for _, c := range columns {
		runs = append(runs, &c.Run)
	}
	return encoder.Encode(runs)
}
