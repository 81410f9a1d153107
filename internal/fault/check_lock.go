package fault

import (
	"fmt"

	"locktrial/internal/base/topic"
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
		return timeTakeover(h, poll).showing(poll, "")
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

// timeTakeover passes with the time after which the standby could start.
func timeTakeover(h history, poll results.Operation) verdict {
	waited := poll.Ended - h.time(faultBegan)
	summary := fmt.Sprintf("%s got the lock after %s", h.standby, ui.Duration(waited))
	if h.has(holderEndedEarly) && !h.has(holderBooted) {
		return inconclusive(fmt.Sprintf("the holder's process on %s ended during the fault, which may be what freed the lock", h.holder))
	}
	// A host that boots tells the server to drop its locks. In a real cut it could not.
	if h.has(holderBooted) && h.time(holderBooted) < poll.Ended {
		if h.Lease == 0 {
			return inconclusive(h.holder + " had booted again, so its return may be what freed the lock: make the cut with hooks that outlast a boot")
		} else if waited < h.Lease {
			waited, summary = h.Lease, fmt.Sprintf("%s, when %s had booted again; in a lasting cut it waits for the lease", summary, h.holder)
		}
	}
	if fence := h.takeoverFence(); succeeded(fence) && fence.Began >= poll.Ended {
		waited += fence.Ended - fence.Began
		summary += ", and the fence took " + ui.Duration(fence.Ended-fence.Began) + " more"
	} else if succeeded(fence) {
		waited = max(waited, fence.Ended-h.time(faultBegan))
	}
	return pass(summary).measuring(results.Takeover, int64(waited))
}

// readersProbe declares a fault's takeover probe once more, for a lock that the holder had shared.
// Its twin is that of another fault, if one is named.
func readersProbe(fault, twin string, check checker) Probe {
	const stem = "shared-freed-after-"
	probe := Probe{
		Name: stem + fault, BearsOn: topic.Takeover, PerAPI: true, Level: results.Standard,
		Claim:   "a writer gets the lock that the lost host had shared",
		Calls:   "Those of takeover-after-" + fault + ", on a file on which A has a shared lock.",
		Matters: "Programs whose readers lock: SQLite, HDF5, QEMU, libvirt and IBM MQ. A dead reader would keep every writer out.",
		Causes:  "A lock manager that frees a lost host's exclusive locks only, or none of its locks.",
		Advice:  "Have the server free the lost host's locks, or choose other storage.",
		check: func(h history) verdict {
			if h.lock += heldShared; succeeded(h.last(notOffered, h.lock)) {
				return skip("a shared lock does not keep a writer out")
			}
			return check(h)
		},
	}
	if twin != "" {
		probe.Twin = stem + twin
	}
	return probe
}
