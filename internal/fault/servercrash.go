package fault

import (
	"context"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

func init() {
	declare(Fault{
		Kind: results.ServerCrash, Rank: 3,
		Risk:       "Every client stalls, and an async export loses other people's data too.",
		Assumption: "the storage keeps locks and synced data when its server restarts",
		Make:       Hook{"crash-server", "cut the power of %s now"},
		Undo:       Hook{"restore-server", "power %s on again now"},
		OnServer:   true, waits: 6, journals: 5,
		rehearse: (*rehearsal).crashServer,
		Probes: []Probe{{
			Name: "kept-across-server-crash", BearsOn: topic.Exclusion, PerAPI: true, Level: results.Core,
			check:   crash.shown(checkKeptAcrossRestart),
			Claim:   "a lock outlives a crash of the server, and no write fails",
			Calls:   "A holds the lock while the server crashes and returns. B polls until it can lock a free file again, and is never granted. No write of A fails. Records the outage: until A writes again, and B can open and lock a new file.",
			Matters: "Every master, at each reboot or takeover of the filer.",
			Causes:  "A server that forgets its clients or has no grace period; on NFSv3, a lost reboot notice from rpc.statd. A soft mount, whose writes give up before the server is back.",
			Advice:  "Keep the server's /var/lib/nfs on stable storage that moves with the service, and let it reach rpc.statd on the clients. Mount with hard.",
		}, {
			Name: "fs.stable-across-server-crash", BearsOn: topic.Features, Level: results.Standard,
			check:   crash.shown(crash.checkStable),
			Claim:   "an idle locked file keeps its mtime and inode across a crash of the server, and its descriptor stays valid",
			Calls:   "A asks the server about the file, by name and by descriptor, before and after.",
			Matters: "The keep-alive of ActiveMQ and Artemis, which would stop the master at each failover of the filer.",
			Causes:  "An export whose fsid changes, or times that were only in the server's memory.",
			Advice:  "Give the export a fixed fsid, the same on each head, and export with sync.",
		}, {
			Name: "fs.durable-across-server-crash", BearsOn: topic.Durability, Level: results.Core,
			check:   crash.shown(durable(withFsync, withOSync, withDirect, asFiles)),
			Claim:   "every acknowledged record and created file outlives a crash of the server",
			Calls:   "A writes records with fsync, O_SYNC and O_DIRECT, and creates files, until its I/O stalls. B first reads them after the restart.",
			Matters: "Every store. A broker has told its producers that these messages are safe.",
			Causes:  "An async export, strict sync = no in Samba, sync=disabled in ZFS, or a write cache without a battery.",
			Advice:  "Export with sync, and check each cache between the server and its disks.",
		}, {
			Name: "fs.direct-durable-across-server-crash", BearsOn: topic.Durability, Level: results.Standard,
			check:   crash.shown(durable(directAlone)),
			Claim:   "every completed direct write outlives a crash of the server, with no sync",
			Calls:   directCalls + " until its I/O stalls. B first reads them after the restart.",
			Matters: directMatters,
			Causes:  "O_DIRECT passes by the client's cache only. An async export, Samba and a disk with a write cache all keep the data in memory.",
			Advice:  directAdvice,
		}},
	})
}

const (
	// serverBack marks that the standby could open and lock a new file again.
	serverBack results.Action = "server-back"
	// lockNewFile is the standby's workload: it creates, locks, syncs and removes a file.
	lockNewFile results.Action = "standby-lock-new-file"
	// What became of the TCP connections that both hosts had with the server. Neither is marked if they had none.
	connectionsKept  results.Action = "connections-kept"
	connectionsEnded results.Action = "connections-ended"
	// The holder asks the server about an idle locked file, as a broker's keep-alive does.
	statsDescriptor results.Action  = "holder-fstat"
	statsName       results.Action  = "holder-stat"
	idleFile        results.Subject = "idle"
)

// acrossRestart is the journals that the holder writes while the server restarts.
var acrossRestart = []style{withFsync, withOSync, withDirect, asFiles, directAlone}

// restart has the words for a fault that takes the server away and brings it back.
type restart struct{ name, missed string }

var crash = restart{"the server's crash", "the server did not crash"}

func (r *rehearsal) crashServer() {
	r.Fault.Note = "A client sees a server's crash as a stall and a new connection, and cannot tell a power cut from a clean restart: " +
		"the records prove durability only if the power was really cut."
	r.restartServer(crash, func() {})
}

// restartServer records what the holder keeps across a restart. It calls meanwhile before the undo.
func (r *rehearsal) restartServer(words restart, meanwhile func()) {
	locks := r.startLocks("")
	idle := r.NewProcess(onHolder).Create("idle", 0)
	idle.TryLock(scene.Write, scene.Whole).Make() // broken locking is for other probes to report
	idle.WriteSynced(holdersMark, 0)
	written := r.now()
	// These start now, since a worker could not enter a directory that the crash has lost.
	reader := r.NewProcess(onStandby)
	r.startNewFiles()
	journals := r.startJournals(onHolder, acrossRestart...)
	r.warmUp(2, journals...)
	r.Sleep(written + r.TimesSettle() - r.now())
	byName := call.Request{Op: call.Stat, Path: idle.Name, Fresh: true}
	r.do(newTask(holderStats, idleFile, idle.Process, byName))
	before := [2]protocol.Connections{r.connections(r.Holder), r.connections(r.Standby)}

	// A hook may return only when the server is back, so a stall that is over counts too.
	asked := r.inject()
	stalled := func(j *journal) bool {
		h := r.sofar()
		_, stall := h.longestStall(j.name, asked, r.now())
		return stall >= h.MinStall
	}
	r.await(r.holder+"'s writes to stall", r.effectLimit()+r.sofar().MinStall, func() bool {
		return !slices.ContainsFunc(journals, func(j *journal) bool { return !stalled(j) })
	})
	// A client's cache may go on acknowledging some kinds of write, which makes them the ones to read back.
	first := slices.IndexFunc(journals, stalled)
	if first < 0 {
		r.Inconclusive(fmt.Sprintf("%s: %s's writes never stalled", words.missed, r.holder))
	}
	meanwhile()
	r.origin, _ = r.sofar().longestStall(journals[first].name, asked, r.now())
	r.note(r.origin, results.EventLastWrite, r.holder, r.holder+"'s last write was acknowledged")
	r.note(r.mark(faultBegan, r.origin), results.EventFault, "", "the server stopped answering")
	text := "the server was restored"
	if r.Injector.Method == byHand {
		text = "the restore was asked for"
	}
	r.note(r.undo(), results.EventHeal, "", text)

	back := r.awaitServer()
	r.note(back, results.EventNote, r.standby, "the server took new requests again")
	if !r.await(r.holder+" to write again", r.Timeout, func() bool {
		h := r.sofar()
		return !slices.ContainsFunc(journals, func(j *journal) bool { answered, _ := h.writesSince(j.name, back); return len(answered) == 0 })
	}) {
		r.Inconclusive(fmt.Sprintf("%s's writes did not return within %s of the server's", r.holder, ui.Duration(r.Timeout)))
	}
	r.stopWriting()
	r.compareConnections(before, [2]protocol.Connections{r.connections(r.Holder), r.connections(r.Standby)})
	from, stall := r.sofar().longestStall(journals[first].name, r.origin, r.now())
	r.note(from+stall, results.EventResumed, r.holder, r.holder+"'s writes returned again")
	r.do(newTask(statsDescriptor, idleFile, idle.Process, call.Request{Op: call.Stat, File: idle.Handle, Fresh: true}))
	r.do(newTask(statsName, idleFile, idle.Process, byName))
	r.handOver(locks)
	// This comes last, since a read of data that the crash has lost may never return.
	r.readAcknowledged(reader, journals...)
}

// startNewFiles has the standby lock one new file after another, as a program that is starting would.
func (r *rehearsal) startNewFiles() {
	p := r.NewProcess(onStandby)
	r.repeat(r.Seconds(0.2), func(ctx context.Context) bool {
		file, create := p.NewFile(r.FreshName("free"), call.Create)
		requests := []call.Request{create}
		for _, api := range r.APIs {
			requests = append(requests, tryLock(file.Using(api)), unlock(file.Using(api)))
		}
		requests = append(requests, file.Request(call.Fsync), file.Request(call.Close), call.Request{Op: call.Unlink, Path: file.Name})
		op, err := r.attempt(ctx, newTask(lockNewFile, "", p, requests...))
		if err == nil {
			r.record(op)
		}
		return err == nil
	})
}

// firstServed returns when the standby first locked a new file that it had asked for after a time.
// A server that has lost the whole directory is serving too.
func (h history) firstServed(after time.Duration) (at time.Duration, served bool) {
	for _, op := range h.all(lockNewFile, "") {
		if op.Began > after && (succeeded(op) || gave(op, linux.ESTALE, linux.ENOENT)) {
			return op.Ended, true
		}
	}
	return 0, false
}

// awaitServer waits until a free file can be locked. Before that a refusal would prove nothing: in
// its grace period a server refuses every new lock (RFC 8881, section 8.4.2.1).
func (r *rehearsal) awaitServer() time.Duration {
	restored := r.now()
	if !r.await("the server and its grace period", r.Timeout, func() bool { _, served := r.sofar().firstServed(restored); return served }) {
		r.Inconclusive(fmt.Sprintf("the server did not grant a free lock within %s of its restore", ui.Duration(r.Timeout)))
	}
	return r.mark(serverBack, r.now())
}

// compareConnections records whether both hosts lost their connections to one port of the server.
// A server that only paused, or a network that only dropped packets for a while, keeps them.
func (r *rehearsal) compareConnections(before, after [2]protocol.Connections) {
	seen, ended := false, false
	for _, c := range before[onHolder].Open {
		toIt := func(other protocol.Connection) bool { return other.Server == c.Server }
		if !slices.ContainsFunc(before[onStandby].Open, toIt) {
			continue
		}
		replaced := func(host int) bool {
			return after[host].Listed && connectionReplaced(before[host].Open, after[host].Open, toIt)
		}
		seen, ended = true, ended || replaced(onHolder) && replaced(onStandby)
	}
	if ended {
		r.mark(connectionsEnded, r.now())
	} else if seen {
		r.mark(connectionsKept, r.now())
	}
}

// connectionReplaced reports whether a host lost its connection to a server. Another mount's idle connection
// outlives a crash, since nothing tells it, so it is enough that one has ended and a new one was made.
func connectionReplaced(before, after []protocol.Connection, toServer func(protocol.Connection) bool) bool {
	old, current := where(before, toServer), where(after, toServer)
	kept := len(where(old, func(c protocol.Connection) bool { return slices.Contains(current, c) }))
	return kept == 0 || kept < len(old) && kept < len(current)
}

// shown lets a checker pass only if the server was seen to go away and come back.
func (words restart) shown(check checker) checker {
	return func(h history) verdict {
		if !h.has(serverBack) || !h.has(writesStopped) {
			return h.unfinished()
		}
		if !h.stalled(lockNewFile) {
			return inconclusive(fmt.Sprintf("%s: it went on serving %s", words.missed, h.standby))
		} else if h.has(connectionsKept) {
			return inconclusive(words.missed + ": it stalled, but the hosts' connections to it stayed open")
		}
		v := allOf(checkHolderStalled(h), check(h))
		if v.status == results.Pass && !h.has(connectionsEnded) {
			return inconclusive("only a stall suggests " + words.name + ": the hosts show no TCP connection to it that could have ended")
		}
		return v
	}
}

func checkKeptAcrossRestart(h history) verdict {
	began := h.time(faultBegan)
	var writes time.Duration
	for _, journal := range acrossRestart {
		_, stall := h.longestStall(journal.name, began, h.time(writesStopped))
		writes = max(writes, stall)
	}
	// A file that was asked for just before the crash may have been locked by then.
	served, found := h.firstServed(began + h.MinStall/2)
	if !found {
		return h.unfinished()
	}
	summary := fmt.Sprintf("the lock was kept; writes stalled for %s, and new opens and locks for %s", ui.Duration(writes), ui.Duration(served-began))
	return allOf(worstOf(checkKept(h, "the server's crash"), checkNoWriteFailed(h, "the server's crash")), pass(summary)).
		measuring(results.Stall, int64(max(writes, served-began)))
}

func (words restart) checkStable(h history) verdict {
	before := h.last(holderStats, idleFile)
	if !succeeded(before) {
		return h.unfinished()
	}
	same := func(after results.Operation) verdict {
		if gave(after, linux.ESTALE, linux.ENOENT) {
			return fail("an idle locked file was stale or gone after "+words.name).showing(after, "ok")
		} else if want := lastStep(before).Result; succeeded(after) && lastStep(after).Result != want {
			return fail("an idle locked file had another mtime or inode after "+words.name).showing(after, want)
		}
		return h.mustSucceed(after)
	}
	return allOf(same(h.last(statsDescriptor, idleFile)), same(h.last(statsName, idleFile)))
}
