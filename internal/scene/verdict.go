package scene

import (
	"context"
	"errors"
	"fmt"
	"time"

	"locktrial/internal/ui"
	"locktrial/results"
)

// verdict unwinds a script as a panic, which lets scripts read as a list of claims.
type verdict struct {
	status  results.Status
	summary string
	step    *Step // where the transcript ends, if not at its last step
}

func catch(part func()) (ended verdict) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case verdict:
			ended = thrown
		default:
			panic(thrown)
		}
	}()
	part()
	return verdict{status: results.Pass}
}

// Fail ends the script: the storage did wrong, or a trait's answer is no.
func (s *Scene) Fail(summary string) { panic(verdict{status: results.Fail, summary: summary}) }

// Inconclusive ends the script without judging the storage.
func (s *Scene) Inconclusive(reason string) {
	panic(verdict{status: results.Inconclusive, summary: reason})
}

// Skip ends a script that does not apply.
func (s *Scene) Skip(reason string) { panic(verdict{status: results.Skipped, summary: reason}) }

// Depart records a failure of a generated program. The script goes on, and fails when it ends.
func (s *Scene) Depart(departure results.Departure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.Departures = append(s.result.Departures, departure)
}

// afterDepartures returns the verdict of a script that has found some. If it then failed outright, that is one more.
func (s *Scene) afterDepartures(ended verdict) verdict {
	if ended.status == results.Fail {
		departure := results.Departure{Harm: results.UnexpectedError, Level: results.Core, Summary: ended.summary}
		if ended.step != nil {
			departure.Steps = []results.Step{ended.step.Step}
		}
		s.Depart(departure)
	}
	return verdict{status: results.Fail, summary: s.result.Departures[0].Summary}
}

// confirm withdraws a failure if one of the scene's processes has died, since its locks went with it, or if a host
// can no longer use the run's directory. A rehearsal kills hosts on purpose, and checks for itself.
func (s *Scene) confirm(failure verdict) verdict {
	if s.DuringFault {
		return failure
	}
	ctx, cancel := context.WithTimeout(s.run, s.Limits.Call)
	defer cancel()
	for _, p := range s.processes {
		if err := p.alive(ctx); err != nil {
			return verdict{results.Inconclusive, Reason(err), failure.step}
		}
	}
	failed := time.Now()
	for _, host := range s.Hosts {
		_, err := host.AwaitCanary(ctx, failed)
		// One host's fault can end the run while this waits for another host.
		if fault, is := errors.AsType[SetUpError](errors.Join(err, context.Cause(ctx))); is {
			return verdict{results.Inconclusive, fault.Reason, failure.step}
		}
	}
	return failure
}

// outOfTime ends the script after a wait that ran out.
func (s *Scene) outOfTime(step *Step, since time.Time, expected, summary string) {
	s.expected(step, expected)
	ended, _ := s.judgeWait(step, since, summary)
	panic(ended)
}

// judgeWait makes a wait that ran out a failure only if every host kept answering an fsync on another file meanwhile.
func (s *Scene) judgeWait(step *Step, since time.Time, summary string) (ended verdict, stalled bool) {
	if s.DuringFault {
		return verdict{results.Inconclusive, summary, step}, false
	}
	waited := time.Since(since)
	for _, host := range s.Hosts {
		longest, err := host.AwaitCanary(s.ctx, since)
		if err != nil {
			return verdict{results.Inconclusive, Reason(err), step}, false
		} else if longest > max(waited/4, time.Second) {
			stall := fmt.Sprintf("%s, but the mount on %s stalled for %s meanwhile", summary, host.Facts().Name, ui.Duration(longest))
			return verdict{results.Inconclusive, stall, step}, true
		}
	}
	return verdict{results.Fail, summary, step}, false
}

func (s *Scene) expected(step *Step, what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	step.Expected = what
}
