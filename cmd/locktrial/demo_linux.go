package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/protocol"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/report"
	"locktrial/internal/runner"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "see the real probes pass and fail, on temporary storage of its own",
		Description: "Tests a temporary directory, which passes, and two FUSE mounts of it that do not share locks,\n" +
			"which fail as a split brain. It takes seconds, needs no root and removes what it made.",
		Action: showDemo,
	}
}

func showDemo(c *cli.Context) (err error) {
	if c.Args().Present() {
		return usageErrorf("demo takes no arguments; locktrial run tests storage of your own")
	}
	storage, err := newDemoStorage()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, storage.Close()) }()
	out := c.App.Writer

	fmt.Fprint(out, "This demo runs on one host: two groups of processes stand in for two hosts.\n\n")
	fmt.Fprint(out, "1. A local directory. Its locks should work.\n\n")
	sound := runner.Selection{Skip: []string{"sync.fdatasync", "*.lock-unlock"}}
	if err := demoRun(c, "local directory", sound, storage.Directory(), storage.Directory()); err != nil {
		return err
	}

	fmt.Fprint(out, "\n2. Two FUSE mounts of that directory. Each keeps its locks to itself, as NFS does with nolock.\n\n")
	if mounts, err := storage.SplitBrain(); err != nil {
		fmt.Fprintf(out, "Left out, since FUSE is not available here: %s\n", ui.SafeLine(err.Error()))
		fmt.Fprint(out, "To see it, install fuse3, or run the demo as root.\n")
	} else if err := demoRun(c, "split brain", runner.Selection{Skip: []string{"fs.*"}, Bench: runner.Off}, mounts...); err != nil {
		return err
	}

	fmt.Fprint(out, "\nOne host proves nothing about a share. To test real storage, name its directory on two hosts:\n\n")
	fmt.Fprint(out, "  locktrial run a:/mnt/store b:/mnt/store\n")
	return nil
}

func demoRun(c *cli.Context, label string, choice runner.Selection, directories ...string) error {
	targets, targetsErr := target.ParseAll(directories, target.Max)
	entries, entriesErr := choice.Entries()
	if err := errors.Join(targetsErr, entriesErr); err != nil {
		return err
	}
	targets[0].Name, targets[1].Name = "a", "b"
	finished, err := runner.Run(c.Context, runner.Options{
		Targets: targets, Dialer: transport.Dialer{Timeout: defaultTimeout}, Label: label, Entries: entries,
		Settings: results.Settings{
			Seed: 1, BenchTime: 300 * time.Millisecond,
			Reach: append([]string{"run"}, directories...), Question: results.Question{AllowSameKernel: true},
		},
		Trace: protocol.TraceOff, Status: ui.NewStatusLine(c.App.ErrWriter),
		Abandon: secondInterrupt(),
	})
	if err != nil {
		return err
	} else if c.Err() != nil {
		return c.Err()
	}
	return report.Write(c.App.Writer, report.Text, display(c), matrix.Ask(finished, finished.Settings.Question))
}
