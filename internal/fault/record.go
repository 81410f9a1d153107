package fault

import (
	"context"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// task is calls that one process makes in order, whatever fails. A history has them as one operation.
type task struct {
	action   results.Action
	subject  results.Subject
	process  *scene.Process
	requests []call.Request
	record   int // the journal record that it writes or reads
}

func newTask(action results.Action, subject results.Subject, p *scene.Process, requests ...call.Request) task {
	return task{action: action, subject: subject, process: p, requests: requests}
}

// attempt carries out a task, and does not record it. An error means that no answer came.
func (r *rehearsal) attempt(ctx context.Context, t task) (results.Operation, error) {
	began := r.now()
	answer := t.process.Ask(ctx, call.Request{Op: call.Batch, Batch: t.requests})
	op := t.operation(answer.Batch)
	op.Began, op.Ended, op.Took = began, r.now(), answer.Took
	return op, answer.Err
}

// operation describes the replies to a task, up to the first error.
func (t task) operation(replies []call.Reply) results.Operation {
	op := results.Operation{Action: t.action, Subject: t.subject, Record: t.record}
	for i, reply := range replies {
		made := t.process.Recall(t.requests[i], reply)
		op.Steps = append(op.Steps, made.Step())
		switch {
		case made.Errno == 0:
			op.Outcome = results.OutcomeOK
			continue
		case made.Refused() && t.requests[i].Op == call.Locking:
			op.Outcome = results.OutcomeRefused
		case made.SetUpFault():
			op.Outcome = results.OutcomeSetUp
		case made.OutOfReach():
			op.Outcome = results.OutcomeUnreachable
		default:
			op.Outcome = results.OutcomeFailed
		}
		break
	}
	return op
}

// do carries out a task and records it. If no answer comes, the rehearsal ends.
func (r *rehearsal) do(t task) results.Operation {
	late := fmt.Errorf("a call on %s did not return within %s", t.process.Host, ui.Duration(r.Limits.Call))
	ctx, cancel := context.WithTimeoutCause(r.Context(), r.Limits.Call, late)
	defer cancel()
	op, err := r.attempt(ctx, t)
	if err != nil {
		r.Inconclusive(scene.Reason(err))
	}
	r.record(op)
	return op
}

// doUntilOK repeats a task for up to the limit, since a release may take time to reach another host.
func (r *rehearsal) doUntilOK(limit time.Duration, t task) bool {
	return r.Poll(limit, func() bool { return succeeded(r.do(t)) })
}

// answers tries a task that may hang or fail while the storage comes back. It gives up a timeout after since.
func (r *rehearsal) answers(since time.Duration, t task) results.Operation {
	ctx, cancel := context.WithDeadline(r.Context(), r.start.Add(since+r.Timeout))
	defer cancel()
	op, _ := r.attempt(ctx, t) // without an answer it has no outcome
	return op
}

// mark records that something happened, and returns its time.
func (r *rehearsal) mark(action results.Action, at time.Duration) time.Duration {
	r.record(results.Operation{Action: action, Began: at, Ended: at, Outcome: results.OutcomeOK})
	return at
}

// markNotOffered records that the storage lacks what a journal or a lock file needs.
func (r *rehearsal) markNotOffered(subject results.Subject) {
	r.record(results.Operation{Action: notOffered, Subject: subject, Began: r.now(), Ended: r.now(), Outcome: results.OutcomeOK})
}

// record adds an operation to the history. A poll with the same result as the one before replaces it
// and is counted, so that a long wait takes no room.
func (r *rehearsal) record(op results.Operation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ops := r.history.Operations
	numbered := slices.Contains([]results.Action{writeRecord, readRecord, readBeforeHeal}, op.Action)
	if succeeded(op) && (numbered || op.Action == lockNewFile) {
		op.Steps = nil
	} else if !numbered && len(op.Steps) > 0 {
		for i, earlier := range slices.Backward(ops) {
			if earlier.Action == op.Action && earlier.Subject == op.Subject {
				if lastStep(earlier).Result == lastStep(op).Result {
					op.Steps[len(op.Steps)-1].Repeats = lastStep(earlier).Repeats + 1
					ops = slices.Delete(ops, i, i+1)
				}
				break
			}
		}
	}
	ops = append(ops, op)
	r.history.Operations = ops
}

// sofar returns a copy of the history, for the steps that depend on what has happened.
func (r *rehearsal) sofar() history {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := history{History: r.history}
	h.Operations = slices.Clone(h.Operations)
	return h
}
