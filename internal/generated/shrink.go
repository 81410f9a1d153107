package generated

import (
	"math/bits"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

const (
	// Shrinking gets the time of so many plays of the failed program, within these seconds.
	shrinkPlays, fewestSeconds, mostSeconds = 40, 30, 180
	// rareSeconds is for making a rare failure come again.
	rareSeconds = 4
)

// shrinker looks for a short and plain program that does the same harm as one that has failed.
type shrinker struct {
	lane *lane
	// best is the shortest play that has failed so far.
	best *play
	// oneIn is how many plays it took for the failure to come again, or 0 if it has not.
	oneIn    int
	deadline time.Time
}

func shrink(failed *play) *shrinker {
	limit := min(max(shrinkPlays*failed.took, failed.scene.Seconds(fewestSeconds)), failed.scene.Seconds(mostSeconds))
	s := &shrinker{lane: failed.lane, best: failed, deadline: time.Now().Add(limit)}
	if !s.repeat() {
		return s
	}
	// This comes first, while there is time, since it decides whom a failure concerns.
	if near := simplified(s.best.steps, func(s *step) { s.span = nearRange(s.span) }); !slices.Equal(near, s.best.steps) {
		s.try(near)
	}
	for before := -1; before != len(s.best.steps); {
		before = len(s.best.steps)
		s.dropSteps()
		s.simplify()
	}
	return s
}

// repeat makes the failure come again. One that is rare comes sooner from the suspects alone, played again and again.
func (s *shrinker) repeat() bool {
	suspects := s.best.suspects()
	candidates := [][]step{suspects, s.best.steps, s.best.steps}
	if last(suspects).onData() {
		// The second time, the file has data and the hosts have it in their caches.
		suspects = slices.Repeat(suspects, 2)
	}
	if slices.ContainsFunc(candidates, s.fails) {
		s.oneIn = 1
		return true
	}
	for _, steps := range [][]step{simplified(suspects, simplifications...), suspects, s.best.steps} {
		for plays, until := 1, time.Now().Add(s.lane.scene.Seconds(rareSeconds)); time.Now().Before(until); plays++ {
			if s.fails(steps) {
				s.oneIn = plays + 1
				return true
			}
		}
	}
	return false
}

// fails plays steps once, and keeps them if they do the harm.
func (s *shrinker) fails(steps []step) bool {
	p := s.lane.newPlay(s.best.program)
	p.replay = true
	if p.run(slices.Values(steps)); p.failure == nil || p.failure.harm != s.best.failure.harm {
		return false
	}
	s.best = p
	return true
}

// try plays steps often enough for the failure to be likely, as far as there is time.
func (s *shrinker) try(steps []step) bool {
	until := time.Now().Add(s.lane.scene.Seconds(rareSeconds) / 4)
	for plays := 0; plays < 3*s.oneIn && time.Now().Before(s.deadline) && (plays == 0 || time.Now().Before(until)); plays++ {
		if s.fails(steps) {
			s.oneIn = max(s.oneIn, plays+1)
			return true
		}
	}
	return false
}

// dropSteps leaves out ever shorter runs of steps, as delta debugging does.
func (s *shrinker) dropSteps() {
	for size := len(s.best.steps) / 2; size > 0; size /= 2 {
		for from := 0; from+size <= len(s.best.steps) && size < len(s.best.steps); {
			if !s.try(slices.Delete(slices.Clone(s.best.steps), from, from+size)) {
				from += size
			}
		}
	}
}

// simplify makes each simplification in all steps at once, and failing that in each by itself.
func (s *shrinker) simplify() {
	attempt := func(steps []step) bool { return slices.Equal(steps, s.best.steps) || s.try(steps) }
	// A waiter shows a lost lock only if something wakes it. A try at the end always does.
	if failure := s.best.failure; failure.harm == results.TwoHolders && failure.wrong.ends {
		at := last(failure.suspects)
		try := s.best.steps[at]
		try.kind, try.together = tryLock, false
		attempt(append(slices.Delete(slices.Clone(s.best.steps), at, at+1), try))
	}
	for _, simpler := range slices.Concat(simplifications, renumberings()) {
		if attempt(simplified(s.best.steps, simpler)) || s.oneIn > 3 {
			continue
		}
		for i := 0; i < len(s.best.steps); i++ {
			steps := slices.Clone(s.best.steps)
			simpler(&steps[i])
			attempt(steps)
		}
	}
}

func simplified(steps []step, changes ...func(*step)) []step {
	steps = slices.Clone(steps)
	for i := range steps {
		for _, simpler := range changes {
			simpler(&steps[i])
		}
	}
	return steps
}

// simplifications each take a feature out of a step, so that a failure counts against all who can meet it.
var simplifications = []func(*step){
	func(s *step) { s.together = false },
	func(s *step) { s.file = 0 },
	func(s *step) { s.span = call.Range{} },
	func(s *step) { s.lockType = call.Exclusive },
	func(s *step) { s.withoutStat = false },
	func(s *step) { s.zeros = false },
	func(s *step) { s.sync = call.Fsync },
	func(s *step) {
		if s.slot = firstSlot; s.op == call.Append {
			s.op = call.Write
		}
	},
	func(s *step) {
		if s.kind == read {
			s.op = call.Read
		} else if s.kind == change && s.slot != appendSlot {
			s.op = call.Write
		}
	},
	func(s *step) { s.bytes.Start, s.bytes.Len = s.bytes.Start%smallFile/2, min(s.bytes.Len, 16) },
	func(s *step) {
		if s.kind == waitLock {
			s.kind = tryLock
		}
	},
	func(s *step) { s.length = 0 },
	func(s *step) { s.rivals[1] = s.rivals[0] },
}

// nearRange moves a range from beyond 2 GiB into the first MiB. The far ends of ranges lie within a few pages of a power
// of two, so they keep their order, and neighbours stay neighbours.
func nearRange(span call.Range) call.Range {
	const stride = 1 << 14
	near := func(offset int64) int64 {
		if offset < 1<<30 {
			return offset
		}
		return int64(bits.Len64(uint64(offset)))*stride + offset%stride
	}
	if span.Len > 0 {
		span.Len = near(span.Start+span.Len) - near(span.Start)
	}
	span.Start = near(span.Start)
	return span
}

// renumberings give one process's steps to an earlier one. The rest make the program shorter to read, and a rare failure rarer.
func renumberings() (changes []func(*step)) {
	for from := 2; from < processes; from++ {
		for to := range from {
			changes = append(changes, func(s *step) {
				if s.process == from {
					s.process = to
				}
			})
		}
	}
	return append(changes,
		func(s *step) { s.rivals[0] = s.rivals[1] },
		func(s *step) { s.pieces = min(s.pieces, 4) },
		func(s *step) { s.pieces = min(s.pieces, 1) },
	)
}

// suspects returns the steps that the model knows to have a part in the failure, in their order.
func (p *play) suspects() (steps []step) {
	for i, s := range p.steps {
		if slices.Contains(p.failure.suspects, i) {
			steps = append(steps, s)
		}
	}
	return steps
}
