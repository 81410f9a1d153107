package fault

import (
	"context"
	"fmt"
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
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

// writeCached is a write with no sync, which the holder makes while it is cut off. It stays in the page cache.
const writeCached results.Action = "write-unsynced"

var unsynced = style{name: "no sync"}

// dirtyPage has the holder write a record that only its kernel will send. On a sync mount the call waits for the heal.
func (r *rehearsal) dirtyPage(cached *journal) {
	r.repeat(0, func(ctx context.Context) bool {
		if op, err := r.attempt(ctx, newTask(writeCached, cached.name, cached.file.Process, cached.file.Writing(cached.data(0), 0))); err == nil {
			r.record(op)
		}
		return false
	})
}

// takeover is the state in which a fault has left the workloads, once the standby has the lock.
type takeover struct {
	// lost are the lock files that the standby has got, and early those that it will leave before the heal.
	lost, early     []lockFile
	journal, cached *journal
}

// testFencing undoes the fault after a takeover, and records what the old holder can still do and know.
func (r *rehearsal) testFencing(words outage, t takeover) {
	t.early = slices.DeleteFunc(t.early, func(e lockFile) bool {
		return !slices.ContainsFunc(t.lost, func(l lockFile) bool { return l.api == e.api })
	})
	r.awaitStandbysWrites(slices.Concat(t.lost, t.early))
	for _, l := range t.early {
		r.do(l.onStandby(standbyUnlocks, unlock(l.standby), l.standby.Request(call.Close)))
	}
	// One more record is the write that the cut is holding up. If only its answer was held up, the next can follow during the heal.
	r.readJournals(readBeforeHeal, t, 2)
	// The new master writes too. The old one can learn of that file only from the server.
	successor := r.startJournals(onStandby, style{name: "successor"})[0]
	hooked, fate := r.fenced, r.awaitOldHolder(r.heal(words), t.journal, successor.file.Name)
	if fate == holderBack {
		r.tryOldHoldersWrites(t)
	} else {
		r.stopWriting()
		r.readJournals(readRecord, t, 1)
		for _, l := range t.lost {
			r.do(l.onStandby(standbyUnlocks, unlock(l.standby), l.standby.Request(call.Close)))
		}
		for _, l := range slices.Concat(t.lost, t.early) {
			r.readFreeLockFile(l)
		}
	}
	switch fate {
	case holderStopped:
		r.proveStop()
	case programEnded:
		r.writeFromNewLogin(t.journal)
	case holderShutOut:
		r.note(r.mark(holderShutOut, r.now()), results.EventNote, r.holder, "the storage had not answered "+r.holder+" since the heal")
	}
	late := lateWrites(r.sofar())
	if len(late) > 0 {
		r.note(late[0].Ended, results.EventLateWrite, r.holder, r.holder+" wrote to its journal while "+r.standby+" held the lock")
	} else if hooked && fate != holderStopped {
		r.Fault.Note = fmt.Sprintf("To bring %s back, reboot it first, since it still has its program and its unsent writes. "+
			"Then unfence it, and start it as the standby.", r.holder)
	}
	if r.unfence(); len(late) == 0 && fate != programEnded && r.sofar().has(holderOutlivedFence) {
		r.fenceWhileConnected()
	}
}

func (r *rehearsal) awaitStandbysWrites(locks []lockFile) {
	r.await(r.standby+" to write the lock files", r.Timeout, func() bool {
		h := r.sofar()
		return !slices.ContainsFunc(locks, func(l lockFile) bool { return h.last(standbyWrites, l.name).Outcome == "" })
	})
	if len(r.having(standbyWrites, locks)) < len(locks) {
		r.Inconclusive(r.standby + " took over, but could not lock and write each of the files")
	}
}

// readJournals has the standby read the records whose writes were answered, and some more.
func (r *rehearsal) readJournals(action results.Action, t takeover, more int) {
	reader := r.NewProcess(onStandby)
	r.readBack(action, reader, t.cached, 1)
	r.readBack(action, reader, t.journal, len(r.sofar().all(writeRecord, t.journal.name))+more)
}

// tryOldHoldersWrites has an old holder that reaches the storage write in every way.
func (r *rehearsal) tryOldHoldersWrites(t takeover) {
	r.lookForTakeover(t.lost[0])
	r.writeJournalAgain(t)
	for _, l := range t.lost {
		// Each write is tried for a moment, since the release of a mandatory lock may lag.
		r.doUntilOK(r.Seconds(0.5), l.onHolder(writeWhileHeld, overwrite(l.holder, oldHoldersMark)...))
		r.do(l.onStandby(standbyUnlocks, unlock(l.standby), l.standby.Request(call.Close)))
		r.writeFreeLockFile(l)
	}
	for _, l := range t.early {
		r.writeFreeLockFile(l)
	}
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

func (r *rehearsal) writeJournalAgain(t takeover) {
	j, back := t.journal, r.sofar().time(holderBack)
	// A few acknowledged writes show two writers. Errors must go on for longer, since the client may still be reconnecting.
	until := back + r.fenceWatch()
	if !r.await(r.holder+"'s next writes", r.Timeout+r.fenceWatch(), func() bool {
		answered, acknowledged := r.sofar().writesSince(j.name, back)
		return len(acknowledged) >= 3 || len(answered) >= 3*recordsPerSecond && r.now() > until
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
	next := r.writeNewFile(j.file.Process, j)
	// Closing flushes whatever the failed writes left in the old holder's cache.
	fresh.Process.DoAll(fresh.Request(call.Close), j.file.Request(call.Close), next.Request(call.Close))
	t.cached.file.Process.DoAll(t.cached.file.Request(call.Fsync), t.cached.file.Request(call.Close))
	r.readJournals(readRecord, t, 2)
}

// writeNewFile starts the journal's next file. An error can stick to a file whose write has timed out, as on MooseFS,
// and that fences no other file.
func (r *rehearsal) writeNewFile(writer *scene.Process, j *journal) *scene.File {
	next, create := writer.NewFile(r.FreshName("journal"), call.Create)
	r.do(newTask(writeNewFile, j.name, writer, create, next.Writing(j.data(0), 0), next.Request(call.Fsync)))
	return next
}

// writeFreeLockFile has the old holder write to a lock file that the standby has left, and the standby read it.
func (r *rehearsal) writeFreeLockFile(l lockFile) {
	r.doUntilOK(r.Seconds(0.5), l.onHolder(writeAfterUnlock, overwrite(l.holder, oldHoldersMark)...))
	// Closing flushes whatever the failed writes left in the old holder's cache.
	l.holder.Do(call.Request{Op: call.Close})
	r.readFreeLockFile(l)
}

func (r *rehearsal) readFreeLockFile(l lockFile) {
	reader := l.standby.Process.Open(l.standby.Name, 0).Using(l.api)
	if r.doUntilOK(r.Limits.Release, l.onStandby(standbyRelocks, tryLock(reader))) {
		r.do(l.onStandby(standbyReadsItsOwn, reader.Reading(0, len(standbysMark))))
	}
}
