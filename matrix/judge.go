package matrix

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Judge returns a verdict for each profile.
func (p *Profiles) Judge(run *results.Run) []results.Verdict {
	run = Derive(run)
	verdicts := make([]results.Verdict, len(p.all))
	for i := range p.all {
		profile := &p.all[i]
		locking := profile.judge(run, p.accepted, results.AspectLocking)
		failover := profile.judge(run, p.accepted, results.AspectFailover)
		latency := profile.judge(run, p.accepted, results.AspectLatency)
		verdicts[i] = results.Verdict{
			Application: profile.Name,
			Locking:     locking.grade,
			Failover:    failover.grade,
			Latency:     latency.grade,
			Reasons:     append([]results.Reason{}, slices.Concat(locking.reasons, failover.reasons, latency.reasons)...),
			TakesNoLock: profile.TakesNoLock,
			Notes:       append(profile.NotesOn(run), profile.takeovers(run)...),
		}
	}
	return verdicts
}

// judgement is the verdict on one aspect.
type judgement struct {
	aspect  results.Aspect
	grade   results.Grade
	reasons []results.Reason
	// missing lists the harmless ids that gave no answer, and unrehearsed the faults that were not tried.
	missing     []string
	unrehearsed []results.FaultKind
	// conditionNeeded is true when a condition comes from a rule, and not only from something that was not tried.
	conditionNeeded bool
	// asRoot is true when a rule about accounts is open because the workers ran as root.
	asRoot   bool
	accepted []Acceptance
}

func (j *judgement) add(grade results.Grade, evidence, text string) {
	j.addReason(results.Reason{Aspect: j.aspect, Grade: grade, Evidence: evidence, Text: text})
}

// addCondition adds a conditional reason, which says what was seen and then what must be so.
func (j *judgement) addCondition(evidence, seen, condition string) {
	j.addReason(results.Reason{Aspect: j.aspect, Grade: results.GradeConditional, Evidence: evidence, Text: seen + " " + condition, Condition: condition})
}

func (j *judgement) addReason(reason results.Reason) {
	if j.reasons = distinct.Append(j.reasons, reason); severity(reason.Grade) > severity(j.grade) {
		j.grade = reason.Grade
	}
}

func severity(grade results.Grade) int {
	return slices.Index([]results.Grade{results.GradePass, GradeAccepted, results.GradeConditional, results.GradeUntested, results.GradeFail}, grade)
}

func (p *Profile) judge(run *results.Run, accepted []Acceptance, aspect results.Aspect) judgement {
	rules := p.rules(aspect)
	if len(rules) == 0 {
		return judgement{aspect: aspect, grade: results.GradeNA}
	}
	j := judgement{aspect: aspect, grade: results.GradePass, accepted: accepted}
	var absent []string
	for _, rule := range rules {
		absent = distinct.Append(absent, j.apply(run, rule)...)
	}
	for _, rule := range rules {
		for _, api := range p.reliedOn(rule) {
			absent = distinct.Append(absent, j.applyExclusion(run, rule, api)...)
		}
	}
	if aspect == results.AspectFailover && run.TwoWriters() {
		j.addTwoWriters(run)
	}
	if len(absent) > 0 {
		j.add(results.GradeUntested, absent[0], "not run: "+shortList(absent))
	}
	if len(j.unrehearsed) > 0 {
		p.weighUnrehearsed(run, &j)
	}
	if !run.CrossHost {
		j.add(results.GradeUntested, "", "one host only: the run shows nothing about a second host")
	}
	// What decided the grade comes first. Beside a failure the rest is mostly its echo, and goes.
	slices.SortStableFunc(j.reasons, func(a, b results.Reason) int { return severity(b.Grade) - severity(a.Grade) })
	if j.grade == results.GradeFail {
		j.reasons = slices.DeleteFunc(j.reasons, func(reason results.Reason) bool { return reason.Grade != results.GradeFail })
	}
	return j
}

// addTwoWriters makes fencing a condition also where no rule asks for it.
func (j *judgement) addTwoWriters(run *results.Run) {
	const seen = "the old holder went on writing after the takeover."
	id := twoWritersEvidence(run)
	if slices.ContainsFunc(j.reasons, func(reason results.Reason) bool { return strings.HasPrefix(reason.Evidence, "fs.fenced-after-") }) {
		return
	} else if accepted := inForce(j.accepted, id); accepted != nil {
		j.add(GradeAccepted, id, fmt.Sprintf("%s That is %s.", seen, accepted))
		return
	}
	j.conditionNeeded = true
	j.addCondition(id, seen, "Fence the old master before the standby starts.")
}

// apply grades one rule, and returns the ids that it needs and the run lacks.
func (j *judgement) apply(run *results.Run, rule Rule) (absent []string) {
	if len(rule.Needs) == 0 {
		j.addCondition("", rule.Why, rule.Condition)
		j.conditionNeeded = true
	}
	var broken []string
	for _, id := range rule.needsIn(run) {
		seen, fault := rule.observe(run, id), faultOf(id)
		switch {
		case seen.status == results.Pass && AboutAccounts(id) && AsRoot(run):
			j.addHiddenByRoot(rule, id)
		case seen.status == results.Pass, seen.status == results.Skipped && rule.Optional:
		case seen.status == results.Fail && inForce(j.accepted, id) != nil && !showsTwoHolders(run, id):
			j.add(GradeAccepted, id, fmt.Sprintf("%s. That is %s.", seen.text, inForce(j.accepted, id)))
		case seen.status == results.Skipped && j.acceptedTakeover(run, id):
		case seen.status == results.Fail:
			broken = append(broken, id)
		case fault != "" && !attempted(run, fault):
			j.unrehearsed = distinct.Append(j.unrehearsed, fault)
		default:
			absent = append(absent, j.addOpen(run, id, seen.text)...)
		}
	}
	if len(broken) > 0 {
		j.addBroken(run, rule, broken)
	}
	return absent
}

// acceptedTakeover reports whether a fault's probe was skipped for want of a takeover whose failure is accepted.
func (j *judgement) acceptedTakeover(run *results.Run, id string) bool {
	entry, _ := probes.Find(id)
	return entry.Fault != "" && run.Probe(id) != nil && excused(run, entry) &&
		slices.ContainsFunc(faultProbes()[entry.Fault], func(other string) bool { return isTakeover(other) && inForce(j.accepted, other) != nil })
}

// addOpen notes that an id gave no answer. It returns the id instead if the run lacks it, so that all those take one line.
func (j *judgement) addOpen(run *results.Run, id, text string) (absent []string) {
	if faultOf(id) == "" {
		j.missing = distinct.Append(j.missing, id)
	}
	if !inRun(run, id) {
		return []string{id}
	}
	j.add(results.GradeUntested, id, text)
	return nil
}

func (r Rule) gradeIfBroken() results.Grade {
	if r.Condition == "" {
		return results.GradeFail
	}
	return results.GradeConditional
}

func (j *judgement) addBroken(run *results.Run, rule Rule, broken []string) {
	text := rule.observe(run, broken[0]).text
	if len(broken) > 1 {
		text += " (also " + shortList(broken[1:]) + ")"
	}
	// No condition makes up for a benchmark that met an I/O error.
	if rule.Condition == "" || slices.ContainsFunc(broken, func(id string) bool { return failedBenchmark(run, id) }) {
		j.add(results.GradeFail, broken[0], text+". "+rule.Why)
		return
	}
	j.addCondition(broken[0], text+".", rule.Condition)
	j.conditionNeeded = true
}

// AboutAccounts reports whether a probe tests what an ordinary account may do. Root passes the permission checks
// that such a probe is about (capabilities(7)), so a pass as root shows nothing.
func AboutAccounts(id string) bool {
	return slices.Contains([]string{"fs.shared-ownership", "fs.private-directory", "fs.chmod"}, id)
}

// AsRoot reports whether the workers of some host ran as root.
func AsRoot(run *results.Run) bool {
	return slices.ContainsFunc(run.Hosts, func(host results.Host) bool { return host.UID == 0 })
}

// addHiddenByRoot states the rule's condition, which is safe whatever the answer. A rule without one is untested.
func (j *judgement) addHiddenByRoot(rule Rule, id string) {
	text := id + " ran as root, which hides faults of accounts; --user tests it."
	if rule.Condition != "" {
		j.addCondition(id, text, rule.Condition)
		return
	}
	j.add(results.GradeUntested, id, text)
	j.asRoot = true
}

func inRun(run *results.Run, id string) bool {
	return run.Probe(id) != nil || slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == id })
}

func failedBenchmark(run *results.Run, id string) bool {
	return slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == id && b.Status == results.Fail })
}

// weighUnrehearsed settles the faults that were not tried. Few can try them all: managed storage
// has no server to crash, and a partition makes a cluster filesystem reboot a node. So once an
// essential one has been tried, the rest are stated as conditions. They are never a pass.
func (p *Profile) weighUnrehearsed(run *results.Run, j *judgement) {
	if !slices.ContainsFunc(p.RehearseOneOf, func(kind results.FaultKind) bool { return attempted(run, kind) || replaced(run, kind) }) {
		needed := "--fault " + ui.List(j.unrehearsed)
		if len(p.RehearseOneOf) > 0 {
			needed = "--fault " + strings.Replace(ui.List(p.RehearseOneOf), " and ", " or ", 1)
		}
		if inPods(run) {
			needed += ", with hooks"
		}
		j.add(results.GradeUntested, "", "not rehearsed: it needs "+needed)
		return
	}
	for _, kind := range j.unrehearsed {
		j.add(results.GradeConditional, "", fmt.Sprintf("--fault %s was not rehearsed, so this holds only if %s.", kind, fault.Find(kind).Assumption))
	}
}

// takeovers says how long the standby waited, for the takeover probes that the profile needs.
func (p *Profile) takeovers(run *results.Run) []string {
	var notes []string
	for _, rule := range p.rules(results.AspectFailover) {
		for _, id := range rule.needsIn(run) {
			if probe := run.Probe(id); probe != nil && probe.Status == results.Pass && probe.Measures[results.Takeover] > 0 {
				notes = distinct.Append(notes, fmt.Sprintf("Another host got the %s lock %s after the %s.",
					subject(id), ui.Duration(time.Duration(probe.Measures[results.Takeover])), strings.ReplaceAll(string(faultOf(id)), "-", " ")))
			}
		}
	}
	return notes
}
