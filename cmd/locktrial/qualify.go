package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"locktrial/internal/fault"
	"locktrial/internal/qualify"
	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

const qualifyHelp = `Works out what the applications of --for need, shows the plan with its time and risks, runs it, and ends on
one answer. It rehearses each fault that they need, if you allow it and it can be made: a partition needs
root on the first host, and a crash needs its hooks. A fault that was not made is named as an open question.

The run is saved after each step. With --resume it goes on with one that was interrupted or left undecided.

Examples:
  locktrial qualify --for activemq --max-takeover 2m --user activemq a:/mnt/store b:/mnt/store
  locktrial qualify --config store.toml --yes --out store.json --report store.html
  locktrial qualify --for activemq --namespace mq --pvc store --user 1000

` + exitStatusHelp

// progressInterval is how often a long command says what it is doing, where there is no terminal.
const progressInterval = 30 * time.Second

func qualifyCommand() *cli.Command {
	// The applications' rules choose what runs.
	chosen := []string{"only", "skip", "bench", "fault"}
	flags := slices.DeleteFunc(runCommand().Flags, func(flag cli.Flag) bool { return slices.Contains(chosen, flag.Names()[0]) })
	return &cli.Command{
		Name:        "qualify",
		Usage:       "decide whether an application can be deployed on a share",
		ArgsUsage:   "--for APP TARGET...",
		Description: qualifyHelp,
		Flags: append(slices.Concat(flags, volumeFlags()),
			&cli.StringSliceFlag{Name: "fault", Category: faultCategory, Usage: "rehearse just `FAULT`; repeatable", DefaultText: "all that the applications need"},
			reportFlag(),
			&cli.BoolFlag{Name: "resume", Usage: "keep the finished steps of an earlier run; only if nothing has changed on the server since"},
			&cli.BoolFlag{Name: "fresh", Usage: "start afresh, which is the default, even if --resume is given"},
		),
		Action: runQualify,
	}
}

func runQualify(c *cli.Context) error {
	t, err := readRun(c)
	if err != nil {
		return err
	}
	if len(t.Settings.Question.For) == 0 {
		return ui.WithHint(usageErrorf("qualify needs --for, with the application to decide on"), "locktrial list profiles names them; locktrial run tests a share for all")
	}
	reports, err := readReports(c, report.Formats())
	if err != nil {
		return err
	}
	return t.withHosts(c, func() error { return t.qualify(c, reports) })
}

func (t *runJob) qualify(c *cli.Context, reports reportFiles) error {
	job, err := t.qualification(c)
	if err != nil {
		return err
	}
	defer t.Status.KeepTalking(progressInterval)()
	if err := job.Prepare(c.Context); err != nil {
		return t.unreached(c, err)
	}
	t.forgoWithoutHooks(job)
	if c.Bool("resume") && !c.Bool("fresh") {
		t.resume(job)
	}
	if c.Bool("dry-run") {
		_, err := fmt.Fprint(c.App.Writer, job.Plan())
		return err
	}
	fmt.Fprintln(c.App.ErrWriter, job.Plan())
	if err := allowFaults(c, job); err != nil {
		return err
	}
	catchSIGPIPE()
	job.Abandon = secondInterrupt()
	finished, err := job.Run(c.Context)
	if err != nil {
		return t.unreached(c, err)
	}
	fmt.Fprintln(c.App.ErrWriter)
	ending := t.finish(c, finished)
	return reports.write(c, ending, func(w io.Writer, format report.Format) error {
		return report.Write(w, format, report.Options{Verbose: c.Bool("verbose")}, answerOf(finished))
	})
}

// qualification returns the job in steps. With applications it has every fault that they need, unless --fault chooses.
func (t *runJob) qualification(c *cli.Context) (_ *qualify.Job, err error) {
	if question := t.Settings.Question; len(t.choice.Faults) == 0 {
		assumed := func(kind results.FaultKind) bool { return slices.Contains(question.Assumed, kind) }
		t.choice.Faults = slices.DeleteFunc(matrix.DemandsOf(question).Faults(), assumed)
	}
	if t.Entries, err = t.choice.Entries(); err != nil {
		return nil, usageError{err}
	}
	save := func(sofar *results.Run) { t.out.saveSoFar(sofar, c.App.ErrWriter) }
	return &qualify.Job{Options: t.Options, Save: save}, nil
}

// forgoWithoutHooks takes out the faults that need a hook which was not given. Only a fault that --fault names may be made by hand.
func (t *runJob) forgoWithoutHooks(job *qualify.Job) {
	kinds, inPods := job.Faults(), t.volume != nil
	if inPods {
		kinds = t.choice.Faults // pods have no privilege for a fault that is built in, so the job may have dropped it
	}
	for _, kind := range kinds {
		if f := fault.Find(kind); (inPods || t.Hooks.UsedFor(f)) && (t.Hooks[f.Make.Name] == "" || t.Hooks[f.Undo.Name] == "") {
			job.Forgo(fmt.Errorf("it needs the hooks %s and %s", f.Make.Name, f.Undo.Name), kind)
		}
	}
}

// resume takes over the finished steps of an earlier run, or says why it starts afresh.
func (t *runJob) resume(job *qualify.Job) {
	path, saved := t.earlierRun(job)
	if saved == nil {
		t.Status.Say("starting afresh: there is no recent run for these applications and targets")
	} else if err := job.Resume(saved); err != nil {
		t.Status.Say(fmt.Sprintf("starting afresh: the run in %s %v", path, err))
	} else {
		t.out.given = path
		t.Status.Say(fmt.Sprintf("resuming the run in %s, of %s", path, saved.Started.Local().Format(time.DateTime)))
	}
}

// earlierRun looks for a run of the same job in --out, or else among the newest in this directory.
func (t *runJob) earlierRun(job *qualify.Job) (string, *results.Run) {
	paths := []string{t.out.given}
	if t.out.given == "" {
		paths, _ = filepath.Glob(runFilePrefix + "*.json") // the pattern is well formed
		slices.Reverse(paths)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !isRegular(path) || time.Since(info.ModTime()) > qualify.ResumeWithin {
			continue
		}
		if saved, err := report.Load(path); err == nil && job.Asks(saved) {
			return path, saved
		}
	}
	return "", nil
}

// allowFaults asks once for the faults of all the jobs. Without consent the harmless steps still run.
func allowFaults(c *cli.Context, jobs ...*qualify.Job) error {
	jobs = slices.DeleteFunc(jobs, func(job *qualify.Job) bool { return len(job.Faults()) == 0 })
	if len(jobs) == 0 || c.Bool("yes") {
		return nil
	}
	why := errors.New("it needs --yes where there is no terminal at which to ask")
	if atTerminal() {
		if agreed, err := ask(c, "Make these faults? Without them only the harmless steps run."); agreed || err != nil {
			return err
		}
		why = errors.New("it was declined")
	}
	for _, job := range jobs {
		job.Status.Say(fmt.Sprintf("no %s will be made: %v", ui.List(job.Faults()), why))
		job.Forgo(why, job.Faults()...)
	}
	return nil
}
