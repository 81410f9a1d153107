package race

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"locktrial/internal/protocol/call"
	"locktrial/internal/testkit/seeded"
)

func TestStrength(t *testing.T) {
	const want = "no wrong grant in 41,000 contended tries: under 1 in 13,000, at 95% confidence"
	if got := Strength("wrong grant", 41_873, "contended tries"); got != want {
		t.Errorf("got %q", got)
	}
}

// The checker sees each host's own clock. The test knows the true times, and so which calls really overlapped.
func TestNoCollisionIsCountedThatDidNotHappen(t *testing.T) {
	var counted int64
	seeded.Check(t, func(t *rapid.T) {
		hosts, rounds := rapid.IntRange(2, 4).Draw(t, "hosts"), rapid.IntRange(2, 20).Draw(t, "rounds")
		span := func(label string) time.Duration { return time.Duration(rapid.IntRange(1, 9).Draw(t, label)) }
		history, effects := make([][]attempt, hosts), make([][]time.Duration, rounds)
		for host := range history {
			var now time.Duration
			for round := range rounds {
				began := now + span("pause")
				effect := began + span("way there")
				now = effect + span("way back")
				history[host], effects[round] = append(history[host], attempt{began: began, ended: now}), append(effects[round], effect)
			}
		}
		var overlapped int64
		for round := range rounds {
			winner := slices.Index(effects[round], slices.Min(effects[round]))
			history[winner][round].won = true
			won, overlaps := history[winner][round], false
			for host, other := range history {
				overlaps = overlaps || host != winner && won.began <= other[round].ended && other[round].began <= won.ended
			}
			if overlaps {
				overlapped++
			}
		}
		var racers []racer
		for host := range history {
			delay := rapid.Int64Range(0, 100)
			roundTrip := interval{-time.Duration(delay.Draw(t, "request")), history[host][rounds-1].ended + time.Duration(delay.Draw(t, "answer"))}
			offset := time.Duration(rapid.Int64Range(-1e12, 1e12).Draw(t, "offset"))
			for round := range rounds {
				history[host][round].began += offset
				history[host][round].ended += offset
			}
			racers = append(racers, newRacer(history[host], roundTrip))
		}
		found := checkSweep(racers)
		if counted += found.collisions; found.collisions > overlapped || len(found.twice)+len(found.never) > 0 {
			t.Fatalf("got %+v, and calls overlapped in %d rounds", found, overlapped)
		}
	})
	if counted == 0 {
		t.Error("no collision was ever counted")
	}
}

// inStep returns two hosts whose calls all begin together and last for 10, and whose clocks are far apart.
func inStep(rounds int, firstWins func(round int) bool, delay time.Duration) []racer {
	var attempts [2][]attempt
	for round := range rounds {
		began := time.Duration(11 * round)
		attempts[0] = append(attempts[0], attempt{began, began + 10, firstWins(round)})
		attempts[1] = append(attempts[1], attempt{time.Hour + began, time.Hour + began + 10, !firstWins(round)})
	}
	roundTrip := interval{-delay, time.Duration(11*rounds) + delay}
	return []racer{newRacer(attempts[0], roundTrip), newRacer(attempts[1], roundTrip)}
}

func TestEveryCollisionThatTheTimesProveIsCounted(t *testing.T) {
	always, inRuns := func(int) bool { return true }, func(round int) bool { return round%8 < 4 }
	for name, c := range map[string]struct {
		hosts []racer
		want  int64
	}{
		"wins on both sides bound the offset": {inStep(16, inRuns, time.Second), 16},
		"a quick round trip bounds it":        {inStep(16, always, 2), 16},
		"nothing bounds it":                   {inStep(16, always, time.Second), 0},
	} {
		if got := checkSweep(c.hosts).collisions; got != c.want {
			t.Errorf("%s: got %d collisions, want %d", name, got, c.want)
		}
	}
}

func TestARoundNeedsExactlyOneWinner(t *testing.T) {
	found := checkSweep([]racer{{attempts: []attempt{{won: true}, {won: true}, {}}}, {attempts: []attempt{{}, {won: true}, {}}}})
	if !slices.Equal(found.twice, []int{1}) || !slices.Equal(found.never, []int{2}) {
		t.Errorf("got %+v", found)
	}
}

// soundRing plays a ring on storage without a fault, and gives each member a clock of its own.
// It keeps real counters, so it also tests what call.Ring expects of them.
func soundRing(members, turns int, dice *rand.Rand) []member {
	ring, counters := make([]member, members), make([]int64, members+1)
	for i := range ring {
		ring[i] = member{call.Ring{Files: make([]call.Handle, members+1), Earlier: earlierVisits(members, i)}, make([]call.Turn, 1, turns)}
	}
	var now time.Duration
	for turn := 1; turn < turns; turn++ {
		for i, m := range slices.Backward(ring) {
			now += 100 + time.Duration(dice.IntN(50))
			ring[i].turns = append(ring[i].turns, call.Turn{Locked: now, Read: counters[(i+turn)%len(counters)]})
			if now += 1000; !m.OnlyReads(turn - 1) {
				counters[(i+turn-1)%len(counters)]++
			}
			ring[i].turns[turn-1].Unlocking = now
		}
	}
	for _, m := range ring {
		offset := time.Duration(dice.Int64N(1e12))
		for turn := range m.turns {
			m.turns[turn].Locked += offset
			m.turns[turn].Unlocking += offset
		}
	}
	return ring
}

func TestAWrongCounterIsFoundAndExplainedWhateverTheClocksSay(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		members, turns := rapid.IntRange(2, 5).Draw(t, "members"), rapid.IntRange(10, 40).Draw(t, "turns")
		ring := soundRing(members, turns, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		if handOvers, wrong := checkRing(ring); wrong != nil || handOvers != int64(members*(turns-1)-1) {
			t.Fatalf("a sound ring gave %d hand-overs, and %+v", handOvers, wrong)
		}
		want := wrongRead{rapid.IntRange(0, members-1).Draw(t, "member"), rapid.IntRange(3, turns-1).Draw(t, "turn"), rapid.SampledFrom([]explanation{eitherOne, twoHolders, staleRead}).Draw(t, "why")}
		turn := &ring[want.member].turns[want.turn]
		turn.Read--
		turn.Locked += map[explanation]time.Duration{staleRead: 50, eitherOne: -51, twoHolders: -900}[want.why]
		if _, wrong := checkRing(ring); wrong == nil || *wrong != want {
			t.Fatalf("got %+v, want %+v", wrong, want)
		}
	})
}

func TestAMemberThatLeavesIsNoFault(t *testing.T) {
	ring := soundRing(2, 10, rand.New(rand.NewPCG(1, 1)))
	ring[1].turns, ring[0].turns = ring[1].turns[:5], ring[0].turns[:6]
	ring[0].turns[5].Read-- // the last turn of the member ahead did not write
	if _, wrong := checkRing(ring); wrong != nil {
		t.Errorf("got %+v", wrong)
	}
}

func TestALostLockIsToldFromARandomGrant(t *testing.T) {
	for apart, want := range map[int64]bool{1: true, 3: true, 2000: false} {
		var tried call.Tried
		for n := range int64(16) {
			tried.Unrefused = append(tried.Unrefused, call.Unrefused{Number: 500 + n*apart})
		}
		if granted, lost := checkTries(tried, 3); len(granted) != 16 || lost != want {
			t.Errorf("grants %d tries apart gave %d, %t", apart, len(granted), lost)
		}
	}
}

// Ten times the events should take ten times as long.
func BenchmarkCheck(b *testing.B) {
	for _, events := range []int{1e6, 1e7} {
		b.Run(fmt.Sprint("ring/", events), func(b *testing.B) {
			ring := soundRing(2, events/2, rand.New(rand.NewPCG(1, 1)))
			for b.Loop() {
				checkRing(ring)
			}
		})
		b.Run(fmt.Sprint("sweep/", events), func(b *testing.B) {
			history := inStep(events/2, func(round int) bool { return round%2 == 0 }, time.Second)
			for b.Loop() {
				checkSweep(history)
			}
		})
	}
}
