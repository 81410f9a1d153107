package fault

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// The actions after a takeover, once the old holder reaches the storage again.
const (
	oldHolderStats     results.Action = "old-holder-stat"
	oldHolderReads     results.Action = "old-holder-read"
	oldHolderQueries   results.Action = "old-holder-query"
	oldHolderRelocks   results.Action = "old-holder-try-lock"
	writeFresh         results.Action = "old-holder-write-reopened" // to its journal, through a new descriptor
	writeNewFile       results.Action = "old-holder-write-new-file" // the next file of its journal
	writeWhileHeld     results.Action = "old-holder-write-held"     // to the lock file, while the standby holds it
	writeAfterUnlock   results.Action = "old-holder-write-free"
	standbyUnlocks     results.Action = "standby-unlock"
	standbyReadsItsOwn results.Action = "standby-read"
)

// releasedEarly ends the name of a lock file that the standby takes, writes and closes before the heal.
// A client that takes a lost lock again is refused while the standby holds it, and succeeds on this one.
const releasedEarly results.Subject = " released early"

// testFencing undoes the fault after a takeover, and records what the old holder can still do and know.
func (r *rehearsal) testFencing(words outage, lost, early []lockFile, j *journal) {
	early = slices.DeleteFunc(early, func(e lockFile) bool {
		return !slices.ContainsFunc(lost, func(l lockFile) bool { return l.api == e.api })
	})
	all := slices.Concat(lost, early)
	if !r.await(r.standby+" to write the lock files", r.Timeout, func() bool { return len(r.having(standbyWrites, all)) == len(all) }) {
		r.Inconclusive(r.standby + " took over, but could not lock and write each of the files")
	}
	for _, l := range early {
		r.do(l.onStandby(standbyUnlocks, unlock(l.standby), l.standby.Request(call.Close)))
	}
	// The one more record is the write that the cut is holding up.
	r.readBack(readBeforeHeal, r.NewProcess(onStandby), j, len(r.sofar().all(writeRecord, j.name))+1)
	// The new master writes too. The old one can learn of that file only from the server.
	successor := r.startJournals(onStandby, style{name: "successor"})[0]
	back := r.awaitOldHolder(r.heal(words), newTask(holderBack, "", j.file.Process, call.Request{Op: call.Stat, Path: successor.file.Name}))
	r.lookForTakeover(lost[0])
	r.writeJournalAgain(j, back)
	for _, l := range lost {
		// Each write is tried for a moment, since the release of a mandatory lock may lag.
		r.doUntilOK(r.Seconds(0.5), l.onHolder(writeWhileHeld, overwrite(l.holder, oldHoldersMark)...))
		r.do(l.onStandby(standbyUnlocks, unlock(l.standby), l.standby.Request(call.Close)))
		r.writeFreeLockFile(l)
	}
	for _, l := range early {
		r.writeFreeLockFile(l)
	}
}

// awaitOldHolder waits until the storage answers the old holder again, since before that a failed write would prove nothing.
// The answer may be that the client is evicted, as Ceph's blocklist says. A client that can recover is refused for a while
// too, so only a refusal that lasts the whole timeout counts.
func (r *rehearsal) awaitOldHolder(healed time.Duration, stat task) time.Duration {
	var answer results.Operation
	if r.await(r.holder+" to reach the storage", r.Timeout, func() bool {
		if op := r.answers(healed, stat); op.Outcome != "" {
			answer = op
		}
		return succeeded(answer)
	}) {
		r.note(r.now(), results.EventResumed, r.holder, r.holder+" reached the storage again")
		return r.mark(holderBack, r.now())
	}
	// NFS gives EACCES also when a Kerberos ticket has run out, which the next kinit undoes.
	if !gave(answer, linux.EACCES) || r.now()-answer.Ended > r.Seconds(5) || hostinfo.Kerberos(r.Holder.Facts()) {
		r.Inconclusive(fmt.Sprintf("%s did not reach the storage within %s of the heal, so a failed write would prove nothing", r.holder, ui.Duration(r.Timeout)))
	}
	r.HolderEvicted = true
	r.Fault.Note = fmt.Sprintf("The storage has evicted %s, which must mount it again. The fence holds only until then.", r.holder)
	r.note(r.now(), results.EventNote, r.holder, fmt.Sprintf("the storage still refused %s, %s after the heal", r.holder, ui.Duration(r.Timeout)))
	return r.mark(holderBack, r.now())
}

// lookForTakeover has the old holder try each way in which a keep-alive could learn of its loss.
func (r *rehearsal) lookForTakeover(l lockFile) {
	limit := r.Seconds(5)
	if r.Thorough {
		limit = r.Limits.Release
	}
	if r.Poll(limit, func() bool {
		r.do(l.onHolder(oldHolderStats, call.Request{Op: call.Stat, Path: l.holder.Name}))
		return statShowsTakeover(r.sofar(), l.name)
	}) {
		r.note(r.now(), results.EventNoticed, r.holder, "a stat of the lock file showed "+r.holder+" the takeover")
	}
	r.do(l.onHolder(oldHolderReads, l.holder.Reading(0, len(holdersMark))))
	if l.api == call.Fcntl {
		r.do(l.onHolder(oldHolderQueries, l.holder.LockRequest(call.Query, scene.Write, scene.Whole)))
	}
	r.do(l.onHolder(oldHolderRelocks, tryLock(l.holder)))
}

func (r *rehearsal) writeJournalAgain(j *journal, back time.Duration) {
	// A few acknowledged writes show two writers. Errors must go on for longer, since the client may still be reconnecting.
	if !r.await(r.holder+"'s next writes", r.Timeout, func() bool {
		answered, acknowledged := r.sofar().writesSince(j.name, back)
		return len(acknowledged) >= 3 || len(answered) >= 3*recordsPerSecond
	}) {
		r.Inconclusive(r.holder + "'s writes neither failed nor succeeded")
	}
	r.stopWriting()
	// The number after the last that was answered may belong to a write that is still on its way.
	number := len(r.sofar().all(writeRecord, j.name)) + 1
	fresh, open := j.file.Process.NewFile(j.file.Name, 0)
	reopened := newTask(writeFresh, j.name, fresh.Process, open, fresh.Writing(j.data(number), int64(number*j.size)), fresh.Request(call.Fsync))
	reopened.record = number
	r.do(reopened)
	// An error can stick to a file whose write has timed out, as on MooseFS. That fences no other file.
	next, create := j.file.Process.NewFile(r.FreshName("journal"), call.Create)
	r.do(newTask(writeNewFile, j.name, next.Process, create, next.Writing(j.data(0), 0), next.Request(call.Fsync)))
	// Closing flushes whatever the failed writes left in the old holder's cache.
	fresh.Process.DoAll(fresh.Request(call.Close), j.file.Request(call.Close), next.Request(call.Close))
	r.readBack(readRecord, r.NewProcess(onStandby), j, number+1)
	if late := lateWrites(r.sofar()); len(late) > 0 {
		r.note(late[0].Ended, results.EventLateWrite, r.holder, r.holder+" wrote to its journal while "+r.standby+" held the lock")
	}
}

// writeFreeLockFile has the old holder write to a lock file that the standby has left, and the standby read it.
func (r *rehearsal) writeFreeLockFile(l lockFile) {
	r.doUntilOK(r.Seconds(0.5), l.onHolder(writeAfterUnlock, overwrite(l.holder, oldHoldersMark)...))
	// Closing flushes whatever the failed writes left in the old holder's cache.
	l.holder.Do(call.Request{Op: call.Close})
	reader := l.standby.Process.Open(l.standby.Name, 0).Using(l.api)
	if r.doUntilOK(r.Limits.Release, l.onStandby(standbyRelocks, tryLock(reader))) {
		r.do(l.onStandby(standbyReadsItsOwn, reader.Reading(0, len(standbysMark))))
	}
}
