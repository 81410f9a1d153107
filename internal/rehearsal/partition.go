package rehearsal

import (
	"fmt"
	"time"

	"locktrial/internal/call"
	"locktrial/internal/plain"
	"locktrial/internal/scene"
	"locktrial/results"
)

func (r *rehearsal) partition() {
	if len(r.APIs) == 0 {
		r.Skip("no lock excludes across these hosts, so there is nothing to take over")
	}
	r.briefCut()

	guards := r.standGuard()
	journal := r.startJournal(0, withFsync)
	least := r.warmUp(journal)
	r.origin = r.cut(journal, least)
	stalled := journal.lastAcknowledged()
	r.note(stalled, results.EventLastWrite, r.holder, r.holder+"'s last write was acknowledged")
	r.note(r.origin, results.EventFault, r.holder, r.holder+" was cut off from the storage")
	polls := r.awaitTakeover(guards, func() string { return r.cutSpoilt(journal, stalled, guards) })
	var lost []*guard
	for _, g := range guards {
		r.decide(g.id("takeover-after-partition"), func() { r.checkTakeover(g, polls[g], "a holder that was cut off") })
		if polls[g].granted() {
			lost = append(lost, g)
		} else {
			r.decide(g.id("fenced-after-partition"), func() { r.Skip(noTakeover) })
		}
	}
	if len(lost) > 0 {
		r.afterTakeover(lost, journal)
		return
	}
	r.heal()
	if r.await(r.holder+" to write again", r.Timeout, func() bool { return journal.lastAcknowledged().After(stalled) }) {
		r.note(journal.lastAcknowledged(), results.EventResumed, r.holder, r.holder+" wrote again")
		if !journal.feltStall(r.origin, least) {
			for _, g := range guards {
				r.decide(g.id("takeover-after-partition"), func() { r.Inconclusive(onlyTheChannel) })
			}
		}
	}
	r.Skip(noTakeover)
}

const noTakeover = "there was no takeover"

// cut makes the partition, waits until the journal shows it, and returns when it began.
func (r *rehearsal) cut(j *journal, stall time.Duration) time.Time {
	asked := r.inject()
	began := func() time.Time {
		if last := j.lastAcknowledged(); last.After(asked) {
			return last
		}
		return asked
	}
	if !r.await(r.holder+"'s writes to stall", r.effectLimit()+stall, func() bool { return time.Since(began()) >= stall }) {
		r.Inconclusive(fmt.Sprintf("the partition did not happen: %s's writes never stalled", r.holder))
	}
	return began()
}

// cutSpoilt says why a partition no longer proves anything, if that is so.
func (r *rehearsal) cutSpoilt(j *journal, stalled time.Time, guards []*guard) string {
	if err := j.failure(); err != nil {
		return scene.Reason(err)
	}
	for _, g := range guards {
		select {
		case <-g.held.Process.Exited():
			return "the holder's process on " + r.holder + " ended during the partition"
		default:
		}
	}
	if j.lastAcknowledged().After(stalled) {
		return fmt.Sprintf("the partition did not hold: %s wrote again during it", r.holder)
	}
	return ""
}

func (r *rehearsal) heal() time.Time {
	r.mustMend()
	healed, text := time.Now(), "the partition was healed"
	if r.Injector.ByHand {
		text = "the heal was asked for"
	}
	r.note(healed, results.EventHeal, r.holder, text)
	return healed
}

// briefCut has lock files of its own, so that a lock lost here does not spoil the takeover.
func (r *rehearsal) briefCut() {
	// After a cut at least a third of a lease remains, and TCP's back-off can double the stall.
	length, lease := r.Seconds(2), r.Hosts[0].Facts().Lease
	if lease > 0 {
		length = lease / 6
	}
	guards := r.standGuard()
	journal := r.startJournal(0, withFsync)
	least := r.warmUp(journal)
	began := r.cut(journal, least)
	stalled := journal.lastAcknowledged()
	r.await("the end of a brief cut", length-time.Since(began), func() bool { return false })
	if reason := r.cutSpoilt(journal, stalled, guards); reason != "" {
		r.Inconclusive(reason)
	}
	r.mustMend()
	healed := time.Now()
	if !r.await(r.holder+" to write again", r.Timeout, func() bool { return r.isBack(journal, healed) }) {
		r.Inconclusive(fmt.Sprintf("%s did not write again within %s of the heal", r.holder, plain.Duration(r.Timeout)))
	}
	_, stall := journal.longestStall(began)
	lasted := healed.Sub(began)
	if r.Injector.ByHand {
		lasted = stall
	}
	r.note(began, results.EventNote, r.holder, fmt.Sprintf("a brief cut of %s stalled %s for %s", plain.Duration(lasted), r.holder, plain.Duration(stall)))
	r.quiet()
	failed := journal.where(func(w record) bool { return w.errno != 0 })
	for _, g := range guards {
		id := g.id("kept-across-brief-partition")
		r.decide(id, func() {
			if !journal.feltStall(began, least) {
				r.Inconclusive(onlyTheChannel)
			}
			r.Measure(results.Stall, int64(stall))
			r.checkKept(g, "a brief cut")
			if len(failed) > 0 {
				if write := recallWrite(journal.file, failed[0].errno); write.SetUpFault() {
					write.OK()
				}
				r.Fail("a brief cut made a write fail with " + call.ErrnoName(failed[0].errno))
			}
			r.Note(fmt.Sprintf("a cut of %s lost nothing, and stalled writes for %s", plain.Duration(lasted), plain.Duration(stall)))
		})
		// A hook may be slow, or return before the path is back.
		if result := r.decided[id]; result.Status == results.Fail && (lasted > 2*length || lease > 0 && len(failed) == 0 && stall > lease*2/3) {
			result.Status = results.Inconclusive
			result.Summary = fmt.Sprintf("the cut took effect for %s instead of %s, which is not brief: %s", plain.Duration(stall), plain.Duration(length), result.Summary)
			r.decided[id] = result
		}
	}
}

// isBack reports whether the holder writes again, or reaches the storage with a journal that stays broken.
func (r *rehearsal) isBack(j *journal, healed time.Time) bool {
	if len(j.acknowledgedSince(healed)) > 0 {
		return true
	} else if len(j.answeredSince(healed)) < 5*recordsPerSecond {
		return false
	}
	file, create := j.file.Process.NewFile(r.FreshName("fresh"), call.Create)
	outcome := r.ask(file.Process, healed.Add(r.Timeout), create, file.Request(call.Close))
	return outcome.Err == nil && outcome.Errno == 0
}
