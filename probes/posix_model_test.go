package probes

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"locktrial/internal/host/worker"
	"locktrial/internal/protocol/call"
	"locktrial/internal/testkit/seeded"
)

func TestSequencesRepeatAndKeepEveryOwnerBusy(t *testing.T) {
	for _, owners := range []int{3, 32} {
		ops := randomSequence(7, owners, 60)
		if !slices.Equal(ops, randomSequence(7, owners, 60)) || slices.Equal(ops, randomSequence(8, owners, 60)) {
			t.Error("the seed does not decide the sequence")
		}
		model, granted, refused := lockModel{}, make([]int, owners), make([]int, owners)
		for _, op := range ops {
			if ok := model.Apply(op); !ok {
				refused[op.Owner]++
			} else if op.Type != "" {
				granted[op.Owner]++
			}
		}
		if slices.Min(granted) == 0 || slices.Min(refused) == 0 {
			t.Errorf("the owners were granted %v, and refused %v", granted, refused)
		}
	}
}

func TestShrinkLeavesNothingThatCouldGo(t *testing.T) {
	// This filesystem ignores an unlock of anything but the whole file.
	check := func(ops []modelOp) int {
		right, wrong := lockModel{}, lockModel{}
		return slices.IndexFunc(ops, func(op modelOp) bool {
			want := right.Apply(op)
			return (op.Type != "" || op.Range == call.Range{}) && wrong.Apply(op) != want
		})
	}
	for seed := range uint64(50) {
		ops := randomSequence(seed, 3, 60)
		at := check(ops)
		if at < 0 {
			t.Fatalf("seed %d did not find the defect", seed)
		}
		shortest := shrink(ops[:at+1], check)
		if len(shortest) > 5 || check(shortest) != len(shortest)-1 {
			t.Fatalf("seed %d: got %+v", seed, shortest)
		}
		for kept := range 1<<len(shortest) - 1 {
			var part []modelOp
			for i, op := range shortest {
				if kept&(1<<i) != 0 {
					part = append(part, op)
				}
			}
			if check(part) >= 0 {
				t.Errorf("seed %d: got %+v, but %+v is enough", seed, shortest, part)
			}
		}
	}
}

// One process has only one POSIX owner, so owner 0 uses fcntl and the others OFD locks, which conflict with it.
func TestTheModelAgreesWithTheKernel(t *testing.T) {
	const owners = 3
	w := worker.New(0)
	must := func(t rapid.TB, request call.Request) {
		if reply := w.Do(request); reply.Errno != 0 {
			t.Fatalf("%+v: %v", request, reply.Errno)
		}
	}
	must(t, call.Request{Op: call.Enter, Path: t.TempDir()})
	must(t, call.Request{Op: call.Open, Path: "file", Flags: call.Create, Mode: 0o600})
	defer must(t, call.Request{Op: call.Reset})
	seeded.Check(t, func(t *rapid.T) {
		must(t, call.Request{Op: call.Reset})
		for owner := range call.Handle(owners) {
			must(t, call.Request{Op: call.Open, File: owner, Path: "file"})
		}
		expected := lockModel{}
		t.Repeat(map[string]func(*rapid.T){"call": func(t *rapid.T) {
			start := rapid.Int64Range(0, modelBytes-1).Draw(t, "start")
			op := modelOp{
				Owner: rapid.IntRange(0, owners-1).Draw(t, "owner"),
				Range: call.Range{Start: start, Len: rapid.Int64Range(0, modelBytes-start).Draw(t, "length")},
				Type:  rapid.SampledFrom([]call.LockType{call.Shared, call.Exclusive, ""}).Draw(t, "type"),
			}
			lock := call.Lock{API: call.OFD, Action: call.Try, Type: op.Type, Range: op.Range}
			if op.Owner == 0 {
				lock.API = call.Fcntl
			}
			if op.Type == "" {
				lock.Action = call.Unlock
			}
			reply := w.Do(call.Request{Op: call.Locking, File: call.Handle(op.Owner), Lock: lock})
			if want := expected.Apply(op); (reply.Errno == 0) != want || !want && !reply.Refused() {
				t.Fatalf("%+v gave errno %d, and the model says granted is %t", op, reply.Errno, want)
			}
		}})
	})
}
