package race

import (
	"math"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
)

// attempt is one host's call in one round of a sweep.
type attempt struct {
	began, ended time.Duration
	won          bool
}

// racer is one host's history of a sweep. Its times are on its own clock, which is behind the coordinator's by an
// offset that is only known to lie within bounds.
type racer struct {
	attempts []attempt
	offset   interval
}

// interval includes both of its ends.
type interval struct{ from, to time.Duration }

// newRacer bounds the offset by the times at which the coordinator sent the calls and had their answers.
func newRacer(attempts []attempt, roundTrip interval) racer {
	return racer{attempts, interval{roundTrip.from - attempts[0].began, roundTrip.to - attempts[len(attempts)-1].ended}}
}

// swept is what checkSweep found.
type swept struct {
	// twice lists the rounds with several winners, and never those with none.
	twice, never []int
	collisions   int64
}

// checkSweep judges a sweep. It counts collisions for each run of rounds that two hosts share between them.
func checkSweep(hosts []racer) (found swept) {
	var pair []int
	first := 0
	endRun := func(end int) {
		if len(pair) == 1 {
			pair = append(pair, (pair[0]+1)%len(hosts))
		}
		if len(pair) == 2 {
			found.collisions += collisions(hosts[pair[0]], hosts[pair[1]], first, end)
		}
		first, pair = end, pair[:0]
	}
	for round := range hosts[0].attempts {
		winner, winners := -1, 0
		for host, history := range hosts {
			if history.attempts[round].won {
				winner, winners = host, winners+1
			}
		}
		if winners != 1 || round-first == mostRounds || len(pair) == 2 && !slices.Contains(pair, winner) {
			endRun(round)
		}
		switch {
		case winners == 0:
			found.never, first = append(found.never, round), round+1
		case winners > 1:
			found.twice, first = append(found.twice, round), round+1
			found.collisions++
		case !slices.Contains(pair, winner):
			pair = append(pair, winner)
		}
	}
	endRun(len(hosts[0].attempts))
	return found
}

// collisions returns in how many rounds two hosts' calls must have overlapped, given that one of the two won each.
// The offset between their clocks is unknown, but a winner's call began before the loser's ended, so each round bounds it.
// The result is the lowest count for any offset within all the bounds.
func collisions(a, b racer, first, end int) int64 {
	possible := interval{b.offset.from - a.offset.to, b.offset.to - a.offset.from}
	overlaps := make([]interval, 0, mostRounds) // for each round, the offsets with which its calls overlap
	for round := first; round < end; round++ {
		ours, theirs := a.attempts[round], b.attempts[round]
		overlap := interval{ours.began - theirs.ended, ours.ended - theirs.began}
		if overlaps = append(overlaps, overlap); ours.won {
			possible.from = max(possible.from, overlap.from)
		} else {
			possible.to = min(possible.to, overlap.to)
		}
	}
	if possible.from > possible.to {
		return 0 // a clock changed its rate, so the times prove nothing
	}
	count := func(offset time.Duration) (n int64) {
		for _, overlap := range overlaps {
			if overlap.from <= offset && offset <= overlap.to {
				n++
			}
		}
		return n
	}
	// As the offset grows, the count falls only where an overlap has just ended.
	lowest := count(possible.from)
	for _, overlap := range overlaps {
		if possible.from <= overlap.to && overlap.to < possible.to {
			lowest = min(lowest, count(overlap.to+1))
		}
	}
	return lowest
}

// member is the history of one member of a ring. The next member in the list is the one ahead of it.
type member struct {
	call.Ring
	turns []call.Turn
}

// explanation says why a counter was wrong.
type explanation int

const (
	eitherOne  explanation = iota
	twoHolders             // the lock was granted before the member ahead had begun to unlock
	staleRead              // it was granted after that
)

// wrongRead is a turn that did not read what the member ahead had left.
type wrongRead struct {
	member, turn int
	why          explanation
}

// ahead returns the turn that visited a file just before this one. Its number is negative if there was none.
func ahead(ring []member, of, turn int) (who, itsTurn int) {
	if of == len(ring)-1 {
		return 0, turn - 2 // the free file lies between these two
	}
	return of + 1, turn - 1
}

// checkRing counts a ring's hand-overs, and returns the first that did not carry the data, if any.
func checkRing(ring []member) (handOvers int64, wrong *wrongRead) {
	for i, m := range ring {
		for turn, this := range m.turns {
			who, theirs := ahead(ring, i, turn)
			// A member's last turn is cut short, and leaves the counter as it was.
			if theirs >= len(ring[who].turns)-1 {
				break
			} else if theirs >= 0 {
				handOvers++
			}
			if this.Read != m.Counter(turn) && (wrong == nil || turn < wrong.turn) {
				wrong = &wrongRead{member: i, turn: turn}
			}
		}
	}
	if wrong != nil {
		wrong.why = explain(ring, wrong.member, wrong.turn)
	}
	return handOvers, wrong
}

// explain tells two holders from a stale read, with the earlier hand-overs in place of a common clock.
//
// A gap is the time from one member's unlock to the next member's lock, each on its own clock. So it is off by
// the difference of two clocks. A gap that is as long as a sound one was, is sound too. And round the ring the
// differences cancel, so if the gaps add up to less than nothing, a lock came before its unlock.
func explain(ring []member, of, turn int) explanation {
	const recent = 256 // few enough that the clocks have not drifted
	gap := func(of, turn int) (time.Duration, bool) {
		who, theirs := ahead(ring, of, turn)
		if theirs < 0 || theirs >= len(ring[who].turns)-1 || turn >= len(ring[of].turns) {
			return 0, false
		}
		return ring[of].turns[turn].Locked - ring[who].turns[theirs].Unlocking, true
	}
	suspect, known := gap(of, turn)
	if !known {
		return staleRead // nobody had held the file before
	}
	sum := suspect
	for i := range ring {
		shortest := time.Duration(math.MaxInt64)
		for earlier := max(turn-recent, 0); earlier < turn; earlier++ {
			if sound, known := gap(i, earlier); known {
				shortest = min(shortest, sound)
			}
		}
		switch {
		case shortest == math.MaxInt64:
			return eitherOne
		case i != of:
			sum += shortest
		case suspect >= shortest:
			return staleRead
		}
	}
	if sum < 0 {
		return twoHolders
	}
	return eitherOne
}

// checkTries judges a TryLoop. It returns the wrong grants, and whether the lock then stayed lost.
func checkTries(tried call.Tried, targets int) (granted []call.Unrefused, lost bool) {
	for _, try := range tried.Unrefused {
		if try.Errno == 0 {
			granted = append(granted, try)
		}
	}
	// Each target comes round again within so many tries.
	const inARow = 8
	n := len(granted)
	return granted, n >= inARow && granted[n-1].Number-granted[n-inARow].Number <= int64(inARow*targets)
}
