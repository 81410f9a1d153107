package main

import (
	"cmp"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/results"
)

func profileFileFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "profile-file", Usage: "add the application profile in `FILE`", TakesFile: true, KeepSpace: true}
}

func forFlag(usage string) cli.Flag { return &cli.StringSliceFlag{Name: "for", Usage: usage} }

// questionFlags are the flags that make up a question.
func questionFlags() []cli.Flag {
	const limits = "Your limits, with --for"
	return []cli.Flag{
		forFlag("answer go or no go for `APP[:ASPECT]`; the aspects are locking, failover and latency"),
		profileFileFlag(),
		&cli.StringFlag{Name: "accept", TakesFile: true, Usage: "show the failures that the TOML `FILE` lists as accepted, and do not fail on them"},
		&cli.StringSliceFlag{Name: "assume", Usage: "take `FAULT` on trust where it cannot be made: it becomes a condition instead of an open question"},
		&cli.BoolFlag{Name: "strict", Usage: "fail on a standard probe, or with --for on a condition"},
		&cli.BoolFlag{Name: "allow-same-kernel", Usage: "let a run on one kernel exit 0, though it proves nothing about two hosts; no verdict of --for passes there"},
		&cli.BoolFlag{Name: "external-fencing", Usage: "declare that something outside the storage stops the old master, so that two writers are a condition and no failure"},
		&cli.DurationFlag{Name: "max-takeover", Category: limits, DefaultText: "none", Usage: "the longest `TIME` that the standby may wait for the lock"},
		&cli.DurationFlag{Name: "max-stall", Category: limits, DefaultText: "none", Usage: "the longest `TIME` that one sync may take, also while the server restarts"},
		&cli.DurationFlag{Name: "max-sync-p50", Category: limits, DefaultText: "none", Usage: "the longest `TIME` for the median write with its sync"},
		&cli.DurationFlag{Name: "max-sync-p99", Category: limits, DefaultText: "none", Usage: "the `TIME` within which 99 of 100 must end"},
	}
}

// readOverride reads those of questionFlags that the command has.
func readOverride(c *cli.Context) (matrix.Override, error) {
	given := results.Question{For: commaList(c, "for"), AcceptFile: c.String("accept"), Limits: results.Limits{
		Takeover: c.Duration("max-takeover"), Stall: c.Duration("max-stall"),
		SyncP50: c.Duration("max-sync-p50"), SyncP99: c.Duration("max-sync-p99"),
	}}
	var profilesErr, acceptErr, assumeErr error
	given.Profiles, profilesErr = matrix.ReadProfiles(c.StringSlice("profile-file")...)
	given.Assumed, assumeErr = faultList(c, "assume")
	if given.AcceptFile != "" {
		given.Accepted, acceptErr = matrix.ReadAcceptances(given.AcceptFile, time.Now())
	}
	limitsErr := mustBePositive(c, "max-takeover", "max-stall", "max-sync-p50", "max-sync-p99")
	ifSet := func(flag string) *bool {
		if c.IsSet(flag) {
			return new(c.Bool(flag))
		}
		return nil
	}
	return matrix.Override{
		Given: given, Strict: ifSet("strict"), AllowSameKernel: ifSet("allow-same-kernel"), ExternalFencing: ifSet("external-fencing"),
	}, asUsage(cmp.Or(profilesErr, acceptErr, assumeErr, limitsErr))
}

// checkOverride refuses applications and limits that go with none of the runs.
func checkOverride(override matrix.Override, runs []*results.Run) error {
	var saved []results.Question
	for _, run := range runs {
		saved = append(saved, run.Settings.Question)
	}
	return asUsage(override.Check(saved...))
}

func display(c *cli.Context) report.Options {
	return report.Options{Verbose: c.Bool("verbose"), Colour: colourful(c.App.Writer)}
}

// colourful reports whether w is a terminal whose user wants colour.
func colourful(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}
