package fault

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/ui"
	"locktrial/results"
)

// The hooks of every fault that only cuts the holder off.
var (
	cutHook  = Hook{"cut", "cut %s off from the storage now"}
	healHook = Hook{"heal", "connect %s to the storage again now"}
)

// holderBack marks that the holder reached the storage again after the heal.
const holderBack results.Action = "holder-back"

// cut starts the workloads, and does what stall does.
func (r *rehearsal) cut() (locks []lockFile, j *journal, invalid func() string) {
	locks, j = r.startLocks(""), r.startJournals(onHolder, withFsync)[0]
	r.warmUp(1, j)
	began, invalid := r.stall(locks, j)
	r.mark(faultBegan, began)
	return locks, j, invalid
}

// stall makes the fault. It returns once the holder's writes have stalled, with a function that says
// why the fault is no longer in effect, if that is so.
func (r *rehearsal) stall(locks []lockFile, j *journal) (began time.Duration, invalid func() string) {
	asked, minStall := r.inject(), r.sofar().MinStall
	var stalled time.Duration
	if !r.await(r.holder+"'s writes to stall", r.effectLimit()+minStall, func() bool {
		stalled = r.sofar().lastAcknowledged()
		return r.now()-max(asked, stalled) >= minStall
	}) {
		r.Inconclusive(fmt.Sprintf("the %s did not happen: %s's writes never stalled", r.Fault.Kind, r.holder))
	}
	return max(asked, stalled), func() string {
		if holderExited(j, locks) && !r.holderLost() && !r.fenced {
			return fmt.Sprintf("the holder's process on %s ended during the %s", r.holder, r.Fault.Kind)
		} else if r.sofar().lastAcknowledged() > stalled {
			return fmt.Sprintf("the %s did not hold: %s wrote again during it", r.Fault.Kind, r.holder)
		}
		return ""
	}
}

// briefLength is the length of a cut that must lose nothing. TCP's back-off can double the stall, which must still end
// before the earliest takeover. With a long lease it leaves room for a watchdog's timeout between the two.
func (r *rehearsal) briefLength() time.Duration {
	return cmp.Or(min(EarliestTakeover(r.history.Lease)/2, 10*time.Second), r.Seconds(2))
}

// endBriefCut heals a cut when it has lasted the history's Length, and waits for the holder to write again.
func (r *rehearsal) endBriefCut(began time.Duration, j *journal, invalid func() string) (healed time.Duration) {
	r.await("the end of a brief cut", began+r.history.Length-r.now(), func() bool { return false })
	if reason := invalid(); reason != "" {
		r.Inconclusive(reason)
	}
	healed = r.undo()
	r.awaitWrites(j, healed)
	return healed
}

func (r *rehearsal) awaitWrites(j *journal, healed time.Duration) {
	wrote := false
	r.await(r.holder+" to write again", r.Timeout, func() bool {
		wrote = r.writesAgain(j, healed)
		return wrote || exited(j.file.Process)
	})
	if !wrote && r.holderLost() {
		r.Inconclusive(fmt.Sprintf("%s was lost in a fault that it should outlast. If a watchdog reset it, lengthen the watchdog's timeout", r.holder))
	} else if !wrote {
		r.Inconclusive(fmt.Sprintf("%s did not write again within %s of the heal", r.holder, ui.Duration(r.Timeout)))
	}
}

// writesAgain reports whether the holder's journal works again. If the journal's descriptor keeps
// failing, it is enough that the holder can make a new file.
func (r *rehearsal) writesAgain(j *journal, healed time.Duration) bool {
	answered, acknowledged := r.sofar().writesSince(j.name, healed)
	if len(acknowledged) > 0 || len(answered) < 5*recordsPerSecond {
		return len(acknowledged) > 0
	}
	file, create := j.file.Process.NewFile(r.FreshName("fresh"), call.Create)
	return succeeded(r.answers(healed, newTask(holderBack, "", file.Process, create, file.Request(call.Close))))
}

// outage has the timeline's words for a fault that loses the holder. began follows the holder's name.
type outage struct{ began, ended string }

var cutOff = outage{"was cut off from the storage", "the partition was healed"}

// cutUntilTakeover keeps the holder away until the standby takes over, and then tests the fencing.
// It calls meanwhile as soon as the holder's writes have stalled.
func (r *rehearsal) cutUntilTakeover(words outage, meanwhile func([]lockFile, *journal)) *journal {
	r.holdStandbyForFence()
	early, readers := r.startLocks(releasedEarly), r.startReaders()
	cached := &journal{style: unsynced, size: recordSize}
	r.create(cached, r.NewProcess(onHolder))
	locks, j, invalid := r.cut()
	r.dirtyPage(cached)
	r.origin = r.sofar().time(faultBegan)
	stalled := r.sofar().lastAcknowledged()
	r.note(stalled, results.EventLastWrite, r.holder, r.holder+"'s last write was acknowledged")
	r.note(r.origin, results.EventFault, r.holder, r.holder+" "+words.began)
	meanwhile(slices.Concat(early, locks), j)
	r.awaitTakeover(locks, readers, invalid)
	if lost := r.having(lastPoll, locks); len(lost) > 0 {
		r.testFencing(words, takeover{lost, early, j, cached})
		return j
	}
	// A client with a second path renews its lease there, while its writes wait for the first.
	if r.history.Lease > 0 && r.now()-r.origin > r.history.Lease*3/2 && r.connections(r.Holder).LeaseValid {
		r.withdraw(fmt.Sprintf("the %s was not complete: %s still renewed its lease, so it has another path to the server", r.Fault.Kind, r.holder))
	}
	r.heal(words)
	r.unfence()
	r.await(r.holder+" to write again", r.Timeout, func() bool { return r.sofar().lastAcknowledged() > stalled || exited(j.file.Process) })
	if r.sofar().lastAcknowledged() > stalled {
		r.note(r.mark(holderBack, r.sofar().lastAcknowledged()), results.EventResumed, r.holder, r.holder+" wrote again")
	}
	return j
}

func (r *rehearsal) heal(words outage) time.Duration {
	healed, text := r.undo(), words.ended
	if r.Injector.Method == byHand {
		text = "the heal was asked for"
	}
	r.note(healed, results.EventHeal, r.holder, text)
	return healed
}
