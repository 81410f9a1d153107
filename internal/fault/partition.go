package fault

import (
	"fmt"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/results"
)

func init() {
	declare(Fault{
		Kind: results.Partition, Rank: 1,
		Risk:       "Every mount of that server on the holder stalls, and loses its NFSv4 locks.",
		Assumption: "a host that is cut off from the storage is fenced before another takes over",
		Make:       cutHook, Undo: healHook,
		Builtin:     firewallFault{verb: "partition", warning: "The partition cuts %s off from %s. These mounts will stall there, and lose their locks:"}.plan,
		LosesHolder: true,
		NeedsLock:   true, waits: 16, journals: 2,
		rehearse: func(r *rehearsal) {
			r.cutBriefly()
			r.nextHistory()
			r.cutUntilTakeover(cutOff, func([]lockFile, *journal) {})
		},
		Probes: []Probe{{
			Name: "takeover-after-partition", BearsOn: topic.Takeover, PerAPI: true, Level: results.Core,
			check:   checkTakeoverAfterCut,
			Claim:   "with the holder cut off from the storage, the standby gets the lock",
			Calls:   "A holds the lock and writes records, and is cut off. B polls until --fault-timeout. Records the time.",
			Matters: "Every standby: without it, a master's network fault stops the service until somebody steps in.",
			Causes:  "NFSv3 has no lease, and SMB servers keep a silent client's locks for as long as its connection seems open.",
			Advice:  "Use NFSv4, or fence the old master and then have the server free its locks: see locktrial explain fencing.",
		}, readersProbe("partition", "", checkTakeoverAfterCut), {
			Name: "fenced-after-partition", BearsOn: topic.Fencing, PerAPI: true, Level: results.Core,
			check:   afterTakeover(checkLockFileFenced),
			Claim:   "after a takeover, the old holder cannot write to the locked file",
			Calls:   "After the heal, and proof that A reaches the server again, A writes and syncs through its locked descriptor: while B holds the lock, after B has unlocked, and on a second file that B locked, wrote and left before the heal. All must fail, and B's bytes be intact.",
			Matters: "Programs that keep their data in the file that they lock: SQLite, bbolt, etcd.",
			Causes:  "recover_lost_locks=Y on NFSv4. NFSv3 and SMB clients do not learn that a lock is gone.",
			Advice:  "Set nfs.recover_lost_locks=N, and have the old master powered off before a takeover.",
		}, {
			Name: "fs.fenced-after-partition", BearsOn: topic.Fencing, Level: results.Standard,
			check: afterTakeover(checkJournalFenced),
			Claim: "after a takeover, the old holder cannot write to other files either",
			Calls: "A has a write in flight and a dirty page. It goes on writing its journal through the heal, and writes through a fresh descriptor and to a new file too. " +
				"B reads the journal before the heal and after it. Records how many writes were acknowledged after B's takeover, or landed after it. " +
				"A fence hook must be in force when it returns, and a host that stops itself must do so before the earliest takeover.",
			Matters: "ActiveMQ, Artemis, Qpid and Lucene, which lock one file and write to others. This is how an old master corrupts the journal.",
			Causes:  "NFSv4 fails I/O only on the file whose lock was lost.",
			Advice:  "Fence the old master: see locktrial explain fencing. A keep-alive shortens the overlap and does not close it.",
		}, {
			Name: "fs.loss-noticed", BearsOn: topic.Features, Level: results.Trait,
			check:   afterTakeover(checkLossNoticed),
			Claim:   "a stat of the lock file shows the old holder that another host has taken over",
			Calls:   "B writes and syncs the lock file when it takes over. After the heal A polls stat, then tries a read, F_GETLK and locking again. Records how soon it could know.",
			Matters: "The keep-alive of ActiveMQ, and of an Artemis primary from 2.29.",
			Causes:  "NFS caches attributes and names for 3 to 60 s by default.",
			Advice:  "If a program must see this promptly, shorten the cache (actimeo=, or lookupcache=positive for names), at a cost in speed.",
		}, {
			Name: "kept-across-brief-partition", BearsOn: topic.Exclusion, PerAPI: true, Level: results.Core, history: briefCut,
			check:   checkBriefCut,
			Claim:   "a brief cut loses nothing",
			Calls:   "A is cut off for a sixth of the lease and at most 10 s, or for 2 s where there is no lease. B is never granted, no write fails, and A still writes to the locked file. Records the stall.",
			Matters: "Every master, whenever a switch or a bond fails over.",
			Causes:  "A soft mount with a short timeout, or a server that drops locks with the connection.",
			Advice:  "Mount with hard, or lengthen timeo.",
		}},
	})
}

// briefCut is the history of the first cut. It has lock files of its own, so that a lock which is lost
// there does not look like a takeover.
const briefCut results.HistoryName = "brief"

func (r *rehearsal) cutBriefly() {
	r.history.Name, r.history.Length = briefCut, r.briefLength()
	locks, j, invalid := r.cut()
	began := r.sofar().time(faultBegan)
	r.endBriefCut(began, j, invalid)
	r.stopWriting()
	lasted, stall := briefCutTimes(r.sofar(), r.Injector.Method == byHand)
	r.note(began, results.EventNote, r.holder, fmt.Sprintf("a brief cut of %s stalled %s for %s", ui.Duration(lasted), r.holder, ui.Duration(stall)))
	r.handOver(locks)
}

// briefCutTimes returns how long the brief cut lasted, and the stall that it gave. When a person
// heals the cut, only the stall shows how long that took.
func briefCutTimes(h history, byHand bool) (lasted, stall time.Duration) {
	_, stall = h.longestStall(withFsync.name, h.time(faultBegan), h.time(writesStopped))
	if byHand {
		return stall, stall
	}
	return h.time(faultUndone) - h.time(faultBegan), stall
}

func checkBriefCut(h history) verdict {
	if !h.has(faultUndone) || !h.has(writesStopped) {
		return h.unfinished()
	}
	lasted, stall := briefCutTimes(h, h.byHand)
	return checkNothingLost(h, "a brief cut", lasted, stall, allOf(checkHolderStalled(h),
		pass(fmt.Sprintf("a cut of %s lost nothing, and stalled writes for %s", ui.Duration(lasted), ui.Duration(stall)))))
}

// checkNothingLost judges a fault that must cost neither a lock nor a write. It gives shown, which
// says whether the fault was in effect, unless something was lost.
func checkNothingLost(h history, fault string, lasted, stall time.Duration, shown verdict) verdict {
	if shown.status != results.Pass {
		return shown.measuring(results.Stall, int64(stall))
	}
	writes := checkNoWriteFailed(h, fault)
	v := allOf(checkKept(h, fault), writes, shown)
	// A hook may be slow, or return before the path is back. A loss after a long cut is no fault of the storage.
	if v.status == results.Fail && (lasted > 2*h.Length || h.Lease > 0 && writes.status == results.Pass && stall > h.Lease*2/3) {
		v.status = results.Inconclusive
		v.summary = fmt.Sprintf("the cut took effect for %s instead of %s, which is not brief: %s", ui.Duration(stall), ui.Duration(h.Length), v.summary)
	}
	return v.measuring(results.Stall, int64(stall))
}

func checkTakeoverAfterCut(h history) verdict {
	v := checkTakeover(h, "a holder that was cut off")
	// A takeover is itself proof of the cut. Without one, the holder's writes must show it.
	if v.status == results.Fail && h.has(holderBack) {
		return allOf(checkHolderStalled(h), v)
	}
	return v
}
