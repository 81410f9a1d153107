package runner

import "sync"

// places limits how many scenes play at once, and with that the number of workers.
type places struct{ busy, waiting chan struct{} }

func newPlaces(hosts int) *places {
	// More busy scenes would only share the same CPUs. Those that wait for the storage need none.
	const busyPerHost, waitingPerHost = 6, 6
	hosts = max(hosts, 2)
	return &places{make(chan struct{}, busyPerHost*hosts), make(chan struct{}, waitingPerHost*hosts)}
}

// place is one scene's.
type place struct {
	among *places
	mu    sync.Mutex
	in    chan struct{}
}

func (p *places) take() *place {
	p.busy <- struct{}{}
	return &place{among: p, in: p.busy}
}

// stepAside swaps a busy place for a waiting one, if there is one.
func (p *place) stepAside() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.in == p.among.waiting {
		return
	}
	select {
	case p.among.waiting <- struct{}{}:
		<-p.in
		p.in = p.among.waiting
	default:
	}
}

func (p *place) leave() { <-p.in }
