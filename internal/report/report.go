// Package report shows saved runs to people and to other programs, a column a run.
package report

import (
	"errors"
	"fmt"
	"io"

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
)

// Formats lists the formats.
func Formats() []Format { return []Format{Text, Markdown, HTML, JUnit, CSV, JSON} }

// Options says how to judge the runs and how much to show.
type Options struct {
	Verbose, Colour bool
	// Profiles is nil for the built-in ones.
	Profiles *matrix.Profiles
	Policy   matrix.Policy
}

// Write judges the runs afresh and writes a report on them. It does not change them.
func Write(w io.Writer, format Format, runs []*results.Run, options Options) error {
	if len(runs) == 0 {
		return errors.New("no run to report on")
	}
	if options.Profiles == nil {
		var err error
		if options.Profiles, err = matrix.Load(); err != nil {
			return err
		}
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
	}
	return fmt.Errorf("unknown format %q", format)
}
