package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/ui"
)

var formatByEnding = map[string]report.Format{
	".md": report.Markdown, ".markdown": report.Markdown, ".html": report.HTML, ".htm": report.HTML,
	".xml": report.JUnit, ".csv": report.CSV, ".json": report.JSON,
}

// foreignEndings promise a format that locktrial does not write.
var foreignEndings = []string{".pdf", ".doc", ".docx", ".odt", ".rtf", ".xls", ".xlsx", ".ods", ".tsv", ".png", ".svg", ".yaml", ".yml", ".toml", ".gz", ".zip"}

func outEnding(c *cli.Context) string { return strings.ToLower(filepath.Ext(c.String("out"))) }

// formatOfOut picks a report's format by the ending of --out.
func formatOfOut(c *cli.Context) (report.Format, error) {
	if slices.Contains(foreignEndings, outEnding(c)) {
		return "", ui.WithHint(usageErrorf("locktrial writes no %s files", outEnding(c)),
			"the endings are .txt, .md, .html, .xml (JUnit), .csv and .json; for a PDF, print the .html from a browser")
	}
	return cmp.Or(formatByEnding[outEnding(c)], report.Text), nil
}

// checkRunOut refuses an --out that a run should not be saved in.
func checkRunOut(c *cli.Context) error {
	if err := keepInputs(c); err != nil {
		return err
	}
	if format, err := formatOfOut(c); err != nil || format != report.JSON && format != report.Text {
		return ui.WithHint(usageErrorf("--out saves the run as JSON, so it cannot end in %s", outEnding(c)),
			"save it as run.json; then locktrial report run.json --out report.html writes other formats")
	}
	return nil
}

// keepInputs refuses an --out that is, under any name, a file that the command reads.
func keepInputs(c *cli.Context, runs ...string) error {
	out, err := os.Stat(c.String("out"))
	if err != nil || !out.Mode().IsRegular() {
		return nil // there is nothing to lose
	}
	for what, paths := range map[string][]string{"run": runs, "config": {c.String(configFlag)}, "profile": c.StringSlice("profile-file")} {
		for _, path := range paths {
			if in, err := os.Stat(path); err == nil && os.SameFile(in, out) {
				return usageErrorf("--out would overwrite the %s in %s", what, path)
			}
		}
	}
	return nil
}
