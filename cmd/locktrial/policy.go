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

// policyFlags are the flags that say what counts as a pass.
func policyFlags() []cli.Flag {
	const limits = "Your limits, with --for"
	return []cli.Flag{
		forFlag("let the verdict on `APP[:ASPECT]` decide the exit status; the aspects are locking, failover and latency"),
		profileFileFlag(),
		&cli.StringFlag{Name: "accept", TakesFile: true, Usage: "show the failures that the TOML `FILE` lists as accepted, and do not fail on them"},
		&cli.BoolFlag{Name: "strict", Usage: "fail on a standard probe or a conditional verdict too"},
		&cli.BoolFlag{Name: "allow-same-kernel", Usage: "let a run on one kernel exit 0, though it proves nothing about two hosts; no verdict of --for passes there"},
		&cli.BoolFlag{Name: "external-fencing", Usage: "declare that something outside the storage stops the old master, so that TWO WRITERS alone does not fail"},
		&cli.DurationFlag{Name: "max-takeover", Category: limits, DefaultText: "none", Usage: "the longest `TIME` that the standby may wait for the lock"},
		&cli.DurationFlag{Name: "max-stall", Category: limits, DefaultText: "none", Usage: "the longest `TIME` that one sync may take, also while the server restarts"},
		&cli.DurationFlag{Name: "max-sync-p50", Category: limits, DefaultText: "none", Usage: "the longest `TIME` for the median write with its sync"},
		&cli.DurationFlag{Name: "max-sync-p99", Category: limits, DefaultText: "none", Usage: "the `TIME` within which 99 of 100 must end"},
	}
}

func assumeFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "assume", Category: faultCategory, Usage: "take `FAULT` on trust where it cannot be made: it becomes a condition instead of an open question"}
}

func readProfiles(c *cli.Context) (*matrix.Profiles, error) {
	profiles, err := matrix.Load(c.StringSlice("profile-file")...)
	if err != nil {
		return nil, usageError{err}
	}
	return profiles, nil
}

// readQuestion reads --for, the limits and --assume.
func readQuestion(c *cli.Context) (question results.Question, err error) {
	question = results.Question{For: commaList(c, "for"), Limits: results.Limits{
		Takeover: c.Duration("max-takeover"), Stall: c.Duration("max-stall"), SyncP50: c.Duration("max-sync-p50"), SyncP99: c.Duration("max-sync-p99"),
	}}
	question.Assumed, err = faultList(c, "assume")
	return question, cmp.Or(err, mustBePositive(c, "max-takeover", "max-stall", "max-sync-p50", "max-sync-p99"))
}

// questionFlags is the inverse of readQuestion, but for --for.
func questionFlags(question results.Question) (flags []string) {
	limits := question.Limits
	for i, limit := range []time.Duration{limits.Takeover, limits.Stall, limits.SyncP50, limits.SyncP99} {
		if limit > 0 {
			flags = append(flags, []string{"--max-takeover", "--max-stall", "--max-sync-p50", "--max-sync-p99"}[i], limit.String())
		}
	}
	for _, kind := range question.Assumed {
		flags = append(flags, "--assume", string(kind))
	}
	return flags
}

// readPolicy reads policyFlags.
func readPolicy(c *cli.Context) (options report.Options, err error) {
	if options.Profiles, err = readProfiles(c); err != nil {
		return options, err
	}
	if path := c.String("accept"); path != "" {
		accepted, err := matrix.ReadAcceptances(path, time.Now())
		if err != nil {
			return options, usageError{err}
		}
		options.Profiles, options.Policy.Flags = options.Profiles.Accepting(accepted), []string{"--accept", path}
	}
	options.Verbose, options.Colour = c.Bool("verbose"), colourful(c.App.Writer)
	options.Policy.Strict, options.Policy.AllowSameKernel, options.Policy.ExternalFencing = c.Bool("strict"), c.Bool("allow-same-kernel"), c.Bool("external-fencing")
	question, err := readQuestion(c)
	if err != nil {
		return options, err
	}
	return asking(options, question)
}

// asking returns the options that judge by a question.
func asking(options report.Options, question results.Question) (_ report.Options, err error) {
	policy := &options.Policy
	if policy.Demands, err = options.Profiles.Demands(question.For); err == nil {
		options.Profiles, err = options.Profiles.WithLimits(policy.Demands, question.Limits)
	}
	if err != nil {
		return options, usageError{err}
	}
	policy.Assumed, policy.Flags = question.Assumed, append(questionFlags(question), policy.Flags...)
	return options, nil
}

// exitFor returns what a command returns once it has printed the outcome.
func exitFor(outcome matrix.Outcome) error {
	switch outcome.Status {
	case results.Pass:
		return nil
	case results.Fail:
		return exitFailed
	}
	return exitCannotTell
}

// colourful reports whether w is a terminal whose user wants colour.
func colourful(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}
