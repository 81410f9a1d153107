package probes

import (
	"fmt"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
)

var modelProbes = []probe{{
	Name: "model", BearsOn: topic.Locking, APIs: recordAPIs, Level: standard, Seeded: true, Placement: scene.AllHosts,
	Claim: "a random sequence of range locks from all hosts agrees with a model of POSIX locks",
	Calls: "After four fixed conversions, processes on all hosts lock and unlock parts of eight bytes, 60 times each, in an order that --seed fixes. " +
		"A disagreement is shrunk until no one or two calls can be left out.",
	Matters: "Any program that holds more than one range at a time. It finds what the other probes did not think of.",
	Causes:  smbRanges,
	Advice:  "The transcript is a complete test case for the vendor, and --seed repeats it.",
	Run:     model,
}}

func model(s *scene.Scene) {
	const turnsEach = 60
	_, control := s.OpenOnBoth()
	owners := []*scene.Process{s.A(), s.B()}
	for n := 2; n < max(len(s.Hosts), 3); n++ {
		owners = append(owners, s.NewProcess(n%len(s.Hosts)))
	}
	ops := append(conversions(), randomSequence(s.Seed, len(owners), turnsEach)...)
	found, seen := replay(s, owners, ops, false)
	if found < 0 {
		control.CheckFree()
		s.Summarise(fmt.Sprintf("%d calls agreed with the model (--seed %d)", len(ops), s.Seed))
		return
	}
	shortest := shrink(ops[:found+1], func(shorter []modelOp) int {
		at, _ := replay(s, owners, shorter, false)
		return at
	})
	replay(s, owners, shortest, true)
	// The short sequence did not fail again, so a release may only have been slow. Retry the whole one.
	replay(s, owners, ops, true)
	once := fmt.Sprintf("call %d disagreed with the model, but did not do so again (--seed %d)", found+1, s.Seed)
	// A slow release can explain a wrong refusal, but never a wrong grant.
	s.ClearTranscript()
	seen.Again().Expect(seen.Refused(), "EAGAIN or EACCES", once)
	s.Inconclusive(once)
}

// replay plays operations on a fresh file, and returns the first that disagrees with the model, and its
// index, or -1. In the final replay a disagreement fails the probe.
func replay(s *scene.Scene, owners []*scene.Process, ops []modelOp, final bool) (found int, made scene.Call) {
	files := map[int]*scene.File{0: owners[0].Create(s.FreshName("lock"), 0)}
	for _, op := range ops {
		if files[op.Owner] == nil {
			files[op.Owner] = owners[op.Owner].Open(files[0].Name, 0)
		}
	}
	s.ClearTranscript()
	found, made = disagreement(s, files, turnsOf(ops), final)
	for _, file := range files {
		file.Close()
	}
	return found, made
}

// turn is an operation, its index, and whether the model grants it.
type turn struct {
	modelOp
	index   int
	granted bool
}

func turnsOf(ops []modelOp) (turns []turn) {
	expected := lockModel{}
	for i, op := range ops {
		// If a host unlocks a file that it has never locked, and has not yet heard of another's lock on it,
		// dlm_controld answers out of turn. Any pending lock call may get that ENOENT, an application's too.
		if _, hasLocked := expected[op.Owner]; op.Type != "" || hasLocked {
			turns = append(turns, turn{op, i, expected.Apply(op)})
		}
	}
	return turns
}

// chain makes the first turn, and in the same round trip its owner's next ones, up to a refusal.
func chain(file *scene.File, turns []turn) []scene.Call {
	var requests []call.Request
	for _, t := range turns {
		if t.Owner != turns[0].Owner {
			break
		}
		action := call.Try
		if t.Type == "" {
			action = call.Unlock
		}
		if requests = append(requests, file.LockRequest(action, t.Type, t.Range)); action == call.Try && !t.granted {
			break
		}
	}
	return file.Process.Chain(requests...)
}

func disagreement(s *scene.Scene, files map[int]*scene.File, turns []turn, final bool) (found int, made scene.Call) {
	var ahead []scene.Call
	for n, t := range turns {
		file := files[t.Owner]
		if len(ahead) == 0 {
			ahead = chain(file, turns[n:])
		}
		if made, ahead = ahead[0], ahead[1:]; t.Type == "" {
			made.OK()
			continue
		}
		if t.granted && !made.Granted() {
			made = afterReleases(s, files, file, file.TryLock(t.Type, t.Range), final)
		}
		if made.Granted() != t.granted {
			made.Expect(!final, map[bool]string{true: "ok", false: "EAGAIN or EACCES"}[t.granted],
				fmt.Sprintf("range locks departed from POSIX after %d calls (--seed %d)", t.index+1, s.Seed))
			return t.index, made
		}
	}
	return -1, made
}

// afterReleases repeats an attempt once every other owner's releases have arrived.
func afterReleases(s *scene.Scene, files map[int]*scene.File, file *scene.File, attempt scene.Attempt, final bool) (made scene.Call) {
	for _, other := range files {
		if other != file {
			file.CatchUpWith(other)
		}
	}
	grace := s.Seconds(0)
	if final {
		grace = s.Seconds(2)
	}
	s.Poll(grace, func() bool { made = attempt.Make(); return made.Granted() })
	return made
}
