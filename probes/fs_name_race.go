package probes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
)

// raceForNames has all hosts create the same names, by each call that does so. Lost says which errors a loser may get.
// It returns a doubt unless so many losers of each call have collided with the winner.
func raceForNames(s *scene.Scene, lost func(scene.Call) bool, wanted int) (doubt string) {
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
	// On one kernel the processes share CPUs and a directory's lock, and no run passes there as two hosts.
	onOtherKernel := func(h scene.Host) bool { return hostinfo.DifferentKernels(s.Hosts[0].Facts(), h.Facts()) }
	if !slices.ContainsFunc(s.Hosts, onOtherKernel) {
		wanted = 0
	}
	fewest := wanted
	for _, create := range forms {
		collided, inRounds, began := 0, 0, time.Now()
		until, all := began.Add(s.Limits.Call/6), make([][]scene.Call, len(racers))
		for round := 0; round < mostNameRounds; round++ {
			attempts := createAtOnce(s, racers, delays, create, lost)
			for i := range all {
				all[i] = append(all[i], attempts[i]...)
			}
			// Where a host keeps the directory for a whole round, as on GFS2, only the rounds together show an overlap.
			inRounds += collisionsAmong(attempts, 0)
			collided = max(inRounds, collisionsAmong(all, time.Since(began)/mostDrift))
			// A first round without a collision is repeated in any case, with the early hosts delayed.
			if (round > 0 || collided > 0) && (collided >= wanted || time.Now().After(until)) {
				break
			}
		}
		fewest = min(fewest, collided)
	}
	if fewest < wanted {
		return fmt.Sprintf("for one of the calls only %s collided with the winner, and %d must", ui.Count(fewest, "loser"), wanted)
	}
	return ""
}

// mostNameRounds bounds the names that a race leaves to clean up.
const mostNameRounds = 200

// mostDrift says that two clocks drift apart by at most one part in so many: NTP slews each by up to 500 ppm.
const mostDrift = 1000

func collisionsAmong(attempts [][]scene.Call, drift time.Duration) (count int) {
	for i := range attempts {
		for j := range i {
			count += collisions(attempts[j], attempts[i], drift)
		}
	}
	return count
}

// collisions returns how many calls of two racers must have overlapped the other's, whatever the offset between
// their clocks. A name that a won without an overlap bounds that offset from above, and one that b won from below.
// Of two bounds that contradict each other, one is that of an overlap.
func collisions(a, b []scene.Call, drift time.Duration) (count int) {
	var above, below []time.Duration
	for n := range a {
		if a[n].Errno == 0 {
			above = append(above, b[n].Began-(a[n].Began+a[n].Took))
		} else if b[n].Errno == 0 {
			below = append(below, b[n].Began+b[n].Took-a[n].Began)
		}
	}
	slices.Sort(above)
	slices.Sort(below)
	for count < min(len(above), len(below)) && above[count]+drift < below[len(below)-1-count] {
		count++
	}
	return count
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

// createAtOnce has all racers create the same names, and returns the calls of each. It sets
// each delay to how much earlier than the last that racer started, and holds back one that won every name.
func createAtOnce(s *scene.Scene, racers []*scene.Process, delays []time.Duration, create call.Request, lost func(scene.Call) bool) [][]scene.Call {
	const names = 20
	stem := s.FreshName("race/name")
	attempts, starts := make([][]scene.Call, len(racers)), make([]time.Duration, len(racers))
	handles := make([][]call.Handle, len(racers))
	var warmUps, runs []func()
	for i, racer := range racers {
		var stats, creates []call.Request
		for n := range names {
			create.Path, create.File, create.To = fmt.Sprintf("%s-%d", stem, n), racer.NewHandle(), ownFile(i)
			stats, creates = append(stats, call.Request{Op: call.Stat, Path: create.Path}), append(creates, create)
			handles[i] = append(handles[i], create.File)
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
	wins, closes := make([]int, len(racers)), make([][]call.Request, len(racers))
	for n := range names {
		s.ClearTranscript()
		var round []scene.Call
		for i := range racers {
			round = append(round, attempts[i][n].Show())
		}
		winner := onlyWinner(s, round, lost)
		if wins[winner]++; create.Op == call.Open {
			closes[winner] = append(closes[winner], call.Request{Op: call.Close, File: handles[winner][n]})
		}
	}
	for i := range racers {
		delays[i] = slices.Max(starts) - starts[i]
		if first, last := attempts[i][0], attempts[i][names-1]; wins[i] == names {
			delays[i] += rand.N((last.Began+last.Took-first.Began)/2 + 1)
		}
		if len(closes[i]) > 0 {
			racers[i].DoAll(closes[i]...)
		}
	}
	return attempts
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
