package probes

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
)

// raceForNames has all hosts create the same names, by each call that does so. Lost says which errors a loser may get.
func raceForNames(s *scene.Scene, lost func(scene.Call) bool) {
	s.A().OnPath(call.Mkdir, "race").OK()
	racers := []*scene.Process{s.A(), s.B()}
	for n := 2; n < len(s.Hosts); n++ {
		racers = append(racers, s.NewProcess(n))
	}
	for _, racer := range racers {
		racer.Open("race", call.ReadOnly|call.Directory).Close()
	}
	delays := make([]time.Duration, len(racers))
	forms := []call.Request{{Op: call.Open, Flags: call.Create}, {Op: call.Mkdir}}
	if offersLinks(s, racers) {
		forms = append(forms, call.Request{Op: call.Link})
	}
	for _, create := range forms {
		// If one host won every name, the calls may not have overlapped. Repeat with the early hosts delayed.
		if !createAtOnce(s, racers, delays, create, lost) {
			createAtOnce(s, racers, delays, create, lost)
		}
	}
}

// ownFile names the file that the nth racer links to the contested names.
func ownFile(n int) string { return fmt.Sprint("race/own", n) }

// offersLinks makes each racer's own file, and reports whether all can link theirs. If not, fs.hard-link says so.
func offersLinks(s *scene.Scene, racers []*scene.Process) bool {
	for n, racer := range racers {
		racer.Create(ownFile(n), 0).Close()
		linked := racer.Do(call.Request{Op: call.Link, Path: s.FreshName("race/trial"), To: ownFile(n)})
		if linked.Is(linux.EPERM, linux.EACCES, linux.EOPNOTSUPP, linux.ENOSYS, linux.EMLINK, linux.EINVAL) {
			return false
		}
		linked.OK()
	}
	return true
}

// createAtOnce has all racers create the same names, and reports whether more than one of them won any. It sets each delay
// to how much earlier than the last that racer started.
func createAtOnce(s *scene.Scene, racers []*scene.Process, delays []time.Duration, create call.Request, lost func(scene.Call) bool) (contested bool) {
	const names = 20
	stem := s.FreshName("race/name")
	attempts, starts := make([][]scene.Call, len(racers)), make([]time.Duration, len(racers))
	var warmUps, runs []func()
	for i, racer := range racers {
		var stats, creates []call.Request
		for n := range names {
			create.Path, create.File, create.To = fmt.Sprintf("%s-%d", stem, n), racer.NewHandle(), ownFile(i)
			stats, creates = append(stats, call.Request{Op: call.Stat, Path: create.Path}), append(creates, create)
		}
		warmUps = append(warmUps, func() { racer.DoAll(stats...) })
		runs = append(runs, func() {
			s.Sleep(delays[i])
			sent := time.Now()
			attempts[i] = racer.DoAll(creates...)
			first, last := attempts[i][0], attempts[i][names-1]
			starts[i] = (time.Since(sent) - (last.Began + last.Took - first.Began)) / 2 // the one-way delay
		})
	}
	s.Together(warmUps...)
	s.Together(runs...)
	wins := make([]int, len(racers))
	for n := range names {
		s.ClearTranscript()
		var round []scene.Call
		for i := range racers {
			round = append(round, attempts[i][n].Show())
		}
		wins[onlyWinner(s, round, lost)]++
	}
	for i := range racers {
		delays[i] = slices.Max(starts) - starts[i]
	}
	return slices.Max(wins) < names
}

// onlyWinner returns which of the calls for one name succeeded. It ends the script unless all the others lost.
func onlyWinner(s *scene.Scene, round []scene.Call, lost func(scene.Call) bool) int {
	winner := slices.IndexFunc(round, func(made scene.Call) bool { return made.Errno == 0 })
	for i, made := range round {
		switch {
		case i == winner, made.Is(linux.EEXIST), winner >= 0 && lost(made):
		case winner >= 0 && made.NameRefused():
			made.Expect(false, "EEXIST", "one host won the name, and the loser was told "+linux.ErrnoName(made.Errno)+", not EEXIST")
		default:
			made.OK().Expect(false, "EEXIST", "two hosts both created the same name")
		}
	}
	if winner < 0 {
		s.Fail("no host was told that it had created a new name")
	}
	return winner
}
