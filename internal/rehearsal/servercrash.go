package rehearsal

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/plain"
	"locktrial/internal/scene"
	"locktrial/results"
)

func (r *rehearsal) serverCrash() {
	r.Fault.Note = "A client sees a server's crash only as a stall, and cannot tell a power cut from a clean restart: " +
		"the records prove durability only if the power was really cut."
	guards := r.standGuard()
	idle := r.NewProcess(0).Create("idle", 0)
	idle.TryLock(scene.Write, scene.Whole).Make() // broken locking is for other probes to report
	idle.WriteSynced(holdersMark, 0)
	written := time.Now()
	// These are hired now, since a worker could not enter a directory that the crash has lost.
	scout, reader := r.NewProcess(1), r.NewProcess(1)
	var journals []*journal
	for _, s := range []style{withFsync, withOSync, withDirect, asFiles} {
		if j := r.startJournal(0, s); j != nil {
			journals = append(journals, j)
		}
	}
	least := 2 * r.warmUp(journals...)
	r.Sleep(r.TimesSettle() - time.Since(written))
	before := idle.Process.FreshStat(idle.Name).OK().Stat
	r.Forget()

	// A hook may return only when the server is back, so a stall that is over counts too.
	asked := r.inject()
	if !r.await(r.holder+"'s writes to stall", r.effectLimit()+least, func() bool {
		return !slices.ContainsFunc(journals, func(j *journal) bool { _, stall := j.longestStall(asked); return stall < least })
	}) {
		r.Inconclusive(fmt.Sprintf("the server did not crash: %s's writes never stalled", r.holder))
	}
	r.origin, _ = journals[0].longestStall(asked)
	r.note(r.origin, results.EventLastWrite, r.holder, r.holder+"'s last write was acknowledged")
	r.note(r.origin, results.EventFault, "", "the server stopped answering")
	r.mustMend()
	r.note(time.Now(), results.EventHeal, "", map[bool]string{false: "the server was restored", true: "the restore was asked for"}[r.Injector.ByHand])

	back := r.awaitServer(scout)
	r.note(back, results.EventNote, r.standby, "the server took new requests again")
	if !r.await(r.holder+" to write again", r.Timeout, func() bool {
		return !slices.ContainsFunc(journals, func(j *journal) bool { return len(j.answeredSince(back)) == 0 })
	}) {
		r.Inconclusive(fmt.Sprintf("%s's writes did not return within %s of the server's", r.holder, plain.Duration(r.Timeout)))
	}
	r.quiet()
	if !slices.ContainsFunc(journals, func(j *journal) bool { return j.feltStall(asked, least) }) {
		r.Inconclusive(onlyTheChannel)
	}
	_, stall := journals[0].longestStall(asked)
	r.note(r.origin.Add(stall), results.EventResumed, r.holder, r.holder+"'s writes returned again")

	r.decide("fs.durable-across-server-crash", func() { r.checkRecords(reader, journals...) })
	r.decide("fs.stable-across-server-crash", func() {
		for _, after := range []scene.Call{idle.Do(call.Request{Op: call.Stat, Fresh: true}), idle.Process.FreshStat(idle.Name)} {
			after.Expect(!after.Is(unix.ESTALE, unix.ENOENT), "ok", "an idle locked file was stale or gone after the server's crash")
			after.OK().Expect(after.Stat.Inode == before.Inode && after.Stat.Modified == before.Modified,
				call.Reply{Stat: before}.Describe(call.Request{Op: call.Stat}), "an idle locked file had another mtime or inode after the server's crash")
		}
	})
	for _, g := range guards {
		r.decide(g.id("kept-across-server-crash"), func() {
			r.Measure(results.Stall, int64(stall))
			r.checkKept(g, "the server's crash")
			r.Note("the lock was kept, and writes stalled for " + plain.Duration(stall))
		})
	}
}

// awaitServer waits until a free file can be locked. Before that a refusal would prove nothing: in
// its grace period a server refuses everybody.
func (r *rehearsal) awaitServer(scout *scene.Process) time.Time {
	deadline := time.Now().Add(r.Timeout)
	if !r.await("the server and its grace period", r.Timeout, func() bool {
		file := scout.NewHandle()
		requests := []call.Request{{Op: call.Open, File: file, Path: r.FreshName("free"), Flags: call.Create}}
		for _, api := range r.APIs {
			for _, action := range []call.Action{call.Try, call.Unlock} {
				requests = append(requests, call.Request{Op: call.Locking, File: file, Lock: call.Lock{API: api, Action: action, Type: scene.Write}})
			}
		}
		outcome := r.ask(scout, deadline, append(requests, call.Request{Op: call.Fsync, File: file}, call.Request{Op: call.Close, File: file})...)
		// A server that has lost the whole directory is back too.
		back := outcome.Err == nil && (outcome.Errno == 0 || outcome.Errno == unix.ESTALE || outcome.Errno == unix.ENOENT)
		if !back {
			r.Sleep(r.Seconds(0.5))
		}
		return back
	}) {
		r.Inconclusive(fmt.Sprintf("the server did not grant a free lock within %s of its restore", plain.Duration(r.Timeout)))
	}
	return time.Now()
}
