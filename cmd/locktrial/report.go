package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/advice"
	"locktrial/internal/merge"
	"locktrial/internal/redact"
	"locktrial/internal/report"
	"locktrial/internal/runfile"
	"locktrial/matrix"
	"locktrial/results"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "show saved runs, a column a run",
		ArgsUsage: "RUN.json...",
		Description: `The verdicts are worked out again, so an old run is judged by today's profiles.
Without --for the exit status is 0. With it, the worst of the runs decides.

Examples:
  locktrial report filer-a.json filer-b.json
  locktrial report --for activemq:locking filer-a.json
  locktrial report --merge quick.json faults.json --out report.html
  locktrial report --redact --format markdown filer-a.json`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: " + strings.Join(formatNames(), ", "), DefaultText: "by the ending of --out, or text"},
			&cli.StringFlag{Name: "out", Usage: "write to `FILE` instead of standard output", TakesFile: true},
			&cli.BoolFlag{Name: "merge", Usage: "join runs on one storage into one column, in which the worst result wins"},
			&cli.BoolFlag{Name: "redact", Usage: "hide hosts, addresses, users and paths"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show every row"},
		}, policyFlags()...),
		Action: reportOnRuns,
	}
}

func formatNames() []string {
	var names []string
	for _, format := range report.Formats() {
		names = append(names, string(format))
	}
	return names
}

func reportOnRuns(c *cli.Context) error {
	format, err := readFormat(c)
	if err != nil {
		return err
	}
	profiles, policy, err := readPolicy(c)
	if err != nil {
		return err
	}
	runs, err := runsToReport(c)
	if err != nil {
		return err
	}
	out := c.String("out")
	options := report.Options{Verbose: c.Bool("verbose"), Colour: out == "" && colourful(c.App.Writer), Profiles: profiles, Policy: policy}
	var text bytes.Buffer
	if err := report.Write(&text, format, runs, options); err != nil {
		return err
	}
	if out == "" {
		_, err = text.WriteTo(c.App.Writer)
	} else if err = os.WriteFile(out, text.Bytes(), 0o644); err != nil {
		err = usageError{err}
	}
	if err != nil || len(policy.Demands) == 0 {
		return err
	}
	var worst matrix.Outcome
	for _, run := range runs {
		if outcome := profiles.Conclude(run, policy); outcome.Status.Worse(worst.Status) {
			worst = outcome
		}
	}
	return exitFor(worst)
}

func readFormat(c *cli.Context) (report.Format, error) {
	if !c.IsSet("format") {
		byEnding := map[string]report.Format{".md": report.Markdown, ".html": report.HTML, ".xml": report.JUnit, ".csv": report.CSV, ".json": report.JSON}
		if format, ok := byEnding[strings.ToLower(filepath.Ext(c.String("out")))]; ok {
			return format, nil
		}
		return report.Text, nil
	}
	name := strings.ToLower(c.String("format"))
	if !slices.Contains(formatNames(), name) {
		return "", advice.With(usageError{fmt.Errorf("unknown format %q", c.String("format"))}, "the formats are "+strings.Join(formatNames(), ", "))
	}
	return report.Format(name), nil
}

func runsToReport(c *cli.Context) ([]*results.Run, error) {
	paths := c.Args().Slice()
	if len(paths) == 0 {
		return nil, advice.With(usageError{errors.New("report needs a run file")}, "locktrial run saves one, and says where")
	}
	if out, err := os.Stat(c.String("out")); err == nil {
		for _, path := range paths {
			if in, err := os.Stat(path); err == nil && os.SameFile(in, out) {
				return nil, usageError{fmt.Errorf("--out would overwrite the run in %s", path)}
			}
		}
	}
	runs, err := loadRuns(paths)
	if err != nil {
		return nil, err
	}
	if c.Bool("merge") {
		merged, err := merge.Runs(runs)
		if err != nil {
			return nil, advice.With(usageError{err}, "without --merge each run gets a column of its own")
		}
		runs = []*results.Run{merged}
	}
	if c.Bool("redact") {
		redact.Runs(runs)
	}
	return runs, nil
}

func loadRuns(paths []string) ([]*results.Run, error) {
	var runs []*results.Run
	for _, path := range paths {
		run, err := runfile.Load(path)
		if err != nil {
			return nil, usageError{err}
		}
		runs = append(runs, run)
	}
	return runs, nil
}
