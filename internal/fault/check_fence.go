package fault

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/results"
)

// checkJournalFenced judges the fence, whether it is the user's hook, the old holder's own stop, or the storage.
func checkJournalFenced(h history) verdict {
	v := allOf(checkStandbyCanWrite(h), checkNoLateWrite(h), checkOldHolderKeptOut(h), checkHookIsPrompt(h))
	if v.status == results.Pass {
		v.summary = margin(h) + ", no late write"
		v = v.measuring(results.LateWrites, 0)
		// A host that has stopped, or is shut out, can write no file at all.
		if tries := len(h.all(writeNewFile, withFsync.name)); tries > 0 || h.keptAway() {
			v = v.measuring(results.NewFileTries, int64(max(tries, 1)))
		}
	}
	if fence := h.takeoverFence(); succeeded(fence) {
		return v.measuring(results.FenceHook, int64(fence.Ended-fence.Began))
	} else if h.has(holderStopped) {
		return v.measuring(results.SelfFence, int64(h.time(holderStopped)-h.time(faultBegan)))
	}
	return v
}

// takeoverFence returns the run of the fence hook that the standby waited for. If there was none, its Outcome is empty.
func (h history) takeoverFence() results.Operation { return h.last(fenceRaised, withFsync.name) }

// margin says when the old holder was fenced, and when the standby took over.
func margin(h history) string {
	since := func(at time.Duration) string { return ui.Duration(at - h.time(faultBegan)) }
	takeover := since(firstTakeover(h).Ended)
	switch fence := h.takeoverFence(); {
	case succeeded(fence):
		return fmt.Sprintf("takeover at %s, and %s waited until %s was fenced at %s", takeover, h.standby, h.holder, since(fence.Ended))
	case h.has(holderStopped):
		return fmt.Sprintf("%s had stopped itself at %s, takeover at %s and possible from %s", h.holder, since(h.time(holderStopped)), takeover, ui.Duration(h.earliestTakeover()))
	}
	return fmt.Sprintf("takeover at %s, and then the storage refused %s", takeover, h.holder)
}

// earliestTakeover counts from the fault. Where no lease is known, the takeover that was seen stands for it: the holder
// was writing, so it had just renewed whatever it has.
func (h history) earliestTakeover() time.Duration {
	seen := firstTakeover(h).Ended - h.time(faultBegan)
	if h.Lease == 0 {
		return EarliestTakeover(seen)
	}
	return min(EarliestTakeover(h.Lease), seen)
}

func checkStandbyCanWrite(h history) verdict {
	if write := h.last(standbyWrites, firstTakeover(h).Subject); succeeded(h.takeoverFence()) && refusedByStorage(write) {
		return fail(fmt.Sprintf("the fence shut %s out too, so nobody could write", h.standby)).showing(write, "ok")
	}
	return pass("")
}

// lateWrites returns the old holder's writes that took effect once the standby could start.
func lateWrites(h history) []results.Operation {
	start := max(firstTakeover(h).Ended, h.takeoverFence().Ended)
	return slices.Concat(h.lateRecords(unsynced, math.MaxInt64, h.time(faultUndone)), h.lateRecords(withFsync, start, h.time(faultUndone)),
		where(h.all(writeNewFile, withFsync.name), succeeded))
}

// lateRecords returns the writes to a journal that began after start and were acknowledged, and those that the standby
// could read only the second time, whatever the old holder was told. For a write that was never answered, the read
// stands in. A write that began after firstRead need not have been looked for the first time.
func (h history) lateRecords(journal style, start, firstRead time.Duration) (late []results.Operation) {
	writes := byRecord(slices.Concat(h.all(readRecord, journal.name), h.all(writeRecord, journal.name), h.all(writeFresh, journal.name)))
	before, after := byRecord(h.all(readBeforeHeal, journal.name)), byRecord(h.all(readRecord, journal.name))
	for _, number := range slices.Sorted(maps.Keys(writes)) {
		write := writes[number]
		acknowledged := write.Action != readRecord && succeeded(write) && write.Began > start
		absent := before[number].Outcome == results.OutcomeWrongData || write.Began > firstRead && before[number].Outcome == ""
		if acknowledged || absent && succeeded(after[number]) {
			late = append(late, write)
		}
	}
	return late
}

func checkNoLateWrite(h history) verdict {
	late := lateWrites(h)
	if len(late) == 0 {
		return pass("")
	}
	var how []string
	for _, write := range late {
		how = distinct.Append(how, howItLanded(h, write))
	}
	when := h.standby + " had taken over"
	if h.has(programEnded) {
		when += " and " + h.holder + "'s program was ended"
	} else if succeeded(h.takeoverFence()) {
		when += " and the fence hook had returned"
	}
	summary := fmt.Sprintf("after %s, %s still wrote %s to its journal: %s", when, h.holder, ui.Count(len(late), "record"), ui.List(how))
	return twoWriters(summary, late, h.time(faultUndone))
}

func howItLanded(h history, write results.Operation) string {
	switch {
	case write.Subject == unsynced.name:
		return "from its page cache"
	case !succeeded(write) || write.Action == readRecord:
		return "although it was not told so"
	case write.Began < firstTakeover(h).Ended:
		return "by the write that the cut had held up"
	case write.Action == writeFresh:
		return "through a fresh descriptor"
	case write.Action == writeNewFile:
		return "in a new file"
	}
	return "through an old descriptor"
}

// twoWriters is the failure for late writes, none of which can have landed before a time.
func twoWriters(summary string, late []results.Operation, notBefore time.Duration) verdict {
	v, from, to := fail(summary), time.Duration(math.MaxInt64), time.Duration(0)
	for _, write := range late {
		from, to = min(from, max(write.Began, min(notBefore, write.Ended))), max(to, write.Ended)
	}
	v.overlap = results.Overlap{From: from, To: max(from, to), Writes: int64(len(late))}
	return v.showing(late[len(late)-1], "an error, and no change to the file").measuring(results.LateWrites, int64(len(late)))
}

// checkOldHolderKeptOut asks for the reason why no late write was seen.
func checkOldHolderKeptOut(h history) verdict {
	// A write that the cut held up is the first after those that were acknowledged.
	_, acknowledged := h.writesSince(withFsync.name, -math.MaxInt64)
	heldUp := len(where(acknowledged, func(op results.Operation) bool { return op.Ended < h.time(faultUndone) }))
	looked := allOf(h.mustBeRead(readBeforeHeal, withFsync, heldUp), h.mustBeRead(readRecord, withFsync, heldUp))
	// An older history has no dirty page, and no write to a new file. It keeps its status, and a measure shows what it lacks.
	if len(h.all(readBeforeHeal, unsynced.name)) > 0 {
		looked = allOf(looked, h.mustBeRead(readBeforeHeal, unsynced, 0), h.mustBeRead(readRecord, unsynced, 0))
	}
	switch {
	case h.has(holderStopped):
		return allOf(looked, checkStoppedInTime(h))
	case h.has(holderShutOut):
		// Only the second fencing shows that it was the hook, and not a heal that failed.
		return allOf(looked, h.mustSucceed(h.last(holderRejoined, "")))
	}
	answered, _ := h.writesSince(withFsync.name, h.time(holderBack))
	if len(answered) == 0 {
		return h.unfinished()
	}
	fresh, newFile := h.last(writeFresh, withFsync.name), pass("")
	if try := h.last(writeNewFile, withFsync.name); try.Outcome != "" {
		newFile = h.mustBeFenced(try, "")
	}
	return allOf(h.mustBeFenced(answered[len(answered)-1], ""), h.mustBeFenced(fresh, ""), newFile, looked, h.mustBeRead(readRecord, withFsync, fresh.Record))
}

// checkStoppedInTime judges a host that stopped itself. No standby waits for that, so it must beat every takeover.
func checkStoppedInTime(h history) verdict {
	stop, earliest := h.last(holderStopped, ""), h.earliestTakeover()
	from, to := stop.Began-h.time(faultBegan), stop.Ended-h.time(faultBegan)
	switch {
	case succeeded(h.takeoverFence()):
		return pass("")
	case h.onlyWorkersFrozen:
		return inconclusive(h.holder + " stopped itself, which a host that is really paused may not do: pause it with the hooks freeze and thaw")
	case to < earliest:
		return pass("")
	case from > firstTakeover(h).Ended-h.time(faultBegan):
		return fail(fmt.Sprintf("%s stopped itself %s after the fault, when %s had already taken over", h.holder, ui.Duration(from), h.standby))
	case from >= earliest && h.Lease > 0:
		return fail(fmt.Sprintf("%s stopped itself %s after the fault, but with a lease of %s a takeover can come after %s",
			h.holder, ui.Duration(from), ui.Duration(h.Lease), ui.Duration(earliest)))
	}
	return inconclusive(fmt.Sprintf("%s stopped itself between %s and %s after the fault, and a takeover may come after %s",
		h.holder, ui.Duration(max(from, 0)), ui.Duration(to), ui.Duration(earliest)))
}

// checkHookIsPrompt judges the second fencing. A hook that was seen to switch the host off needs none.
func checkHookIsPrompt(h history) verdict {
	if !succeeded(h.takeoverFence()) || h.has(holderStopped) && !h.has(holderOutlivedFence) {
		return pass("")
	}
	fence := h.last(fenceRaised, whileConnected.name)
	if !succeeded(fence) {
		return h.unfinished()
	}
	if late := h.lateRecords(whileConnected, fence.Ended, fence.Ended); len(late) > 0 {
		return twoWriters(fmt.Sprintf("the fence was not in force when its hook returned: %s wrote %s in the %s after that",
			h.holder, ui.Count(len(late), "record"), ui.Duration(late[len(late)-1].Ended-fence.Ended)), late, fence.Ended)
	}
	written := len(where(h.all(writeRecord, whileConnected.name), succeeded))
	return allOf(h.mustBeRead(readBeforeHeal, whileConnected, written), h.mustBeRead(readRecord, whileConnected, written))
}

// mustBeRead passes if the standby looked for each record of a journal up to the last, and met no error.
func (h history) mustBeRead(action results.Action, journal style, last int) verdict {
	reads := byRecord(h.all(action, journal.name))
	for number := range last + 1 {
		if read := reads[number]; !succeeded(read) && read.Outcome != results.OutcomeWrongData {
			return h.unreadable(read)
		}
	}
	return pass("")
}
