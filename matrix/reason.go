package matrix

import "locktrial/results"

// reason is one thing that an answer rests on. The worst reason decides it. One that is graded a pass is only a remark.
type reason struct {
	results.Reason
	kind reasonKind
	// application is empty for a reason that holds for the whole run.
	application string
	// ids are the probes and benchmarks behind it, and fault is the fault that it asks for.
	ids   []string
	fault results.FaultKind
	// settle is what the profile says to do about a rule that no probe can test, or the fix of a setting.
	settle string
}

// reasonKind tells the advice what a reason is about, and so what to do about it.
type reasonKind int

const (
	fromEvidence reasonKind = iota // a result failed, or gave no answer
	overLimit
	twoWriters
	stalled
	notMade    // a fault or a probe was left out
	noFailover // none of the faults was made of which one is essential
	assumed
	hiddenByRoot
	rulesMissing
	ruledOut // by the vendor
	noProbe  // a rule that no probe can test
	oneKernel
	oddHosts   // of a check
	badSetting // that is known to break locks, where no second kernel could show it
	unfinished
	acceptedFailure
	lapsed // an acceptance that does not apply
)

func newReason(kind reasonKind, grade results.Grade, text string, ids ...string) reason {
	r := reason{kind: kind, ids: ids, Reason: results.Reason{Grade: grade, Text: text}}
	if len(ids) > 0 {
		r.Evidence = ids[0]
	}
	return r
}

// newCondition returns a reason that says what was seen, and then what must be so.
func newCondition(kind reasonKind, seen, condition string, ids ...string) reason {
	r := newReason(kind, results.GradeConditional, seen+" "+condition, ids...)
	r.Condition = condition
	return r
}

// status returns what the reason does to the answer.
func (r reason) status(strict bool) results.Status {
	refused := strict && r.Grade == results.GradeConditional
	switch {
	// What was not tried is no failure of the storage.
	case r.Grade == results.GradeUntested, refused && (r.kind == assumed || r.kind == hiddenByRoot):
		return results.Inconclusive
	case r.Grade == results.GradeFail, refused:
		return results.Fail
	}
	return results.Pass
}

func worstGrade(reasons []reason) results.Grade {
	worst := results.GradePass
	for _, r := range reasons {
		worst = results.Worst(worst, r.Grade)
	}
	return worst
}

func ofKind(kind reasonKind) func(reason) bool { return func(r reason) bool { return r.kind == kind } }

func textsOf(reasons []reason) (texts []string) {
	for _, r := range reasons {
		texts = append(texts, r.Text)
	}
	return texts
}
