package race

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// The hosts need some rounds to draw level. A sweep's locks are held until it ends, and must stay below any quota.
const fewestRounds, mostRounds = 16, 64

// sweep is a race in which only one host can win each round.
type sweep struct {
	racers []*scene.Process
	// prepare, if set, makes ready for a sweep of so many rounds.
	prepare func(rounds int)
	// take is a racer's call in a round, and giveBack undoes it. The serial number is unique in the race.
	take     func(racer, round, serial int) call.Request
	giveBack func(taken call.Request) []call.Request
	// lost reports whether a call failed as a loser's should, and expected words that.
	lost     func(scene.Call) bool
	expected string
	// twice and never say that a round had two winners, or none. If never is empty, that is legal.
	twice, never string
}

func (w sweep) run(s *scene.Scene) {
	t := newTally(s, 400, "second winner", "collisions")
	// Where calls take a microsecond, processes that share CPUs collide only while both happen to be running.
	const plenty = 200
	made := int64(0)
	enoughHere := func() bool {
		return oneKernel(s) && made >= plenty && (made/4 >= t.Enough || time.Since(t.start) > t.Time)
	}
	var pace time.Duration
	for rounds := 8; made == 0 || t.goesOn() && !enoughHere(); {
		began, before := time.Now(), t.trials
		// Where a refusal takes longer than a win, the loser never catches up. GFS2 grants a flock from its cache,
		// and sleeps between several tries before it refuses one.
		if history := w.once(t, rounds, int(made), pace); t.trials-before <= int64(rounds/8) {
			pace = usualLoss(history)
		}
		if made += int64(rounds); time.Since(began) < t.Time/4 || rounds < fewestRounds {
			rounds = min(2*rounds, mostRounds)
		}
	}
	if enoughHere() && t.trials < fewestTrials {
		s.Measure(results.Trials, t.trials)
		s.Summarise(fmt.Sprintf("no second winner in %s rounds, of which only %d collided on this one kernel", ui.Thousands(made), t.trials))
		return
	}
	t.pass()
}

// usualLoss returns the time within which three in four of the calls that lost had ended.
func usualLoss(history []racer) time.Duration {
	var took []time.Duration
	for _, host := range history {
		for _, made := range host.attempts {
			if !made.won {
				took = append(took, made.ended-made.began)
			}
		}
	}
	if slices.Sort(took); len(took) == 0 {
		return 0
	}
	return took[3*len(took)/4]
}

func (w sweep) once(t *tally, rounds, serial int, pace time.Duration) []racer {
	s := t.s
	if w.prepare != nil {
		w.prepare(rounds)
	}
	takes, calls, history := make([][]call.Request, len(w.racers)), make([][]scene.Call, len(w.racers)), make([]racer, len(w.racers))
	for i := range w.racers {
		for round := range rounds {
			takes[i] = append(takes[i], w.take(i, round, serial+round))
		}
	}
	roundTrips := make([]interval, len(w.racers))
	each(s, w.racers, func(i int, p *scene.Process) {
		roundTrips[i].from = time.Since(t.start)
		calls[i] = p.Sweep(pace, takes[i]...)
		roundTrips[i].to = time.Since(t.start)
	})
	for i := range w.racers {
		var attempts []attempt
		for _, made := range calls[i] {
			if !w.lost(made) {
				made.OK()
			}
			attempts = append(attempts, attempt{made.Began, made.Began + made.Took, made.Errno == 0})
		}
		history[i] = newRacer(attempts, roundTrips[i])
	}
	found := checkSweep(history)
	t.trials += found.collisions
	if len(found.twice) > 0 {
		summary, winners := t.failed(int64(len(found.twice)), w.twice), 0
		s.ClearTranscript()
		for i := range w.racers {
			if made := calls[i][found.twice[0]].Show(); made.Errno == 0 {
				winners++
				made.Expect(winners == 1, w.expected, summary)
			}
		}
	} else if len(found.never) > 0 && w.never != "" {
		s.ClearTranscript()
		for i := range w.racers {
			// With no winner, an error other than EEXIST is the cause.
			if made := calls[i][found.never[0]].Show(); !made.Is(linux.EEXIST) {
				made.OK()
			}
		}
		calls[1][found.never[0]].Expect(false, "ok", t.failed(int64(len(found.never)), w.never))
	}
	each(s, w.racers, func(i int, p *scene.Process) {
		var undo []call.Request
		for round, take := range takes[i] {
			if history[i].attempts[round].won {
				undo = append(undo, w.giveBack(take)...)
			}
		}
		allOK(p, undo...)
	})
	return history
}

// FreeLock has all hosts go for the same free locks.
func FreeLock(s *scene.Scene) {
	w := sweep{
		racers: racers(s), expected: results.ExpectedRefusal, twice: "two hosts that tried a free lock together both got it",
		// A quota may refuse a free lock, and so may a lock manager that sees two requests at once.
		lost: func(made scene.Call) bool { return made.Refused() || made.Is(linux.ENOLCK, linux.EDQUOT) },
		giveBack: func(taken call.Request) []call.Request {
			taken.Lock.Action, taken.Lock.Type = call.Unlock, ""
			return []call.Request{taken}
		},
	}
	// flock has no ranges, and programs use lockf on whole files too.
	byRange := s.API == call.Fcntl || s.API == call.OFD
	makeDir(w.racers[0])
	files := share(s, "dir/lock", w.racers, 1)
	if !byRange {
		w.prepare = func(rounds int) {
			for i, more := range share(s, "dir/lock", w.racers, max(rounds-len(files[0]), 0)) {
				files[i] = append(files[i], more...)
			}
		}
	}
	w.take = func(racer, round, serial int) call.Request {
		kind := scene.Write
		if serial%4 == 3 && serial/4%len(w.racers) == racer {
			kind = scene.Read
		}
		if byRange {
			return files[racer][0].LockRequest(call.Try, kind, scene.Bytes(2*int64(serial), 1))
		}
		return files[racer][round].LockRequest(call.Try, kind, scene.Whole)
	}
	w.run(s)
}

// forNames returns a sweep through new names, which needs only its calls.
func forNames(s *scene.Scene) sweep {
	w := sweep{
		racers: racers(s), expected: "EEXIST", lost: scene.Call.NameRefused,
		twice: "two hosts both created the same name", never: "no host was told that it had created a new name",
	}
	makeDir(w.racers[0])
	each(s, w.racers, func(_ int, p *scene.Process) { p.Open("dir", call.ReadOnly|call.Directory).Close() })
	return w
}

func nameOf(serial int) string { return fmt.Sprint("dir/name", serial) }

func unlink(path string) call.Request { return call.Request{Op: call.Unlink, Path: path} }

// Create has all hosts create the same names with O_EXCL.
func Create(s *scene.Scene) {
	w := forNames(s)
	w.take = func(racer, _, serial int) call.Request {
		_, create := w.racers[racer].NewFile(nameOf(serial), call.Create)
		return create
	}
	w.giveBack = func(taken call.Request) []call.Request {
		return []call.Request{{Op: call.Close, File: taken.File}, unlink(taken.Path)}
	}
	w.run(s)
}

// Mkdir has all hosts make the same directories.
func Mkdir(s *scene.Scene) {
	w := forNames(s)
	w.take = func(_, _, serial int) call.Request { return call.Request{Op: call.Mkdir, Path: nameOf(serial)} }
	w.giveBack = func(taken call.Request) []call.Request { return []call.Request{{Op: call.Rmdir, Path: taken.Path}} }
	w.run(s)
}

// Link has all hosts link the same names, each to a file of its own.
func Link(s *scene.Scene) {
	w := forNames(s)
	w.makeSources(s, 0, 1)
	w.take = func(racer, _, serial int) call.Request {
		return call.Request{Op: call.Link, Path: nameOf(serial), To: sourceOf(racer, 0)}
	}
	w.giveBack = func(taken call.Request) []call.Request { return []call.Request{unlink(taken.Path)} }
	w.run(s)
}

// RenameNew has all hosts rename files of their own to the same names, without replacing.
func RenameNew(s *scene.Scene) {
	w, sources := forNames(s), 0
	w.prepare = func(rounds int) {
		w.makeSources(s, sources, rounds)
		sources = rounds
	}
	w.take = func(racer, round, serial int) call.Request {
		return call.Request{Op: call.RenameNew, Path: sourceOf(racer, round), To: nameOf(serial)}
	}
	w.giveBack = func(taken call.Request) []call.Request {
		return []call.Request{{Op: call.Rename, Path: taken.To, To: taken.Path}}
	}
	w.run(s)
}

func sourceOf(racer, n int) string { return fmt.Sprintf("dir/source%d-%d", racer, n) }

func (w sweep) makeSources(s *scene.Scene, from, to int) {
	each(s, w.racers, func(racer int, p *scene.Process) {
		var requests []call.Request
		for n := from; n < to; n++ {
			file, create := p.NewFile(sourceOf(racer, n), call.Create)
			requests = append(requests, create, file.Request(call.Close))
		}
		allOK(p, requests...)
	})
}
