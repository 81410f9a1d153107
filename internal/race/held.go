package race

import (
	"fmt"
	"math"
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// mostOwners is how many contenders each lock API has on all hosts together. With a round trip of 2 ms, they reach the cap on the rate.
const mostOwners = 16

// wantedTries rules out a wrong grant of 1 in 10,000. A default run takes up to twice its time to reach it.
const wantedTries = 30_000

// contest is one holder's files, as another host has them open.
type contest struct {
	// The holder has an exclusive lock on the first two, and a shared one on the third.
	awaited, exclusive, shared *scene.File
	holder                     *scene.File // of awaited
	waiter                     *scene.Pending
}

// HeldLock has each host hold locks, which the next host tries as fast as it can.
func HeldLock(s *scene.Scene) {
	holders, contenders := racers(s), racers(s)
	makeDir(holders[0])
	contests := make([]contest, len(holders))
	each(s, holders, func(i int, holder *scene.Process) {
		contests[i] = newContest(s, holder, contenders[i], contenders[(i+1)%len(holders)])
	})
	t := newTally(s, 60_000, "wrong grant", "contended tries")
	// On a local disk no call waits for a network, so more owners would add nothing.
	crowd := slices.Clone(contests)
	for s.Race.Rate > 0 && len(crowd)+len(contests) <= mostOwners {
		for i, c := range contests {
			crowd = append(crowd, c.withNewOwner(s, racingHosts(s)[(i+1)%len(contests)]))
		}
	}
	all := make([]call.Tried, len(crowd))
	histories := all[:len(contests)]
	// try runs a loop for each of some owners. The first of a contest also makes the other calls, from where its last loop ended.
	try := func(owners []contest, budget call.Budget, others func(contest, *scene.Scene) []call.Request) {
		each(s, owners, func(i int, c contest) {
			p := c.exclusive.Process
			tries := call.TryLoop{Budget: budget, Targets: c.targets(s), Others: all[i].Others, Pace: s.Race.Pace(len(owners))}
			request := call.Request{Op: call.KeepTrying, Tries: &tries}
			if i < len(contests) {
				request.Batch = others(c, s)
			}
			all[i] = await(s, p, p.StartLoop(request, budget.Time), budget).Tried
		})
		judgeTries(t, owners, all[:len(owners)])
	}
	tryAll := func(budget call.Budget, others func(contest, *scene.Scene) []call.Request) {
		try(contests, budget, others)
	}
	others, targets := len(contests[0].meanwhile(s)), len(contests[0].targets(s))
	t.Fewest = max(t.Fewest, int64(len(contests)*others*targets))
	// The first owners begin alone. If one of their other calls frees the lock, a crowd would hide which.
	opening := t.slice(len(contests), math.MaxInt64)
	opening.Enough = min(opening.Enough, 2*opening.Fewest)
	tryInCrowd := func() {
		for t.goesOn() {
			try(crowd, t.slice(len(crowd), math.MaxInt64), contest.meanwhile)
		}
	}
	tryAll(opening, contest.meanwhile)
	tryInCrowd()
	if isDefault := s.Race.Scale == 1; isDefault {
		t.Time, t.Enough = 2*t.Time, wantedTries
		tryInCrowd()
	}
	if t.trials >= fewestTrials {
		// However long it takes, a pass needs each of the other calls from each host, and then a try of each target.
		count := func(tries int) call.Budget { return call.Budget{Fewest: int64(tries), Longest: 4 * longestSlice} }
		for fewestOthers(histories) < others {
			tryAll(count((others-fewestOthers(histories))*targets), contest.meanwhile)
		}
		tryAll(count(targets), func(contest, *scene.Scene) []call.Request { return nil })
	}
	each(s, contests, func(_ int, c contest) {
		if c.waiter.Returns(0) {
			early := c.waiter.Call().OK()
			early.Expect(false, results.ExpectedWait, t.failed(1, "a waiter was granted a lock that was still held"))
		}
		// An NFSv4.0 waiter polls, and could take as long again to wake.
		if c.holder.Unlock(scene.Whole); !c.waiter.Returns(s.Seconds(0.1)) {
			c.awaited.Process.Signal(linux.SIGKILL)
		}
	})
	t.pass()
}

// fewestOthers returns how many of the other calls the slowest contender has made.
func fewestOthers(histories []call.Tried) int {
	return slices.MinFunc(histories, func(a, b call.Tried) int { return a.Others - b.Others }).Others
}

// newContest has the holder take its locks. The reader is a second process on its host.
func newContest(s *scene.Scene, holder, reader, contender *scene.Process) contest {
	files := share(s, "dir/lock", []*scene.Process{holder, contender}, 3)
	held, c := files[0], contest{awaited: files[1][0], exclusive: files[1][1], shared: files[1][2], holder: files[0][0]}
	c.exclusive.CheckFree()
	c.shared.CheckFree()
	held[0].Hold(scene.Write, scene.Whole)
	held[1].Hold(scene.Write, scene.Whole)
	held[2].Hold(scene.Read, scene.Whole)
	c.waiter = c.awaited.WaitLock(scene.Write, scene.Whole)
	if s.API == call.Lockf {
		return c // it has no shared locks
	}
	// With fcntl a process is one reader. With the other APIs each open file is.
	readers := 12
	if s.API == call.Fcntl {
		readers = 1
	}
	var joins []call.Request
	for range readers {
		file, open := reader.NewFile(c.shared.Name, 0)
		joins = append(joins, open, file.LockRequest(call.Try, scene.Read, scene.Whole))
	}
	reader.DoAll(joins...) // other probes judge whether readers can share
	return c
}

// withNewOwner returns the contest as another owner on the contender's host has it. That takes a process, unless locks
// belong to the open file.
func (c contest) withNewOwner(s *scene.Scene, host int) contest {
	p := c.exclusive.Process
	if s.API == call.Fcntl || s.API == call.Lockf {
		p = s.NewProcess(host)
	}
	c.exclusive, c.shared = p.Open(c.exclusive.Name, 0), p.Open(c.shared.Name, 0)
	return c
}

func (c contest) targets(s *scene.Scene) []call.Request {
	targets := []call.Request{c.exclusive.LockRequest(call.Try, scene.Write, scene.Whole), c.shared.LockRequest(call.Try, scene.Write, scene.Whole)}
	if s.API == call.Lockf {
		return targets
	}
	return append(targets, c.exclusive.LockRequest(call.Try, scene.Read, scene.Whole))
}

// meanwhile lists what a contender may do to a file besides trying its lock. None of it may free the holder's.
func (c contest) meanwhile(s *scene.Scene) (batches []call.Request) {
	add := func(requests ...call.Request) {
		batches = append(batches, call.Request{Op: call.Batch, Batch: requests})
	}
	file := c.exclusive
	again, open := file.Process.NewFile(file.Name, 0)
	add(open, again.LockRequest(call.Try, scene.Write, scene.Whole), again.Request(call.Close))
	add(file.LockRequest(call.Unlock, "", scene.Whole))
	add(call.Request{Op: call.Stat, File: file.Handle, Fresh: true}, file.Reading(0, 8))
	add(file.Writing([]byte("standby "), 0), file.Request(call.Fsync))
	add(call.Request{Op: call.SetTimes, Path: file.Name}, file.Request(call.Truncate))
	if s.API != call.Flock {
		add(file.LockRequest(call.Query, scene.Write, scene.Whole))
	}
	if s.API != call.Lockf {
		add(c.shared.LockRequest(call.Try, scene.Read, scene.Whole), c.shared.LockRequest(call.Try, scene.Write, scene.Whole), c.shared.LockRequest(call.Unlock, "", scene.Whole))
	}
	return batches
}

// judgeTries ends the script unless every try was refused.
func judgeTries(t *tally, contests []contest, histories []call.Tried) {
	var wrong int64
	for i, tried := range histories {
		granted, _ := checkTries(tried, len(contests[i].targets(t.s)))
		t.trials, wrong = t.trials+tried.Tries, wrong+int64(len(granted))
	}
	for i, c := range contests {
		granted, lost := checkTries(histories[i], len(c.targets(t.s)))
		if len(granted) == 0 {
			continue
		}
		first, p, held := granted[0], c.exclusive.Process, c.exclusive
		kind, what := scene.Write, "a lock that "+c.holder.Process.Host+" held was granted to "+p.Host
		if first.Request.File == c.shared.Handle {
			kind, held = scene.Read, c.shared
		}
		summary := t.failed(wrong, what)
		t.s.ClearTranscript()
		c.holder.Process.Recall(held.LockRequest(call.Try, kind, scene.Whole), call.Reply{}).Show()
		if lost {
			summary = fmt.Sprintf("%s after %s tries, and each time from then on", what, ui.Thousands(first.Number))
			if first.After >= 0 {
				summary += ": it was lost when " + p.Host + " called " + callNames(c.meanwhile(t.s)[first.After].Batch)
			}
		}
		p.Recall(first.Request, call.Reply{}).Conflicts(summary)
	}
	for i, tried := range histories {
		for _, try := range tried.Unrefused {
			contests[i].exclusive.Process.Recall(try.Request, call.Reply{Errno: try.Errno}).OK()
		}
	}
}

func callNames(requests []call.Request) string {
	var names []string
	for _, request := range requests {
		name, _ := request.Describe()
		names = append(names, name)
	}
	return ui.List(names)
}
