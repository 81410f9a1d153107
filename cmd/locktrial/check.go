package main

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"locktrial/internal/runner"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

const checkName = "check"

const checkHelp = `On one host it reviews the mount's settings, and sees whether lock calls leave the host. On several it shows that each
host excludes the others, is excluded by them, and sees their data. It writes only in a directory of its own, needs no
root, and takes up to 5,000 hosts. It never says GO: qualify does.

The exit status is 0 if all hosts agree, 1 if one does not, and 3 if one is down or hangs. For one host alone it is 1
if a setting is known to break locks or FUSE keeps them in the kernel, and otherwise 3.

Examples:
  locktrial check /mnt/store
  locktrial check 'n[001-512]:/scratch'
  sinfo -N | locktrial check --hosts /dev/stdin /scratch
  sbatch --nodes 64 --wrap 'locktrial check --slurm /scratch'
  locktrial check --namespace mq --pvc store --all-nodes`

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:        checkName,
		Usage:       "take a quick look at a share, from one host or from all its clients",
		ArgsUsage:   "TARGET...",
		Description: checkHelp,
		Flags: slices.Concat([]cli.Flag{
			forFlag("look only at the kinds of lock that `APP` takes"), profileFileFlag(),
			&cli.DurationFlag{Name: "max-takeover", DefaultText: "none", Usage: "warn if the lease is too long for a takeover within `TIME`"},
			&cli.StringFlag{Name: "out", TakesFile: true, Usage: "save the run in `FILE`", DefaultText: "locktrial-DATE-TIME.json"},
			&cli.StringFlag{Name: "label", Usage: "the `NAME` of the run's column in reports", DefaultText: "the directory's name"},
			&cli.BoolFlag{Name: "allow-same-kernel", Usage: "let targets that share one kernel exit 0"},
			&cli.Uint64Flag{Name: "parallel", Category: connectionCategory, Value: 8, Usage: "log in to `NUMBER` hosts at a time"},
		}, connectionFlags(), []cli.Flag{userFlag()}, volumeFlags()),
		Action: check,
	}
}

func check(c *cli.Context) error {
	const mostLogins = 128
	logins := c.Uint64("parallel")
	if logins == 0 || logins > mostLogins {
		return usageErrorf("--parallel must be from 1 to %d", mostLogins)
	}
	override, err := readOverride(c)
	// The limit is held against the lease alone, so it needs no application.
	limits := override.Given.Limits
	override.Given.Limits = results.Limits{}
	if err = cmp.Or(err, asUsage(override.Check(results.Question{}))); err != nil {
		return err
	}
	t, asked := new(runJob), override.Apply(results.Question{})
	t.Label, t.Status = c.String("label"), ui.NewStatusLine(c.App.ErrWriter)
	// The applications only choose the probes. With them in its question, a check could never be anything but undecided.
	t.Settings = results.Settings{
		Only:     matrix.CheckedProbes(matrix.DemandsOf(asked)),
		Question: results.Question{AllowSameKernel: asked.AllowSameKernel, Limits: limits},
	}
	if err := t.readHosts(c, checkName, c.Args().Slice()); err != nil {
		return err
	}
	if t.Entries, err = (runner.Selection{Only: t.Settings.Only}).Entries(); err != nil {
		return err
	}
	if err := t.readOut(c); err != nil {
		return err
	}
	catchSIGPIPE()
	return t.withHosts(c, func() error {
		stopTalking := t.Status.KeepTalking(progressInterval)
		finished := runner.Check(c.Context, t.Options, int(logins), matrix.BreaksLocks)
		stopTalking()
		return t.finish(c, finished)
	})
}
