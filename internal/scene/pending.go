package scene

import (
	"context"
	"fmt"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Pending is a call that has been started.
type Pending struct {
	process *Process
	request call.Request
	since   time.Time
	lasts   time.Duration // how long it is meant to take
	arrives <-chan call.Response
	outcome *call.Response
	// noted says that the scene's record has its beginning.
	noted bool
}

// Start begins a call, to be collected later.
func (p *Process) Start(request call.Request) *Pending {
	pending := p.start(request)
	pending.noted = p.scene.note(p, request, Waiting, 0) != nil
	return pending
}

// Waiting is the result of a call that has not returned.
const Waiting = "waiting"

func (p *Process) start(request call.Request) *Pending {
	return &Pending{process: p, request: request, since: time.Now(), arrives: p.worker.Start(p.inScene(request))}
}

// StartLoop begins a call that is meant to last for some time. Until then it is not slow, so no canary competes with it.
func (p *Process) StartLoop(request call.Request, lasts time.Duration) *Pending {
	request.Concurrent = true
	loop := p.Start(request)
	loop.lasts = lasts
	return loop
}

// Returns waits for the call, and reports whether it has returned.
func (w *Pending) Returns(limit time.Duration) bool {
	s := w.process.scene
	for deadline := time.Now().Add(limit); w.outcome == nil; {
		left := time.Until(deadline)
		select {
		case outcome := <-w.arrives:
			w.outcome = &outcome
		case <-s.ctx.Done():
			w.process.stuck.Store(true)
			s.stopped()
		case <-time.After(min(left, s.Seconds(0.5))):
			if last := left <= s.Seconds(0.5); last && len(w.arrives) == 0 {
				return false
			} else if !last && time.Since(w.since) > w.lasts {
				s.startCanaries()
			}
		}
	}
	if w.outcome.Err != nil {
		s.Inconclusive(Reason(w.outcome.Err))
	}
	return true
}

// Returned is Returns without a wait.
func (w *Pending) Returned() bool {
	return (w.outcome != nil || len(w.arrives) > 0) && w.Returns(w.process.scene.Limits.Call)
}

// Finish collects the call. If it does not return in time, the script ends with the summary.
func (w *Pending) Finish(limit time.Duration, summary string) Call {
	if !w.Returns(limit) {
		w.giveUp(summary)
	}
	return w.Call()
}

// Call returns a call that Returns has seen return, and puts it in the transcript.
func (w *Pending) Call() Call {
	returned := w.process.Recall(w.request, w.outcome.Reply)
	returned.made = w.noteState(returned.Describe(w.request))
	return returned.Show()
}

// noteState adds to the scene's record how the call stands now.
func (w *Pending) noteState(result string) *madeCall {
	request := w.request
	if w.noted {
		request = call.Request{Op: "return", File: request.File}
	}
	return w.process.scene.note(w.process, request, result, time.Since(w.since))
}

// StuckIn ends the script for a loop that has not returned, and shows the call in which it waits.
func (w *Pending) StuckIn(request call.Request, summary string) {
	w.request = request
	w.giveUp(summary)
}

// Outcome returns a call that Returns has seen return, and leaves it out of the transcript.
func (w *Pending) Outcome() call.Reply { return w.outcome.Reply }

// narrowToHungCall puts the finished calls of a batch in the transcript, and leaves only the one that hangs as pending.
func (w *Pending) narrowToHungCall() {
	batch, p := w.request.Batch, w.process
	if len(batch) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(p.scene.ctx, p.scene.Limits.Call)
	defer cancel()
	finished := p.Ask(ctx, call.Request{Op: call.Finished})
	if finished.Err != nil || len(finished.Batch) >= len(batch) {
		return
	}
	for i, reply := range finished.Batch {
		p.scene.note(p, batch[i], reply.Describe(batch[i]), time.Since(w.since))
		p.Recall(batch[i], reply).Show()
	}
	w.request = batch[len(finished.Batch)]
}

func (w *Pending) giveUp(summary string) {
	w.process.stuck.Store(true)
	w.process.scene.outOfTime(w.Show(), w.since, "it to return", summary)
}

// Show puts the call in the transcript as one that is still waiting.
func (w *Pending) Show() *Step {
	name, args := w.request.Describe()
	return w.process.scene.record(w.process, results.Step{Call: name, Args: args, Result: Waiting, Duration: time.Since(w.since)}, 0, w.noteState(Waiting))
}

// StillWaits expects a lock call to stay blocked for a moment.
func (w *Pending) StillWaits(otherwise string) {
	s := w.process.scene
	// A ping's answer shows that the call has arrived, and that any earlier answer has too.
	ping := func() { w.process.DoAll() }
	ping()
	w.Returns(s.Stretch(s.Seconds(0.25)))
	ping()
	if !w.Returns(0) {
		w.Show()
		return
	}
	early := w.Call()
	early.Expect(!early.Refused(), results.ExpectedWait, "a blocking lock call was refused instead of waiting")
	early.OK().Expect(false, results.ExpectedWait, otherwise)
}

// Granted expects a waiting lock call to succeed.
func (w *Pending) Granted() {
	limit := w.process.scene.Limits.Release
	w.Finish(limit, fmt.Sprintf("the waiter on %s was not woken within %s of the release", w.process.Host, ui.Duration(limit))).OK()
}
