package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/urfave/cli/v2"

	"locktrial/internal/host/learn"
	"locktrial/internal/host/tracing/live"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

const learnHelp = `Traces what a program and its children do under the directory PATH, and writes a profile for
--profile-file, each rule with the calls that led to it. PATH may be on a local disk. The profile knows
only what the program did, so let it start, work and stop. It runs on this host, and needs root.

COMMAND runs as root too, unless you wrap it, as in the second example. At Ctrl-C or after --duration it and
all that it has started get SIGTERM, and a minute later SIGKILL.

Examples:
  locktrial learn --name orders data -- sqlite3 data/orders.db '.read day.sql'
  locktrial learn --name broker /srv/kahadb -- runuser -u activemq -- activemq console
  locktrial learn --name broker --pid 4242 --duration 10m /srv/kahadb`

func learnCommand() *cli.Command {
	return &cli.Command{
		Name:        "learn",
		Usage:       "write a profile from what a program does",
		ArgsUsage:   "PATH [-- COMMAND...]",
		Description: learnHelp,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "name", Usage: "the profile's `NAME`, of lower-case letters, digits and hyphens"},
			&cli.StringFlag{Name: "out", TakesFile: true, Usage: "write the profile to `FILE`", DefaultText: "NAME.toml, if that is new"},
			&cli.IntFlag{Name: "pid", Usage: "trace the running process `PID` instead of a command", DefaultText: "none"},
			&cli.DurationFlag{Name: "duration", Usage: "stop after `TIME`", DefaultText: "when the program ends, or at Ctrl-C"},
		},
		Action: runLearn,
	}
}

func runLearn(c *cli.Context) error {
	options, err := learnOptions(c)
	if err != nil {
		return usageError{err}
	}
	out := cmp.Or(c.String("out"), options.Name+".toml")
	if _, err := os.Lstat(out); err == nil && !c.IsSet("out") {
		return ui.WithHint(usageErrorf("%s exists", out), "add --out "+out+" to replace it")
	}
	if err := checkWritable(out, "the profile"); err != nil {
		return err
	}
	if err := keepAllButProfiles(out); err != nil {
		return err
	}
	options.Hurry = secondInterrupt()
	learnt, err := learn.Trace(c.Context, options)
	if err != nil {
		return err
	}
	if err = keepAllButProfiles(out); learnt.Used(out) {
		err = usageErrorf("the program uses %s, so the profile went to standard output", out)
		err = ui.WithHint(err, "give --out a file outside the program's directory")
	}
	if err == nil {
		err = results.ReplaceFile(out, []byte(learnt.Profile))
	}
	if err != nil {
		fmt.Fprint(c.App.Writer, learnt.Profile) // the trace may have taken hours
		return err
	}
	for _, why := range learnt.Open {
		options.Say("the answer will be UNDECIDED until you settle this: " + why)
	}
	options.Say(fmt.Sprintf("saved as %s. Read it, and then: %s a:/mnt/store b:/mnt/store", out, ui.ShellQuote("locktrial", "run", "--profile-file", out, "--for", options.Name+":locking")))
	return nil
}

func keepAllButProfiles(out string) error {
	return keepOtherData(out, "profile", func() bool {
		_, err := matrix.ReadProfiles(out)
		return err == nil
	})
}

func learnOptions(c *cli.Context) (options learn.Options, err error) {
	options = learn.Options{
		Name: c.String("name"), Directory: c.Args().First(), Command: c.Args().Tail(), PID: c.Int("pid"), Duration: c.Duration("duration"),
		Say: ui.NewStatusLine(c.App.ErrWriter).Say,
	}
	switch {
	case !c.Args().Present() || c.IsSet("pid") == (len(options.Command) > 0):
		return options, ui.WithHint(errors.New("learn takes a PATH, and either a command or --pid"), "locktrial learn --name my-app /srv/data -- my-app --its-flags")
	case !matrix.ValidName(options.Name):
		return options, errors.New("learn needs a --name of lower-case letters, digits and hyphens, such as my-app")
	case c.IsSet("pid"):
		err = live.CheckProcess(options.PID)
	default:
		_, err = exec.LookPath(options.Command[0])
	}
	if err = cmp.Or(err, mustBePositive(c, "duration")); err != nil {
		return options, err
	}
	if info, err := os.Stat(options.Directory); err == nil && !info.IsDir() {
		return options, ui.WithHint(fmt.Errorf("%s is not a directory", options.Directory), "name the directory that holds the program's files")
	}
	options.Mount, err = live.FindMount(c.Context, nil, options.Directory)
	return options, err
}
