package scene

import (
	"slices"
	"time"

	"locktrial/results"
)

// keptSteps bounds a transcript in the run file.
const keptSteps = 40

// Step is a step of a transcript, with what it takes to find its RPCs in the host's trace.
type Step struct {
	results.Step
	PID int
	// Began is on the host's monotonic clock. It is 0 for a call that has not returned.
	Began time.Duration

	made *madeCall
}

type transcript []*Step

// add appends a step, or counts it as a repeat of the last one.
func (t *transcript) add(step Step) *Step {
	if n := len(*t); n > 0 {
		last := (*t)[n-1]
		if last.Process == step.Process && last.Call == step.Call && last.Args == step.Args && last.Result == step.Result {
			step.Repeats = last.Repeats + 1
			*last = step
			return last
		}
	}
	*t = append(*t, &step)
	return &step
}

// upTo returns the steps that led to the given one, or to the end, and how many earlier ones it left out.
func (t transcript) upTo(end *Step) (steps []Step, leftOut int) {
	if at := slices.Index(t, end); at >= 0 {
		t = t[:at+1]
	}
	leftOut = max(0, len(t)-keptSteps)
	for _, step := range t[leftOut:] {
		steps = append(steps, *step)
	}
	return steps, leftOut
}

// ClearTranscript drops the transcript so far.
func (s *Scene) ClearTranscript() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.transcript, s.made.since = nil, len(s.made.calls)
}

func (s *Scene) record(p *Process, step results.Step, began time.Duration, made *madeCall) *Step {
	step.Host, step.Process = p.Host, p.number
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transcript.add(Step{step, p.worker.PID(), began, made})
}
