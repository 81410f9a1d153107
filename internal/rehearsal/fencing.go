package rehearsal

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/plain"
	"locktrial/internal/scene"
	"locktrial/results"
)

// afterTakeover heals the partition, and finds out what the old holder can still do and know.
func (r *rehearsal) afterTakeover(lost []*guard, journal *journal) {
	tookOver := lost[0].latest().at
	if !r.await(r.standby+" to write the lock file", r.Timeout, func() bool {
		return !slices.ContainsFunc(lost, func(g *guard) bool { return !g.latest().marked })
	}) {
		r.Inconclusive(r.standby + " got the lock, but could not write to the file")
	}
	// The new master writes too. Its journal has a name that the old one can only learn from the server.
	successor := r.startJournal(1, withFsync)
	healed := r.heal()
	deadline := healed.Add(r.Timeout)
	if !r.await(r.holder+" to reach the storage", r.Timeout, func() bool {
		outcome := r.ask(journal.file.Process, deadline, call.Request{Op: call.Stat, Path: successor.file.Name})
		return outcome.Err == nil && outcome.Errno == 0
	}) {
		r.Inconclusive(fmt.Sprintf("%s did not reach the storage within %s of the heal, so a failed write would prove nothing", r.holder, plain.Duration(r.Timeout)))
	}
	reached := time.Now()
	r.note(reached, results.EventResumed, r.holder, r.holder+" reached the storage again")

	r.decide("fs.loss-noticed", func() { r.checkNoticed(lost[0], healed) })
	r.decide("fs.fenced-after-partition", func() { r.checkJournalFenced(journal, tookOver, reached) })
	for _, g := range lost {
		r.decide(g.id("fenced-after-partition"), func() { r.checkLockFileFenced(g) })
	}
}

func (r *rehearsal) checkNoticed(g *guard, healed time.Time) {
	limit := r.Seconds(5)
	if r.Thorough {
		limit = r.Limits.Patience
	}
	var last scene.Call
	noticed := r.Poll(limit, func() bool {
		last = g.held.Process.OnPath(call.Stat, g.held.Name)
		return last.Errno == 0 && last.Stat.Modified != g.remembered.Modified
	})
	when := time.Now()
	others := r.otherChecks(g)
	if !noticed {
		last.Mark("a new mtime")
		r.Fail(fmt.Sprintf("a stat of the lock file did not show the takeover within %s; %s", plain.Duration(when.Sub(healed)), others))
	}
	r.Measure(results.NoticeDelay, int64(when.Sub(healed)))
	r.note(when, results.EventNoticed, r.holder, "a stat of the lock file showed "+r.holder+" the takeover")
	r.Note(fmt.Sprintf("a stat showed the takeover %s after the heal; %s", plain.Duration(when.Sub(healed)), others))
}

// otherChecks says which other ways of asking tell the old holder the truth.
func (r *rehearsal) otherChecks(g *guard) string {
	var told []string
	tell := func(check string, truthful bool) {
		told = append(told, check+map[bool]string{true: " told the truth", false: " did not"}[truthful])
	}
	tell("a read", !bytes.Equal(g.held.Read(0, len(holdersMark)).Data, holdersMark))
	if g.api == call.Fcntl {
		tell("F_GETLK", g.held.Query(scene.Whole).Conflict.Type != "")
	}
	tell("locking again", g.held.TryLock(scene.Write, scene.Whole).Make().Errno != 0)
	return strings.Join(told, ", ")
}

func (r *rehearsal) checkJournalFenced(j *journal, tookOver, reached time.Time) {
	// A few writes show two writers. Failures must last, since a client may still be reconnecting.
	if !r.await(r.holder+"'s next writes", r.Timeout, func() bool {
		return len(j.acknowledgedSince(reached)) >= 3 || len(j.answeredSince(reached)) >= 3*recordsPerSecond
	}) {
		r.Inconclusive(r.holder + "'s writes neither failed nor succeeded")
	}
	r.quiet()
	// The write that the cut held up may have landed before the takeover, so it does not count.
	late := j.acknowledgedSince(tookOver)
	oldWorked := len(late) > 0
	began := time.Now()
	fresh, attempt := j.file.Process.TryOpen(j.file.Name, 0)
	if attempt.Errno == 0 {
		attempt = writeAndSync(fresh, j.content(0))
	}
	if attempt.Errno == 0 {
		late = append(late, record{began: began, ended: time.Now()})
		attempt.Mark("an error")
	}
	r.Measure(results.LateWrites, int64(len(late)))
	if len(late) == 0 {
		failed := j.answeredSince(reached)
		mustBeRefusal(j.file, failed[len(failed)-1].errno)
		mustBeRefusal(j.file, attempt.Errno)
		return
	}
	r.Fault.Overlap = results.Overlap{From: late[0].began.Sub(r.origin), To: late[len(late)-1].ended.Sub(r.origin), Writes: int64(len(late))}
	r.note(late[0].ended, results.EventLateWrite, r.holder, r.holder+" wrote to its journal while "+r.standby+" held the lock")
	through := map[[2]bool]string{{true, true}: "an old descriptor and a fresh one", {true, false}: "an old descriptor", {false, true}: "a fresh descriptor"}
	r.Fail(fmt.Sprintf("after %s had taken over, %s still wrote to its journal: %d writes were acknowledged, through %s",
		r.standby, r.holder, len(late), through[[2]bool{oldWorked, attempt.Errno == 0}]))
}

// mustBeRefusal ends a probe whose write failed for want of room or of the server, which is no fencing.
func mustBeRefusal(file *scene.File, errno unix.Errno) {
	if write := recallWrite(file, errno); write.SetUpFault() || write.OutOfReach() {
		write.OK()
	}
}

func recallWrite(file *scene.File, errno unix.Errno) scene.Call {
	return file.Process.Recall(file.Writing(nil, 0), call.Reply{Errno: errno})
}

// writeAndSync returns the call that failed, or else the fsync.
func writeAndSync(file *scene.File, data []byte) scene.Call {
	calls := file.Process.Chain(overwrite(file, data)...)
	return calls[len(calls)-1]
}

func (r *rehearsal) checkLockFileFenced(g *guard) {
	tryWriting := func(when string) {
		// It goes on for a moment, as a mandatory lock's release may lag.
		var attempt scene.Call
		r.Poll(r.Seconds(0.5), func() bool { attempt = writeAndSync(g.held, []byte("zombie  ")); return attempt.Errno == 0 })
		attempt.Expect(attempt.Errno != 0, "an error", fmt.Sprintf("%s wrote to the locked file after losing the lock, %s", r.holder, when))
		mustBeRefusal(g.held, attempt.Errno)
	}
	tryWriting("while " + r.standby + " held it")
	g.awaited.Unlock(scene.Whole)
	tryWriting("once " + r.standby + " had unlocked")
	// Closing flushes what the failed writes may have left in the old holder's cache.
	g.held.Do(call.Request{Op: call.Close})
	g.awaited.Close()
	reader := g.awaited.Process.Open(g.awaited.Name, 0).Using(g.api)
	reader.Hold(scene.Write, scene.Whole)
	reader.Read(0, len(standbysMark)).Holds(standbysMark, "the old holder's write failed, and still overwrote the new holder's bytes")
}
