package fault

import (
	"fmt"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/ui"
	"locktrial/results"
)

var rolling = restart{"the rolling restart", "the node that serves these hosts did not restart"}

func init() {
	declare(Fault{
		Kind: results.RollingRestart, Rank: 8,
		Risk:       "Every client stalls each time that its node restarts.",
		Assumption: "the storage keeps locks and synced data when its nodes restart in turn",
		Make:       Hook{"restart-nodes", "restart the nodes of %s one after another now, and finish within --fault-timeout"},
		Undo:       Hook{"restore-nodes", "make sure that every node of %s is up"},
		OnServer:   true, waits: 7, journals: 5,
		rehearse: (*rehearsal).restartNodes,
		Probes: []Probe{{
			Name: "kept-across-rolling-restart", BearsOn: topic.Exclusion, PerAPI: true, Level: results.Core,
			Twin: "kept-across-server-crash", check: rolling.shown(checkKeptAcrossNodes),
			Claim:   "a lock outlives a rolling restart of the storage, and no write fails",
			Calls:   "Those of kept-across-server-crash, through all the restarts. Records the longest outage.",
			Matters: "Every master, at each upgrade of the storage.",
			Causes:  "A node that takes over an address without its clients' state, or a restart within the grace period of the one before.",
			Advice:  "Keep the clients' state on storage that all nodes share, and give the cluster one grace period.",
		}, {
			Name: "fs.stable-across-rolling-restart", BearsOn: topic.Features, Level: results.Standard,
			Twin: "fs.stable-across-server-crash", check: rolling.shown(rolling.checkStable),
			Claim:   "an idle locked file keeps its mtime and inode across a rolling restart, and its descriptor stays valid",
			Calls:   "A asks the server about the file, by name and by descriptor, before and after.",
			Matters: "The keep-alive of ActiveMQ and Artemis, which would stop the master at each upgrade of the storage.",
			Causes:  "An export whose fsid differs between the nodes.",
			Advice:  "Give the export a fixed fsid, the same on each node.",
		}, {
			Name: "fs.durable-across-rolling-restart", BearsOn: topic.Durability, Level: results.Core,
			Twin: "fs.durable-across-server-crash", check: rolling.shown(durable(withFsync, withOSync, withDirect, asFiles)),
			Claim:   "every acknowledged record and created file outlives a rolling restart",
			Calls:   "A writes records with fsync, O_SYNC and O_DIRECT, and creates files, through all the restarts. B then reads them.",
			Matters: "Every store.",
			Causes:  "A node that acknowledges data which the other nodes do not have yet.",
			Advice:  "Export with sync, and replicate synchronously.",
		}, {
			Name: "fs.direct-durable-across-rolling-restart", BearsOn: topic.Durability, Level: results.Standard,
			Twin: "fs.direct-durable-across-server-crash", check: rolling.shown(durable(directAlone)),
			Claim:  "every completed direct write outlives a rolling restart, with no sync",
			Calls:  directCalls + " through all the restarts. B then reads them.",
			Causes: "O_DIRECT passes by the client's cache only, and a node may keep the data in its memory.",
		}},
	})
}

func (r *rehearsal) restartNodes() {
	r.Fault.Note = "A client sees only the restarts of the node that serves it, as a stall and a new connection. " +
		"A clean restart does not show that the records would outlive a power cut."
	r.restartServer(rolling, func() {
		// A hook returns after the last node. Nothing tells when a person has finished.
		if r.Injector.Method == byHand {
			r.await("the other nodes to restart", r.Timeout, func() bool { return false })
		}
	})
}

// pauses returns how often an operation did not succeed for MinStall, and the longest time between two that did.
func (h history) pauses(action results.Action, subject results.Subject) (count int, longest time.Duration) {
	done := append(where(h.all(action, subject), succeeded), h.last(writesStopped, ""))
	for i := 1; i < len(done); i++ {
		gap := done[i].Ended - done[i-1].Ended
		if longest = max(longest, gap); gap >= h.MinStall {
			count++
		}
	}
	return count, longest
}

func checkKeptAcrossNodes(h history) verdict {
	count, writes := h.pauses(writeRecord, withFsync.name)
	_, locks := h.pauses(lockNewFile, "")
	summary := fmt.Sprintf("the lock was kept through %s; the longest was %s for writes, and %s for new opens and locks",
		ui.Count(count, "stall"), ui.Duration(writes), ui.Duration(locks))
	return allOf(worstOf(checkKept(h, rolling.name), checkNoWriteFailed(h, rolling.name)), pass(summary)).
		measuring(results.Stall, int64(max(writes, locks)))
}
