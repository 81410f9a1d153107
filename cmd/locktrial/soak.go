package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/runner/soak"
	"locktrial/results"
)

const soakHelp = `The test before go-live. It runs the probes once, and then the races in cycles until --duration is over.
All the while each host holds a lock that it never touches, and writes a journal. With --fault each
cycle ends in a fault, with each host as the victim in turn. The run file is saved after each cycle.

Examples:
  locktrial soak --duration 8h a:/mnt/store b:/mnt/store
  locktrial soak --fault partition --dry-run a:/mnt/store b:/mnt/store
  locktrial soak --fault partition --yes --seed 7 --out night.json a:/mnt/store b:/mnt/store

` + exitStatusHelp

func soakCommand() *cli.Command {
	const category = "Soaking"
	return &cli.Command{
		Name:        "soak",
		Usage:       "repeat the races and faults for hours",
		ArgsUsage:   "TARGET...",
		Description: soakHelp,
		Flags: append(slices.DeleteFunc(runCommand().Flags, func(flag cli.Flag) bool { return flag.Names()[0] == "race-time" }),
			&cli.DurationFlag{Name: "duration", Category: category, Value: time.Hour, Usage: "start cycles for this `TIME`; the last fault may end later"},
			&cli.DurationFlag{Name: "interval", Category: category, Value: time.Minute, Usage: "the mean `TIME` that the races run in a cycle"},
		),
		Action: runSoak,
	}
}

func runSoak(c *cli.Context) error {
	t, err := readRun(c)
	if err != nil {
		return err
	}
	if err := mustBePositive(c, "duration", "interval"); err != nil {
		return err
	}
	options := soak.Options{Options: t.Options, Duration: c.Duration("duration"), Interval: c.Duration("interval")}
	if c.Bool("dry-run") {
		plan, err := soak.Plan(c.Context, options)
		fmt.Fprint(c.App.Writer, plan)
		return err
	}
	options.Abandon, options.Save = secondInterrupt(), func(sofar *results.Run) { t.out.saveSoFar(sofar, c.App.ErrWriter) }
	catchSIGPIPE()
	finished, err := soak.Run(c.Context, options)
	if err != nil {
		return t.unreached(c, err)
	}
	return t.finish(c, finished)
}
