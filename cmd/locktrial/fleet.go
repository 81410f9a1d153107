package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/qualify"
	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/matrix"
)

const fleetHelp = `CONFIG has a table [share.NAME] for each share, with the keys of a config for run or qualify. The keys above the
first table hold for all. A share with the key for is qualified, and any other is tested as by run.

It tests several shares at a time, but never makes two faults at once, nor runs two benchmarks on one host or server.
A share that hangs costs only its own result. The worst share decides the exit status.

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
	for _, member := range members {
		fleet.Shares = append(fleet.Shares, member.Share)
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
	var shares []report.Share
	var outputErr error
	for _, m := range members {
		share := report.Share{Name: m.Name, Run: m.Result(), Options: m.run.report, Err: cmp.Or(m.Err, context.Canceled)}
		if share.Run != nil {
			_, err := m.run.out.save(m.run.judged(share.Run))
			outputErr = errors.Join(outputErr, err)
		}
		shares = append(shares, share)
	}
	fleet := report.JudgeFleet(shares)
	ending := cmp.Or(c.Err(), exitFor(matrix.Outcome{Status: fleet.Status()}))
	if outputErr = errors.Join(outputErr, fleet.Write(c.App.Writer, report.Text, colourful(c.App.Writer))); outputErr != nil {
		complain(c.App.ErrWriter, outputErr)
		ending = cmp.Or[error](ending, exitCannotTell)
	}
	fmt.Fprintln(c.App.ErrWriter, "the runs are saved in", ui.SafeLine(c.String("out")))
	return reports.write(c, ending, func(w io.Writer, format report.Format) error { return fleet.Write(w, format, false) })
}
