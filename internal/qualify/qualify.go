// Package qualify takes one share, or a fleet of them, from a question to a decision. It makes a run for each step,
// and joins them. It is apart from the runner, which gathers evidence and does not judge applications.
package qualify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"locktrial/internal/fault"
	"locktrial/internal/report"
	"locktrial/internal/runner"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// Job is the qualification of one share.
type Job struct {
	// Options has all that may be run, the probes of the faults too.
	runner.Options
	// Save keeps the run after each step.
	Save func(*results.Run)

	survey runner.Survey
	// steps are those that are still to do.
	steps []step
	// unmade has the reason for each fault that will not be made.
	unmade map[results.FaultKind]error
	run    *results.Run
	// halted says that a step did not finish, so that the share is in no state for another.
	halted bool
}

// step is a part of the work that is saved when it ends.
type step struct {
	// kind is Lock for all the harmless probes, Benchmark or Fault.
	kind  probes.Kind
	fault results.FaultKind
}

func stepOf(entry probes.Entry) step {
	if entry.Kind == probes.Benchmark || entry.Kind == probes.Fault {
		return step{entry.Kind, entry.Fault}
	}
	return step{kind: probes.Lock}
}

func (s step) String() string {
	return map[probes.Kind]string{probes.Lock: "probes", probes.Benchmark: "benchmarks", probes.Fault: string(s.fault)}[s.kind]
}

// Prepare looks at the hosts, and works out the steps. It changes nothing.
func (j *Job) Prepare(ctx context.Context) (err error) {
	if j.survey, err = runner.Look(ctx, j.Options); err != nil {
		return err
	}
	j.unmade = j.survey.Refusals
	wanted := []step{{kind: probes.Lock}, {kind: probes.Benchmark}}
	for _, f := range fault.InOrder() {
		wanted = append(wanted, step{probes.Fault, f.Kind})
	}
	j.steps = slices.DeleteFunc(wanted, func(s step) bool {
		return j.unmade[s.fault] != nil || !slices.ContainsFunc(j.Entries, func(entry probes.Entry) bool { return stepOf(entry) == s })
	})
	return nil
}

// Faults returns those that are still to be made.
func (j *Job) Faults() (kinds []results.FaultKind) {
	for _, s := range j.steps {
		if s.kind == probes.Fault {
			kinds = append(kinds, s.fault)
		}
	}
	return kinds
}

// Forgo takes faults out of the plan, and keeps the reason for it.
func (j *Job) Forgo(why error, kinds ...results.FaultKind) {
	for _, kind := range kinds {
		j.unmade[kind] = why
	}
	j.steps = slices.DeleteFunc(j.steps, func(s step) bool { return slices.Contains(kinds, s.fault) })
}

// Run takes all the steps, and returns what they found.
func (j *Job) Run(ctx context.Context) (*results.Run, error) {
	for _, kind := range []probes.Kind{probes.Lock, probes.Benchmark, probes.Fault} {
		if err := j.take(ctx, kind); err != nil {
			return nil, err
		}
	}
	return j.Result(), nil
}

// Result returns the run so far, with the reasons for the faults that were not made. It is nil before any step.
func (j *Job) Result() *results.Run {
	if j.run == nil {
		return nil
	}
	run := *j.run
	run.Settings, run.Complete, run.Unmade = j.Settings, run.Complete && len(j.steps) == 0, nil
	for _, kind := range fault.Kinds() {
		if why := j.unmade[kind]; why != nil {
			run.Unmade = append(run.Unmade, results.Unmade{Kind: kind, Reason: why.Error()})
		}
	}
	return &run
}

var errAlreadyNoGo = errors.New("the answer was no go without it")

// take takes the steps of one kind. It returns an error only if no step has found anything.
func (j *Job) take(ctx context.Context, kind probes.Kind) error {
	for len(j.steps) > 0 && j.steps[0].kind == kind && !j.halted && ctx.Err() == nil {
		next := j.steps[0]
		// A fault puts the storage at some risk, so none is made for a question that has its answer.
		if kind == probes.Fault && j.run != nil && matrix.Ask(j.run, j.Settings.Question).Headline == matrix.NoGo {
			j.Forgo(errAlreadyNoGo, j.Faults()...)
			return nil
		} else if err := j.NotUndone.Check(); kind == probes.Fault && err != nil {
			j.Forgo(err, j.Faults()...)
			return nil
		}
		found, err := runner.Run(ctx, j.optionsFor(next))
		if err == nil {
			err = j.add(found)
		}
		switch {
		case err != nil && j.run == nil:
			return err
		case err != nil:
			j.halted, j.run.Problems = true, append(j.run.Problems, fmt.Sprintf("the %s could not be run: %v", next, err))
		case !found.Complete || len(found.Problems) > 0:
			j.halted = true
		default:
			j.steps = j.steps[1:]
			j.Status.Say(fmt.Sprintf("%s: done in %s", next, ui.Duration(found.Duration)))
		}
		if j.run != nil {
			j.Save(j.Result())
		}
	}
	if j.run == nil {
		return ctx.Err()
	}
	return nil
}

func (j *Job) add(found *results.Run) (err error) {
	switch {
	case len(found.Probes)+len(found.Benchmarks) == 0 && !found.Complete && len(found.Problems) == 0:
		// It was interrupted while it connected, and does not even know the storage.
	case j.run == nil:
		j.run = found
	default:
		// A step repeats the probes that it depends on. If it was cut short before those, their earlier answers stand.
		found.Probes = slices.DeleteFunc(found.Probes, func(p results.Probe) bool {
			return !found.Complete && p.Status == results.Inconclusive && j.run.Probe(p.ID) != nil
		})
		if found, err = report.Merge([]*results.Run{j.run, found}); err == nil {
			found.ID, j.run = j.run.ID, found
		}
	}
	return err
}

// optionsFor narrows the job to one step, with the probes that it depends on.
func (j *Job) optionsFor(s step) runner.Options {
	options, choice := j.Options, runner.Selection{Needed: []string{}, Bench: runner.Quick}
	for _, entry := range j.Entries {
		if stepOf(entry) == s {
			choice.Needed = append(choice.Needed, entry.ID)
		}
	}
	if s.kind == probes.Fault {
		choice.Faults = []results.FaultKind{s.fault}
	}
	options.Entries, _ = choice.Entries() // only a glob can be wrong
	options.Status, options.Confirmed = j.Status.For(s.String()), true
	return options
}
