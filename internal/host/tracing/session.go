// Package tracing records what a host's kernel did for a run's workers: with eBPF where it may,
// and otherwise from the NFS client's counters. It never touches the mount, which may hang.
package tracing

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/base/distinct"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Request is an RPC or an SMB command that a worker submitted.
type Request struct {
	PID   int           `json:"pid"`
	Start time.Duration `json:"start_ns"` // CLOCK_MONOTONIC when it was submitted
	results.RPC
}

// maxRequests bounds what waits for a call of Requests.
const maxRequests = 1 << 16

// Session traces one host's part of a run. It is safe for concurrent use.
type Session struct {
	mu       sync.Mutex
	tracer   *bpf.Tracer // nil without eBPF
	fallback *mountstats // nil unless the RPC figures come from it
	source   results.TraceSource
	reasons  []string

	whole         bool // no request has been missed
	keep          bool
	requests      []Request
	window, total Tally
	lostLocks     int
}

// Start begins a session on a mount, and keeps requests until told otherwise.
// It fails only with TraceOn.
func Start(mode protocol.TraceMode, mount *mountinfo.Info) (*Session, error) {
	s := newSession()
	if mode == protocol.TraceOff {
		s.note(errors.New("tracing is off"))
		return s, nil
	}
	attached, err := Attach(mount, bpf.Options{}, "locktrial run takes --sudo, or a login as root")
	if missing := cmp.Or(err, attached.NoRequests); missing != nil && mode == protocol.TraceOn {
		if err == nil {
			_ = attached.Close() // the missing part is the cause
		}
		return nil, missing
	}
	s.note(err)
	s.note(attached.NoRequests)
	s.note(attached.NoLostLocks)
	if err == nil {
		s.tracer, s.source, s.whole = attached.Tracer, results.SourceEBPF, attached.SeesRequests
	}
	if attached.SeesRequests {
		time.AfterFunc(bpf.FollowedDrainInterval, s.keepDraining)
	} else if protocolOf(mount).isNFS() {
		s.fallBack(proc.MountStatsPath, mount.Mountpoint)
	}
	return s, nil
}

func newSession() *Session {
	return &Session{source: results.SourceNone, keep: true, window: Tally{}, total: Tally{}}
}

func (s *Session) fallBack(path, mountpoint string) {
	var err error
	if s.fallback, err = startMountstats(path, mountpoint); err == nil {
		s.source = results.SourceMountstats
	}
	s.note(err)
}

// note keeps the reason why something is missing from the trace.
func (s *Session) note(err error) {
	if err == nil {
		return
	}
	reason := err.Error()
	if hint := ui.Hint(err); hint != "" {
		reason += " (" + hint + ")"
	}
	s.reasons = distinct.Append(s.reasons, reason)
}

// Follow traces a child of this process from now on. The child need do nothing.
// A failure is also kept in the trace, so the caller may go on.
func (s *Session) Follow(pid int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracer == nil {
		return nil
	}
	err := s.tracer.Follow(pid)
	if err != nil {
		err = fmt.Errorf("a worker is not traced: %w", err)
		s.whole = false
		s.note(err)
	}
	return err
}

// Forget stops following a process that has exited, as its id will be used again.
func (s *Session) Forget(pid int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracer != nil {
		s.tracer.Forget(pid)
	}
}

// Requests returns the workers' requests that ended since the last call.
//
// whole says that a call which has returned, and has no request here or in an earlier answer,
// sent none. It stays false once anything was missed, and is false where the filesystem has no
// requests that we trace. A call that is still blocked may have a request that has yet to end.
func (s *Session) Requests() (requests []Request, whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	if s.lost() > 0 {
		s.whole = false
	}
	requests, s.requests = s.requests, nil
	return requests, s.whole && s.keep
}

// SumsAreWhole reports whether Window has counted every request, kept or not.
func (s *Session) SumsAreWhole() bool {
	s.Requests() // which notices lost events
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.whole
}

// KeepRequests says whether requests are kept for Requests, or only summed up.
func (s *Session) KeepRequests(keep bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	s.keep = keep
}

// Window sums up the requests that ended since the last call, or since Start.
func (s *Session) Window() []results.RPCStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fallback != nil {
		stats, err := s.fallback.nextWindow()
		s.note(err)
		return stats
	}
	s.drain()
	stats := s.window.Stats()
	clear(s.window)
	return stats
}

// Total sums up the session so far, and leaves Host to the caller.
func (s *Session) Total() results.Trace {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	trace := results.Trace{Source: s.source, LostEvents: s.lost(), RPCs: s.total.Stats(), LostLocks: s.lostLocks}
	var err error
	if s.tracer != nil {
		trace.Syscalls, err = s.tracer.Syscalls()
		s.note(err)
	}
	if s.fallback != nil {
		trace.RPCs, err = s.fallback.total()
		s.note(err)
	}
	trace.Reason = strings.Join(s.reasons, "; ")
	return trace
}

func (s *Session) keepDraining() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracer != nil {
		s.drain()
		time.AfterFunc(bpf.FollowedDrainInterval, s.keepDraining)
	}
}

func (s *Session) drain() {
	if s.tracer != nil {
		s.check(s.tracer.Drain(s.record))
	}
}

func (s *Session) lost() uint64 {
	if s.tracer == nil {
		return 0
	}
	lost, err := s.tracer.Lost()
	s.check(err)
	return lost
}

func (s *Session) check(err error) {
	if err != nil {
		s.whole = false
		s.note(fmt.Errorf("reading the trace: %w", err))
	}
}

func (s *Session) record(event bpf.Event) {
	switch event := event.(type) {
	case bpf.LostLock:
		s.lostLocks++
	case bpf.Request:
		s.window.Add(event.RPC)
		s.total.Add(event.RPC)
		if !s.keep {
			return
		}
		if len(s.requests) == maxRequests {
			s.whole = false
			s.note(errors.New("too many requests to list each under its step"))
			return
		}
		s.requests = append(s.requests, Request{event.Process.PID, event.Start, event.RPC})
	}
}
