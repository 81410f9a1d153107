package fault

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/results"
)

// flaps is the number of cuts.
const flaps = 4

func init() {
	declare(Fault{
		Kind: results.Flap, Rank: 5,
		Risk:       "Every mount of that server on the holder stalls at each cut.",
		Assumption: "several short cuts in a row lose no more than one does",
		Make:       cutHook, Undo: healHook,
		Builtin: firewallFault{
			verb: "flap", warning: "The flap cuts %s off from %s, briefly, " + ui.Count(flaps, "time") + ". These mounts will stall there, and may lose their locks:",
		}.plan,
		NeedsLock: true, waits: 3*flaps + 1, journals: 2,
		rehearse: (*rehearsal).flap,
		Probes: []Probe{{
			Name: "kept-across-flap", BearsOn: topic.Exclusion, PerAPI: true, Level: results.Core,
			Twin: "kept-across-brief-partition", check: checkFlap,
			Claim: "short cuts in a row lose nothing",
			Calls: "A is cut off " + ui.Count(flaps, "time") + ", each as briefly as in kept-across-brief-partition, and again as soon as it has written. " +
				"B is never granted, no write fails, and A still writes to the locked file. Records the longest stall.",
			Matters: "Every master behind a bad cable, or a switch that is changing its routes.",
		}},
	})
}

// oneFlap lasts from a cut to its heal.
const oneFlap results.Action = "flap"

func (r *rehearsal) flap() {
	r.history.Length = r.briefLength()
	locks, j, invalid := r.cut()
	began := r.sofar().time(faultBegan)
	r.origin = began
	for n := 1; n <= flaps; n++ {
		if n > 1 {
			began, invalid = r.stall(locks, j)
		}
		r.note(began, results.EventFault, r.holder, fmt.Sprintf("%s was cut off, %d of %d", r.holder, n, flaps))
		healed := r.endBriefCut(began, j, invalid)
		r.record(results.Operation{Action: oneFlap, Began: began, Ended: healed, Outcome: results.OutcomeOK})
		r.note(r.now(), results.EventResumed, r.holder, r.holder+" reached the storage again")
	}
	r.stopWriting()
	r.handOver(locks)
}

func checkFlap(h history) verdict {
	cuts := h.all(oneFlap, "")
	if len(cuts) < flaps || !h.has(writesStopped) {
		return h.unfinished()
	}
	_, stall := h.longestStall(withFsync.name, h.time(faultBegan), h.time(writesStopped))
	shown := pass(fmt.Sprintf("%d cuts in a row lost nothing, and the longest stall was %s", len(cuts), ui.Duration(stall)))
	var longest time.Duration
	for i, cut := range cuts {
		longest = max(longest, cut.Ended-cut.Began)
		if !slices.ContainsFunc(h.all(writeRecord, withFsync.name), func(write results.Operation) bool {
			return write.Began < cut.Ended && write.Ended > cut.Began && h.heldUp(write)
		}) {
			shown = inconclusive(fmt.Sprintf("nothing proves cut %d: the control channel stalled, and the holder's own writes did not", i+1))
		}
	}
	if h.byHand {
		longest = stall // only the stall shows how long a person took
	}
	return checkNothingLost(h, "a row of short cuts", longest, stall, shown)
}
