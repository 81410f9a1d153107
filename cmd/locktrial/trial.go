package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"locktrial/internal/plain"
	"locktrial/internal/progress"
	"locktrial/internal/report"
	"locktrial/internal/runner"
	"locktrial/internal/selection"
	"locktrial/internal/tracing"
	"locktrial/matrix"
	"locktrial/results"
)

// trial is a run and its report, as run and kube share them. They add the way to the hosts.
type trial struct {
	runner.Options
	report report.Options
	out    runFile
}

func trialFlags() []cli.Flag {
	const what = "What to test"
	return append(policyFlags(),
		&cli.StringFlag{Name: "out", TakesFile: true, Usage: "save the run in `FILE`", DefaultText: "locktrial-DATE-TIME.json"},
		&cli.StringFlag{Name: "label", Usage: "the `NAME` of the run's column in reports", DefaultText: "the directory's name"},
		&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show every row"},
		&cli.StringSliceFlag{Name: "only", Category: what, Usage: "run just the probes and benchmarks that match `GLOB`, and what they depend on; repeatable or comma-separated"},
		&cli.StringSliceFlag{Name: "skip", Category: what, Usage: "leave out those that match `GLOB`, unless others depend on them"},
		&cli.BoolFlag{Name: "thorough", Category: what, Usage: "add the probes that take minutes, and test caches for longer"},
		&cli.Uint64Flag{Name: "seed", Category: what, Usage: "the `NUMBER` that fixes the model probes' sequence", DefaultText: "random"},
		&cli.StringFlag{Name: "bench", Category: what, Value: string(selection.Quick), Usage: "which benchmarks: `quick|full|off`"},
		&cli.DurationFlag{Name: "bench-time", Category: what, Usage: "run each benchmark for `TIME` on each host", DefaultText: "1s, and on to 1,000 samples or 10s"},
		&cli.StringFlag{Name: "trace", Category: what, Value: string(tracing.Auto), Usage: "eBPF tracing of calls and RPCs: `auto|on|off`"},
	)
}

func readTrial(c *cli.Context) (*trial, error) {
	profiles, policy, err := readPolicy(c)
	if err != nil {
		return nil, err
	}
	t := &trial{report: report.Options{Verbose: c.Bool("verbose"), Colour: colourful(c.App.Writer), Profiles: profiles, Policy: policy}}
	t.Label, t.BenchTime, t.Status = c.String("label"), c.Duration("bench-time"), progress.New(c.App.ErrWriter)
	t.Settings = results.Settings{Seed: c.Uint64("seed"), Strict: policy.Strict, Thorough: c.Bool("thorough")}
	if !c.IsSet("seed") {
		t.Settings.Seed = 1 + rand.Uint64N(1e6) // short enough to type
	}
	choice := selection.Choice{Only: commaList(c, "only"), Skip: commaList(c, "skip"), Thorough: t.Settings.Thorough}
	if choice.Bench, err = oneOf("bench", c.String("bench"), selection.Quick, selection.Full, selection.Off); err != nil {
		return nil, err
	}
	if t.Trace, err = oneOf("trace", c.String("trace"), tracing.Auto, tracing.On, tracing.Off); err != nil {
		return nil, err
	}
	if err := mustBePositive(c, "bench-time"); err != nil {
		return nil, err
	}
	if choice.Faults, err = readFaults(c, &t.Options); err != nil {
		return nil, err
	}
	t.demand(&choice, profiles, policy.Demands)
	if t.Entries, err = choice.Entries(); err != nil {
		return nil, usageError{err}
	}
	if len(t.Entries) == 0 && len(policy.Demands) == 0 {
		return nil, errors.New("nothing ran: --only, --skip and --bench leave no probe or benchmark")
	}
	if t.out, err = newRunFile(c.String("out")); err != nil {
		return nil, err
	}
	t.LocalFiles = t.out.neededFiles()
	return t, nil
}

// demand narrows the run to what the applications of --for need.
func (t *trial) demand(choice *selection.Choice, profiles *matrix.Profiles, demands []matrix.Demand) {
	if len(demands) == 0 {
		return
	}
	needs := profiles.Needs(demands)
	choice.Needed = append([]string{}, needs.IDs...)
	if choice.Thorough {
		choice.Needed = append(choice.Needed, needs.OptionalIDs...)
	}
	t.MinSamples, t.MinTime = needs.MinSamples, needs.MinTime
}

func oneOf[Value ~string](flag, given string, allowed ...Value) (Value, error) {
	if slices.Contains(allowed, Value(given)) {
		return Value(given), nil
	}
	names := make([]string, len(allowed))
	for i, value := range allowed {
		names[i] = string(value)
	}
	return "", usageError{fmt.Errorf("--%s is %q, and must be one of %s", flag, given, strings.Join(names, ", "))}
}

// carryOut runs the trial, saves it and prints its report.
func (t *trial) carryOut(c *cli.Context) error {
	finished, err := runner.Run(c.Context, t.Options)
	if err != nil {
		return err
	}
	finished.Verdicts = t.report.Profiles.Judge(finished)
	saved, saveErr := t.out.save(finished)
	// What follows must be said even if nobody reads the report.
	trouble := errors.Join(saveErr, report.Write(c.App.Writer, report.Text, []*results.Run{finished}, t.report))
	for _, problem := range finished.Problems {
		complain(c.App.ErrWriter, errors.New(problem))
	}
	if saved != "" {
		fmt.Fprintln(c.App.ErrWriter, "saved as", plain.Line(saved))
	}
	ending := cmp.Or(c.Err(), exitFor(t.report.Profiles.Conclude(finished, t.report.Policy)))
	if trouble != nil {
		complain(c.App.ErrWriter, trouble)
		return cmp.Or[error](ending, exitCannotTell)
	}
	return ending
}
