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
	var held []lock
	var quota scene.Call
	for count, full := 10, false; !full && (len(held) == 0 || t.goesOn()); t.trials = int64(len(held)) {
		began, wanted := time.Now(), min(count, max(int(t.Enough)-len(held), fewestTrials))
		locks := more(wanted)
		var takes []call.Request
		for _, l := range locks {
			takes = append(takes, l.take)
		}
		if len(held) == 0 {
			// The control: the contender is not refused for some other reason.
			unlock := locks[0].try
			unlock.Lock.Action, unlock.Lock.Type = call.Unlock, ""
			contender.Must(locks[0].try, unlock)
			s.Eventually(func() scene.Call { return holder.Do(takes[0]) }, scene.Call.Granted, "ok", "a free lock was not granted")
			held, locks, takes, wanted = append(held, locks[0]), locks[1:], takes[1:], wanted-1
		}
		full = len(locks) < wanted
		for i, taken := range inBatches(holder, takes) {
			switch {
			case taken.Errno == 0:
				held = append(held, locks[i])
			case !taken.Refused() && !taken.Is(linux.ENOLCK, linux.EDQUOT, linux.ENOSPC, linux.ENOMEM, linux.EREMOTEIO):
				taken.OK()
			case !full:
				quota, full = taken, true
			}
		}
		if time.Since(began) < t.Time/4 {
			count = min(2*count, mostPerRoundTrip)
		}
	}
	var tries []call.Request
	for _, l := range held {
		tries = append(tries, l.try)
	}
	calls := inBatches(contender, tries)
	// At its quota the storage may give that error instead of a refusal. It grants nothing either way.
	granted := slices.DeleteFunc(calls, func(tried scene.Call) bool { return tried.Refused() || quota.Errno != 0 && tried.Errno == quota.Errno })
	if len(granted) > 0 {
		s.ClearTranscript()
		holder.Recall(held[0].take, call.Reply{}).Show()
		s.Measure(results.Trials, t.trials)
		granted[0].Conflicts(fmt.Sprintf("locks were forgotten: while %s held %s %s, %s was granted %s of them",
			holder.Host, ui.Thousands(t.trials), t.noun, contender.Host, ui.Thousands(int64(len(granted)))))
	}
	summary := fmt.Sprintf("all %s %s were refused to another host", ui.Thousands(t.trials), t.noun)
	if quota.Errno != 0 {
		s.Measure(results.Trials, t.trials)
		s.Measure(results.Quota, t.trials)
		summary += ", and the storage refused one more with " + linux.ErrnoName(quota.Errno)
	} else {
		t.pass()
	}
	s.Summarise(summary)
}

func inBatches(p *scene.Process, requests []call.Request) (calls []scene.Call) {
	for batch := range slices.Chunk(requests, mostPerRoundTrip) {
		calls = append(calls, p.DoInThreads(threads, batch...)...)
	}
	return calls
}
