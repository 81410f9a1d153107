package fault

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/ui"
	"locktrial/results"
)

// afterTakeover lets a checker decide only if the standby took over, and the old holder reached the
// storage again. Otherwise a failed write would prove nothing.
func afterTakeover(check checker) checker {
	return func(h history) verdict {
		polls := where(h.Operations, func(op results.Operation) bool {
			return op.Action == lastPoll && (h.lock == "" || op.Subject == h.lock)
		})
		switch {
		case len(polls) > 0 && len(where(polls, succeeded)) == 0:
			return skip("there was no takeover")
		case len(polls) == 0 || !h.has(faultUndone) || !h.has(holderBack):
			return h.unfinished()
		}
		return check(h)
	}
}

// firstTakeover returns the poll that got the first lock file which the standby took over.
func firstTakeover(h history) results.Operation {
	return h.Operations[slices.IndexFunc(h.Operations, func(op results.Operation) bool { return op.Action == lastPoll && succeeded(op) })]
}

// returned reports whether a read gave the data.
func returned(read results.Operation, data []byte) bool {
	return lastStep(read).Result == describeRead(data)
}

func describeRead(data []byte) string {
	return call.Reply{Data: data}.Describe(call.Request{Op: call.Read})
}

func statShowsTakeover(h history, lock results.Subject) bool {
	before, after := h.last(holderStats, lock), h.last(oldHolderStats, lock)
	return succeeded(before) && (gave(after, linux.EACCES) || succeeded(after) && lastStep(after).Result != lastStep(before).Result)
}

func checkLossNoticed(h history) verdict {
	lock := firstTakeover(h).Subject
	stat, relock := h.last(oldHolderStats, lock), h.last(oldHolderRelocks, lock)
	if stat.Outcome == "" || relock.Outcome == "" || !succeeded(h.last(holderStats, lock)) {
		return h.unfinished()
	}
	var others []string
	tell := func(check string, truthful bool) {
		others = append(others, check+map[bool]string{true: " told the truth", false: " did not"}[truthful])
	}
	tell("a read", !returned(h.last(oldHolderReads, lock), holdersMark))
	if query := h.last(oldHolderQueries, lock); query.Outcome != "" {
		tell("F_GETLK", succeeded(query) && lastStep(query).Result != "F_UNLCK")
	}
	tell("locking again", !succeeded(relock))
	delay := stat.Ended - h.time(faultUndone)
	if !statShowsTakeover(h, lock) {
		return fail(fmt.Sprintf("a stat of the lock file did not show the takeover within %s; %s", ui.Duration(delay), strings.Join(others, ", "))).showing(stat, "a new mtime")
	}
	return pass(fmt.Sprintf("a stat showed the takeover %s after the heal; %s", ui.Duration(delay), strings.Join(others, ", "))).
		showing(stat, "").measuring(results.NoticeDelay, int64(delay))
}

// mustBeFenced judges a write of the old holder. An error counts only if it is the storage's refusal.
// A full disk or a server that does not answer is no fencing.
func (h history) mustBeFenced(write results.Operation, otherwise string) verdict {
	switch {
	case succeeded(write):
		return fail(otherwise).showing(write, "an error")
	case write.Outcome == results.OutcomeFailed || gave(write, linux.EACCES, linux.EPERM, linux.EROFS):
		return pass("").showing(write, "")
	}
	return h.mustSucceed(write)
}

// lateWrites returns the old holder's journal writes that took effect after the takeover: those that
// began after it and were acknowledged, and those that the standby could read only after the heal,
// whatever the old holder was told. For a write that was never answered, the read stands in.
func lateWrites(h history) (late []results.Operation) {
	writes := byRecord(slices.Concat(h.all(readRecord, withFsync.name), h.all(writeRecord, withFsync.name), h.all(writeFresh, withFsync.name)))
	before, after := byRecord(h.all(readBeforeHeal, withFsync.name)), byRecord(h.all(readRecord, withFsync.name))
	for _, number := range slices.Sorted(maps.Keys(writes)) {
		write := writes[number]
		acknowledged := write.Action != readRecord && succeeded(write) && write.Began > firstTakeover(h).Ended
		absent := before[number].Outcome == results.OutcomeWrongData || write.Began > h.time(faultUndone) && before[number].Outcome == ""
		if acknowledged || absent && succeeded(after[number]) {
			late = append(late, write)
		}
	}
	return append(late, where(h.all(writeNewFile, withFsync.name), succeeded)...)
}

func checkJournalFenced(h history) verdict {
	late, fresh := lateWrites(h), h.last(writeFresh, withFsync.name)
	if len(late) == 0 {
		answered, _ := h.writesSince(withFsync.name, h.time(holderBack))
		if len(answered) == 0 {
			return h.unfinished()
		}
		// A write that the cut held up is the first after those that were acknowledged.
		_, acknowledged := h.writesSince(withFsync.name, -math.MaxInt64)
		heldUp := len(where(acknowledged, func(op results.Operation) bool { return op.Ended < h.time(faultUndone) }))
		// An older history has no write to a new file. It keeps its status, and the measure shows what it lacks.
		newFile, tries := pass(""), h.all(writeNewFile, withFsync.name)
		if len(tries) > 0 {
			newFile = h.mustBeFenced(tries[len(tries)-1], "")
		}
		v := allOf(h.mustBeFenced(answered[len(answered)-1], ""), h.mustBeFenced(fresh, ""), newFile,
			h.mustBeRead(readBeforeHeal, heldUp), h.mustBeRead(readRecord, fresh.Record))
		return v.measuring(results.LateWrites, 0).measuring(results.NewFileTries, int64(len(tries)))
	}
	var how []string
	for _, write := range late {
		switch {
		case !succeeded(write) || write.Action == readRecord:
			how = distinct.Append(how, "although it was not told so")
		case write.Began < firstTakeover(h).Ended:
			how = distinct.Append(how, "by the write that the cut had held up")
		case write.Action == writeFresh:
			how = distinct.Append(how, "through a fresh descriptor")
		case write.Action == writeNewFile:
			how = distinct.Append(how, "in a new file")
		default:
			how = distinct.Append(how, "through an old descriptor")
		}
	}
	v := fail(fmt.Sprintf("after %s had taken over, %s still wrote %s to its journal: %s", h.standby, h.holder, ui.Count(len(late), "record"), ui.List(how)))
	last := late[len(late)-1]
	from := max(late[0].Began, min(h.time(faultUndone), late[0].Ended))
	v.overlap = results.Overlap{From: from, To: max(from, last.Ended), Writes: int64(len(late))}
	return v.showing(last, "an error, and no change to the file").measuring(results.LateWrites, int64(len(late)))
}

// mustBeRead passes if the standby looked for each record of the journal up to the last, and met no error.
func (h history) mustBeRead(action results.Action, last int) verdict {
	reads := byRecord(h.all(action, withFsync.name))
	for number := range last + 1 {
		if read := reads[number]; !succeeded(read) && read.Outcome != results.OutcomeWrongData {
			return h.unreadable(read)
		}
	}
	return pass("")
}

// checkLockFileFenced judges both orders: the standby still holds the lock at the heal, or has left by then.
func checkLockFileFenced(h history) verdict {
	wrote := h.holder + " wrote to the locked file after losing the lock, "
	onceFree := func(lock results.Subject, when string) verdict {
		read := h.last(standbyReadsItsOwn, lock)
		intact := h.mustSucceed(read)
		if succeeded(read) && !returned(read, standbysMark) {
			intact = fail("the old holder's write failed, and still overwrote the new holder's bytes").showing(read, describeRead(standbysMark))
		}
		return allOf(h.mustSucceed(h.last(standbyUnlocks, lock)), h.mustBeFenced(h.last(writeAfterUnlock, lock), wrote+when),
			h.mustSucceed(h.last(standbyRelocks, lock)), intact)
	}
	return worstOf(
		h.mustBeFenced(h.last(writeWhileHeld, h.lock), wrote+"while "+h.standby+" held it"),
		onceFree(h.lock, "once "+h.standby+" had unlocked"),
		onceFree(h.lock+releasedEarly, "when "+h.standby+" had locked, written and left before the heal"))
}
