package main

import (
	"bytes"
	"os/signal"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "show saved runs, a column a run",
		ArgsUsage: "RUN.json...",
		Description: `The verdicts are worked out again, so an old run is judged by today's profiles.
With --for or --strict, the worst of the runs decides the exit status. Without them it is 0.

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
	if c.Bool("redact") {
		profiles.Redact()
	}
	out := c.String("out")
	options := report.Options{Verbose: c.Bool("verbose"), Colour: out == "" && colourful(c.App.Writer), Profiles: profiles, Policy: policy}
	var text bytes.Buffer
	if err := report.Write(&text, format, runs, options); err != nil {
		return err
	}
	if out == "" {
		_, err = text.WriteTo(c.App.Writer)
	} else if err = results.ReplaceFile(out, text.Bytes()); err != nil {
		err = usageError{err}
	}
	if err != nil || len(policy.Demands) == 0 && !policy.Strict {
		return err
	}
	if runs[0].Watch != nil {
		return exitFor(matrix.Outcome{Status: report.WatchResult(runs[0]).Status})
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
		return formatOfOut(c)
	}
	name := strings.ToLower(c.String("format"))
	if !slices.Contains(formatNames(), name) {
		return "", ui.WithHint(usageErrorf("unknown format %q", c.String("format")), "the formats are "+strings.Join(formatNames(), ", "))
	}
	return report.Format(name), nil
}

func runsToReport(c *cli.Context) ([]*results.Run, error) {
	paths := c.Args().Slice()
	if len(paths) == 0 {
		return nil, ui.WithHint(usageErrorf("report needs a run file"), "locktrial run saves a run file, and prints its name")
	}
	if err := keepInputs(c, paths...); err != nil {
		return nil, err
	}
	runs, err := loadRuns(paths, len(paths) == 1 && !c.Bool("merge") && !c.IsSet("for"))
	if err != nil {
		return nil, err
	}
	if c.Bool("merge") {
		merged, err := report.Merge(runs)
		if err != nil {
			return nil, ui.WithHint(usageError{err}, "without --merge each run gets a column of its own")
		}
		runs = []*results.Run{merged}
	}
	if c.Bool("redact") {
		report.Redact(runs)
	}
	return runs, nil
}

func loadRuns(paths []string, mayBeAWatch bool) ([]*results.Run, error) {
	// Commands that read runs have nothing to clean up, so a signal may end them at once.
	signal.Reset()
	var runs []*results.Run
	for _, path := range paths {
		run, err := report.Load(path)
		if err != nil {
			return nil, usageError{err}
		}
		if run.Watch != nil && !mayBeAWatch {
			return nil, ui.WithHint(usageErrorf("%s is a watch, which has no probes to compare, merge or judge", path), "locktrial report shows it, if it is the only file")
		}
		runs = append(runs, run)
	}
	return runs, nil
}
