package scene

import (
	"context"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/ui"
	"locktrial/results"
)

// The lock types, as scripts name them.
const (
	Read  = call.Shared
	Write = call.Exclusive
)

// Whole is the whole file, and all that flock can lock.
var Whole call.Range

// Bytes returns a range. A length of 0 runs to infinity.
func Bytes(start, length int64) call.Range { return call.Range{Start: start, Len: length} }

// OpenOnBoth gives A and B a fresh file, and checks that B can lock it while it is free.
func (s *Scene) OpenOnBoth() (a, b *File) {
	a = s.A().Create(s.FreshName("lock"), 0)
	b, open := s.B().NewFile(a.Name, 0)
	if control := s.B().OpenAnd(open, b.locked(Write)...); control[0].Granted() {
		control[1].OK()
	} else {
		b.CheckFree()
	}
	return a, b
}

// LockRequest returns a lock call on the file.
func (f *File) LockRequest(action call.Action, kind call.LockType, span call.Range) call.Request {
	return call.Request{Op: call.Locking, File: f.Handle, Lock: call.Lock{API: f.api, Action: action, Type: kind, Range: span}}
}

// Attempt is a lock call that does not block. It is made when the script says what it expects.
type Attempt struct {
	file    *File
	request call.Request
}

// TryLock returns an attempt to lock a range.
func (f *File) TryLock(kind call.LockType, span call.Range) Attempt {
	return Attempt{f, f.LockRequest(call.Try, kind, span)}
}

// Query asks which lock, if any, stands in the way of a write lock.
func (f *File) Query(span call.Range) Call { return f.Do(f.LockRequest(call.Query, Write, span)) }

// WaitLock starts a blocking lock call.
func (f *File) WaitLock(kind call.LockType, span call.Range) *Pending {
	return f.Process.Start(f.LockRequest(call.Wait, kind, span))
}

// Hold takes a lock that nobody holds, or that has just been released.
func (f *File) Hold(kind call.LockType, span call.Range) {
	f.TryLock(kind, span).GrantedSoon(notGranted)
}

// Unlock releases a range.
func (f *File) Unlock(span call.Range) { f.Do(f.LockRequest(call.Unlock, "", span)).OK() }

// UnlockQuietly unlocks a range even after an interruption, and expects nothing.
func (f *File) UnlockQuietly(span call.Range) {
	s := f.Process.scene
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), min(s.Limits.Call, 5*time.Second))
	defer cancel()
	f.Process.Ask(ctx, f.LockRequest(call.Unlock, "", span))
}

// CheckFree is the control that keeps a refusal from passing for a wrong reason: the file can be
// locked while nobody holds it.
func (f *File) CheckFree() {
	f.UnderLock()
}

// UnderLock takes the whole file's lock, which is free or has just been released, makes calls that
// must succeed, and unlocks, all in one round trip. It returns those calls.
func (f *File) UnderLock(requests ...call.Request) []Call { return f.Under(Write, requests...) }

// Under is UnderLock with either type of lock.
func (f *File) Under(kind call.LockType, requests ...call.Request) []Call {
	var calls []Call
	try := func() Call { calls = f.Process.Chain(f.locked(kind, requests...)...); return calls[0] }
	f.Process.scene.Eventually(try, Call.Granted, "ok", notGranted)
	calls[len(calls)-1].OK()
	return calls[1 : len(calls)-1]
}

func (f *File) locked(kind call.LockType, requests ...call.Request) []call.Request {
	return slices.Concat([]call.Request{f.LockRequest(call.Try, kind, Whole)}, requests, []call.Request{f.LockRequest(call.Unlock, "", Whole)})
}

const notGranted = "a free lock was not granted"

// Make makes the call and expects nothing.
func (a Attempt) Make() Call { return a.file.Do(a.request) }

// Granted expects the lock at once.
func (a Attempt) Granted(otherwise string) {
	made := a.Make()
	made.Expect(made.Granted(), "ok", otherwise)
}

// Refused expects a conflict.
func (a Attempt) Refused(otherwise string) { a.Make().Conflicts(otherwise) }

// GrantedSoon expects the lock in the end, since a release may lag, and returns the delay.
func (a Attempt) GrantedSoon(otherwise string) time.Duration {
	s := a.file.Process.scene
	return s.Eventually(a.Make, Call.Granted, "ok", otherwise)
}

// Eventually repeats a call until it is as it should be after a release, and returns the delay.
func (s *Scene) Eventually(try func() Call, good func(Call) bool, expected, otherwise string) time.Duration {
	began := time.Now()
	var last Call
	if !s.Poll(s.Limits.Release, func() bool { last = try(); return good(last) }) {
		s.outOfTime(last.step, began, expected, fmt.Sprintf("%s within %s", otherwise, ui.Duration(s.Limits.Release)))
	}
	return time.Since(began)
}

// GrantedDespite expects the lock although another file holds, or has just held, part of the same
// file. Unless the script has FullWait, it does not wait out the longest lag, but only for the other's
// releases to arrive.
func (a Attempt) GrantedDespite(other *File, otherwise string) {
	last := a.Make()
	if last.Granted() {
		return
	}
	s := a.file.Process.scene
	a.file.CatchUpWith(other)
	grace := s.Seconds(2)
	if s.fullWait {
		grace = s.Limits.Release
	}
	if ended := s.outwait(grace, otherwise, func() bool { last = a.Make(); return last.Granted() }); ended.status != results.Pass {
		ended.step = last.step
		s.expected(last.step, "ok")
		panic(ended)
	}
}

// Outwait polls for something that a release must bring about, and reports whether it came. If it did not and the
// mount had stalled, the script ends as inconclusive, with the summary.
func (s *Scene) Outwait(grace time.Duration, summary string, came func() bool) bool {
	ended := s.outwait(grace, summary, came)
	if ended.status == results.Inconclusive {
		panic(ended)
	}
	return ended.status == results.Pass
}

// outwait allows for stalls. A wait shows nothing if the mount stalled for much of it, and a busy Samba can stop answering
// for 5 to 8 s. So such a wait is followed by one twice as long, which also outlasts storage that is slow all the time.
func (s *Scene) outwait(grace time.Duration, summary string, came func() bool) verdict {
	for ; ; grace = min(2*grace, s.Limits.Release) {
		began := time.Now()
		if s.Poll(grace, came) {
			return verdict{status: results.Pass}
		}
		if ended, stalled := s.judgeWait(nil, began, summary); !stalled || grace >= s.Limits.Release {
			return ended
		}
	}
}

// CatchUpWith waits until the releases that the other's process has made have had time to reach
// this one: it makes a later release, on another file, and waits for that.
func (f *File) CatchUpWith(other *File) { f.Process.catchUp(f.api, other.Process, other.api) }

// CatchUpWith is as for a file, with the scene's lock API.
func (p *Process) CatchUpWith(other *Process) { p.catchUp(p.scene.API, other, p.scene.API) }

func (p *Process) catchUp(api call.API, other *Process, theirAPI call.API) {
	s := p.scene
	s.mu.Lock()
	steps := len(s.transcript)
	s.mu.Unlock()
	theirs, create := other.NewFile(s.FreshName("marker"), call.Create)
	ours, open := p.NewFile(theirs.Name, 0)
	theirs, ours = theirs.Using(theirAPI), ours.Using(api)
	// With the file open on both hosts, no delegation can keep the release local.
	other.Must(create)
	p.OpenAnd(open)
	theirs.UnderLock()
	ours.UnderLock()
	// None of this is about the claim.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.transcript = s.transcript[:steps]
}
