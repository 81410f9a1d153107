package runner

import "sync"

// slots limits how many scenes run at once, and with that the number of workers. A scene that only
// waits for the storage needs no CPU, so such scenes have slots of their own.
type slots struct{ busy, waiting chan struct{} }

func newSlots(hosts int) *slots {
	const perHost = 6
	size := perHost * max(hosts, 2)
	return &slots{make(chan struct{}, size), make(chan struct{}, size)}
}

// slot is one scene's hold on a busy or a waiting slot.
type slot struct {
	of *slots
	mu sync.Mutex
	in chan struct{}
}

func (s *slots) acquire() *slot {
	s.busy <- struct{}{}
	return &slot{of: s, in: s.busy}
}

// markWaiting swaps a busy slot for a waiting one, if one is free.
func (s *slot) markWaiting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.in == s.of.waiting {
		return
	}
	select {
	case s.of.waiting <- struct{}{}:
		<-s.in
		s.in = s.of.waiting
	default:
	}
}

func (s *slot) release() { <-s.in }
