package lockmodel

import (
	"slices"
	"testing"

	"locktrial/internal/call"
)

func TestSequencesRepeatAndKeepEveryOwnerBusy(t *testing.T) {
	for _, owners := range []int{3, 32} {
		ops := Sequence(7, owners, 60)
		if !slices.Equal(ops, Sequence(7, owners, 60)) || slices.Equal(ops, Sequence(8, owners, 60)) {
			t.Error("the seed does not decide the sequence")
		}
		model, granted, refused := Model{}, make([]int, owners), make([]int, owners)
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
	check := func(ops []Op) int {
		right, wrong := Model{}, Model{}
		return slices.IndexFunc(ops, func(op Op) bool {
			want := right.Apply(op)
			return (op.Type != "" || op.Range == call.Range{}) && wrong.Apply(op) != want
		})
	}
	for seed := range uint64(50) {
		ops := Sequence(seed, 3, 60)
		at := check(ops)
		if at < 0 {
			t.Fatalf("seed %d did not find the defect", seed)
		}
		shortest := Shrink(ops[:at+1], check)
		if len(shortest) > 5 || check(shortest) != len(shortest)-1 {
			t.Fatalf("seed %d: got %+v", seed, shortest)
		}
		for kept := range 1<<len(shortest) - 1 {
			var part []Op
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
