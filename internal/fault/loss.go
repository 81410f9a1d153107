package fault

import (
	"fmt"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/results"
)

// lossPercent is the share that the firewall drops in each direction. With much more, TCP's back-off
// would now and then outlast a short lease on sound storage.
const lossPercent = 5

func init() {
	declare(Fault{
		Kind: results.Loss, Rank: 6,
		Risk:       "Every mount of that server on the holder slows down.",
		Assumption: "lost packets only slow the storage down",
		Make:       Hook{"start-loss", "start dropping some of the packets between %s and the storage now"},
		Undo:       Hook{"stop-loss", "stop dropping the packets of %s now"},
		Builtin: firewallFault{
			verb: "drop packets", lossPercent: lossPercent,
			warning: fmt.Sprint("The loss drops ", lossPercent, " in 100 packets ") + "between %s and %s. These mounts will be slow there, and may lose their locks:",
		}.plan,
		NeedsLock: true, waits: 6, journals: 2,
		rehearse: (*rehearsal).losePackets,
		Probes: []Probe{{
			Name: "kept-across-loss", BearsOn: topic.Exclusion, PerAPI: true, Level: results.Core,
			Twin: "kept-across-brief-partition", check: afterLoss(checkKeptAcrossLoss),
			Claim: "packet loss costs no lock, and no write fails",
			Calls: fmt.Sprintf("A holds the lock and writes records while %d%% of its packets are dropped, for one and a half leases, and at least 10 s. ", lossPercent) +
				"B is never granted, no write fails, and A still writes to the locked file. Records the longest stall.",
			Matters: "Every master on a congested or faulty network.",
			Causes:  "A soft mount with a short timeout, NFS over UDP, or a server that drops locks with the connection.",
			Advice:  "Mount with hard, over TCP.",
		}, {
			Name: "fs.durable-across-loss", BearsOn: topic.Durability, Level: results.Core,
			Twin: "fs.durable-across-host-crash", check: afterLoss(durable(withFsync)),
			Claim:   "the standby reads every record that was acknowledged while packets were lost",
			Calls:   "A writes and syncs numbered records through the loss. B reads those that were acknowledged.",
			Matters: "Every store.",
			Causes:  "A client that gives up on a write, and does not report it at fsync.",
			Advice:  "Mount with hard, over TCP.",
		}},
	})
}

// packetsDropped marks that the firewall's counter rose while the loss was meant to be in effect.
const packetsDropped results.Action = "packets-dropped"

func (r *rehearsal) losePackets() {
	r.history.Length = min(max(r.Seconds(10), r.history.Lease*3/2), r.Timeout)
	locks, j := r.startLocks(""), r.startJournals(onHolder, withFsync)[0]
	r.warmUp(1, j)
	dropped := r.Injector.Dropped
	if dropped == nil {
		dropped = func() int64 { return 0 }
		r.learnUsualSpeed()
	}
	asked := r.inject()
	if !r.await("packets to be lost", r.effectLimit()+r.Seconds(5), func() bool { return dropped() > 0 || r.sofar().slowedSince(asked) }) {
		r.Inconclusive(fmt.Sprintf("the loss did not happen: no dropped packet was counted, and %s's writes were no slower", r.holder))
	}
	r.origin = r.mark(faultBegan, r.now())
	r.note(r.origin, results.EventFault, r.holder, r.holder+" was losing packets")
	before := dropped()
	r.await("the end of the loss", r.history.Length, func() bool { return false })
	ended := "the loss ended"
	if count := dropped(); count > before {
		r.mark(packetsDropped, r.now())
		ended += ", after at least " + ui.Count(count, "dropped packet")
	}
	r.awaitWrites(j, r.heal(outage{ended: ended}))
	r.stopWriting()
	r.readAcknowledged(r.NewProcess(onStandby), j)
	r.handOver(locks)
}

// learnUsualSpeed sets MinStall to what a write takes if it meets a retransmission, for which Linux
// waits at least 200 ms (TCP_RTO_MIN).
func (r *rehearsal) learnUsualSpeed() {
	r.await(r.holder+"'s usual speed", r.Seconds(5), func() bool { return false })
	var slowest time.Duration
	for _, write := range r.sofar().all(writeRecord, withFsync.name) {
		slowest = max(slowest, write.Took)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.MinStall = slowest + r.Seconds(0.15)
}

// slowedSince reports whether several writes, and at least one in twenty, failed or took MinStall on the
// holder's own clock. Any disk has a slow write now and then.
func (h history) slowedSince(since time.Duration) bool {
	answered, _ := h.writesSince(withFsync.name, since)
	slow := where(answered, func(write results.Operation) bool { return !succeeded(write) || write.Took >= h.MinStall })
	return len(slow) >= max(3, len(answered)/20)
}

// afterLoss lets a checker pass only if the loss went on after it was first seen.
func afterLoss(check checker) checker {
	return func(h history) verdict {
		if !h.has(faultUndone) || !h.has(writesStopped) {
			return h.unfinished()
		}
		v := check(h)
		if v.status == results.Pass && !h.has(packetsDropped) && !h.slowedSince(h.time(faultBegan)) {
			return inconclusive(fmt.Sprintf("the loss did not last: no more dropped packets were counted, and %s's writes were no slower", h.holder))
		}
		return v
	}
}

func checkKeptAcrossLoss(h history) verdict {
	_, stall := h.longestStall(withFsync.name, h.time(faultBegan), h.time(writesStopped))
	// However long the loss lasts, only a stall can excuse the storage.
	return checkNothingLost(h, "packet loss", 0, stall,
		pass(fmt.Sprintf("%s of packet loss cost nothing, and the longest stall was %s", ui.Duration(h.Length), ui.Duration(stall))))
}
