package fault

import (
	"context"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/linux"
	"locktrial/results"
)

func init() {
	declare(Fault{
		Kind: results.Freeze, Rank: 4,
		Risk:       "As for a partition. With hooks, everything on the holder pauses.",
		Assumption: "a host that pauses is fenced before another takes over",
		Make:       Hook{"freeze", "pause %s now"},
		Undo:       Hook{"thaw", "let %s run again now"},
		Builtin: firewallFault{
			verb: "freeze", warning: "The freeze stops our own processes on %s, and cuts it off from %s. These mounts will stall there, and lose their locks:",
		}.plan,
		LosesHolder: true, StandsFor: results.Partition,
		NeedsLock: true, waits: 14, journals: 2,
		rehearse: (*rehearsal).freeze,
		Probes: []Probe{{
			Name: "takeover-after-freeze", BearsOn: topic.Takeover, PerAPI: true, Level: results.Core,
			Twin: "takeover-after-partition", check: checkTakeoverAfterFreeze,
			Claim:   "with the holder paused, the standby gets the lock",
			Calls:   "A holds the lock and writes records, and is paused. B polls until --fault-timeout. Records the time.",
			Matters: "Every standby whose master runs in a VM, which a snapshot or a migration can pause.",
		}, readersProbe("freeze", "partition", checkTakeoverAfterFreeze), {
			Name: "fenced-after-freeze", BearsOn: topic.Fencing, PerAPI: true, Level: results.Core,
			Twin: "fenced-after-partition", check: afterTakeover(checkLockFileFenced),
			Claim: "after a takeover, the thawed holder cannot write to the locked file",
			Calls: "Those of fenced-after-partition, after the thaw.",
		}, {
			Name: "fs.fenced-after-freeze", BearsOn: topic.Fencing, Level: results.Standard,
			Twin: "fs.fenced-after-partition", check: afterTakeover(checkJournalFenced),
			Claim:   "after a takeover, the thawed holder cannot write to other files either",
			Calls:   "Those of fs.fenced-after-partition, after the thaw.",
			Matters: "Every broker. A paused master cannot run its keep-alive, and wakes in the middle of a write.",
		}},
	})
}

// clockStopped marks that the holder's clock missed most of the freeze, which only a pause of the host explains.
const clockStopped results.Action = "holder-clock-stopped"

func (r *rehearsal) freeze() {
	behind, known := r.clockLag()
	r.cutUntilTakeover(outage{"was frozen", r.holder + " was thawed"}, func(locks []lockFile, j *journal) {
		if r.Injector.Method != byFirewall {
			return
		}
		// SIGSTOP alone loses no lease, since the kernel renews it (nfs4_schedule_state_renewal). It follows
		// the cut, because only a process that runs can show that the cut stalls its writes.
		r.stopped = append(r.stopped, j.file.Process)
		for _, l := range locks {
			r.stopped = append(r.stopped, l.holder.Process)
		}
		for _, p := range r.stopped {
			p.Signal(linux.SIGSTOP)
		}
	})
	h := r.sofar()
	if now, answered := r.clockLag(); known && answered && now-behind > (h.time(faultUndone)-h.time(faultBegan))/2 {
		r.mark(clockStopped, r.now())
	}
}

// clockLag returns how far the holder's uptime is behind the rehearsal's clock.
func (r *rehearsal) clockLag() (lag time.Duration, answered bool) {
	ctx, cancel := context.WithTimeout(r.Context(), r.Seconds(10))
	defer cancel()
	// Every ping tells the agent anew how long to wait for the next, and that must outlast the freeze.
	asked := r.now()
	reply, err := r.Holder.Ask(ctx, protocol.AgentRequest{Op: protocol.Ping, Timeout: Find(results.Freeze).Longest(r.Timeout)})
	return asked - reply.Uptime, err == nil && reply.Uptime > 0
}

func checkTakeoverAfterFreeze(h history) verdict {
	v := checkTakeover(h, "a frozen holder")
	// A takeover is itself proof of the freeze. Without one, the holder's clock or its writes must show it.
	if v.status == results.Fail && !h.has(clockStopped) {
		return allOf(checkHolderStalled(h), v)
	}
	return v
}
