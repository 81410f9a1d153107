// Package matrix turns a run and a question into one answer, and explains it. Grades follow from probes and
// benchmarks alone: a filesystem's name and its mount options only explain them. Only where one kernel took part, so
// that no probe could show it, does a setting that is known to break locks fail an answer.
package matrix

import (
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// The headlines of a question that names an application, the best first.
const (
	Go             = "GO"
	GoOnConditions = "GO, ON CONDITIONS"
	Undecided      = "UNDECIDED"
	NoGo           = "NO GO"
)

const fencingDeclared = "external fencing declared"

// inquiry is a run with the question that is put to it.
type inquiry struct {
	Run      *results.Run
	Question results.Question
	Demands  Demands
	depends  map[string]bool
}

// DependsOn reports whether a probe or a benchmark can change the answer. Without an application, all can.
func (in inquiry) DependsOn(id string) bool { return len(in.Demands) == 0 || in.depends[id] }

// Answer is what a run says to a question. Reports, comparisons and the exit status read it, and decide nothing.
type Answer struct {
	inquiry
	// The Status of the Result is Pass, Fail or Inconclusive, which exit 0, 1 and 3.
	results.Result
	reasons []reason
}

// Ask answers a question. It depends on nothing but its arguments and the built-in profiles, and changes neither.
// A run that is incomplete, or lacks what the answer needs, never passes.
func Ask(run *results.Run, question results.Question) Answer {
	run, demands := Derive(run), DemandsOf(question)
	a := Answer{inquiry: inquiry{run, question, demands, demands.dependencies(run)}}
	if run.Watch != nil {
		a.Result = watchResult(run)
		return a
	}
	if len(demands) > 0 {
		a.reasons = a.byApplications()
	} else {
		a.reasons = a.byLevels()
	}
	if run.Check != nil {
		a.reasons = append(a.byCheck(), a.reasons...)
	}
	a.reasons = slices.Concat(a.bySettings(), a.reasons, a.byWholeRun(), a.reviewAcceptances())
	a.Status = a.statusOf(func(reason) bool { return true })
	a.Headline, a.Scope, a.Changed = a.headline(), a.scope(), changes(run.Settings.Question, question)
	for _, r := range a.reasons {
		if r.application == "" {
			a.Why = distinct.Append(a.Why, r.Text)
		} else if r.kind != acceptedFailure && r.kind != oneKernel { // the whole run has a reason for each of these
			a.Why = distinct.Append(a.Why, r.application+" "+string(r.Aspect)+": "+r.Text)
		}
	}
	if a.Status == results.Pass && a.lockTested() {
		a.Strength = strength(a.Run)
	}
	return a
}

func (a Answer) statusOf(chosen func(reason) bool) results.Status {
	status := results.Pass
	for _, r := range where(a.reasons, chosen) {
		status = results.Worst(status, r.status(a.Question.Strict))
	}
	return status
}

// StatusOf returns what one aspect of a named application does to the answer.
func (a Answer) StatusOf(application string, aspect results.Aspect) results.Status {
	return a.statusOf(func(r reason) bool { return r.application == application && r.Aspect == aspect })
}

// DecidedBy reports whether a probe or a benchmark keeps the answer from a pass by itself, and not through a verdict.
func (a Answer) DecidedBy(id string) bool {
	return a.statusOf(func(r reason) bool { return r.application == "" && slices.Contains(r.ids, id) }) != results.Pass
}

// Decides reports whether the question makes a report a gate: it names an application, or is strict.
func (a Answer) Decides() bool { return len(a.Demands) > 0 || a.Question.Strict }

// Flawless reports whether the answer is a pass with nothing to add.
func (a Answer) Flawless() bool { return slices.Contains([]string{Go, "PASS", "NO ALARM"}, a.Headline) }

func (a Answer) headline() string {
	if len(a.Demands) > 0 {
		return map[results.Grade]string{
			results.GradePass: Go, results.GradeConditional: GoOnConditions, results.GradeUntested: Undecided, results.GradeFail: NoGo,
		}[a.Grade()]
	}
	oneHost := !a.Run.CrossHost && (anythingRan(a.Run) || a.onlyLooked())
	switch {
	case a.Run.TwoWriters():
		return "TWO WRITERS"
	case oneHost && a.Status == results.Fail:
		return "FAIL, ONE HOST ONLY"
	case oneHost:
		return "ONE HOST ONLY"
	case a.Status == results.Fail:
		return "FAIL"
	case a.Status != results.Pass:
		return "INCONCLUSIVE"
	case slices.ContainsFunc(a.reasons, ofKind(acceptedFailure)):
		return "ACCEPTED FAILURES"
	case a.Run.Check != nil:
		return hostsAgree
	case a.partial() && !a.lockTested():
		return "NO LOCK TESTED"
	case a.partial():
		return "PARTIAL"
	case a.Grade() == results.GradeConditional:
		return "CONDITIONAL"
	}
	return "PASS"
}

// partial reports whether the run lacks something that an answer on all locks would need.
func (in inquiry) partial() bool { return len(leftOut(in.Run, nil, in.Question.Strict)) > 0 }

func (in inquiry) lockTested() bool { return len(answeredIDs(in.Run, probes.Lock)) > 0 }

// scope says what the headline covers, and what it does not.
func (a Answer) scope() (scope []string) {
	if len(a.Demands) > 0 {
		scope = append(scope, "for "+a.Applications())
	} else if a.Status == results.Pass && a.partial() {
		tested := answeredIDs(a.Run, probes.Lock, probes.Filesystem, probes.Fault, probes.Benchmark)
		scope = append(scope, "only "+shortList(tested))
	}
	if !a.FailoverTested() {
		scope = append(scope, "failover not tested")
	}
	if fence := fenceRestedOn(a.Run); fence != "" {
		scope = append(scope, "only with "+fence)
	}
	if a.onlyDeclaresFencing() {
		scope = append(scope, fencingDeclared)
	}
	return scope
}

// Applications names those that the question is about.
func (a Answer) Applications() string { return strings.ToLower(ui.List(distinct.Of(a.Question.For))) }

// FailoverTested reports whether the run made any fault.
func (a Answer) FailoverTested() bool {
	return a.Run.TwoWriters() || slices.ContainsFunc(a.Run.Probes, func(probe results.Probe) bool {
		return probes.Find(probe.ID).Fault != "" && probe.Status != results.Skipped
	})
}

// Accepted says which failures are accepted, and by whom.
func (a Answer) Accepted() []string {
	return textsOf(where(a.reasons, func(r reason) bool { return r.kind == acceptedFailure && r.application == "" }))
}

// Lapsed says which acceptances have expired, are no longer needed, or do not cover the failure.
func (a Answer) Lapsed() []string { return textsOf(where(a.reasons, ofKind(lapsed))) }

// WorstStatus returns the status of the worst answer.
func WorstStatus(answers ...Answer) (worst results.Status) {
	for _, a := range answers {
		worst = results.Worst(worst, a.Status)
	}
	return worst
}

// Grade places the answer in the ranking: a go is a pass, and one on conditions is conditional.
func (a Answer) Grade() results.Grade {
	switch {
	case a.Status == results.Fail:
		return results.GradeFail
	case a.Status != results.Pass:
		return results.GradeUntested
	case worstGrade(a.reasons) != results.GradePass:
		return results.GradeConditional
	}
	return results.GradePass
}
