package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/urfave/cli/v2"

	"locktrial/internal/host/account"
	"locktrial/internal/host/tracing/live"
	"locktrial/internal/ui"
)

const traceHelp = `Shows each flock, fcntl lock, fsync and fdatasync on the files under PATH, with the NFS, NLM
or SMB requests behind it and any lock that an NFSv4 server takes away. It ends with histograms
and the calls that are still blocked. If PATH is a file, it shows only that file, and its opens too.
It runs on this host, and needs root.

Examples:
  locktrial trace /mnt/store
  locktrial trace --failures /mnt/store/kahadb/lock
  locktrial trace --slower-than 100ms --duration 10m --json /mnt/store >slow.jsonl`

func traceCommand() *cli.Command {
	return &cli.Command{
		Name:        "trace",
		Usage:       "watch the lock calls and RPCs of any process on a mount",
		ArgsUsage:   "PATH",
		Description: traceHelp,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "pid", Usage: "watch only process `PID`; repeatable or comma-separated"},
			&cli.DurationFlag{Name: "slower-than", Usage: "print only what took at least `D`; the histograms still count everything", DefaultText: "print all"},
			&cli.BoolFlag{Name: "failures", Usage: "print only the calls and requests that failed, and lost locks", DisableDefaultText: true},
			&cli.DurationFlag{Name: "duration", Usage: "stop after `D`", DefaultText: "at Ctrl-C"},
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object a line", DisableDefaultText: true},
			storeOwnerFlag(),
		},
		Action: traceMount,
	}
}

func traceMount(c *cli.Context) error {
	options, err := traceOptions(c)
	if err != nil {
		return usageError{err}
	}
	if err := live.Watch(c.Context, options, c.App.Writer, c.App.ErrWriter); err != nil {
		return err
	}
	if options.Duration == 0 {
		return nil // a signal is how it was meant to end
	}
	return c.Err()
}

func traceOptions(c *cli.Context) (options live.Options, err error) {
	if c.NArg() != 1 {
		return options, ui.WithHint(errors.New("trace takes one PATH"), "name a file or directory on this host: locktrial trace /mnt/store")
	}
	options = live.Options{Path: c.Args().First(), SlowerThan: c.Duration("slower-than"), Duration: c.Duration("duration"), Failures: c.Bool("failures"), JSON: c.Bool("json")}
	if options.SlowerThan < 0 {
		return options, errors.New("--slower-than cannot be negative")
	}
	if err := mustBePositive(c, "duration"); err != nil {
		return options, err
	}
	for _, word := range commaList(c, "pid") {
		pid, err := strconv.Atoi(word)
		if err != nil {
			return options, fmt.Errorf("--pid: %q is not a process id", word)
		}
		if err := live.CheckProcess(pid); err != nil {
			return options, fmt.Errorf("--pid: %w", err)
		}
		options.PIDs = append(options.PIDs, pid)
	}
	if options.User, err = account.Find(c.String("user")); err != nil {
		return options, ui.WithHint(err, "run it with sudo, and give --user a name or UID:GID")
	}
	if options.Mount, err = live.FindMount(c.Context, options.User, options.Path); errors.Is(err, fs.ErrPermission) {
		return options, ui.WithHint(err, options.User.DeniedHint())
	} else if err != nil {
		return options, ui.WithHint(err, "trace watches this host only: run it on the one that has the mount")
	}
	return options, nil
}
