package qualify

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/topic"
	"locktrial/internal/base/version"
	"locktrial/internal/fault"
	"locktrial/internal/ui"

	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// ResumeWithin is how long saved steps are good for. It is short of a day, so that a nightly job tests afresh.
const ResumeWithin = 12 * time.Hour

// Asks reports whether a saved run is a qualification of the same applications in the same directories.
func (j *Job) Asks(saved *results.Run) bool {
	return slices.Equal(saved.Settings.Question.For, j.Settings.Question.For) &&
		slices.EqualFunc(saved.Hosts, j.survey.Hosts, func(a, b results.Host) bool { return a.Name == b.Name && a.Path == b.Path })
}

// Resume takes over the steps that such a run finished. If it must not, it returns why, to follow "the run".
func (j *Job) Resume(saved *results.Run) error {
	if err := j.sameSetUp(saved); err != nil {
		return err
	}
	left := slices.DeleteFunc(slices.Clone(j.steps), func(s step) bool { return j.answered(saved, s) })
	switch {
	case time.Since(saved.Started) > ResumeWithin:
		return errors.New("began more than " + ui.Duration(ResumeWithin) + " ago")
	case len(left) == 0 || saved.Result.Status != results.Inconclusive:
		return errors.New("has no step left to take")
	case j.Hooks[fault.FenceHook] != "" && matrix.Worst(saved, topic.Fencing, matrix.Everything) == results.Fail:
		return errors.New("has a failure that the fence may mend")
	case len(left) == len(j.steps):
		return errors.New("has finished no step")
	}
	j.run, j.steps = withoutOpenResults(saved, left), left
	j.run.Resumed = olderSteps(j.run)
	return nil
}

// sameSetUp returns an error if a client can see that the saved run tested something else than this job would.
func (j *Job) sameSetUp(saved *results.Run) error {
	if saved.Tool != version.String() {
		return errors.New("is of another release of locktrial")
	} else if saved.Settings.Thorough != j.Settings.Thorough {
		return errors.New("differs in --thorough")
	}
	for i, now := range j.survey.Hosts {
		switch was := saved.Hosts[i]; {
		case now.BootID == "" || was.BootID != now.BootID || was.Hostname != now.Hostname || was.Kernel != now.Kernel:
			return fmt.Errorf("was on another machine than %s, or %[1]s has restarted since", now.Name)
		case was.UID != now.UID || was.GID != now.GID:
			return fmt.Errorf("had another account on %s", now.Name)
		case was.MountInstance != now.MountInstance || was.MountPoint != now.MountPoint || was.Lease != now.Lease,
			report.SameStorage(&results.Run{Hosts: []results.Host{was}}, &results.Run{Hosts: []results.Host{now}}) != nil:
			return fmt.Errorf("had another mount on %s", now.Name)
		}
	}
	return nil
}

// olderSteps names the steps of which a run has results.
func olderSteps(run *results.Run) (steps []string) {
	for _, probe := range run.Probes {
		steps = distinct.Append(steps, stepOf(probes.Find(probe.ID)).String())
	}
	if len(run.Benchmarks) > 0 {
		steps = append(steps, step{kind: probes.Benchmark}.String())
	}
	return steps
}

// answered reports whether a run has all that a step would find.
func (j *Job) answered(run *results.Run, s step) bool {
	if s.kind == probes.Lock && run.Settings.RaceTime != j.Settings.RaceTime ||
		s.kind == probes.Benchmark && run.Settings.BenchTime != j.Settings.BenchTime {
		return false
	}
	// A run file does not have the whole command of a fence, so nothing shows that it is still the same.
	wasFenced := slices.ContainsFunc(run.Faults, func(made results.Fault) bool { return made.Fence != "" })
	if fault.Find(s.fault).LosesHolder && (wasFenced || j.Hooks[fault.FenceHook] != "") {
		return false
	}
	for _, entry := range j.Entries {
		if stepOf(entry) != s {
			continue
		}
		if probe := run.Probe(entry.ID); s.kind == probes.Fault && (probe == nil || slices.Contains(matrix.Unjudged(run), entry.ID)) ||
			s.kind == probes.Lock && (probe == nil || probe.Status == results.Inconclusive) {
			return false
		}
		measured := slices.DeleteFunc(slices.Clone(run.Benchmarks), func(b results.Benchmark) bool {
			// A new limit may need a longer measurement.
			short := b.Status == results.Pass && (b.Latency.Samples < j.MinSamples[b.ID] || b.Duration < j.MinTime[b.ID])
			return b.ID != entry.ID || b.Status == results.Inconclusive || short
		})
		if s.kind == probes.Benchmark && len(measured) < len(run.Hosts) {
			return false
		}
	}
	return true
}

// withoutOpenResults drops what gave no answer in the steps that will be taken again. A failure is never dropped.
func withoutOpenResults(saved *results.Run, again []step) *results.Run {
	run := *saved
	repeated := func(id string) bool { entry := probes.Find(id); return slices.Contains(again, stepOf(entry)) }
	run.Complete, run.Problems = true, nil
	run.Probes = slices.DeleteFunc(slices.Clone(run.Probes), func(p results.Probe) bool { return p.Status != results.Fail && repeated(p.ID) })
	run.Benchmarks = slices.DeleteFunc(slices.Clone(run.Benchmarks), func(b results.Benchmark) bool { return b.Status != results.Fail && repeated(b.ID) })
	run.Faults = slices.DeleteFunc(slices.Clone(run.Faults), func(f results.Fault) bool { return slices.Contains(again, step{probes.Fault, f.Kind}) })
	return &run
}
