package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/fault"
	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/internal/watch"
	"locktrial/matrix"
	"locktrial/results"
)

const watchHelp = `Each TARGET is the directory of one application's store, as one of its hosts mounts it. watch shows who
holds, waits for and loses which lock, and who writes where. It raises an alarm on two holders of one
lock, on a host that goes on writing after another has taken its lock over, and on a host that writes
to another's data without a lock. It writes nothing to the share, and needs root or --sudo on the hosts.

With --fault it cuts off or crashes the host whose lock a standby waits for, and ends when that is over.

Examples:
  locktrial watch a:/mnt/store/kahadb b:/mnt/store/kahadb
  locktrial watch --fault partition --out failover.json a:/mnt/store/kahadb b:/mnt/store/kahadb

Exit statuses:
  0    each host locked, or asked for, a file that another locks, and nothing was wrong
  1    two holders, two writers, an unlocked write, or a standby that did not take over
  2    wrong usage
  3    could not tell: a host was idle or lost, something was not seen, or the fault was not shown to happen
  130  interrupted before the end of --duration or of the fault`

func watchCommand() *cli.Command {
	var hooks []string
	for _, kind := range watch.Faults() {
		hooks = append(hooks, fault.Find(kind).Make.Name, fault.Find(kind).Undo.Name)
	}
	choice := &cli.StringFlag{Name: "fault", Category: faultCategory, Usage: "make `FAULT` on the holder: " + ui.List(watch.Faults())}
	return &cli.Command{
		Name:        "watch",
		Usage:       "follow your own application's locks and writes on all its hosts",
		ArgsUsage:   "TARGET...",
		Description: watchHelp,
		Flags: slices.Concat([]cli.Flag{
			&cli.DurationFlag{Name: "duration", Usage: "stop after `TIME`, but not before the fault is over", DefaultText: "at Ctrl-C"},
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object a line"},
			&cli.StringFlag{Name: "out", TakesFile: true, Usage: "save the watch in `FILE`, for locktrial report", DefaultText: "locktrial-DATE-TIME.json"},
			&cli.StringFlag{Name: "label", Usage: "the `NAME` of the watch in its report", DefaultText: "the directory's name"},
			configFileFlag(),
			&cli.BoolFlag{Name: "dry-run", Category: faultCategory, Usage: "find the holder, print what the fault would do, and change nothing"},
			storeOwnerFlag(),
		}, flagsForFaults(choice, append(hooks, fault.FenceHook, fault.UnfenceHook, fault.FreeLocksHook)), connectionFlags()),
		Action: runWatch,
	}
}

func readWatch(c *cli.Context) (options watch.Options, err error) {
	words, _, err := applyConfig(c)
	if err != nil {
		return options, err
	}
	options = watch.Options{User: c.String("user"), Label: c.String("label"), Duration: c.Duration("duration"), FaultTimeout: c.Duration("fault-timeout")}
	if options.Targets, options.Dialer, err = readTargets(c, words); err != nil {
		return options, err
	}
	options.Reach = reachOf("watch", options.User, options.Targets, options.Dialer)
	var faults []results.FaultKind
	if c.IsSet("fault") {
		if options.Fault, err = oneOf("fault", c.String("fault"), watch.Faults()...); err != nil {
			return options, err
		}
		faults = append(faults, options.Fault)
	}
	switch {
	case options.Fault == "" && c.Bool("dry-run"):
		return options, usageErrorf("--dry-run needs --fault: without one, a watch changes nothing")
	case options.Fault != "" && len(options.Targets) < 2:
		return options, usageErrorf("--fault needs the master's host and the standby's")
	}
	if options.Hooks, err = readHooks(c, faults); err != nil {
		return options, err
	}
	return options, cmp.Or(mustBePositive(c, "duration"), checkRunOut(c))
}

func runWatch(c *cli.Context) error {
	options, err := readWatch(c)
	if err != nil {
		return err
	}
	out, err := newRunFile(c.String("out"))
	if err != nil {
		return err
	}
	options.LocalFiles, options.Say = out.neededFiles(), ui.NewStatusLine(c.App.ErrWriter).Say
	options.NotUndone = out.warningFile()
	options.Confirm = func(injector fault.Injector) error { return confirmWatchFault(c, options.Fault, injector) }
	options.Show = func(began time.Time, event results.Event) { showEvent(c, began, event) }
	options.Save = func(sofar *results.Run) { out.saveSoFar(sofar, c.App.ErrWriter) }
	catchSIGPIPE()
	run, err := watch.Run(c.Context, options)
	if errors.Is(err, errDryRun) {
		return nil
	} else if err != nil {
		return err
	}
	answer := answerOf(run)
	saved, saveErr := out.save(answer)
	outputErr := errors.Join(saveErr, showWatchSummary(c, answer))
	if saved != "" {
		fmt.Fprintln(c.App.ErrWriter, "saved as", ui.SafeLine(saved))
	}
	ending := exitFor(answer.Status)
	// Without an end of its own, a signal is how a watch was meant to end. An alarm outranks the signal.
	if (options.Duration > 0 || options.Fault != "") && answer.Status != results.Fail {
		ending = cmp.Or(c.Err(), ending)
	}
	return afterOutput(c, ending, outputErr)
}

// errDryRun ends a watch before its fault.
var errDryRun = errors.New("nothing was changed")

func confirmWatchFault(c *cli.Context, kind results.FaultKind, injector fault.Injector) error {
	switch {
	case c.Bool("dry-run"):
		plan := cmp.Or(injector.Warning, fmt.Sprintf("The hooks %s and %s would run for the holder's host.", fault.Find(kind).Make.Name, fault.Find(kind).Undo.Name))
		fmt.Fprintf(c.App.ErrWriter, "%s\n%s", ui.SafeLines(plan), injector.Rules)
		return errDryRun
	case injector.Warning != "":
		return confirm(c, kind, injector.Warning)
	}
	return nil
}

// showEvent ignores a failure to print, which the summary meets again.
func showEvent(c *cli.Context, began time.Time, event results.Event) {
	if !c.Bool("json") {
		fmt.Fprintln(c.App.Writer, report.WatchLine(began, event))
		return
	}
	_ = json.NewEncoder(c.App.Writer).Encode(struct {
		Time time.Time `json:"time"`
		results.Event
	}{began.Add(event.At), event})
}

func showWatchSummary(c *cli.Context, answer matrix.Answer) error {
	if !c.Bool("json") {
		fmt.Fprintln(c.App.Writer)
		return report.WriteWatchSummary(c.App.Writer, answer, colourful(c.App.Writer))
	}
	summary := *answer.Run.Watch
	summary.Timeline = nil
	return json.NewEncoder(c.App.Writer).Encode(struct {
		Kind   results.EventKind `json:"kind"`
		Result results.Result    `json:"result"`
		results.Watch
	}{"summary", answer.Result, summary})
}
