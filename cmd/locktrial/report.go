package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/signal"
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
		Description: `Each run is asked the question that it saved, and is judged by today's built-in profiles.
A flag changes only its own part of that question. Where an application is named, the report opens
on the answer, or on a ranking of the runs. For a folder it shows each share over time.

The worst answer gives the exit status, and in a folder each share's latest run counts. If no
question names an application or is strict, the exit status is 0.

Examples:
  locktrial report filer-a.json filer-b.json
  locktrial report --for activemq:locking filer-a.json
  locktrial report --merge quick.json faults.json --out report.html
  locktrial report --redact --format markdown filer-a.json
  locktrial report nightly/ --out /var/lib/node_exporter/locktrial.prom`,
		Flags: slices.Concat(outputFlags(report.Formats()), []cli.Flag{
			&cli.BoolFlag{Name: "merge", Usage: "join runs on one storage into one column, in which the worst result wins"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show every row"},
		}, questionFlags()),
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
	override, err := readOverride(c)
	if err != nil {
		return err
	}
	options, show := display(c), reportSideBySide
	if options.Colour = options.Colour && c.String("out") == ""; overTime {
		show = reportOverTime
	}
	deciding, err := show(c, format, override, options)
	if err != nil || len(deciding) == 0 {
		return err
	}
	return exitFor(matrix.WorstStatus(deciding...))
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

// reportSideBySide returns the answers that give the exit status, and so does reportOverTime.
func reportSideBySide(c *cli.Context, format report.Format, override matrix.Override, options report.Options) (answers []matrix.Answer, err error) {
	runs, err := runsToReport(c)
	if err = cmp.Or(err, checkOverride(override, runs)); err != nil {
		return nil, err
	}
	if c.Bool("redact") {
		report.Redact(runs, &override.Given)
	}
	for _, run := range runs {
		answers = append(answers, override.Ask(run))
	}
	err = writeOut(c, c.String("out"), func(w io.Writer) error { return report.Write(w, format, options, answers...) })
	if !slices.ContainsFunc(answers, matrix.Answer.Decides) {
		return nil, err
	}
	return answers, err
}

func reportOverTime(c *cli.Context, format report.Format, override matrix.Override, options report.Options) ([]matrix.Answer, error) {
	signal.Reset() // there is nothing to clean up
	folders := c.Args().Slice()
	if at := slices.IndexFunc(folders, func(path string) bool { return !isFolder(path) }); at >= 0 || c.Bool("merge") {
		return nil, ui.WithHint(usageErrorf("a folder is shown over time, so it goes with neither files nor --merge"), "name its files instead, as in nightly/*.json")
	}
	// The history itself may be saved in the folder, so JSON of another kind is no input. A damaged run is one.
	var inputs []namedFile
	if out := c.String("out"); isRegular(out) {
		if _, err := report.Load(out); err == nil || ending(out) == ".json" && !errors.Is(err, results.ErrOtherJSON) {
			inputs = named("run", out)
		}
	}
	if err := checkOutputs(c, inputs...); err != nil {
		return nil, err
	}
	files, err := history.Files(folders)
	if err != nil {
		return nil, usageError{err}
	}
	runs, err := history.Read(files, history.Options{Override: override, Redact: c.Bool("redact")})
	if err != nil {
		return nil, usageError{err}
	}
	if format == report.Prometheus {
		for _, skipped := range runs.Skipped {
			complain(c.App.ErrWriter, errors.New("left out "+skipped))
		}
	}
	if err = writeOut(c, c.String("out"), func(w io.Writer) error { return runs.Write(w, format, options) }); !runs.Decides() {
		return nil, err
	}
	return runs.Latest(), err
}

func runsToReport(c *cli.Context) ([]*results.Run, error) {
	paths := c.Args().Slice()
	if len(paths) == 0 {
		return nil, ui.WithHint(usageErrorf("report needs a run file"), "locktrial run saves a run file, and prints its name")
	}
	if err := checkOutputs(c, named("run", paths...)...); err != nil {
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
