package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/fault"
	"locktrial/internal/qualify"
	"locktrial/internal/report"
	"locktrial/internal/report/compare"
	"locktrial/internal/report/history"
	"locktrial/internal/runner"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

const fleetHelp = `CONFIG has a table [share.NAME] for each share, with the keys of a config for run or qualify. The keys above the
first table hold for all. A share with the key for is qualified, and any other is tested as by run.

It tests several shares at a time, but never makes two faults or runs two benchmarks at once.
A share that hangs costs only its own result. Each is compared with its last run in --out. The worst share decides the exit status.

Example:
  locktrial fleet --out runs --report junit.xml --report fleet.html shares.toml

` + exitStatusHelp

func fleetCommand() *cli.Command {
	return &cli.Command{
		Name:        "fleet",
		Usage:       "test all the shares that a config lists",
		ArgsUsage:   "CONFIG",
		Description: fleetHelp,
		Flags: []cli.Flag{
			&cli.Uint64Flag{Name: "parallel", Value: 2, Usage: "test `NUMBER` shares at a time"},
			&cli.StringSliceFlag{Name: shareKey, Usage: "test just the share `NAME`; repeatable or comma-separated"},
			&cli.StringFlag{Name: "out", Value: ".", TakesFile: true, Usage: "save each share's run in `FOLDER`, as NAME-DATE-TIME.json"},
			reportFlag(),
			&cli.BoolFlag{Name: "yes", Usage: "go ahead with the faults without asking"},
			&cli.BoolFlag{Name: "dry-run", Usage: "print the plans, and change nothing"},
		},
		Action: runFleet,
	}
}

func runFleet(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageErrorf("fleet takes one config file")
	} else if c.Uint64("parallel") == 0 {
		return usageErrorf("--parallel must be more than 0")
	}
	reports, err := readReports(c, report.FleetFormats())
	if err != nil {
		return err
	}
	status := ui.NewStatusLine(c.App.ErrWriter)
	members, err := readFleet(c, status)
	if err != nil {
		return err
	}
	fleet := qualify.Fleet{Parallel: int(min(c.Uint64("parallel"), uint64(len(members))))}
	notUndone := fault.NewWarningFile(c.String("out"))
	for _, member := range members {
		fleet.Shares, member.NotUndone = append(fleet.Shares, member.Share), notUndone
	}
	if !c.Bool("dry-run") {
		if err := cmp.Or(os.MkdirAll(c.String("out"), 0o777), checkWritable(filepath.Join(c.String("out"), "run.json"), "the runs")); err != nil {
			return usageError{err}
		}
	}
	defer status.KeepTalking(progressInterval)()
	fleet.Prepare(c.Context)
	if err := showPlans(c, members); err != nil || c.Bool("dry-run") {
		return err
	}
	catchSIGPIPE()
	abandon, began := secondInterrupt(), time.Now().Format(runFileTime)
	for _, member := range members {
		member.Abandon, member.run.out.stem = abandon, filepath.Join(c.String("out"), member.Name+"-"+began)
		member.LocalFiles = member.run.out.neededFiles()
	}
	fleet.Run(c.Context)
	status.Clear()
	return finishFleet(c, members, reports)
}

// showPlans prints the plans that need consent, or in a dry run all. It asks once for all the faults.
func showPlans(c *cli.Context, members []member) error {
	var unasked []*qualify.Job
	var unreachable error
	for _, m := range members {
		if m.Err != nil {
			m.Status.Say(m.Err.Error())
			unreachable = exitCannotTell
			continue
		}
		if m.run.forgoWithoutHooks(m.Job); c.Bool("dry-run") {
			fmt.Fprintf(c.App.Writer, "== %s ==\n%s\n", m.Name, m.Plan())
		} else if len(m.Faults()) > 0 {
			fmt.Fprintf(c.App.ErrWriter, "== %s ==\n%s\n", m.Name, m.Plan())
		}
		if !m.allowed {
			unasked = append(unasked, m.Job)
		}
	}
	if c.Bool("dry-run") {
		return unreachable
	}
	return cmp.Or(c.Err(), allowFaults(c, unasked...))
}

func finishFleet(c *cli.Context, members []member, reports reportFiles) error {
	var earlier []string
	var shares []report.FleetShare
	var answers []matrix.Answer
	var runs []*results.Run
	var outputErr error
	for _, m := range members {
		own := earlierRuns(c.String("out"), m.Name)
		earlier = append(earlier, own...)
		run := m.Result()
		if run == nil {
			run = runner.Unreached(m.Options, cmp.Or(m.Err, context.Canceled))
		}
		answer := answerOf(run)
		shares = append(shares, report.FleetShare{Name: m.Name, Answer: answer, Regressions: regressionsSince(own, run)})
		_, err := m.run.out.save(answer)
		answers, runs, outputErr = append(answers, answer), append(runs, answer.Run), errors.Join(outputErr, err)
	}
	outputErr = errors.Join(outputErr, report.WriteFleet(c.App.Writer, report.Text, colourful(c.App.Writer), shares))
	fmt.Fprintln(c.App.ErrWriter, "the runs are saved in", ui.SafeLine(c.String("out")))
	ending := afterOutput(c, cmp.Or(c.Err(), exitFor(matrix.WorstStatus(answers...))), outputErr)
	return reports.write(c, ending, func(w io.Writer, format report.Format) error {
		if format != report.Prometheus {
			return report.WriteFleet(w, format, false, shares)
		}
		overTime, err := history.Read(earlier, history.Options{Latest: runs})
		if err != nil {
			return err
		}
		return overTime.Write(w, format, report.Options{})
	})
}

// earlierRuns lists the files that a fleet has saved for one share.
func earlierRuns(folder, share string) (paths []string) {
	ofShare := regexp.MustCompile(`^` + regexp.QuoteMeta(share) + `-\d{8}-\d{6}(-\d+)?\.json$`)
	files, _ := os.ReadDir(folder) // if it cannot be read, saving fails too and says why
	for _, file := range files {
		if ofShare.MatchString(file.Name()) {
			paths = append(paths, filepath.Join(folder, file.Name()))
		}
	}
	return paths
}

// regressionsSince compares a run with the last of the earlier ones that reached the share.
func regressionsSince(earlier []string, run *results.Run) []string {
	for _, path := range slices.Backward(earlier) {
		if last, err := report.Load(path); err == nil && len(last.Probes) > 0 && last.ID != run.ID {
			return compare.Runs(last, run, compare.Options{Threshold: usualThreshold}).Regressions()
		}
	}
	return nil
}
