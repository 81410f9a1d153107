package fault

import (
	"fmt"
	"strconv"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/results"
)

func init() {
	declare(Fault{
		Kind: results.LongPartition, Rank: 7,
		Risk:       "As for a partition, but for minutes. Programs that use a soft mount of that server on the holder get I/O errors.",
		Assumption: "a cut that outlasts the mount's timeout ends as a shorter one does",
		Make:       cutHook, Undo: healHook,
		Builtin: firewallFault{
			verb: "partition", warning: "The long partition cuts %s off from %s for minutes. These mounts will stall there or give I/O errors, and lose their locks:",
		}.plan,
		LosesHolder: true, StandsFor: results.Partition,
		NeedsLock: true, waits: 14, journals: 2,
		unfit: timeoutTooShort, rehearse: (*rehearsal).cutPastTimeout,
		Probes: []Probe{{
			Name: "takeover-after-long-partition", BearsOn: topic.Takeover, PerAPI: true, Level: results.Core,
			Twin: "takeover-after-partition", check: afterLongCut(checkTakeoverAfterCut),
			Claim:   "with the holder cut off for longer than its mount's timeout, the standby gets the lock",
			Calls:   "A holds the lock and writes records, and is cut off until a write fails or the mount's timeout has passed. B polls until --fault-timeout. Records the time.",
			Matters: "Every standby.",
		}, readersProbe("long-partition", "partition", afterLongCut(checkTakeoverAfterCut)), {
			Name: "fenced-after-long-partition", BearsOn: topic.Fencing, PerAPI: true, Level: results.Core,
			Twin: "fenced-after-partition", check: afterLongCut(afterTakeover(checkLockFileFenced)),
			Claim: "after a long cut and a takeover, the old holder cannot write to the locked file",
			Calls: "Those of fenced-after-partition, after the long cut.",
		}, {
			Name: "fs.fenced-after-long-partition", BearsOn: topic.Fencing, Level: results.Standard,
			Twin: "fs.fenced-after-partition", check: afterLongCut(afterTakeover(checkJournalFenced)),
			Claim:   "after a long cut and a takeover, the old holder cannot write to other files either",
			Calls:   "Those of fs.fenced-after-partition, after the long cut. A goes on writing after an error.",
			Matters: "Brokers that count on a soft mount to stop the old master.",
			Causes:  "A soft mount fails calls only while the server is away. NFSv4 then fails I/O only on the file whose lock was lost.",
		}, {
			Name: "fs.durable-across-long-partition", BearsOn: topic.Durability, Level: results.Core,
			Twin: "fs.durable-across-host-crash", check: afterLongCut(durable(withFsync)),
			Claim:   "the standby reads every record that was acknowledged before a long cut, or after it",
			Calls:   "A writes and syncs numbered records through the cut and the heal. B reads those that were acknowledged.",
			Matters: "Every store on a soft mount.",
			Causes:  "A client that gives up on a write, and does not report it at fsync.",
			Advice:  "Mount with hard.",
		}, {
			Name: "fs.writes-wait-in-long-partition", BearsOn: topic.Features, Level: results.Trait,
			check:   afterLongCut(checkWritesWait),
			Claim:   "writes wait through a long cut, and do not fail",
			Calls:   "A writes and syncs numbered records while it is cut off. Says which error came first, and when.",
			Matters: "Artemis, which wants an error so that it stops, and PostgreSQL, which must not get one.",
			Causes:  "A soft mount gives up after its timeout.",
			Advice:  "Choose hard or soft as the application's vendor says.",
		}},
	})
}

// mountTimeout returns the seconds after which a soft mount with these options may give up.
func mountTimeout(host results.Host) float64 {
	option := func(name string, otherwise int) int {
		text, _ := host.Option(name)
		if value, err := strconv.Atoi(text); err == nil && value >= 0 {
			return value
		}
		return otherwise
	}
	if hostinfo.SMB(host) {
		return 3 * float64(option("echo_interval", 60)) // server_unresponsive, in fs/smb/client/connect.c
	}
	// timeo is in tenths of a second. The defaults are those of nfs(5), and the sums those of xprt_calc_majortimeo.
	timeo, retrans := float64(option("timeo", 600))/10, option("retrans", 2)
	if proto, _ := host.Option("proto"); proto == "udp" || proto == "udp6" {
		return min(timeo*float64(int(1)<<min(retrans, 16)), 60)
	}
	return timeo * float64(retrans+1)
}

func timeoutTooShort(site Site) error {
	needed := time.Duration(mountTimeout(site.Holder.Facts()) * float64(time.Second))
	if site.Timeout >= needed {
		return nil
	}
	return ui.WithHint(fmt.Errorf("--fault %s must outlast the mount's timeout of %s, and --fault-timeout is %s", results.LongPartition, ui.Duration(needed), ui.Duration(site.Timeout)),
		"add --fault-timeout "+(2*needed).String())
}

func (r *rehearsal) cutPastTimeout() {
	holder := r.Holder.Facts()
	r.history.Length = r.Seconds(mountTimeout(holder))
	_, soft := holder.Option("soft")
	if _, softerr := holder.Option("softerr"); soft || softerr {
		// An NFSv4 request that was sent does not time out while TCP looks connected (rpc_check_timeout),
		// and TCP takes as long again to give up.
		r.history.Length *= 2
	}
	j := r.cutUntilTakeover(cutOff, func([]lockFile, *journal) {
		r.await("the mount's timeout", r.origin+min(r.history.Length, r.Timeout)-r.now(), func() bool {
			h := r.sofar()
			return len(h.failedInCut(r.now())) > 0 || h.lastAcknowledged() > r.origin+h.MinStall
		})
	})
	// The test of fencing reads the records, but it needs a takeover.
	if !r.sofar().has(writesStopped) {
		r.stopWriting()
		r.readAcknowledged(r.NewProcess(onStandby), j)
	}
}

// failedInCut returns the writes that the storage failed between the cut and a time.
func (h history) failedInCut(until time.Duration) []results.Operation {
	began := h.time(faultBegan)
	return where(h.all(writeRecord, withFsync.name), func(write results.Operation) bool {
		return write.Ended > began && write.Ended < until && (write.Outcome == results.OutcomeFailed || write.Outcome == results.OutcomeUnreachable)
	})
}

// afterLongCut lets a checker pass only if the cut held up the holder's writes until they failed, or for the whole Length.
func afterLongCut(check checker) checker {
	return func(h history) verdict {
		v, healed := check(h), h.time(faultUndone)
		switch lasted := healed - h.time(faultBegan); {
		case v.status != results.Pass:
			return v
		case !h.has(faultUndone):
			return h.unfinished()
		case lasted < h.Length && len(h.failedInCut(healed)) == 0:
			return inconclusive(fmt.Sprintf("no write failed in a cut of %s, and this mount can take %s to give up: raise --fault-timeout", ui.Duration(lasted), ui.Duration(h.Length)))
		case h.keptAway():
			return v // its last write was never answered
		case !h.stalled(writeRecord) && !h.has(holderBack):
			return h.unfinished() // the write that would show the cut is still waiting
		}
		return allOf(checkHolderStalled(h), v)
	}
}

func checkWritesWait(h history) verdict {
	if !h.has(faultUndone) {
		return h.unfinished()
	}
	began, healed := h.time(faultBegan), h.time(faultUndone)
	if failed := h.failedInCut(healed); len(failed) > 0 {
		return fail(fmt.Sprintf("a write failed with %s, %s after the cut", lastStep(failed[0]).Result, ui.Duration(failed[0].Ended-began))).showing(failed[0], "no answer until the heal")
	}
	return pass("no write failed in a cut of " + ui.Duration(healed-began))
}
