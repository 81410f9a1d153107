package matrix

import (
	"fmt"
	"slices"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Policy says what decides the outcome of a run.
type Policy struct {
	// Strict counts standard probes, and takes a conditional verdict for a failure.
	Strict bool
	// AllowSameKernel lets the probes of one host pass. It lets no application pass.
	AllowSameKernel bool
	// ExternalFencing declares that something outside the storage stops the old master before the standby starts.
	// Without it, two writers fail a run whatever else the policy says.
	ExternalFencing bool
	// Demands, if there are any, decide instead of the probes' levels.
	Demands []Demand
	// Qualify judges as locktrial qualify does. Two writers make fencing a condition, and a fault that the demands
	// need is an open question until it has been rehearsed, or is among the Assumed.
	Qualify bool
	Assumed []results.FaultKind
	// Flags go into the commands that a Decision gives, so that those ask the same question.
	Flags []string
}

// Outcome is the answer of a run.
type Outcome struct {
	// Status is Pass, Fail or Inconclusive, which exit 0, 1 and 3.
	Status results.Status
	// Headline is PASS, CONDITIONAL, ACCEPTED FAILURES, PARTIAL, NO LOCK TESTED, FAIL, INCONCLUSIVE, TWO WRITERS, ONE HOST ONLY
	// or "FAIL, ONE HOST ONLY".
	Headline string
	// Scope says what the headline covers, and what it does not.
	Scope []string
	// Strength is set for a pass. It says how rare a fault the races would have found.
	Strength []string
	Why      []string
	// Accepted repeats the lines of Why on accepted failures, and Lapsed those on acceptances that do not or no longer apply.
	Accepted, Lapsed []string
	// Unrehearsed is set for a pass in which no holder was lost. It says what such storage is known to do then.
	Unrehearsed []string
	// Next holds the steps that would settle what is open. Each ends in its command, if it has one.
	Next []string
}

func (o *Outcome) note(status results.Status, why string) {
	if status.Worse(o.Status) {
		o.Status = status
	}
	o.Why = distinct.Append(o.Why, why)
}

// Conclude returns the outcome of a run. One that is incomplete, or lacks what the answer needs, never passes.
func (p *Profiles) Conclude(run *results.Run, policy Policy) Outcome {
	run = Derive(run)
	outcome := Outcome{Status: results.Pass}
	accepted := func(id string) bool { return p.Accepted(run, policy.Demands, id) != nil }
	outcome.byFaults(run, policy, accepted)
	conditional := false
	if len(policy.Demands) == 0 {
		outcome.byLevels(run, policy.Strict, accepted)
	} else {
		conditional = p.byDemands(&outcome, run, policy)
	}
	stalled := !accepted(probes.Responsive) && outcome.byStall(run, policy)
	anyAccepted := p.reviewAcceptances(&outcome, run, policy.Demands)
	outcome.bySetUp(run, policy)

	partial := len(policy.Demands) == 0 && len(leftOut(run, nil, policy.Strict)) > 0
	lockTested := len(answeredIDs(run, probes.Lock)) > 0
	oneHost := !run.CrossHost && anythingRan(run)
	switch {
	case run.TwoWriters():
		outcome.Headline = "TWO WRITERS"
	case oneHost && outcome.Status == results.Fail:
		outcome.Headline = "FAIL, ONE HOST ONLY"
	case oneHost:
		outcome.Headline = "ONE HOST ONLY"
	case outcome.Status == results.Fail:
		outcome.Headline = "FAIL"
	case outcome.Status == results.Inconclusive:
		outcome.Headline = "INCONCLUSIVE"
	case anyAccepted:
		outcome.Headline = "ACCEPTED FAILURES"
	case partial && !lockTested:
		outcome.Headline = "NO LOCK TESTED"
	case partial:
		outcome.Headline = "PARTIAL"
	case conditional || stalled:
		outcome.Headline = "CONDITIONAL"
	default:
		outcome.Headline = "PASS"
	}
	outcome.describeScope(run, policy, partial)
	if outcome.Status == results.Pass && lockTested {
		outcome.Strength = strength(run)
	}
	if outcome.Status == results.Pass && run.CrossHost && lockTested {
		outcome.warnOfFailover(run)
	}
	return outcome
}

func (o *Outcome) describeScope(run *results.Run, policy Policy, partial bool) {
	var demands []string
	for _, demand := range policy.Demands {
		demands = append(demands, demand.String())
	}
	if len(demands) > 0 {
		o.Scope = append(o.Scope, "for "+shortList(demands))
	} else if partial && o.Status == results.Pass {
		o.Scope = append(o.Scope, "only "+shortList(answeredIDs(run, probes.Lock, probes.Filesystem, probes.Fault, probes.Benchmark)))
	}
	if !slices.ContainsFunc(run.Probes, func(p results.Probe) bool { return faultOf(p.ID) != "" && p.Status != results.Skipped }) && !run.TwoWriters() {
		o.Scope = append(o.Scope, FailoverNotTested)
	}
	if policy.ExternalFencing {
		o.Scope = append(o.Scope, "external fencing declared")
	}
}

// byStall reports whether the mount stalled, which is a condition under every policy.
func (o *Outcome) byStall(run *results.Run, policy Policy) bool {
	probe := run.Probe(probes.Responsive)
	if probe == nil || probe.Status != results.Fail {
		return false
	}
	status := results.Pass
	if policy.Strict {
		status = results.Fail
	}
	o.note(status, probe.Summary+"; an application must be able to wait that long")
	return true
}

// byFaults weighs what a rehearsal decides under every policy.
func (o *Outcome) byFaults(run *results.Run, policy Policy, accepted func(id string) bool) {
	const twoWriters = "after the takeover the old holder went on writing to the store"
	switch {
	case run.TwoWriters() && accepted(twoWritersEvidence(run)):
		o.note(results.Pass, twoWriters)
	case run.TwoWriters() && policy.ExternalFencing:
		o.note(results.Pass, twoWriters+"; --external-fencing declares that something else stops it, which this run did not test")
	case run.TwoWriters() && policy.Qualify && !policy.Strict:
		o.note(results.Pass, twoWriters+", so it must be fenced")
	case run.TwoWriters():
		o.note(results.Fail, twoWriters)
		o.Next = append(o.Next, "if something outside the storage stops the old master before the standby starts, declare that with --external-fencing")
	}
	if ids := Unjudged(run); len(ids) > 0 {
		o.note(results.Inconclusive, "the rehearsal gave no answer for "+shortList(ids))
	}
}

func anythingRan(run *results.Run) bool {
	return slices.ContainsFunc(run.Probes, func(p results.Probe) bool { return p.Status == results.Pass || p.Status == results.Fail }) ||
		slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.Status == results.Pass || b.Status == results.Fail })
}

// tally holds the ids of one kind of result that failed or gave no answer.
type tally struct{ failed, open []string }

func (t *tally) add(id string, status results.Status) {
	switch status {
	case results.Pass, results.Skipped:
	case results.Fail:
		t.failed = distinct.Append(t.failed, id)
	default:
		t.open = distinct.Append(t.open, id)
	}
}

// tallies sorts the results by what they decide. A standard probe that tests exclusion is set apart unless it
// failed, since without its answer two holders are not ruled out.
func tallies(run *results.Run) (core, exclusion, standard, benchmarks tally) {
	unjudged := Unjudged(run) // byFaults names these
	for _, probe := range run.Probes {
		entry, _ := probes.Find(probe.ID)
		switch {
		case probe.Level == results.Trait, slices.Contains(unjudged, probe.ID):
		case probe.Level != results.Standard:
			core.add(probe.ID, probe.Status)
		case testsExclusion(entry) && probe.Status != results.Fail:
			exclusion.add(probe.ID, probe.Status)
		default:
			standard.add(probe.ID, probe.Status)
		}
	}
	for _, benchmark := range run.Benchmarks {
		benchmarks.add(benchmark.ID, benchmark.Status)
	}
	return core, exclusion, standard, benchmarks
}

func (o *Outcome) byLevels(run *results.Run, strict bool, accepted func(id string) bool) {
	core, exclusion, standard, benchmarks := tallies(run)
	var open []string
	for _, kind := range []struct {
		tally
		noun    string
		decides bool
	}{{core, "core probe", true}, {exclusion, "lock probe", true}, {benchmarks, "benchmark", true}, {standard, "standard probe", strict}} {
		failed, unknown, aside := results.Fail, results.Inconclusive, ""
		if kind.decides {
			open = append(open, kind.open...)
		} else {
			failed, unknown, aside = results.Pass, results.Pass, ", which counts only with --strict"
		}
		if kind.failed = slices.DeleteFunc(kind.failed, accepted); len(kind.failed) > 0 {
			o.note(failed, fmt.Sprintf("%s failed%s: %s", ui.Count(len(kind.failed), kind.noun), aside, shortList(kind.failed)))
		}
		if len(kind.open) > 0 {
			o.note(unknown, fmt.Sprintf("%s gave no answer%s: %s", ui.Count(len(kind.open), kind.noun), aside, shortList(kind.open)))
		}
	}
	if o.Status == results.Fail || !run.Complete {
		return
	}
	if len(open) > 0 {
		o.Next = append(o.Next, "repeat what gave no answer: "+Again(run, open[:min(len(open), 4)]...))
	}
	if ids := leftOut(run, run.Settings.Only, strict); len(ids) > 0 && anythingRan(run) {
		o.note(results.Inconclusive, "the answer needs what the run left out: "+shortList(ids))
		o.Next = append(o.Next, "run them too, or ask a narrower question with --only or --for")
	}
}

// byDemands reports whether a verdict was conditional.
func (p *Profiles) byDemands(o *Outcome, run *results.Run, policy Policy) (conditional bool) {
	for _, demand := range policy.Demands {
		profile := p.find(demand.Application)
		demanded := profile.demanded(demand)
		if len(demanded) == 0 {
			o.note(results.Inconclusive, fmt.Sprintf("no profile has rules for %s", demand))
			continue
		}
		var judged []judgement
		for _, aspect := range demanded {
			j := profile.judge(run, p.accepted, aspect)
			why := fmt.Sprintf("%s %s: %s", profile.Name, aspect, j.grade)
			if j.grade == results.GradeConditional {
				conditional = true
				if policy.Strict {
					why += ", which --strict does not accept"
				}
			}
			o.note(j.status(policy), why)
			if open := j.notAssumed(policy); len(open) > 0 && j.grade == results.GradeConditional {
				o.note(results.Inconclusive, "not rehearsed: "+ui.List(open))
			}
			judged = append(judged, j)
		}
		if run.CrossHost {
			o.Next = distinct.Append(o.Next, profile.next(run, demand, judged)...)
		}
	}
	if core, _, _, _ := tallies(run); len(core.failed) > 0 && o.Status == results.Pass {
		o.note(results.Pass, "other applications may be unsafe here, as core probes failed: "+shortList(core.failed))
	}
	return conditional
}

func (j judgement) status(policy Policy) results.Status {
	switch {
	case j.grade == results.GradeFail, policy.Strict && j.conditionNeeded:
		return results.Fail
	case j.grade == results.GradeUntested, j.grade == results.GradeConditional && policy.Strict, len(j.notAssumed(policy)) > 0:
		return results.Inconclusive // what was not tried is no failure of the storage
	}
	return results.Pass
}

// notAssumed returns the faults that a qualification still has to rehearse.
func (j judgement) notAssumed(policy Policy) []results.FaultKind {
	return slices.DeleteFunc(slices.Clone(j.unrehearsed), func(kind results.FaultKind) bool { return !policy.Qualify || slices.Contains(policy.Assumed, kind) })
}

// next returns the commands that would test what a demand left untested.
func (p *Profile) next(run *results.Run, demand Demand, judged []judgement) []string {
	forFlags := func(demands ...Demand) []string {
		var flags []string
		if p.File != "" {
			flags = []string{"--profile-file", p.File}
		}
		for _, demand := range demands {
			flags = append(flags, "--for", demand.String())
		}
		return flags
	}
	var steps []string
	var settled []Demand
	var failover *judgement
	for _, j := range judged {
		aspect := Demand{p.Name, j.aspect}
		switch {
		case j.grade == results.GradeFail:
			return nil
		case j.aspect == results.AspectFailover && len(j.unrehearsed) > 0:
			failover = &j
		case j.asRoot && j.grade == results.GradeUntested:
			steps = append(steps, "repeat the run as the application's account, with --user")
		case len(j.missing) > 0:
			steps = append(steps, fmt.Sprintf("test %s: %s", j.aspect, command(run, forFlags(aspect)...)))
		case j.grade != results.GradeUntested:
			settled = append(settled, aspect)
		}
	}
	if failover == nil || failover.grade != results.GradeUntested {
		return steps
	}
	faults := failover.unrehearsed
	if len(p.RehearseOneOf) > 0 {
		faults = []results.FaultKind{suitable(run, p.RehearseOneOf)}
	}
	steps = append(steps, "rehearse the failover: "+command(run, append(forFlags(demand), faultFlags(run, faults)...)...))
	if len(settled) > 0 {
		steps = append(steps, "or leave failover out: "+command(run, forFlags(settled...)...))
	}
	return steps
}

func (o *Outcome) bySetUp(run *results.Run, policy Policy) {
	if !run.Complete {
		o.note(results.Inconclusive, "the run did not finish")
	}
	for _, problem := range run.Problems {
		o.note(results.Inconclusive, problem)
	}
	const oneHost = "one kernel took part, so nothing is known about locks between hosts"
	switch {
	case !anythingRan(run):
		o.note(results.Inconclusive, "no probe or benchmark gave an answer")
	case run.CrossHost:
	case policy.AllowSameKernel:
		o.note(results.Pass, oneHost)
	case inPods(run):
		o.note(results.Inconclusive, oneHost)
		o.Next = append(o.Next, "use a cluster whose nodes are separate machines, and not containers on one")
	case len(policy.Demands) > 0:
		o.note(results.Inconclusive, oneHost)
		o.Next = append(o.Next, "name the directory on two hosts, as in a:/mnt/store b:/mnt/store")
	default:
		o.note(results.Inconclusive, oneHost)
		o.Next = append(o.Next, "name the directory on two hosts, as in a:/mnt/store b:/mnt/store, or accept one with --allow-same-kernel")
	}
}
