package generated

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
	"pgregory.net/rapid"

	"locktrial/internal/protocol/call"
	"locktrial/internal/testkit/seeded"
)

// hold is a lock that was granted and given up, with the times of its calls on the coordinator's clock.
type hold struct {
	lock
	asked, granted, released int64
}

// soundByModel goes through the history once, as a play does.
func soundByModel(holds []hold) bool {
	type moment struct {
		at int64
		hold
	}
	var moments []moment
	for _, h := range holds {
		moments = append(moments, moment{h.granted, h}, moment{h.released, h})
	}
	slices.SortFunc(moments, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
	m := newLockModel(call.Fcntl)
	for _, now := range moments {
		switch {
		case now.at == now.released:
			m.unlock(now.lock)
		case m.blocked(now.lock):
			return false
		default:
			m.grant(now.lock)
		}
	}
	return true
}

// soundByPorcupine searches every order of the calls. A release may lag, so it has no end.
func soundByPorcupine(holds []hold) bool {
	var history []porcupine.Operation
	for i, h := range holds {
		history = append(history,
			porcupine.Operation{Input: i, Output: true, Call: h.asked, Return: h.granted},
			porcupine.Operation{Input: i, Output: false, Call: h.released, Return: math.MaxInt64})
	}
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return uint(0) },
		Step: func(state, input, takes any) (bool, any) {
			held, i := state.(uint), input.(int)
			for j, other := range holds {
				shared := other.lockType == call.Shared && holds[i].lockType == call.Shared
				if takes.(bool) && held&(1<<j) != 0 && !shared && max(other.start, holds[i].start) < min(other.end, holds[i].end) {
					return false, held
				}
			}
			return true, held ^ 1<<i
		},
	}, history)
}

// Since a release may lag, one order of the calls is at least as good as any other, and the model checks only that.
func TestTheModelAgreesWithASearchOfEveryOrder(t *testing.T) {
	verdicts := map[bool]int{}
	seeded.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(2, 6).Draw(t, "count")
		times := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "order"), 0)).Perm(3 * count)
		var holds []hold
		for process := range count {
			own, start := slices.Sorted(slices.Values(times[3*process:][:3])), rapid.Int64Range(0, 3).Draw(t, "start")
			wanted := lock{process: process, extent: extent{start, start + rapid.Int64Range(1, 3).Draw(t, "length")}}
			wanted.lockType = rapid.SampledFrom([]call.LockType{call.Shared, call.Exclusive}).Draw(t, "type")
			holds = append(holds, hold{wanted, int64(own[0]), int64(own[1]), int64(own[2])})
		}
		got, want := soundByModel(holds), soundByPorcupine(holds)
		if verdicts[got]++; got != want {
			t.Errorf("the model says %t of %+v", got, holds)
		}
	})
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the histories were all alike: %v", verdicts)
	}
}

func TestALockIsOwedOnlyIfNoQueueCouldHoldItBack(t *testing.T) {
	of := func(process int, lockType call.LockType) lock {
		return lock{process: process, lockType: lockType, extent: everything}
	}
	reader, writer, next := of(0, call.Shared), of(1, call.Exclusive), of(2, call.Shared)
	for name, c := range map[string]struct {
		waiting, abandoned []lock
		owed               bool
	}{
		"beside a reader":                         {owed: true},
		"behind a writer that waits":              {waiting: []lock{writer}},
		"behind one that was killed":              {abandoned: []lock{writer}},
		"behind the process that it has replaced": {abandoned: []lock{of(next.process, call.Exclusive)}},
	} {
		m := newLockModel(call.Fcntl)
		m.held, m.waiting = []lock{reader}, c.waiting
		for _, killed := range c.abandoned {
			m.abandon(killed)
		}
		if got := m.owed(next); got != c.owed {
			t.Errorf("%s, a try is owed: %t", name, got)
		}
		if m.waiting = append(m.waiting, next); slices.Contains(m.due(), next) != c.owed {
			t.Errorf("%s, these waiters are due: %v", name, m.due())
		}
	}
}

// Another process could get the lock before the call has returned, and would be taken for a second holder.
func TestNoBlockingCallGivesUpALock(t *testing.T) {
	for _, api := range []call.API{call.Flock, call.Fcntl, call.OFD} {
		for _, held := range []call.LockType{call.Shared, call.Exclusive} {
			for _, wanted := range []call.LockType{call.Shared, call.Exclusive} {
				m := model{lockModel: newLockModel(api), hostCount: 2}
				m.grant(m.lockOf(step{lockType: held}, 0))
				givesUp := api == call.Flock || held == call.Exclusive && wanted == call.Shared
				if _, allowed := m.uses(step{kind: waitLock, lockType: wanted}); allowed == givesUp {
					t.Errorf("%s, from %s to %s: allowed is %t", api, held, wanted, allowed)
				}
			}
		}
	}
}

func TestFirstDifference(t *testing.T) {
	for _, c := range []struct {
		got, want   string
		sizeIsKnown bool
		at          int
	}{
		{"abc", "abc", true, -1}, {"abc", "abd", false, 2}, {"ab", "abc", false, 2}, {"abc", "ab", false, 2},
		{"ab", "ab\x00", false, -1}, {"ab", "ab\x00", true, 2}, {"ab\x00", "ab", true, 2},
	} {
		if got := firstDifference([]byte(c.got), []byte(c.want), c.sizeIsKnown); got != c.at {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestASeedRepeatsAProgram(t *testing.T) {
	draw := func(seed uint64) []step {
		dice := rand.New(rand.NewPCG(seed, 0))
		return slices.Collect(newGenerator(dice, drawFeatures(dice, endOfFeatures-1, nil), call.OFD, smallestWriteSize).steps(50))
	}
	if first := draw(1); !slices.Equal(first, draw(1)) || slices.Equal(first, draw(2)) {
		t.Error("the steps do not follow from the seed alone")
	}
}

// ext4 with blocks of 1 KiB and no extents has the smallest limit.
func TestLockfNeverSeeksBeyondTheLargestFile(t *testing.T) {
	g := newGenerator(rand.New(rand.NewPCG(1, 0)), ranges|farRanges, call.Lockf, smallestWriteSize)
	for s := range g.steps(drawnSteps) {
		if s.span.Start+s.span.Len > 16<<30 {
			t.Fatalf("drew the range %s", s.span)
		}
	}
}

func TestASetThatHasFailedIsLeftOutButNotItsMembers(t *testing.T) {
	const banned = sharedLocks | waits
	dice, seen := rand.New(rand.NewPCG(1, 0)), Features(0)
	for range 200 {
		drawn := drawFeatures(dice, endOfFeatures-1, []Features{banned})
		if seen |= drawn; drawn.has(banned) {
			t.Fatalf("drew %s", drawn.names())
		}
	}
	if missing := (endOfFeatures - 1) &^ seen; missing != 0 {
		t.Errorf("never drew %s", missing.names())
	}
}

// BenchmarkCheck times what the model does for one step that it allows. A step's round trip takes 100 µs or more.
func BenchmarkCheck(b *testing.B) {
	dice := rand.New(rand.NewPCG(1, 0))
	steps := slices.Collect(newGenerator(dice, lockFeatures|dataFeatures&^largeIO, call.Fcntl, smallestWriteSize).steps(drawnSteps))
	taken := 0
	for b.Loop() {
		m := model{lockModel: newLockModel(call.Fcntl), hostCount: 2}
		for i, s := range steps {
			s = m.aimed(s, lockFeatures)
			if _, allowed := m.uses(s); !allowed {
				continue
			}
			taken++
			switch wanted := m.lockOf(s, i); {
			case s.kind == tryLock && m.owed(wanted):
				m.grant(wanted)
			case s.kind == unlock:
				m.unlock(wanted)
			case s.kind == change:
				m.contentsOf(s).write(s.bytes.Start, pattern(i, s.bytes.Len))
			}
			m.due()
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(taken), "µs/step")
}

func TestNearRangesKeepTheirOrderAndTheirNeighbours(t *testing.T) {
	for _, api := range []call.API{call.Fcntl, call.Lockf} {
		for seed := range uint64(10) {
			var end int64
			cuts := newGenerator(rand.New(rand.NewPCG(seed, 0)), ranges|farRanges, api, smallestWriteSize).cuts
			for i, cut := range cuts[1:] {
				near, lastByte := nearRange(call.Range{Start: cuts[i], Len: cut - cuts[i]}), nearRange(call.Range{Start: cut - 1, Len: 1})
				if near.Start != end || near.Len <= 0 || near.Start+near.Len > 1<<20 || lastByte != (call.Range{Start: near.Start + near.Len - 1, Len: 1}) {
					t.Errorf("of %v, the range up to %d became %v, and its last byte %v", cuts, cut, near, lastByte)
				}
				end = near.Start + near.Len
			}
		}
	}
}
