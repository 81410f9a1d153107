package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/kube"
	"locktrial/internal/protocol"
	"locktrial/internal/report"
	"locktrial/internal/runner"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

// runJob is what the commands that make a run share: the run, its report and its file.
type runJob struct {
	runner.Options
	choice runner.Selection
	out    runFile
	// volume is set if the targets are still to be made, as pods.
	volume *kube.Spec
}

func runFlags() []cli.Flag {
	const what = "What to test"
	return append(questionFlags(),
		&cli.StringFlag{Name: "out", TakesFile: true, Usage: "save the run in `FILE`", DefaultText: "locktrial-DATE-TIME.json"},
		&cli.StringFlag{Name: "label", Usage: "the `NAME` of the run's column in reports", DefaultText: "the directory's name"},
		&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show every row"},
		&cli.StringSliceFlag{Name: "only", Category: what, Usage: "run just the probes and benchmarks that match `GLOB`, and what they depend on; repeatable or comma-separated"},
		&cli.StringSliceFlag{Name: "skip", Category: what, Usage: "leave out those that match `GLOB`, unless others depend on them"},
		&cli.BoolFlag{Name: "thorough", Category: what, Usage: "add the probes that take minutes, and test caches for longer"},
		&cli.DurationFlag{Name: "race-time", Category: what, Usage: "spend `TIME` on the races, which look for rare faults", DefaultText: "2s a stage; 3 times that with --for, 10 times with --thorough"},
		&cli.Uint64Flag{Name: "seed", Category: what, Usage: "the `NUMBER` that fixes the generated programs, and a soak's schedule", DefaultText: "random"},
		&cli.StringFlag{Name: "bench", Category: what, Value: string(runner.Quick), Usage: "which benchmarks: `quick|full|off`"},
		&cli.DurationFlag{Name: "bench-time", Category: what, Usage: "run each benchmark for `TIME` on each host", DefaultText: "1s, and on to 1,000 samples or 10s"},
		&cli.StringFlag{Name: "trace", Category: what, Value: string(protocol.TraceAuto), Usage: "eBPF tracing of calls and RPCs: `auto|on|off`"},
	)
}

func readRunJob(c *cli.Context) (*runJob, error) {
	override, err := readOverride(c)
	if err = cmp.Or(err, asUsage(override.Check(results.Question{}))); err != nil {
		return nil, err
	}
	t, question := new(runJob), override.Apply(results.Question{})
	demands := matrix.DemandsOf(question)
	t.Label, t.Status = c.String("label"), ui.NewStatusLine(c.App.ErrWriter)
	t.Settings = results.Settings{
		Seed: c.Uint64("seed"), Thorough: c.Bool("thorough"), RaceTime: c.Duration("race-time"), BenchTime: c.Duration("bench-time"),
		Question: question,
	}
	if !c.IsSet("seed") {
		t.Settings.Seed = 1 + rand.Uint64N(1e6) // short enough to type
	}
	choice := runner.Selection{Only: commaList(c, "only"), Skip: commaList(c, "skip"), Thorough: t.Settings.Thorough}
	if choice.Bench, err = oneOf("bench", cmp.Or(c.String("bench"), string(runner.Quick)), runner.Quick, runner.Full, runner.Off); err != nil {
		return nil, err
	}
	if t.Trace, err = oneOf("trace", c.String("trace"), protocol.TraceAuto, protocol.TraceOn, protocol.TraceOff); err != nil {
		return nil, err
	}
	if err := mustBePositive(c, "bench-time", "race-time"); err != nil {
		return nil, err
	}
	if t.Settings.Thorough {
		t.RaceScale = 10
	} else if len(demands) > 0 {
		t.RaceScale = 3
	}
	if choice.Faults, err = readFaults(c, &t.Options); err != nil {
		return nil, err
	}
	t.demand(&choice, demands)
	if t.Entries, err = choice.Entries(); err != nil {
		return nil, usageError{err}
	}
	if t.Settings.Only, err = askedFor(choice); err != nil {
		return nil, usageError{err}
	}
	if len(t.Entries) == 0 && len(demands) == 0 {
		return nil, errors.New("nothing ran: --only, --skip and --bench leave no probe or benchmark")
	}
	t.choice = choice
	return t, nil
}

// readOut checks where the run will be saved.
func (t *runJob) readOut(c *cli.Context) (err error) {
	if err = checkRunOut(c); err == nil {
		t.out, err = newRunFile(c.String("out"))
	}
	t.LocalFiles, t.NotUndone = t.out.neededFiles(), t.out.warningFile()
	if warning := t.NotUndone.Check(); warning != nil {
		complain(c.App.ErrWriter, warning)
	}
	return err
}

// askedFor returns the ids that --only and --for narrow the run to. --skip takes none away: it leaves out evidence,
// and the question stays the same.
func askedFor(choice runner.Selection) (ids []string, err error) {
	if len(choice.Only) == 0 && choice.Needed == nil {
		return nil, nil
	}
	choice.Skip = nil
	entries, err := choice.Entries()
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	return ids, err
}

// demand narrows the run to what the applications of --for need.
func (t *runJob) demand(choice *runner.Selection, demands matrix.Demands) {
	if len(demands) == 0 {
		return
	}
	needs := demands.Needs()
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
	return "", usageErrorf("--%s is %q, and must be one of %s", flag, given, ui.Join(allowed))
}

// execute runs the probes, saves the run and prints its report.
func (t *runJob) execute(c *cli.Context) error {
	t.Abandon = secondInterrupt()
	t.OnFacts = func(hosts []results.Host) {
		for _, line := range matrix.Review(hosts, t.Settings.Question) {
			t.Status.Say("setting: " + line)
		}
	}
	finished, err := runner.Run(c.Context, t.Options)
	if err != nil {
		return t.unreached(c, err)
	}
	return t.finish(c, finished)
}

// unreached saves that the set-up failed, or a history would go on showing the last run that worked. It returns why.
func (t *runJob) unreached(c *cli.Context, why error) error {
	if !errors.As(why, new(runner.UnreachedError)) || c.Bool("dry-run") || c.Err() != nil {
		return why
	}
	out := t.out
	// A mistyped host must not cost the run that --out has already.
	if isRegular(out.given) {
		out = runFile{stem: strings.TrimSuffix(out.given, ".json") + "-" + time.Now().Format(runFileTime)}
	} else if out.isStream() {
		return why
	}
	saved, err := out.save(answerOf(runner.Unreached(t.Options, why)))
	if err != nil {
		complain(c.App.ErrWriter, err)
	} else {
		fmt.Fprintln(c.App.ErrWriter, "saved as", ui.SafeLine(saved))
	}
	return why
}

// answerOf answers the question that a run was made for.
func answerOf(run *results.Run) matrix.Answer { return matrix.Ask(run, run.Settings.Question) }

// finish saves a run and prints its report.
func (t *runJob) finish(c *cli.Context, finished *results.Run) error {
	answer := answerOf(finished)
	saved, saveErr := t.out.save(answer)
	// If the report cannot be printed, the problems and the file's name must still go to stderr.
	outputErr := errors.Join(saveErr, report.Write(c.App.Writer, report.Text, display(c), answer))
	for _, problem := range finished.Problems {
		complain(c.App.ErrWriter, errors.New(problem))
	}
	if saved != "" {
		fmt.Fprintln(c.App.ErrWriter, "saved as", ui.SafeLine(saved))
	}
	return afterOutput(c, cmp.Or(c.Err(), exitFor(answer.Status)), outputErr)
}
