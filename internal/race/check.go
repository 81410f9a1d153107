package race

import (
	"math"
	"time"

	"locktrial/internal/protocol/call"
)

// attempt is one host's call in one round of a sweep. Its times are on that host's clock.
type attempt struct {
	began, ended time.Duration
	won          bool
}

// swept is what checkSweep found.
type swept struct {
	// twice lists the rounds with several winners, and never those with none.
	twice, never []int
	collisions   int64
}

// checkSweep judges a sweep, given each host's attempts by round.
//
// It counts a collision only where durations prove one. Say that A wins a round, and B the next. Then both of B's
// calls took effect between A's two. If neither pair of calls overlapped, both of B's calls would fit in A's
// pause between its own. So if that pause was shorter, the hosts collided in one of the two rounds.
func checkSweep(hosts [][]attempt) (found swept) {
	last := -1 // the winner of the round before, unless that round has been counted
	for round := range hosts[0] {
		winner, winners := -1, 0
		for host, attempts := range hosts {
			if attempts[round].won {
				winner, winners = host, winners+1
			}
		}
		switch {
		case winners == 0:
			found.never = append(found.never, round)
		case winners > 1:
			found.twice, winner = append(found.twice, round), -1
			found.collisions++
		case last >= 0 && last != winner && hosts[last][round].began-hosts[last][round-1].ended < hosts[winner][round].ended-hosts[winner][round-1].began:
			found.collisions++
			winner = -1
		}
		last = winner
	}
	return found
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
