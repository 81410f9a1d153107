package fault

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/ui"
	"locktrial/results"
)

// afterTakeover lets a checker decide only if the standby took over, and it is known what became of the old holder.
// Otherwise a write that failed, or never came, would prove nothing.
func afterTakeover(check checker) checker {
	return func(h history) verdict {
		polls := where(h.Operations, func(op results.Operation) bool {
			return isTakeoverPoll(op) && (h.lock == "" || op.Subject == h.lock)
		})
		switch {
		case len(polls) > 0 && len(where(polls, succeeded)) == 0:
			return skip("there was no takeover")
		case len(polls) == 0:
			return h.unfinished()
		}
		v := check(h)
		if v.status != results.Fail && h.has(programEnded) {
			return inconclusive(fmt.Sprintf("our processes on %s were ended while its kernel ran on, so they could not try", h.holder))
		} else if v.status != results.Fail && (!h.has(faultUndone) || !h.has(holderBack) && !h.keptAway()) {
			return h.unfinished()
		}
		return v
	}
}

func isTakeoverPoll(op results.Operation) bool {
	return op.Action == lastPoll && !strings.HasSuffix(string(op.Subject), string(heldShared))
}

// keptAway reports whether the old holder was shown not to write again, because it had stopped or was shut out.
func (h history) keptAway() bool { return h.has(holderStopped) || h.has(holderShutOut) }

// firstTakeover returns the poll that got the first lock file which the standby took over.
func firstTakeover(h history) results.Operation {
	return h.Operations[slices.IndexFunc(h.Operations, func(op results.Operation) bool { return isTakeoverPoll(op) && succeeded(op) })]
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
	if h.keptAway() {
		return skip(h.holder + " was fenced, and did not reach the storage again")
	}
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

// refusedByStorage is false for a full disk, and for a server that does not answer. Neither is a fence.
func refusedByStorage(op results.Operation) bool {
	return op.Outcome == results.OutcomeFailed || gave(op, linux.EACCES, linux.EPERM, linux.EROFS)
}

// mustBeFenced judges a write of the old holder.
func (h history) mustBeFenced(write results.Operation, otherwise string) verdict {
	switch {
	case succeeded(write):
		return fail(otherwise).showing(write, "an error")
	case refusedByStorage(write):
		return pass("").showing(write, "")
	}
	return h.mustSucceed(write)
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
		refused := pass("")
		if !h.keptAway() {
			refused = h.mustBeFenced(h.last(writeAfterUnlock, lock), wrote+when)
		}
		return allOf(h.mustSucceed(h.last(standbyUnlocks, lock)), refused, h.mustSucceed(h.last(standbyRelocks, lock)), intact)
	}
	if h.keptAway() {
		// Nothing shows that the storage would have refused the write, so this rests on the fence.
		fence := checkJournalFenced(h)
		if fence.status != results.Pass {
			fence = inconclusive(h.holder + " did not try to write, and its fence is not proven")
		}
		return worstOf(onceFree(h.lock, ""), onceFree(h.lock+releasedEarly, ""), verdict{status: fence.status, summary: fence.summary})
	}
	return worstOf(
		h.mustBeFenced(h.last(writeWhileHeld, h.lock), wrote+"while "+h.standby+" held it"),
		onceFree(h.lock, "once "+h.standby+" had unlocked"),
		onceFree(h.lock+releasedEarly, "when "+h.standby+" had locked, written and left before the heal"))
}
