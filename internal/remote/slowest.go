package remote

import (
	"sync"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// slowest keeps the slowest of a host's calls that had nothing to wait for but the storage.
type slowest struct {
	mu   sync.Mutex
	step results.Step
}

func (s *slowest) observe(request call.Request, reply call.Reply) {
	switch {
	case request.Op == call.Batch || request.Op == call.Chain || request.Op == call.Sweep:
		for i, answer := range reply.Batch[:min(len(reply.Batch), len(request.Batch))] {
			// Filling a file takes as long as its size demands, and so does the fsync that follows.
			if request.Batch[i].Op == call.Fill {
				return
			}
			s.observe(request.Batch[i], answer)
		}
	case reply.Raced != nil:
		s.keep(results.Step{Call: "a call in a race", Result: "ok", Duration: reply.Raced.Slowest})
	case request.Op == call.Measure:
		// A loop of locks can wait for its peers.
		if request.Loop.Writes != nil && reply.Measured != nil {
			s.keep(results.Step{Call: "write", Args: "in a benchmark, with its sync", Result: "ok", Duration: reply.Measured.Latency.Max})
		}
	case request.Patience > 0 && reply.Took >= request.Patience:
	case request.Lock.Action != call.Wait && request.Op != call.Fill && reply.Took > s.get().Duration:
		name, args := request.Describe()
		s.keep(results.Step{Call: name, Args: args, Result: reply.Describe(request), Duration: reply.Took})
	}
}

func (s *slowest) keep(step results.Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if step.Duration > s.step.Duration {
		s.step = step
	}
}

func (s *slowest) get() results.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.step
}

// SlowestCall returns the slowest call so far, leaving out those that waited for a lock. The host's own clock
// timed it, so a slow connection to the host does not count.
func (h *Host) SlowestCall() results.Step {
	step := h.slowest.get()
	step.Host, step.Process = h.name, 1
	return step
}

// ForgetSlowestCall leaves the calls so far out of SlowestCall.
func (h *Host) ForgetSlowestCall() {
	h.slowest.mu.Lock()
	defer h.slowest.mu.Unlock()
	h.slowest.step = results.Step{}
}
