package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"reflect"
	"slices"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/report/history"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "show saved runs side by side, or a folder of them over time",
		ArgsUsage: "RUN.json... | FOLDER...",
		Description: `The verdicts are worked out again, so an old run is judged by today's profiles.
With --for or --strict, the worst of the runs decides the exit status. Without them it is 0.
With --for, or on the files of qualify, HTML and Markdown open on the decision, or on a ranking of the runs.
For a folder it shows each share over time, and only the latest runs decide the exit status.

Examples:
  locktrial report filer-a.json filer-b.json
  locktrial report --for activemq:locking filer-a.json
  locktrial report --merge quick.json faults.json --out report.html
  locktrial report --redact --format markdown filer-a.json
  locktrial report nightly/ --out /var/lib/node_exporter/locktrial.prom`,
		Flags: slices.Concat(outputFlags(report.Formats()), []cli.Flag{
			&cli.BoolFlag{Name: "merge", Usage: "join runs on one storage into one column, in which the worst result wins"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show every row"},
			assumeFlag(),
		}, policyFlags()),
		Action: reportOnRuns,
	}
}

func reportOnRuns(c *cli.Context) error {
	paths := c.Args().Slice()
	overTime, formats := slices.ContainsFunc(paths, isFolder), report.Formats()
	if overTime {
		formats = history.Formats()
	}
	format, err := readFormat(c, formats)
	if err != nil {
		return err
	}
	options, err := readPolicy(c)
	if err != nil {
		return err
	}
	if options.Colour = options.Colour && c.String("out") == ""; c.Bool("redact") {
		options.Profiles.Redact()
		options.Policy.Flags = slices.DeleteFunc(options.Policy.Flags, func(word string) bool { return word == "--accept" || word == c.String("accept") })
	}
	show := reportSideBySide
	if overTime {
		show = reportOverTime
	}
	worst, err := show(c, format, options)
	if err != nil || len(options.Policy.Demands) == 0 && !options.Policy.Strict {
		return err
	}
	return exitFor(matrix.Outcome{Status: worst})
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isRegular is false for a pipe or a terminal, which would keep a reader waiting.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// askingAgain returns the options that answer the question which a qualification saved, if no other is asked.
func askingAgain(options report.Options, question results.Question) report.Options {
	// Without its --profile-file, a run is shown as any other.
	if asked, err := asking(options, question); err == nil && len(options.Policy.Demands) == 0 && len(question.For) > 0 {
		asked.Policy.Qualify = true
		return asked
	}
	return options
}

func reportSideBySide(c *cli.Context, format report.Format, options report.Options) (worst results.Status, err error) {
	runs, err := runsToReport(c)
	if err != nil {
		return "", err
	}
	if question := runs[0].Settings.Question; !slices.ContainsFunc(runs, func(run *results.Run) bool { return !reflect.DeepEqual(run.Settings.Question, question) }) {
		options = askingAgain(options, question)
	}
	for _, run := range runs {
		status := options.Profiles.Conclude(run, options.Policy).Status
		if run.Watch != nil {
			status = report.WatchResult(run).Status
		}
		if status.Worse(worst) {
			worst = status
		}
	}
	return worst, writeOut(c, c.String("out"), func(w io.Writer) error { return report.Write(w, format, runs, options) })
}

func reportOverTime(c *cli.Context, format report.Format, options report.Options) (results.Status, error) {
	signal.Reset() // there is nothing to clean up
	folders := c.Args().Slice()
	if at := slices.IndexFunc(folders, func(path string) bool { return !isFolder(path) }); at >= 0 || c.Bool("merge") {
		return "", ui.WithHint(usageErrorf("a folder is shown over time, so it goes with neither files nor --merge"), "name its files instead, as in nightly/*.json")
	}
	if out := c.String("out"); isRegular(out) {
		if _, err := report.Load(out); err == nil {
			return "", usageErrorf("--out would overwrite the run in %s", out)
		}
	}
	runs, err := history.Read(folders, func(run *results.Run) report.Options { return askingAgain(options, run.Settings.Question) }, c.Bool("redact"))
	if err != nil {
		return "", usageError{err}
	}
	if format == report.Prometheus {
		for _, skipped := range runs.Skipped {
			complain(c.App.ErrWriter, errors.New("left out "+skipped))
		}
	}
	return runs.Status(), writeOut(c, c.String("out"), func(w io.Writer) error { return runs.Write(w, format, options.Verbose, options.Colour) })
}

func runsToReport(c *cli.Context) ([]*results.Run, error) {
	paths := c.Args().Slice()
	if len(paths) == 0 {
		return nil, ui.WithHint(usageErrorf("report needs a run file"), "locktrial run saves a run file, and prints its name")
	}
	if err := keepInputs(c, c.String("out"), paths...); err != nil {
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
