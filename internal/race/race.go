// Package race looks for faults that come once in thousands of calls. Its loops run inside the workers
// of all hosts at once, and record compact histories. The checkers in check.go are pure functions of
// those, and none needs the hosts' clocks to agree.
package race

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

const (
	// fewestTrials is what a pass needs. Even this many say no more than "under 1 in 6".
	fewestTrials = 20
	// longestSlice bounds one call to a worker, and so the time before a fault is judged.
	longestSlice = 15 * time.Second
)

// Bound returns the n of "under 1 in n": after so many trials without a fault, a higher rate is ruled out
// at 95% confidence. That is the rule of three, rounded down to two digits.
func Bound(trials int64) int64 { return roundDown(trials / 3) }

func roundDown(n int64) int64 {
	unit := int64(1)
	for n/unit >= 100 {
		unit *= 10
	}
	return n / unit * unit
}

// Strength words a pass, as in "no wrong grant in 41,000 contended tries: under 1 in 13,000, at 95% confidence".
func Strength(fault string, trials int64, noun string) string {
	return fmt.Sprintf("no %s in %s %s: under 1 in %s, at 95%% confidence", fault, ui.Thousands(roundDown(trials)), noun, ui.Thousands(Bound(trials)))
}

const atRandom = ", at random: "

// AtRandom reports whether a core race failed in only a few of its trials. Its counts cannot tell: they may be those of
// a suspicion, after which a plain error ended the race.
func AtRandom(probe results.Probe) bool {
	return probe.Status == results.Fail && probe.Level == results.Core && strings.Contains(probe.Summary, atRandom)
}

// OnlyStale reports whether a probe failed by a wrong read, and saw no second holder.
func OnlyStale(probe results.Probe) bool {
	return probe.Status == results.Fail && strings.HasPrefix(probe.Summary, StaleRead+":") || MayBeTwoHolders(probe)
}

// MayBeTwoHolders reports whether a probe failed by a wrong read that a second holder could also explain.
func MayBeTwoHolders(probe results.Probe) bool {
	return probe.Status == results.Fail && strings.Contains(probe.Summary, tooClose)
}

const tooFewTrials = "too little contention: "

// TooFew words why a race has no answer.
func TooFew(trials int64, noun string, spent time.Duration, fewest int64) string {
	return fmt.Sprintf(tooFewTrials+"%d %s in %s, and a pass needs %d; raise --race-time", trials, noun, ui.Duration(spent), fewest)
}

// TooFewTrials reports whether a race found nothing, and gave no answer only because it had too few trials.
func TooFewTrials(probe results.Probe) bool {
	return probe.Status == results.Inconclusive && strings.HasPrefix(probe.Summary, tooFewTrials)
}

func rare(wrong, trials int64) bool { return wrong > 0 && trials >= 10*wrong }

// tally counts a race's trials against its budget.
type tally struct {
	s *scene.Scene
	call.Budget
	start  time.Time
	trials int64
	// fault is what a pass rules out, and noun what a trial is.
	fault, noun string
}

// newTally starts the clock. Enough is the count at which a default run ends early.
func newTally(s *scene.Scene, enough int64, fault, noun string) *tally {
	return &tally{s: s, Budget: s.Race.Budget(enough, fewestTrials), start: time.Now(), fault: fault, noun: noun}
}

func (t *tally) goesOn() bool { return t.Allows(time.Since(t.start), t.trials) }

// slice returns what is left of the budget for one of several loops that run side by side.
func (t *tally) slice(loops int, most int64) call.Budget {
	left := min(max(t.Time-time.Since(t.start), t.Time/4), longestSlice)
	each := func(total int64) int64 { return (max(total-t.trials, 0) + int64(loops) - 1) / int64(loops) }
	return call.Budget{Time: left, Longest: min(max(t.Longest-time.Since(t.start), left), 4*longestSlice), Enough: min(each(t.Enough), most), Fewest: each(t.Fewest)}
}

// failed records the counts of a failure, and returns its summary.
func (t *tally) failed(wrong int64, what string) string {
	t.s.Measure(results.Trials, t.trials)
	t.s.Measure(results.WrongTrials, wrong)
	if !rare(wrong, t.trials) {
		return what
	}
	return fmt.Sprintf("%s%s in %s %s", what+atRandom, ui.Count(wrong, "time"), ui.Thousands(t.trials), t.noun)
}

// pass ends a race that found nothing.
func (t *tally) pass() {
	t.s.Measure(results.Trials, t.trials)
	t.s.Unmeasure(results.WrongTrials) // a suspicion that came to nothing
	if t.trials < fewestTrials {
		t.s.Inconclusive(TooFew(t.trials, t.noun, time.Since(t.start), fewestTrials))
	}
	t.s.Summarise(Strength(t.fault, t.trials, t.noun))
}

// racers starts a process on one host of each kernel, since a kernel settles races between its own
// processes without the storage. If there is only one kernel, every host takes part.
func racers(s *scene.Scene) (processes []*scene.Process) {
	for _, n := range racingHosts(s) {
		processes = append(processes, s.NewProcess(n))
	}
	return processes
}

func racingHosts(s *scene.Scene) (hosts []int) {
	for n, host := range s.Hosts {
		if oneKernel(s) || !slices.ContainsFunc(hosts, func(earlier int) bool { return !hostinfo.DifferentKernels(s.Hosts[earlier].Facts(), host.Facts()) }) {
			hosts = append(hosts, n)
		}
	}
	return hosts
}

func oneKernel(s *scene.Scene) bool {
	return !hostinfo.DifferentKernels(s.Hosts[0].Facts(), s.Hosts[1].Facts())
}

// each does something for every item at once.
func each[Item any](s *scene.Scene, items []Item, do func(int, Item)) {
	parts := make([]func(), len(items))
	for i, item := range items {
		parts[i] = func() { do(i, item) }
	}
	s.Together(parts...)
}

// allOK makes calls in one round trip. They enter the transcript only if one fails.
func allOK(p *scene.Process, requests ...call.Request) {
	for _, made := range p.DoAll(requests...) {
		made.OK()
	}
}

// makeDir makes "dir" for a race's files. A kernel makes or removes one name at a time in a directory, so races
// that shared one would wait for each other, and so would their clean-up.
func makeDir(p *scene.Process) { p.OnPath(call.Mkdir, "dir").OK() }

// share makes new files, and opens each in every process. It returns them by process.
func share(s *scene.Scene, stem string, processes []*scene.Process, count int) [][]*scene.File {
	return shareFilled(s, stem, processes, count, nil)
}

// shareFilled is share for files that have their data before another host opens them. A client that misses the
// growth of an open file has a fault of coherence, which must not be blamed on its locks.
func shareFilled(s *scene.Scene, stem string, processes []*scene.Process, count int, data []byte) [][]*scene.File {
	files, opens := make([][]*scene.File, len(processes)), make([][]call.Request, len(processes))
	for range count {
		name, flags := s.FreshName(stem), call.Create
		for i, p := range processes {
			file, open := p.NewFile(name, flags)
			files[i], opens[i], flags = append(files[i], file), append(opens[i], open), 0
		}
	}
	for _, file := range files[0] {
		if data != nil {
			opens[0] = append(opens[0], file.Writing(data, 0), file.Request(call.Fsync))
		}
	}
	allOK(processes[0], opens[0]...)
	each(s, processes[1:], func(i int, p *scene.Process) { openMissed(p, opens[i+1], p.DoAll(opens[i+1]...)) })
	return files
}

// openMissed repeats the opens that failed, of files that another host has just made.
func openMissed(p *scene.Process, opens []call.Request, calls []scene.Call) {
	for i, opened := range calls {
		if opened.Errno != 0 {
			p.OpenAnd(opens[i]) // which waits for the name to show
		}
	}
}

// await collects a loop. If one of its calls failed, the script ends as it would for that call.
func await(s *scene.Scene, p *scene.Process, loop *scene.Pending, budget call.Budget) *call.Raced {
	if !loop.Returns(budget.Longest + s.Limits.Call) {
		loop.Finish(0, fmt.Sprintf("a call on %s did not return within %s", p.Host, ui.Duration(s.Limits.Call)))
	}
	reply := loop.Outcome()
	if reply.Errno != 0 {
		p.Recall(*reply.Raced.Failed, reply).OK()
	}
	return reply.Raced
}
