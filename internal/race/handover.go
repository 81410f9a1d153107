package race

import (
	"fmt"
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// mostTurns bounds the history of one member in one slice of the race.
const mostTurns = 20_000

// The summary of a failed hand-over has one of these phrases, by which a saved run is diagnosed.
const (
	Stuck     = "a lock stuck"
	NotWoken  = "was not woken"
	StaleRead = "a stale read"
	tooClose  = "the times are too close to tell which"
)

// ring is the processes of a hand-over, and one slice's files and loops.
type ring struct {
	processes []*scene.Process
	blocking  bool
	stem      string          // of its files' names
	files     [][]*scene.File // by member, in the order of its visits
	members   []member
	loops     []*scene.Pending
}

// HandOver passes locks and counters from host to host, in a ring that polls and in one that blocks.
// They are apart because an NFSv4.0 waiter takes a second to wake, and would leave no time for the rest.
func HandOver(s *scene.Scene) {
	t := newTally(s, 4000, "lost update or lost unlock", "hand-overs")
	rings := []*ring{{processes: racers(s), stem: "dir/polled"}, {processes: racers(s), stem: "dir/awaited", blocking: true}}
	makeDir(rings[0].processes[0])
	for first := true; first || t.goesOn(); first = false {
		each(s, rings, func(_ int, r *ring) { r.prepare(s) })
		for _, r := range rings {
			budget := t.slice(len(rings)*len(r.processes), mostTurns)
			if !r.blocking {
				budget.Fewest = 2*budget.Fewest + 2
			} else {
				budget.Fewest = 0
			}
			r.start(budget, call.Fsync)
		}
		// The polling ring goes first, since it shows a lock that sticks without a long wait.
		for _, r := range rings {
			r.finish(t)
		}
	}
	t.pass()
}

// prepare makes new files, and gives each member the lock on its first.
func (r *ring) prepare(s *scene.Scene) {
	n := len(r.processes)
	r.files, r.members = shareFilled(s, r.stem, r.processes, n+1, call.AppendCounter(nil, 0)), make([]member, n)
	each(s, r.files, func(i int, files []*scene.File) {
		r.files[i] = slices.Concat(files[i:], files[:i])
		r.files[i][0].Hold(scene.Write, scene.Whole)
		r.members[i].Ring = call.Ring{API: s.API, Blocking: r.blocking, Earlier: earlierVisits(n, i)}
		for _, file := range r.files[i] {
			r.members[i].Files = append(r.members[i].Files, file.Handle)
		}
	})
}

// earlierVisits returns, for each file on a member's way, how many members come to it first. Member i starts
// on file i, and the last file is free.
func earlierVisits(members, i int) (earlier []int64) {
	for step := range members + 1 {
		if i+step < members {
			earlier = append(earlier, int64(step))
		} else {
			earlier = append(earlier, int64(step-1))
		}
	}
	return earlier
}

func (r *ring) start(budget call.Budget, sync call.Op) {
	r.loops = nil
	for i, p := range r.processes {
		r.members[i].Budget, r.members[i].Sync = budget, sync
		r.loops = append(r.loops, p.StartLoop(call.Request{Op: call.HandOver, Ring: &r.members[i].Ring}, budget.Time))
	}
}

func (r *ring) file(member, turn int) *scene.File { return r.files[member][turn%len(r.files[member])] }

// finish waits for the members, and ends the script unless every hand-over was sound.
func (r *ring) finish(t *tally) {
	s := t.s
	var gaveUp []int
	held := map[string]bool{}
	for i, loop := range r.loops {
		if r.blocking && !loop.Returns(r.members[i].Time+s.Limits.Release) {
			r.explainWait(t)
		}
		raced := await(s, r.processes[i], loop, r.members[i].Budget)
		if r.members[i].turns = raced.Turns; raced.GaveUp {
			gaveUp, held[r.file(i, len(raced.Turns)-1).Name] = append(gaveUp, i), true
		}
	}
	handOvers, wrong := checkRing(r.members)
	if t.trials += handOvers; wrong != nil {
		r.showWrongRead(t, *wrong)
	}
	for _, i := range gaveUp {
		if wanted := r.file(i, len(r.members[i].turns)); !held[wanted.Name] {
			who, _ := ahead(r.members, i, 0)
			stuck := fmt.Sprintf(Stuck+": %s unlocked it, and %s was still refused", r.processes[who].Host, r.processes[i].Host)
			wanted.TryLock(scene.Write, scene.Whole).GrantedDespite(r.files[who][0], t.failed(1, stuck))
		}
	}
	each(s, r.files, func(i int, files []*scene.File) {
		var closes []call.Request
		for _, file := range files {
			closes = append(closes, file.Request(call.Close))
		}
		allOK(r.processes[i], closes...)
	})
}

// explainWait ends the script if a member of a blocking ring waits for a lock that no member holds.
func (r *ring) explainWait(t *tally) {
	turns, held := make([]int, len(r.members)), map[string]bool{}
	for i, p := range r.processes {
		if r.loops[i].Returns(0) {
			continue
		}
		turns[i] = int(p.DoAll(call.Request{Op: call.Progress})[0].Done)
		turn := max(turns[i], -turns[i])
		t.trials += int64(turn)
		held[r.file(i, max(turn-1, 0)).Name] = true
		if turns[i] >= 0 {
			held[r.file(i, turn).Name] = true
		}
	}
	for i, p := range r.processes {
		wanted := r.file(i, max(-turns[i], 0))
		if turns[i] >= 0 || held[wanted.Name] {
			continue
		}
		who, _ := ahead(r.members, i, 0)
		s, limit := t.s, ui.Duration(t.s.Limits.Release)
		what := fmt.Sprintf(Stuck+": %s unlocked it, and %s later it was still refused", r.processes[who].Host, limit)
		s.ClearTranscript()
		if s.NewProcess(racingHosts(s)[i]).Open(wanted.Name, 0).TryLock(scene.Write, scene.Whole).Make().Granted() {
			what = fmt.Sprintf("a waiter on %s %s within %s, although the lock was free", p.Host, NotWoken, limit)
		}
		r.loops[i].StuckIn(call.Request{Op: call.Locking, Lock: r.members[i].Lock(-turns[i])}, t.failed(1, what))
	}
}

// showWrongRead ends the script, with the calls of the two turns as its transcript.
func (r *ring) showWrongRead(t *tally, wrong wrongRead) {
	m, p := r.members[wrong.member], r.processes[wrong.member]
	want := call.AppendCounter(nil, m.Counter(wrong.turn))
	show := func(p *scene.Process, request call.Request) scene.Call { return p.Recall(request, call.Reply{}).Show() }
	t.s.ClearTranscript()
	who, theirs := ahead(r.members, wrong.member, wrong.turn)
	other := r.processes[who]
	if theirs >= 0 {
		show(other, call.Request{Op: call.Locking, Lock: r.members[who].Lock(theirs)})
	}
	if theirs >= 0 && wrong.why != twoHolders {
		if !r.members[who].OnlyReads(theirs) {
			show(other, call.Request{Op: call.Write, Data: want})
			show(other, call.Request{Op: m.Sync})
		}
		show(other, call.Request{Op: call.Locking, Lock: call.Lock{API: m.API, Action: call.Unlock}})
	}
	locked := show(p, call.Request{Op: call.Locking, Lock: m.Lock(wrong.turn)})
	if wrong.why == twoHolders {
		locked.Expect(false, results.ExpectedRefusalOrWait, t.failed(1, fmt.Sprintf("two holders: %s got the lock before %s had unlocked", p.Host, other.Host)))
	}
	what := fmt.Sprintf(StaleRead+": %s got the lock in its turn, and did not see what had been written and synced under it", p.Host)
	if wrong.why == eitherOne {
		what = fmt.Sprintf("an update was lost: %s got the lock too early, or read stale data; "+tooClose, p.Host)
	}
	var got call.Reply
	if counter := m.turns[wrong.turn].Read; counter != call.NoCounter {
		got.Data = call.AppendCounter(nil, counter)
	}
	p.Recall(call.Request{Op: call.Read, Size: call.CounterSize}, got).Holds(want, t.failed(1, what))
}
