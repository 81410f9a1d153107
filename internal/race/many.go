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

const (
	enoughLocks = 2500
	// pastRoundLimit is more than a table of 1,000 or 1,024 locks holds.
	pastRoundLimit = 1250
	// mostLocks keeps a long race within a process's descriptors, and the kernel's list of one file's locks short enough to walk.
	mostLocks = 10_000
	// mostPerRoundTrip bounds a batch of calls.
	mostPerRoundTrip = 128
	// threads is how many calls a process has under way at once. One at a time, it would mostly wait for the network.
	threads = 8
)

// lock is one of many locks, as the holder and the contender take it.
type lock struct{ take, try call.Request }

// ManyFiles has one host lock new files, and another try them all.
func ManyFiles(s *scene.Scene) {
	t := newTally(s, enoughLocks, "forgotten lock", "locked files")
	p := racers(s)
	holder, contender := p[0], p[1]
	// A kernel makes or removes one name at a time in a directory, so each thread needs its own.
	dirOf := func(n int) string { return fmt.Sprint("dir", n%threads) }
	var mkdirs, unlinks []call.Request
	var closes [2][]call.Request
	for n := range threads {
		mkdirs = append(mkdirs, call.Request{Op: call.Mkdir, Path: dirOf(n)})
	}
	allOK(holder, mkdirs...)
	named := 0
	holdAndTry(t, holder, contender, func(count int) (locks []lock) {
		var files []*scene.File
		var creates, opens []call.Request
		for range count {
			file, create := holder.NewFile(fmt.Sprint(dirOf(named), "/file", named), call.Create)
			files, creates, named = append(files, file), append(creates, create), named+1
		}
		for i, created := range inBatches(holder, creates) {
			// The process may be out of descriptors, or the share out of inodes.
			if len(unlinks) >= fewestTrials && created.SetUpFault() {
				continue
			}
			created.OK()
			theirs, open := contender.NewFile(files[i].Name, 0)
			locks = append(locks, lock{files[i].LockRequest(call.Try, scene.Write, scene.Whole), theirs.LockRequest(call.Try, scene.Write, scene.Whole)})
			closes[0], closes[1] = append(closes[0], closing(creates[i])), append(closes[1], closing(open))
			opens, unlinks = append(opens, open), append(unlinks, unlink(files[i].Name))
		}
		openMissed(contender, opens, inBatches(contender, opens))
		return locks
	})
	each(s, p[:2], func(i int, p *scene.Process) { inBatches(p, closes[i]) })
	inBatches(holder, unlinks) // the run's clean-up removes whatever this leaves
}

func closing(open call.Request) call.Request { return call.Request{Op: call.Close, File: open.File} }

// ManyRanges has one host lock bytes of a file, and another try them all.
func ManyRanges(s *scene.Scene) {
	t := newTally(s, enoughLocks, "forgotten lock", "locked ranges")
	p := racers(s)
	files, next := share(s, "lock", p[:2], 1), int64(0)
	holdAndTry(t, p[0], p[1], func(count int) (locks []lock) {
		for range count {
			// Neighbours would merge into one lock.
			span := scene.Bytes(2*next, 1)
			locks, next = append(locks, lock{files[0][0].LockRequest(call.Try, scene.Write, span), files[1][0].LockRequest(call.Try, scene.Write, span)}), next+1
		}
		return locks
	})
	files[0][0].Close()
}

// holdAndTry takes more and more locks for a time, and then expects the contender to be refused each.
func holdAndTry(t *tally, holder, contender *scene.Process, more func(count int) []lock) {
	s := t.s
	t.Fewest, t.Enough = pastRoundLimit, min(max(t.Enough, pastRoundLimit), mostLocks)
	h := holding{s: s, holder: holder}
	outOfFiles := false
	for count := 10; !outOfFiles && !h.full() && (len(h.held) == 0 || t.goesOn()); t.trials = int64(len(h.held)) {
		began, wanted := time.Now(), min(count, max(int(t.Enough)-len(h.held), fewestTrials))
		locks := more(wanted)
		outOfFiles = len(locks) < wanted
		if len(h.held) == 0 {
			// The control: the contender is not refused for some other reason.
			contender.Must(locks[0].try, unlocking(locks[0].try))
			take := func() scene.Call { return holder.Do(locks[0].take) }
			s.Eventually(take, scene.Call.Granted, "ok", freeLockRefused)
			h.held, locks = append(h.held, locks[0]), locks[1:]
		}
		h.take(locks)
		if time.Since(began) < t.Time/4 {
			count = min(2*count, mostPerRoundTrip)
		}
	}
	h.expectRefusals(t, contender)
	summary := fmt.Sprintf("all %s %s were refused to another host", ui.Thousands(t.trials), t.noun)
	if h.full() {
		h.confirmQuota()
		s.Measure(results.Trials, t.trials)
		s.Measure(results.Quota, t.trials)
		s.Summarise(summary + ", and the storage refused one more with " + linux.ErrnoName(h.quota))
		return
	}
	t.pass()
	switch {
	case outOfFiles:
		summary += "; more were not tested, since no more files could be opened"
	case t.trials < pastRoundLimit:
		summary += "; more were not tested, for lack of time (--race-time)"
	}
	s.Summarise(summary)
}

const freeLockRefused = "a free lock was not granted"

// holding has the locks that the holder has got.
type holding struct {
	s      *scene.Scene
	holder *scene.Process
	held   []lock
	// quota is the error with which the storage said that it had no room for tooMany.
	quota   linux.Errno
	tooMany lock
}

func (h *holding) full() bool { return h.quota != 0 }

// outOfLocks reports whether an error can mean that the storage has no room for a lock. NFSv4.0 says so with
// EREMOTEIO. EAGAIN and EACCES cannot mean that, since they tell a program that another has the lock.
func outOfLocks(c scene.Call) bool {
	return c.Is(linux.ENOLCK, linux.EDQUOT, linux.ENOSPC, linux.ENOMEM, linux.EREMOTEIO)
}

// take takes free locks. One that is not granted is asked for again, since a quota refuses it each time.
func (h *holding) take(locks []lock) {
	var takes []call.Request
	for _, l := range locks {
		takes = append(takes, l.take)
	}
	for i, taken := range inBatches(h.holder, takes) {
		if taken.Errno != 0 && !h.full() {
			settled := func(c scene.Call) bool { return outOfLocks(c) || c.Granted() }
			if !outOfLocks(taken) && !taken.Refused() {
				taken.OK()
			}
			again := func() scene.Call { taken = h.holder.Do(takes[i]); return taken }
			h.s.Eventually(again, settled, "ok", freeLockRefused)
			h.quota, h.tooMany = taken.Errno, locks[i]
		}
		if taken.Errno == 0 {
			h.held = append(h.held, locks[i])
		}
	}
}

// confirmQuota gives up the locks, and expects room for one more. A lock service that has stopped gives ENOLCK too.
func (h *holding) confirmQuota() {
	var unlocks []call.Request
	for _, l := range h.held {
		unlocks = append(unlocks, unlocking(l.take))
	}
	for _, unlocked := range inBatches(h.holder, unlocks) {
		unlocked.OK()
	}
	granted := func(c scene.Call) bool { return !outOfLocks(c) && c.Granted() }
	h.s.Eventually(func() scene.Call { return h.holder.Do(h.tooMany.take) }, granted, "ok",
		"after "+linux.ErrnoName(h.quota)+" all locks were given up, and still "+freeLockRefused)
}

func (h *holding) expectRefusals(t *tally, contender *scene.Process) {
	var tries []call.Request
	for _, l := range h.held {
		tries = append(tries, l.try)
	}
	// At its quota the storage may give that error instead of a refusal. It grants nothing either way.
	refused := func(tried scene.Call) bool { return tried.Refused() || h.full() && tried.Is(h.quota) }
	if granted := slices.DeleteFunc(inBatches(contender, tries), refused); len(granted) > 0 {
		h.s.ClearTranscript()
		h.holder.Recall(h.held[0].take, call.Reply{}).Show()
		h.s.Measure(results.Trials, t.trials)
		granted[0].Conflicts(fmt.Sprintf("locks were forgotten: while %s held %s %s, %s was granted %s of them",
			h.holder.Host, ui.Thousands(t.trials), t.noun, contender.Host, ui.Thousands(int64(len(granted)))))
	}
}

func unlocking(take call.Request) call.Request {
	take.Lock.Action, take.Lock.Type = call.Unlock, ""
	return take
}

func inBatches(p *scene.Process, requests []call.Request) (calls []scene.Call) {
	for batch := range slices.Chunk(requests, mostPerRoundTrip) {
		calls = append(calls, p.DoInThreads(threads, batch...)...)
	}
	return calls
}
