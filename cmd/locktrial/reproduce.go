package main

import (
	"cmp"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/report"
	"locktrial/internal/report/reproduce"
	"locktrial/internal/ui"
)

func reproduceCommand() *cli.Command {
	return &cli.Command{
		Name:      "reproduce",
		Usage:     "write a Python script that shows a failure to the storage's vendor",
		ArgsUsage: "RUN.json PROBE",
		Description: `The script needs only Python and ssh. It repeats the probe's calls on two hosts, and prints what it expected
and what it got. The kernels and mount options of the run stand at its head.

Example:
  locktrial reproduce filer-a.json fcntl.exclusive --redact --out case.py`,
		Flags:  []cli.Flag{&cli.StringFlag{Name: "out", Usage: "write to `FILE` instead of standard output", TakesFile: true}, redactFlag()},
		Action: writeScript,
	}
}

func writeScript(c *cli.Context) error {
	if c.NArg() < 1 || c.NArg() > 2 {
		return usageErrorf("reproduce takes a run file, and the id of a probe that failed in it")
	}
	if err := checkOutputs(c, named("run", c.Args().First())...); err != nil {
		return err
	}
	runs, err := loadRuns(c.Args().Slice()[:1], false)
	if err != nil {
		return err
	}
	if c.NArg() == 1 {
		return ui.WithHint(usageErrorf("name the probe too"), "those that failed: "+cmp.Or(strings.Join(reproduce.Failed(runs[0]), ", "), "none"))
	}
	if c.Bool("redact") {
		report.Redact(runs)
	}
	script, err := reproduce.Script(runs[0], c.Args().Get(1))
	if err != nil {
		return usageError{err}
	}
	return writeOut(c, c.String("out"), func(w io.Writer) error { _, err := io.WriteString(w, script); return err })
}
