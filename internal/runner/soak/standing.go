package soak

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/runner"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// faultClock remembers when a fault was last up.
type faultClock struct {
	mu    sync.Mutex
	up    bool
	ended time.Time
}

func (f *faultClock) begin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.up = true
}

func (f *faultClock) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.up {
		f.up, f.ended = false, time.Now()
	}
}

func (f *faultClock) since(moment time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.up || f.ended.After(moment)
}

// standing is a run in the background, in which one host holds locks and writes a journal from cycle to cycle.
type standing struct {
	faults  *faultClock
	began   time.Time
	stopped atomic.Bool
	done    chan struct{}
	// These are set once done is closed.
	run *results.Run
	err error
}

func (st *standing) Stop()                            { st.stopped.Store(true) }
func (st *standing) Stopped() bool                    { return st.stopped.Load() }
func (st *standing) FaultSince(moment time.Time) bool { return st.faults.since(moment) }

// keepStanding starts a host's run, unless it is still going.
func (s *soak) keepStanding(ctx context.Context, holder int) {
	if st := s.standing[holder]; st != nil {
		select {
		case <-st.done:
		default:
			if !st.Stopped() {
				return
			}
		}
		s.stopStanding(holder)
	}
	var ids []string
	for _, entry := range probes.All() {
		unchosen := func(id string) bool {
			return !slices.ContainsFunc(s.Entries, func(chosen probes.Entry) bool { return chosen.ID == id })
		}
		if entry.Kind == probes.Soak && !slices.ContainsFunc(entry.Needs, unchosen) {
			ids = append(ids, entry.ID)
		}
	}
	st := &standing{faults: &s.faults, began: time.Now(), done: make(chan struct{})}
	o := s.withFirst(holder)
	o.Entries, o.Trace, o.Status = choose(ids), protocol.TraceOff, ui.NewStatusLine(io.Discard)
	// The last cycle may begin just before the end, and wait out a fault.
	o.Soak, o.SoakTime = st, max(s.left(), 0)+4*s.Interval+20*s.FaultTimeout
	s.standing[holder] = st
	go func() {
		defer close(st.done)
		st.run, st.err = runner.Run(ctx, o)
	}()
}

// stopStanding ends a host's run, and records what it found.
func (s *soak) stopStanding(holder int) {
	st := s.standing[holder]
	if st == nil {
		return
	}
	st.Stop()
	<-st.done
	s.standing[holder] = nil
	s.record.addStanding(st)
}
