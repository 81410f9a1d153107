package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"locktrial/internal/runner"
)

const runHelp = `TARGET is [user@]host:/dir, or /dir on this machine: the same shared directory, as 1 to 32 hosts
mount it. The hosts need no install, no root and no open port. The run makes one directory there,
and removes it.

Examples:
  locktrial run a:/mnt/store b:/mnt/store
  locktrial run --user activemq --for activemq:locking a:/mnt/store b:/mnt/store
  locktrial run --only 'fcntl.*' --bench off a:/mnt/store b:/mnt/store
  locktrial run --fault partition --dry-run a:/mnt/store b:/mnt/store
  locktrial run --via b='docker exec -i standby' /mnt/store b:/data

` + exitStatusHelp

func runCommand() *cli.Command {
	return &cli.Command{
		Name:        "run",
		Usage:       "test a shared directory from several hosts",
		ArgsUsage:   "TARGET...",
		Description: runHelp,
		Flags: slices.Concat(runFlags(), faultFlags(), connectionFlags(), []cli.Flag{
			userFlag(),
			configFileFlag(),
			&cli.BoolFlag{Name: "dry-run", Usage: "print the plan, and change nothing"},
		}),
		Action: run,
	}
}

// readRun reads the config, the targets and the flags of a command that makes a run.
func readRun(c *cli.Context) (*runJob, error) {
	words, settings, err := applyConfig(c)
	if err != nil {
		return nil, err
	}
	t, err := readRunOn(c, words)
	if err != nil {
		return nil, locate(err, settings)
	}
	return t, t.readOut(c)
}

func readRunOn(c *cli.Context, words []string) (*runJob, error) {
	t, err := readRunJob(c)
	if err != nil {
		return nil, err
	}
	return t, t.readHosts(c, "run", words)
}

func run(c *cli.Context) error {
	t, err := readRun(c)
	if err != nil {
		return err
	}
	if !c.Bool("dry-run") {
		catchSIGPIPE()
		return t.execute(c)
	}
	plan, err := runner.Plan(c.Context, t.Options)
	fmt.Fprint(c.App.Writer, plan)
	return err
}
