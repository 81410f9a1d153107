package scene

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// Scene is one run of a script, on one set of hosts.
type Scene struct {
	Setup
	API      call.API
	fullWait bool

	run     context.Context // ends when the run is interrupted or loses a host
	ctx     context.Context // ends also when one of several concurrent parts has reached a verdict
	abandon context.CancelFunc
	// firstVerdict is the one that ended concurrent parts, however they are nested. The others were only interrupted.
	firstVerdict atomic.Pointer[verdict]

	mu         sync.Mutex
	processes  []*Process
	mains      [2]*Process
	transcript transcript
	made       callRecord
	names      int
	slowest    time.Duration
	result     Result
}

// Play runs a script to its verdict.
func Play(ctx context.Context, script Script, setup Setup) Result {
	s := &Scene{Setup: setup, API: script.API, fullWait: script.FullWait || setup.Thorough, run: ctx}
	s.ctx, s.abandon = context.WithCancel(ctx)
	defer s.abandon()
	ended := catch(func() { script.Run(s) })
	if len(s.result.Departures) > 0 {
		ended = s.afterDepartures(ended)
	}
	if ended.status == results.Fail {
		if ended = s.confirm(ended); ended.status != results.Fail {
			s.result.Departures = nil
		}
	}
	for _, p := range s.processes {
		p.worker.Release()
	}
	s.result.Status = ended.status
	s.result.Steps, s.result.StepsLeftOut = s.transcript.upTo(ended.step)
	if ended.status == results.Fail && len(s.result.Steps) > 0 {
		s.result.Calls = s.made.upTo(s.result.Steps[len(s.result.Steps)-1].made)
	}
	if ended.status != results.Pass {
		s.result.Summary = ended.summary
	}
	return s.result
}

// Together runs parts of a script at once. The first verdict ends them all.
func (s *Scene) Together(parts ...func()) {
	var running sync.WaitGroup
	for _, part := range parts {
		running.Go(func() {
			if ended := catch(part); ended.status != results.Pass {
				s.firstVerdict.CompareAndSwap(nil, &ended)
				s.abandon()
			}
		})
	}
	running.Wait()
	if first := s.firstVerdict.Load(); first != nil {
		panic(*first)
	}
}

// Context ends when the scene must.
func (s *Scene) Context() context.Context { return s.ctx }

// Seconds returns a span of the script's time.
func (s *Scene) Seconds(n float64) time.Duration { return time.Duration(n * float64(s.Limits.Second)) }

// TimesSettle returns how long after a write a server may still set the file's times. Samba takes 2 s.
func (s *Scene) TimesSettle() time.Duration { return s.Seconds(2.2) }

// Stretch lengthens a short wait, up to fivefold, on storage or hosts that have proved slow.
func (s *Scene) Stretch(d time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(max(d, 4*s.slowest), 5*d)
}

// Sleep lets time pass.
func (s *Scene) Sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-s.ctx.Done():
		s.stopped()
	}
}

// Poll tries something until it holds, and reports whether it did. The last try begins after the
// limit, so that a slow host is not taken for slow storage.
func (s *Scene) Poll(limit time.Duration, holds func() bool) bool {
	began, checked := time.Now(), time.Now()
	for {
		spent := time.Since(began)
		if holds() {
			return true
		} else if spent >= limit {
			return false
		}
		if time.Since(checked) > s.Limits.Second {
			checked = time.Now()
			s.startCanaries()
		}
		if spent > s.Seconds(0.2) && s.OnIdle != nil {
			s.OnIdle()
		}
		s.Sleep(min(max(spent, 2*time.Millisecond), s.Seconds(0.5), max(limit-spent, time.Millisecond)))
	}
}

// Measure records a figure. Of several with one name, the largest stays.
func (s *Scene) Measure(name results.Measure, value int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.result.Measures == nil {
		s.result.Measures = map[results.Measure]int64{}
	}
	s.result.Measures[name] = max(s.result.Measures[name], value)
}

// Unmeasure takes a figure back.
func (s *Scene) Unmeasure(name results.Measure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.result.Measures, name)
}

// Summarise sets the summary that a pass gets.
func (s *Scene) Summarise(summary string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.Summary = summary
}

// ShowProgress shows what a long scene is doing.
func (s *Scene) ShowProgress(doing string) {
	if s.Progress != nil {
		s.Progress(doing)
	}
}

// FreshName returns a file name that the scene has not used.
func (s *Scene) FreshName(stem string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names++; s.names == 1 {
		return stem
	}
	return fmt.Sprintf("%s%d", stem, s.names)
}

// startCanaries has each host sync another file, so that judgeWait can tell a withheld lock from a stalled mount.
func (s *Scene) startCanaries() {
	if s.DuringFault {
		return
	}
	for _, host := range s.Hosts {
		host.StartCanary()
	}
}

// stopped ends the script as inconclusive, with the reason why its context ended.
func (s *Scene) stopped() { s.Inconclusive(Reason(context.Cause(s.ctx))) }

// Reason says why something could not finish.
func Reason(cause error) string {
	if errors.Is(cause, context.Canceled) {
		return "interrupted"
	}
	return cause.Error()
}
