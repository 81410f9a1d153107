// Package lockmodel is a pure model of POSIX and OFD range locks, with seeded sequences of
// operations to hold a filesystem against it.
package lockmodel

import (
	"math/rand/v2"
	"slices"

	"locktrial/internal/call"
)

// Bytes is how many bytes operations name. So few make most operations meet another's lock.
const Bytes = 8

// Op is a non-blocking lock call by one owner. An empty Type unlocks.
type Op struct {
	Owner int
	Type  call.LockType
	call.Range
}

// Model holds each owner's lock on each byte. One more cell stands for all bytes from Bytes on.
type Model map[int][Bytes + 1]call.LockType

// Apply carries out an operation, and reports whether it is granted. A refused one changes nothing.
func (m Model) Apply(op Op) bool {
	end := op.Start + op.Len
	if op.Len == 0 {
		end = Bytes + 1
	}
	own := m[op.Owner]
	for at := op.Start; at < end; at++ {
		for owner, held := range m {
			if owner != op.Owner && conflict(held[at], op.Type) {
				return false
			}
		}
		own[at] = op.Type
	}
	m[op.Owner] = own
	return true
}

func conflict(a, b call.LockType) bool {
	return a != "" && b != "" && (a == call.Exclusive || b == call.Exclusive)
}

// Sequence returns the operations that a seed stands for. At any time only a few owners take part,
// and each leaves by unlocking everything, or many owners would fill the file and refuse every call.
func Sequence(seed uint64, owners, turnsEach int) []Op {
	const atOnce = 3
	random := rand.New(rand.NewPCG(seed, 0))
	var ops []Op
	for first := range owners {
		for range turnsEach {
			op := Op{Owner: (first + random.IntN(min(atOnce, owners))) % owners}
			op.Type = []call.LockType{call.Shared, call.Exclusive, ""}[random.IntN(3)]
			op.Start = random.Int64N(Bytes)
			op.Len = random.Int64N(min(Bytes-op.Start, 5) + 1)
			ops = append(ops, op)
		}
		ops = append(ops, Op{Owner: first})
	}
	return ops
}

// Shrink cuts a sequence down until no one or two of its operations can go. Check returns the index
// of the first disagreement in a sequence, or -1.
func Shrink(ops []Op, check func([]Op) int) []Op {
	attempt := func(shorter []Op) bool {
		at := check(shorter)
		if at >= 0 {
			ops = shorter[:at+1]
		}
		return at >= 0
	}
	without := func(from, to int) []Op { return slices.Delete(slices.Clone(ops), from, min(to, len(ops))) }
	for shrunk := true; shrunk; {
		before := len(ops)
		// The last operation is the one that disagrees.
		for size := max(len(ops)/2, 1); size > 0; size /= 2 {
			for from := 0; from+size < len(ops); {
				if !attempt(without(from, from+size)) {
					from += size
				}
			}
		}
		for i := 0; len(ops) == before && i < len(ops)-1; i++ {
			for j := i + 1; len(ops) == before && j < len(ops)-1; j++ {
				attempt(slices.Delete(without(j, j+1), i, i+1))
			}
		}
		shrunk = len(ops) < before
	}
	return ops
}
