package fault

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/linux"
	"locktrial/results"
)

// checker is a pure function from a history to one probe's verdict. It gives a pass only if the
// history has every operation that the claim rests on.
type checker func(history) verdict

// history is a recorded history, as one probe sees it.
type history struct {
	results.History
	holder, standby string
	byHand          bool
	// onlyWorkersFrozen says that the fault was the built-in freeze, in which the rest of the host runs on.
	onlyWorkersFrozen bool
	// lock is the lock file of the probe's API, if it has one.
	lock results.Subject
}

// verdict is a status with its evidence.
type verdict struct {
	status   results.Status
	summary  string
	measures map[results.Measure]int64
	steps    []results.Step
	overlap  results.Overlap
}

// Actions that every fault records.
const (
	faultBegan  results.Action = "fault" // recorded only once the fault has been shown to be in effect
	faultUndone results.Action = "undo"
)

// Judge returns the results of a fault's probes, and the span in which two hosts wrote. A run file
// without histories gives none.
func Judge(rehearsed results.Fault) (judged []results.Probe, overlap results.Overlap) {
	if len(rehearsed.Histories) == 0 {
		return nil, overlap
	}
	for _, probe := range Find(rehearsed.Kind).Probes {
		h := history{holder: rehearsed.Holder, standby: rehearsed.Standby, byHand: rehearsed.Method == byHand}
		h.onlyWorkersFrozen = rehearsed.Kind == results.Freeze && rehearsed.Method == byFirewall
		h.Stopped = rehearsed.Histories[len(rehearsed.Histories)-1].Stopped
		if i := slices.IndexFunc(rehearsed.Histories, func(h results.History) bool { return h.Name == probe.history }); i >= 0 {
			h.History = rehearsed.Histories[i]
		}
		judge := func(id string) {
			v := h.unfinished()
			if h.has(faultBegan) {
				v = probe.check(h)
			}
			overlap = cmp.Or(overlap, v.overlap)
			judged = append(judged, results.Probe{
				ID: id, Level: probe.Level, Status: v.status, Summary: cmp.Or(v.summary, probe.Claim), Measures: v.measures, Steps: v.steps,
			})
		}
		if !probe.PerAPI {
			judge(probe.Name)
			continue
		}
		for _, api := range APIs() {
			h.lock = results.Subject(api)
			judge(string(api) + "." + probe.Name)
		}
	}
	return judged, overlap
}

// JudgeAgain applies today's checkers to a saved run's histories. Where they disagree with a saved
// status the worse one stands, so neither an edit nor an old release's mistake can give a pass.
func JudgeAgain(run *results.Run) {
	for i, rehearsed := range run.Faults {
		judged, overlap := Judge(rehearsed)
		if overlap.Writes > rehearsed.Overlap.Writes {
			run.Faults[i].Overlap = overlap
		}
		for _, probe := range judged {
			saved := run.Probe(probe.ID)
			// A probe that was skipped has no operations in the history.
			if saved == nil || saved.Status == results.Skipped && probe.Status != results.Fail {
				continue
			}
			if probe.Status.Worse(saved.Status) && probe.Status != results.Skipped {
				pair := results.Pair{Holder: rehearsed.Holder, Contender: rehearsed.Standby}
				pair.Status, pair.Summary = probe.Status, probe.Summary
				*saved, saved.Pairs = probe, []results.Pair{pair}
			} else if tries := probe.Measures[results.NewFileTries]; tries > 0 && saved.Measures != nil {
				saved.Measures[results.NewFileTries] = tries
			}
		}
	}
}

// all returns the operations of one action on one subject, in the order in which they ended.
func (h history) all(action results.Action, subject results.Subject) []results.Operation {
	return where(h.Operations, func(op results.Operation) bool { return op.Action == action && op.Subject == subject })
}

// last returns the last of them. If there is none, its Outcome is empty.
func (h history) last(action results.Action, subject results.Subject) (op results.Operation) {
	if ops := h.all(action, subject); len(ops) > 0 {
		op = ops[len(ops)-1]
	}
	return op
}

func (h history) has(mark results.Action) bool { return succeeded(h.last(mark, "")) }

func (h history) time(mark results.Action) time.Duration { return h.last(mark, "").Ended }

func where[T any](all []T, holds func(T) bool) (kept []T) {
	for _, one := range all {
		if holds(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

func succeeded(op results.Operation) bool { return op.Outcome == results.OutcomeOK }

func lastStep(op results.Operation) (step results.Step) {
	if len(op.Steps) > 0 {
		step = op.Steps[len(op.Steps)-1]
	}
	return step
}

// gave reports whether the operation ended with one of the errors.
func gave(op results.Operation, errnos ...linux.Errno) bool {
	return slices.ContainsFunc(errnos, func(errno linux.Errno) bool { return lastStep(op).Result == linux.ErrnoName(errno) })
}

func pass(summary string) verdict { return verdict{status: results.Pass, summary: summary} }
func skip(reason string) verdict  { return verdict{status: results.Skipped, summary: reason} }
func fail(summary string) verdict { return verdict{status: results.Fail, summary: summary} }
func inconclusive(reason string) verdict {
	return verdict{status: results.Inconclusive, summary: reason}
}

// unfinished is the verdict when the history lacks something that a checker needs.
func (h history) unfinished() verdict {
	return inconclusive(cmp.Or(h.Stopped, "the history of the rehearsal is incomplete"))
}

// showing adds an operation to the transcript. If expected is set, its last call is marked as wrong.
func (v verdict) showing(op results.Operation, expected string) verdict {
	if v.steps = slices.Concat(v.steps, op.Steps); len(op.Steps) > 0 {
		v.steps[len(v.steps)-1].Expected = expected
	}
	return v
}

func (v verdict) measuring(name results.Measure, value int64) verdict {
	if v.measures == nil {
		v.measures = map[results.Measure]int64{}
	}
	v.measures[name] = value
	return v
}

// allOf returns the first verdict that is no pass, or else the last, with the transcript up to there.
func allOf(verdicts ...verdict) (v verdict) {
	for _, next := range verdicts {
		next.steps = slices.Concat(v.steps, next.steps)
		if v = next; v.status != results.Pass {
			break
		}
	}
	return v
}

// worstOf returns the first of the worst verdicts. Unlike in allOf, none of them depends on another.
func worstOf(verdicts ...verdict) verdict {
	worst := allOf(verdicts...)
	for _, v := range verdicts {
		if v.status.Worse(worst.status) {
			worst = v
		}
	}
	return worst
}

// mustSucceed judges an operation that should have worked. Only the storage's own error fails it.
func (h history) mustSucceed(op results.Operation) verdict {
	step := lastStep(op)
	summary := fmt.Sprintf("%s on %s gave %s", step.Call, step.Host, step.Result)
	switch op.Outcome {
	case results.OutcomeOK:
		return pass("").showing(op, "")
	case results.OutcomeFailed:
		return fail(summary).showing(op, "ok")
	case results.OutcomeRefused:
		return inconclusive("a free lock was not granted").showing(op, "ok")
	case results.OutcomeSetUp:
		return inconclusive(summary+", a fault of the set-up").showing(op, "ok")
	case results.OutcomeUnreachable:
		return inconclusive(summary+": the server was out of reach").showing(op, "ok")
	}
	return h.unfinished()
}
