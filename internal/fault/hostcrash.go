package fault

import (
	"context"
	"fmt"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/results"
)

var restoreHost = Hook{"restore-host", "power %s on again now"}

func init() {
	declare(Fault{
		Kind: results.HostCrash, Rank: 2,
		Risk:        "Whatever else runs on the holder loses power.",
		Assumption:  "the storage recovers from a host that dies as it does from one that is cut off",
		Make:        Hook{"crash-host", "cut the power of %s now, and leave it off"},
		Undo:        restoreHost,
		LosesHolder: true, KillsHolder: true, waits: 8, journals: 2,
		rehearse: (*rehearsal).crashHost,
		Probes: []Probe{{
			Name: "takeover-after-host-crash", BearsOn: topic.Takeover, PerAPI: true, Level: results.Core,
			check:   afterReboot(checkTakeoverAfterCrash),
			Claim:   "with the holder's host off and staying off, the standby gets the lock",
			Calls:   "A holds the lock and loses power. B polls until --fault-timeout. Records the time. A clean shutdown, or an early return, is inconclusive.",
			Matters: "Every standby, and IBM MQ, which requires it by name.",
			Causes:  "NFSv3 and SMB servers keep a dead client's locks until it comes back.",
			Advice:  "Use NFSv4, or fence the dead host and then have the server free its locks: see locktrial explain fencing.",
		}, readersProbe("host-crash", "", afterReboot(checkTakeoverAfterCrash)), {
			Name: "fs.durable-across-host-crash", BearsOn: topic.Durability, Level: results.Core,
			check:   afterReboot(durable(withFsync)),
			Claim:   "the standby reads every record that the dead host had synced",
			Calls:   "A writes and syncs numbered records until it loses power. B reads those that were acknowledged.",
			Matters: "Every store that fails over.",
			Causes:  "An fsync that stops at the client: nostrictsync on SMB, or a FUSE filesystem with a write-back cache.",
			Advice:  "Remove the option, and mount again on every host.",
		}, {
			Name: "fs.direct-durable-across-host-crash", BearsOn: topic.Durability, Level: results.Standard,
			check:   afterReboot(durable(directAlone)),
			Claim:   "the standby reads every direct write that the dead host had completed, with no sync",
			Calls:   directCalls + " until it loses power. B reads those that had completed.",
			Matters: directMatters,
			Causes:  "A client that accepts O_DIRECT and caches the data all the same.",
			Advice:  directAdvice,
		}},
	})
}

// holderBooted marks when the holder's kernel started again. Its new boot id is the proof of the crash.
const holderBooted results.Action = "holder-boot"

func (r *rehearsal) crashHost() {
	r.history.MinTakeover = max(r.Seconds(3), EarliestTakeover(r.history.Lease))
	r.holdStandbyForFence()
	locks, readers, journals := r.startLocks(""), r.startReaders(), r.startJournals(onHolder, withFsync, directAlone)
	r.warmUp(1, journals...)
	dead := r.deadAfter()
	// A host that loses power says nothing. One that says goodbye has ended its processes, and so freed their locks.
	shutDown := func() string {
		if holderExited(journals[0], locks) {
			return r.holder + " did not crash: its processes were ended first, as in a clean shutdown"
		} else if message, quietBefore := r.Holder.ExitMessage(); message != "" && quietBefore < dead {
			return fmt.Sprintf("%s did not crash: %s, as in a clean shutdown", r.holder, message)
		}
		return ""
	}
	invalid := func() string {
		if reason := shutDown(); reason != "" || r.Holder.Silence() >= dead {
			return reason
		}
		return r.holder + " did not crash: it fell silent, and answered again"
	}

	r.inject()
	if !r.await(r.holder+" to fall silent", r.effectLimit(), func() bool { return r.Holder.Silence() >= dead || shutDown() != "" }) {
		r.Inconclusive(r.holder + " did not crash: it went on answering")
	}
	lastWrite := r.sofar().lastAcknowledged()
	r.origin = max(r.now()-r.Holder.Silence(), lastWrite)
	if reason := invalid(); reason != "" {
		r.Inconclusive(reason)
	}
	r.note(lastWrite, results.EventLastWrite, r.holder, r.holder+"'s last write was acknowledged")
	r.note(r.mark(faultBegan, r.origin), results.EventFault, r.holder, r.holder+" fell silent")
	r.awaitTakeover(locks, readers, invalid)
	r.readAcknowledged(r.NewProcess(onStandby), journals...)
	r.undo()
	r.unfence()
	r.awaitReboot("crash")
	r.HolderGone = true

	// On NFSv3 the holder's return frees its locks, which is worth a line in the timeline.
	r.await("the locks, now that "+r.holder+" is back", r.Seconds(3), func() bool { return len(r.having(standbyPolls, locks)) == len(locks) })
	h := r.sofar()
	for _, l := range locks {
		if poll := h.last(standbyPolls, l.name); succeeded(poll) && !succeeded(h.last(lastPoll, l.name)) {
			r.note(poll.Ended, results.EventNote, r.standby, fmt.Sprintf("%s got the %s lock, too late", r.standby, l.api))
		}
	}
}

// awaitReboot ends the rehearsal unless the holder has a new boot id. The verb says what that proves.
func (r *rehearsal) awaitReboot(verb string) {
	ctx, cancel := context.WithTimeout(r.Context(), r.Timeout)
	defer cancel()
	var bootID string
	var uptime time.Duration
	if !r.await(r.holder+" to come back", r.Timeout, func() bool {
		var err error
		if bootID, uptime, err = r.Holder.Reconnect(ctx); err != nil {
			r.Sleep(r.Seconds(1))
		}
		return err == nil
	}) {
		r.Inconclusive(fmt.Sprintf("%s did not come back within %s, so nothing proves the %s", r.holder, ui.Duration(r.Timeout), verb))
	}
	if bootID == r.Holder.Facts().BootID {
		r.Inconclusive(fmt.Sprintf("%s did not %s: it has the same boot id as before", r.holder, verb))
	}
	r.note(r.mark(holderBooted, r.now()-uptime), results.EventHeal, r.holder, r.holder+" booted again, with a new boot id")
}

// afterReboot lets a checker decide only if the crash was proven.
func afterReboot(check checker) checker {
	return func(h history) verdict {
		if !h.has(holderBooted) {
			return h.unfinished()
		}
		return check(h)
	}
}

func checkTakeoverAfterCrash(h history) verdict {
	poll, crashed, booted := h.last(lastPoll, h.lock), h.time(faultBegan), h.time(holderBooted)
	fence := h.takeoverFence()
	freedByHook := succeeded(fence) && fence.Began < poll.Ended
	switch {
	case booted < poll.Ended:
		return inconclusive(fmt.Sprintf("%s came back after %s, so its return may be what decided the lock", h.holder, ui.Duration(booted-crashed)))
	case succeeded(poll) && poll.Ended-crashed < h.MinTakeover && !freedByHook:
		return inconclusive(fmt.Sprintf("the lock was free before the storage could have missed %s, as after a clean shutdown", h.holder))
	}
	return checkTakeover(h, "a dead host")
}
