package main

import (
	"bytes"
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/results"
)

var formatByEnding = map[string]report.Format{
	".md": report.Markdown, ".markdown": report.Markdown, ".html": report.HTML, ".htm": report.HTML,
	".xml": report.JUnit, ".csv": report.CSV, ".json": report.JSON, ".prom": report.Prometheus,
}

// foreignEndings promise a format that locktrial does not write.
var foreignEndings = []string{".pdf", ".doc", ".docx", ".odt", ".rtf", ".xls", ".xlsx", ".ods", ".tsv", ".png", ".svg", ".yaml", ".yml", ".toml", ".gz", ".zip"}

func ending(path string) string { return strings.ToLower(filepath.Ext(path)) }

// formatOf picks a report's format by the ending of its file.
func formatOf(path string) (report.Format, error) {
	if slices.Contains(foreignEndings, ending(path)) {
		return "", ui.WithHint(usageErrorf("locktrial writes no %s files", ending(path)),
			"the endings are .txt, .md, .html, .xml (JUnit), .csv, .json and .prom; for a PDF, print the .html from a browser")
	}
	return cmp.Or(formatByEnding[ending(path)], report.Text), nil
}

// outputFlags are those of a command that writes one report.
func outputFlags(formats []report.Format) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: " + ui.Join(formats), DefaultText: "by the ending of --out, or text"},
		&cli.StringFlag{Name: "out", Usage: "write to `FILE` instead of standard output", TakesFile: true},
		redactFlag(),
	}
}

func redactFlag() cli.Flag {
	return &cli.BoolFlag{Name: "redact", Usage: "hide hosts, addresses, users and paths"}
}

func readFormat(c *cli.Context, allowed []report.Format) (format report.Format, err error) {
	if format = report.Format(strings.ToLower(c.String("format"))); !c.IsSet("format") {
		format, err = formatOf(c.String("out"))
	}
	if err == nil && !slices.Contains(allowed, format) {
		err = ui.WithHint(usageErrorf("unknown format %q", cmp.Or(c.String("format"), string(format))), "the formats are "+ui.Join(allowed))
	}
	return format, err
}

// writeOut writes a whole report to a file, or with no path to standard output.
func writeOut(c *cli.Context, path string, write func(io.Writer) error) error {
	var text bytes.Buffer
	err := write(&text)
	if err == nil && path == "" {
		_, err = text.WriteTo(c.App.Writer)
	} else if err == nil {
		if err = results.ReplaceFile(path, text.Bytes()); err != nil {
			err = usageError{err}
		}
	}
	return err
}

func reportFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "report", TakesFile: true, KeepSpace: true, Usage: "also write the report to `FILE`, by its ending: .html, .md, .xml (JUnit) or .prom; repeatable"}
}

// reportFiles are the files of --report.
type reportFiles []string

// readReports checks them before long work depends on them.
func readReports(c *cli.Context, allowed []report.Format) (reportFiles, error) {
	for _, path := range c.StringSlice("report") {
		format, err := formatOf(path)
		if err == nil && (!slices.Contains(allowed, format) || format == report.JSON) {
			err = usageErrorf("--report cannot end in %s", ending(path))
		}
		if err = cmp.Or(err, checkWritable(path, "the report")); err != nil {
			return nil, err
		}
	}
	return c.StringSlice("report"), nil
}

// write returns the command's ending, unless that is a pass and a file could not be written.
func (files reportFiles) write(c *cli.Context, ending error, write func(io.Writer, report.Format) error) error {
	for _, path := range files {
		format, _ := formatOf(path) // readReports has checked it
		ending = afterOutput(c, ending, writeOut(c, path, func(w io.Writer) error { return write(w, format) }))
	}
	return ending
}

// checkRunOut refuses an --out that a run should not be saved in.
func checkRunOut(c *cli.Context) error {
	if err := checkOutputs(c); err != nil {
		return err
	}
	if format, err := formatOf(c.String("out")); err != nil || format != report.JSON && format != report.Text {
		return ui.WithHint(usageErrorf("--out saves the run as JSON, so it cannot end in %s", ending(c.String("out"))),
			"save it as run.json; then locktrial report run.json --out report.html writes other formats")
	}
	return keepOtherData(c.String("out"), "run file", func() bool {
		_, err := report.Load(c.String("out"))
		return err == nil
	})
}
