package generated

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"

	"locktrial/internal/protocol/call"
)

// smallFile bounds the files of a program without large I/O.
const smallFile = 64 << 10

// generator draws the steps of one program. Each program has features, weights and offsets of its own, since a fault
// often needs some calls to be common and others to be absent. That is known as swarm testing.
type generator struct {
	dice     *rand.Rand
	features Features
	// deck has each kind of step as often as its weight.
	deck []kind
	// cuts are the offsets at which ranges begin and end. They are few, so that ranges often meet.
	cuts []int64
}

// odds has the features that a program gets less often: they cost a new process or megabytes, or make its calls meet less.
var odds = map[Features]float64{killedHolders: 0.15, abandonedWaits: 0.5, largeIO: 0.3, farRanges: 0.2, twoFiles: 0.3, newLockFile: 0.3}

// drawFeatures returns some of the offered features, but all of no set that is banned.
func drawFeatures(dice *rand.Rand, offered Features, banned []Features) (drawn Features) {
	for _, one := range (endOfFeatures - 1).each() {
		drawn |= one.when(dice.Float64() < cmp.Or(odds[one], 0.7))
	}
	// Some programs attend to locks alone, or to data alone.
	drawn &= offered &^ pick(dice, nameFeatures, dataFeatures, nameFeatures|waits|touches|queries)
	for _, set := range banned {
		if drawn.has(set) {
			drawn &^= pick(dice, set.each()...)
		}
	}
	return drawn
}

// newGenerator takes the size of the largest write that the mount sends whole.
func newGenerator(dice *rand.Rand, features Features, api call.API, writeSize int64) *generator {
	g := &generator{dice: dice, features: features}
	// Most unlocks and interrupts are passed over, since the process holds nothing or does not wait.
	usual := [...]int{
		tryLock: 8, waitLock: 4, unlock: 16, strayUnlock: 1, query: 1, closeFile: 2, dup: 2, peek: 1, touch: 3,
		interrupt: 8, kill: 1, read: 8, change: 12, race: 1,
	}
	for k, weight := range usual {
		if api != "" || kind(k) >= read {
			g.deck = append(g.deck, slices.Repeat([]kind{kind(k)}, weight*pick(dice, 1, 1, 2, 5))...)
		}
	}
	switch unit := pick[int64](dice, 1, 100, 1000, 4096, 4096); {
	case features.has(largeIO):
		g.cuts = []int64{0, 4096, writeSize / 2, writeSize, writeSize + 4096, writeSize + 5000}
	case features.has(farRanges):
		g.cuts = []int64{0, unit, 2 * unit, 1 << 31, 1 << 32, 1<<32 + unit, 1<<32 + 2*unit, 1 << 62}
		if api == call.Lockf {
			g.cuts[len(g.cuts)-1] = 1 << 33 // it seeks to its range, and lseek refuses an offset beyond the largest file
		}
	default:
		for n := range int64(4 + dice.IntN(5)) {
			g.cuts = append(g.cuts, n*unit)
		}
	}
	return g
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// sometimes is true in one of n cases, if the program has the features.
func (g *generator) sometimes(n int, needs Features) bool {
	return g.dice.IntN(n) == 0 && g.features.has(needs)
}

// steps yields so many steps, and those that go with them.
func (g *generator) steps(count int) iter.Seq[step] {
	return func(yield func(step) bool) {
		if g.features.has(newLockFile) && !yield(step{kind: createTogether}) {
			return
		}
		for range count {
			for _, s := range g.withCompany(g.step()) {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// withCompany returns a step with those that make the most of it, which chance alone would seldom put next to it.
func (g *generator) withCompany(s step) []step {
	next := s
	next.process, next.together = (s.process+1)%processes, false
	switch {
	case s.kind == change && s.together && s.span != (call.Range{}):
		// Another host writes the neighbouring range at the same time, and then both are read. Two short writes would
		// seldom overlap, and only those to the lock file may.
		s.pieces, s.inDataFile = 16, !g.features.has(lockFileData)
		next.pieces, next.inDataFile = s.pieces, s.inDataFile
		next.bytes.Start += s.bytes.Len
		next.span = next.bytes
		both := next
		both.kind, both.op, both.bytes = read, call.Read, call.Range{Start: s.bytes.Start, Len: 2 * s.bytes.Len}
		both.span = both.bytes
		return []step{s, next, both}
	case s.kind == change && g.sometimes(2, 0):
		// A change that is overwritten before anyone has read it shows nothing. A host that makes the same change
		// straight afterwards has the stalest cache.
		look := next
		if look.kind, look.op, look.slot = read, call.Read, firstSlot; s.op != call.Write {
			return []step{s, next, s, look}
		}
		return []step{s, look}
	case s.kind == tryLock && s.together:
		return []step{s, next}
	case s.kind == tryLock && g.sometimes(2, 0):
		// The first may have changed its owner's other locks, which only another process can show. A write lock that
		// has become a read lock shows only to a reader.
		if next.aim, next.lockType = 1+g.dice.IntN(1000), call.Exclusive; g.sometimes(3, sharedLocks) {
			next.lockType = call.Shared
		}
		return []step{s, next}
	}
	return []step{s}
}

func (g *generator) step() step {
	s := step{kind: pick(g.dice, g.deck...), lockType: call.Exclusive, together: g.sometimes(3, concurrent)}
	s.process = g.dice.IntN(processes)
	if g.sometimes(2, twoFiles) {
		s.file = 1
	}
	if g.sometimes(3, secondOpens) {
		s.slot = secondSlot
	}
	if g.sometimes(2, sharedLocks) && s.kind != change {
		s.lockType = call.Shared
	}
	if !g.sometimes(4, 0) && g.features.has(ranges) {
		s.span = g.between(g.cuts)
	}
	switch s.kind {
	case tryLock, waitLock, query:
		if g.sometimes(6, ranges) {
			s.span.Len = 0
		}
		if !g.sometimes(3, 0) {
			s.aim = 1 + g.dice.IntN(1000)
		}
	case peek:
		s.flags = pick(g.dice, 0, call.ReadOnly, call.WriteOnly)
	case touch:
		s.op = pick(g.dice, call.Stat, call.Fsync, call.Chmod, call.SetTimes, call.Read)
	case read, change:
		g.access(&s)
	case race:
		s.rivals = drawRivals(g.dice)
	}
	return s
}

// between returns the bytes from one cut to a later one, which is most often the next.
func (g *generator) between(cuts []int64) call.Range {
	from := g.dice.IntN(len(cuts) - 1)
	to := from + 1
	if g.sometimes(2, 0) {
		to += g.dice.IntN(len(cuts) - to)
	}
	return call.Range{Start: cuts[from], Len: cuts[to] - cuts[from]}
}

// access completes a read or a change.
func (g *generator) access(s *step) {
	near := where(g.cuts, func(cut int64) bool { return cut < 1<<31 })
	s.bytes, s.pieces = g.between(near), pick(g.dice, 1, 2, 8)
	s.inDataFile = g.sometimes(2, dataFiles) || !g.features.has(lockFileData)
	s.withoutStat, s.zeros = g.sometimes(2, readsWithoutStat), g.sometimes(6, 0)
	if s.sync = pick(g.dice, call.Fsync, call.Fdatasync); g.sometimes(3, unsynced) {
		s.sync = ""
	}
	s.op = map[kind]call.Op{read: call.Read, change: call.Write}[s.kind]
	switch {
	case g.sometimes(4, directIO):
		s.slot = directSlot
	case g.sometimes(6, mappings):
		s.op = map[kind]call.Op{read: call.Load, change: call.Store}[s.kind]
	case s.kind == read:
	case g.sometimes(6, appends):
		s.op, s.slot, s.bytes.Len = call.Append, appendSlot, min(s.bytes.Len, 5000)
	case g.sometimes(5, resizing):
		s.op, s.withoutStat = call.Truncate, g.sometimes(2, resizingWithoutStat)
	case g.sometimes(12, allocation):
		s.op = call.Fallocate
	}
	if s.span != (call.Range{}) && (s.op == call.Read || s.op == call.Write) {
		s.span = s.bytes
	} else {
		s.span = call.Range{}
	}
}

// ending has every process close its files, and then looks from two hosts at what is left.
func ending() (steps []step) {
	// A waiter can close only once those before it have.
	for range processes {
		for _, d := range allDescriptors() {
			steps = append(steps, step{kind: closeFile, descriptor: d})
		}
	}
	for process := range 2 {
		for file := range lockFiles {
			d := descriptor{process: process, file: file}
			look := step{kind: read, descriptor: d, lockType: call.Exclusive, op: call.Read, bytes: call.Range{Len: 1}}
			atData := look
			atData.inDataFile = true
			take, leave := step{kind: tryLock, descriptor: d, lockType: call.Exclusive}, step{kind: unlock, descriptor: d}
			steps = append(steps, take, look, atData, leave)
		}
	}
	return steps
}
