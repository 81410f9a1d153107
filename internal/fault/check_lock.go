package fault

import (
	"fmt"

	"locktrial/internal/ui"
	"locktrial/results"
)

// checkTakeover judges the standby's last poll within the timeout. Whose describes the holder.
func checkTakeover(h history, whose string) verdict {
	poll := h.last(lastPoll, h.lock)
	waited := poll.Ended - h.time(faultBegan)
	switch {
	case poll.Outcome == "":
		return h.unfinished()
	case succeeded(poll) && waited < 0:
		return inconclusive(h.standby+" got the lock before the fault").showing(poll, "")
	case succeeded(poll):
		return pass(fmt.Sprintf("%s got the lock after %s", h.standby, ui.Duration(waited))).showing(poll, "").measuring(results.Takeover, int64(waited))
	case waited < h.Timeout*3/4:
		return inconclusive(h.standby+"'s own lock calls stopped returning, so the fault reached it too").showing(poll, "")
	case !h.has(standbyCanary):
		return inconclusive(fmt.Sprintf("the storage did not answer %s either, so the fault reached it too", h.standby)).showing(poll, "")
	case poll.Outcome == results.OutcomeRefused:
		return fail(fmt.Sprintf("the lock of %s was not released within %s", whose, ui.Duration(h.Timeout))).showing(poll, "ok")
	case poll.Outcome == results.OutcomeSetUp:
		return h.mustSucceed(poll)
	}
	return fail(fmt.Sprintf("locking is broken: after the fault, %s's lock calls gave %s", h.standby, lastStep(poll).Result)).showing(poll, "ok")
}

// checkKept judges whether the holder's lock outlived a fault. The hand-over at the end shows that the
// standby was refused because of that lock, and for no other reason.
func checkKept(h history, fault string) verdict {
	poll := h.last(standbyPolls, h.lock)
	switch {
	case !succeeded(h.last(holderAlive, h.lock)):
		return h.unfinished() // a process that has died loses its lock anyway
	case succeeded(poll):
		return fail(fmt.Sprintf("%s got the lock while %s still held it, after %s", h.standby, h.holder, fault)).showing(poll, "EAGAIN or EACCES")
	case poll.Outcome != results.OutcomeRefused:
		return h.mustSucceed(poll)
	}
	return allOf(pass("").showing(poll, ""), h.mustSucceed(h.last(holderWrites, h.lock)),
		h.mustSucceed(h.last(holderUnlocks, h.lock)), h.mustSucceed(h.last(standbyRelocks, h.lock)))
}
