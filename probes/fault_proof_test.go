package probes_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"locktrial/internal/fault"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// flaw is one way in which the simulated storage, or the fault itself, goes wrong.
type flaw string

const (
	flawless           flaw = "flawless"
	keepsLocks         flaw = "it never frees a silent holder's lock"
	keepsSharedLocks   flaw = "it frees only the exclusive locks of a silent holder"
	dirtyPageLands     flaw = "a page that the old holder had cached lands after the heal"
	dropsLocks         flaw = "it frees locks at any hiccup"
	lockFileUnfenced   flaw = "the old holder may write the locked file"
	fencedWhileHeld    flaw = "the old holder may write once the new one has unlocked"
	errorHidesWrite    flaw = "a write that failed has landed"
	journalUnfenced    flaw = "the old holder may write its journal"
	freshOpenUnfenced  flaw = "the old holder may write through a new descriptor"
	newFileUnfenced    flaw = "the old holder may write a file that it makes"
	takesLockAgain     flaw = "the old holder silently takes a lock again that is free at the heal"
	heldUpWriteLands   flaw = "the write that the cut held up lands after the heal"
	journalErrorLies   flaw = "a journal write that failed has landed"
	losesDirectWrites  flaw = "a direct write is not on disk until a sync"
	cachesDirectWrites flaw = "direct writes are acknowledged while the server is away, and lost"
	writesGiveUp       flaw = "writes fail while the server is away"
	onlyPauses         flaw = "the server only pauses"
	idleMount          flaw = "no flaw, and another mount's idle connection stays open"
	idleMountEnds      flaw = "the server only pauses, and an idle connection times out"
	hidesConnections   flaw = "no connection to the server is visible"
	staleAttributes    flaw = "the old holder's stat is cached"
	losesRecords       flaw = "an acknowledged record is not on disk"
	changesTimes       flaw = "times change at a restart"
	nothingHappens     flaw = "the hook does nothing"
	onlyChannelStalls  flaw = "only the control channel stalls"
	stillReconnecting  flaw = "the old holder's writes time out"
	hookFails          flaw = "the hook fails"
	neverHeals         flaw = "the holder never reaches the server again"
	evicts             flaw = "no flaw, and the old holder is refused everything for good"
	evictsForAWhile    flaw = "the old holder is refused everything for a while, and may then write its journal"
	ticketRunsOut      flaw = "the old holder's Kerberos ticket runs out"
	shutsDownCleanly   flaw = "the host shuts down cleanly"
	keepsItsKernel     flaw = "the host only fell silent"
	comesBackAtOnce    flaw = "the host reboots by itself"
	softMount          flaw = "writes fail after the mount's timeout"
	onlySyncHeldUp     flaw = "no flaw, and the cut holds up only the answer to a sync"
	ownFirewall        flaw = "no flaw, and the fault is the built-in one"
	pausedKeepsLocks   flaw = "it never frees the lock of a holder whose clock has stopped"
	lastCutDropsLocks  flaw = "it frees locks at the fourth hiccup"
	locksGoWithSilence flaw = "the locks are free as soon as the host is silent"
)

// faultProof says which probes a flaw must fail, and which it must leave skipped or inconclusive. The
// fault's other probes must pass.
type faultProof struct {
	kind                   results.FaultKind
	flaw                   flaw
	fails, skips, unproven []string
}

var (
	fencing      = []string{"fenced-after-partition", "fs.fenced-after-partition", "fs.loss-noticed"}
	afterFreeze  = []string{"fenced-after-freeze", "fs.fenced-after-freeze"}
	afterLongCut = []string{"fenced-after-long-partition", "fs.fenced-after-long-partition"}
	everyProbe   = []string{"*"}
	hostTakeover = takeovers(results.HostCrash)
)

// takeovers returns a fault's probes of the exclusive lock and of the shared one.
func takeovers(kind results.FaultKind) []string {
	return []string{"takeover-after-" + string(kind), "shared-freed-after-" + string(kind)}
}

var faultProofs = slices.Concat(fenceProofs, []faultProof{
	// Each row starts a dozen workers. Flaws that only a checker has to tell apart are examples in package fault.
	{kind: results.Loss, flaw: nothingHappens, unproven: everyProbe},
	{kind: results.Loss, flaw: flawless},
	{kind: results.Loss, flaw: ownFirewall},

	{kind: results.Freeze, flaw: flawless},
	{kind: results.Freeze, flaw: ownFirewall},
	{kind: results.Partition, flaw: onlySyncHeldUp},
	{kind: results.Freeze, flaw: pausedKeepsLocks, fails: takeovers(results.Freeze), skips: afterFreeze},
	{kind: results.Freeze, flaw: onlyChannelStalls, unproven: takeovers(results.Freeze), skips: afterFreeze},
	{kind: results.Freeze, flaw: journalUnfenced, fails: []string{"fs.fenced-after-freeze"}},

	{kind: results.LongPartition, flaw: flawless},
	{kind: results.LongPartition, flaw: softMount, fails: []string{"fs.writes-wait-in-long-partition"}},
	{kind: results.LongPartition, flaw: keepsLocks, fails: takeovers(results.LongPartition), skips: afterLongCut},

	{kind: results.Flap, flaw: flawless},
	{kind: results.Flap, flaw: lastCutDropsLocks, fails: []string{"kept-across-flap"}},

	{kind: results.RollingRestart, flaw: flawless},
	{kind: results.RollingRestart, flaw: onlyPauses, unproven: everyProbe},

	{kind: results.Partition, flaw: flawless},
	{kind: results.Partition, flaw: keepsLocks, fails: takeovers(results.Partition), skips: fencing},
	{kind: results.Partition, flaw: keepsSharedLocks, fails: takeovers(results.Partition)[1:]},
	{kind: results.Partition, flaw: dirtyPageLands, fails: fencing[1:2]},
	{kind: results.Partition, flaw: dropsLocks, fails: []string{"kept-across-brief-partition"}},
	{kind: results.Partition, flaw: lockFileUnfenced, fails: fencing[:1]},
	{kind: results.Partition, flaw: fencedWhileHeld, fails: fencing[:1]},
	{kind: results.Partition, flaw: errorHidesWrite, fails: fencing[:1]},
	{kind: results.Partition, flaw: journalUnfenced, fails: fencing[1:2]},
	{kind: results.Partition, flaw: freshOpenUnfenced, fails: fencing[1:2]},
	{kind: results.Partition, flaw: newFileUnfenced, fails: fencing[1:2]},
	{kind: results.Partition, flaw: takesLockAgain, fails: fencing[:1]},
	{kind: results.Partition, flaw: heldUpWriteLands, fails: fencing[1:2]},
	{kind: results.Partition, flaw: journalErrorLies, fails: fencing[1:2]},
	{kind: results.Partition, flaw: staleAttributes, fails: fencing[2:]},
	{kind: results.Partition, flaw: stillReconnecting, unproven: fencing[:2]},
	{kind: results.Partition, flaw: onlyChannelStalls, unproven: append(takeovers(results.Partition), "kept-across-brief-partition"), skips: fencing},
	{kind: results.Partition, flaw: evicts},
	{kind: results.Partition, flaw: evictsForAWhile, fails: fencing[1:2]},
	{kind: results.Partition, flaw: ticketRunsOut, unproven: fencing},
	{kind: results.Partition, flaw: neverHeals, unproven: fencing},
	{kind: results.Partition, flaw: nothingHappens, unproven: everyProbe},
	{kind: results.Partition, flaw: hookFails, unproven: everyProbe},

	{kind: results.HostCrash, flaw: flawless},
	{kind: results.HostCrash, flaw: keepsLocks, fails: hostTakeover},
	{kind: results.HostCrash, flaw: keepsSharedLocks, fails: hostTakeover[1:]},
	{kind: results.HostCrash, flaw: losesRecords, fails: []string{"fs.durable-across-host-crash"}},
	{kind: results.HostCrash, flaw: losesDirectWrites, fails: []string{"fs.direct-durable-across-host-crash"}},
	{kind: results.HostCrash, flaw: comesBackAtOnce, unproven: hostTakeover},
	{kind: results.HostCrash, flaw: locksGoWithSilence, unproven: hostTakeover},
	{kind: results.HostCrash, flaw: shutsDownCleanly, unproven: everyProbe},
	{kind: results.HostCrash, flaw: keepsItsKernel, unproven: everyProbe},
	{kind: results.HostCrash, flaw: nothingHappens, unproven: everyProbe},

	{kind: results.ServerCrash, flaw: flawless},
	{kind: results.ServerCrash, flaw: dropsLocks, fails: []string{"kept-across-server-crash"}},
	{kind: results.ServerCrash, flaw: changesTimes, fails: []string{"fs.stable-across-server-crash"}},
	{kind: results.ServerCrash, flaw: losesRecords, fails: []string{"fs.durable-across-server-crash"}},
	{kind: results.ServerCrash, flaw: losesDirectWrites, fails: []string{"fs.direct-durable-across-server-crash"}},
	{kind: results.ServerCrash, flaw: cachesDirectWrites, fails: []string{"fs.direct-durable-across-server-crash"}},
	{kind: results.ServerCrash, flaw: writesGiveUp, fails: []string{"kept-across-server-crash"}},
	{kind: results.ServerCrash, flaw: onlyPauses, unproven: everyProbe},
	{kind: results.ServerCrash, flaw: idleMount},
	{kind: results.ServerCrash, flaw: idleMountEnds, unproven: everyProbe},
	{kind: results.ServerCrash, flaw: hidesConnections, unproven: everyProbe},
	{kind: results.ServerCrash, flaw: onlyChannelStalls, unproven: everyProbe},
	{kind: results.ServerCrash, flaw: nothingHappens, unproven: everyProbe},
})

// beat stands for a second. It is long enough that a busy test machine does not look like a fault.
const beat = 400 * time.Millisecond

// simulation is storage with leases and fencing, made of the local kernel's locks.
type simulation struct {
	fault.Host
	faultProof
	world *world

	mu           sync.Mutex
	down         chan struct{} // not nil while the fault is up
	since        time.Time
	made, undone int
	expired      bool          // the holder's lease has run out
	lossy        bool          // packets are being lost
	paused       time.Duration // what the holder's clock has missed
	signals      map[syscall.Signal]int
	fenceState
	unlocked   map[string]bool
	freeAtHeal map[string]bool
	reopened   map[call.Handle]bool
	created    map[call.Handle]bool
}

func (s *simulation) has(f flaw) bool { return s.flaw == f }

// Facts gives the mount a timeout of five beats, which is longer than the lease.
func (s *simulation) Facts() results.Host {
	facts := s.Host.Facts()
	facts.Options = []string{"timeo=25", "retrans=1"}
	if s.hasWatchdog() {
		facts.Lease = s.lease()
	}
	if s.has(ticketRunsOut) {
		facts.Options = append(facts.Options, "sec=krb5p")
	}
	return facts
}

// restartNodes takes the server away twice, and returns when it is back.
func (s *simulation) restartNodes(ctx context.Context) error {
	err := s.makeFault(ctx)
	for range 2 {
		time.Sleep(3 * beat)
		s.mu.Lock()
		close(s.down)
		s.down = nil
		s.mu.Unlock()
		time.Sleep(beat)
		s.mu.Lock()
		s.down = make(chan struct{})
		s.mu.Unlock()
	}
	return err
}

func (s *simulation) makeFault(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.made++
	switch {
	case s.has(hookFails):
		return errors.New("exit status 1")
	case s.has(nothingHappens):
		return nil
	}
	if s.since, s.lossy = time.Now(), s.kind == results.Loss; !s.lossy {
		s.down = make(chan struct{})
	}
	dropHolders := func() {
		s.world.dropLocks(func(p *process) bool { return p.host == 0 && (!s.has(keepsSharedLocks) || !isReader(p)) })
	}
	switch lasting := fault.Find(s.kind).LosesHolder && (s.kind != results.Partition || s.made == 2); {
	case s.has(locksGoWithSilence), s.has(dropsLocks) && !lasting, s.has(lastCutDropsLocks) && s.made == 4:
		go dropHolders()
	case lasting && !s.has(keepsLocks) && !s.has(fenceFreesLocks) && !s.has(pausedKeepsLocks) && !s.has(onlyChannelStalls):
		s.armWatchdog()
		time.AfterFunc(s.lease(), func() {
			s.mu.Lock()
			s.expired = true
			s.mu.Unlock()
			dropHolders()
		})
	}
	return nil
}

func (s *simulation) undoFault(context.Context) error {
	if s.has(onlySyncHeldUp) {
		defer time.Sleep(beat) // so the answer comes before the heal has ended
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.freeAtHeal, s.lossy = maps.Clone(s.unlocked), false
	if s.has(pausedKeepsLocks) {
		s.paused = time.Since(s.since)
	}
	if s.undone++; s.down != nil && s.kind != results.HostCrash && (!s.has(neverHeals) || s.undone == 1) {
		close(s.down)
		s.down = nil
	}
	return nil
}

func (s *simulation) Silence() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.offSince.IsZero():
		return time.Since(s.offSince)
	case s.down == nil || s.kind != results.HostCrash:
		return 0
	}
	return time.Since(s.since)
}

func (s *simulation) isDown() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.down != nil
}

func isReader(p *process) bool {
	return slices.ContainsFunc(p.locked(), func(held call.Request) bool { return held.Lock.Type == scene.Read })
}

// isCached reports whether a write is the one with no sync, which alone is a first record that the cut holds up.
func isCached(r call.Request, heldUp bool) bool {
	return heldUp && strings.HasPrefix(string(r.Data), "record 00000000")
}

var booted = time.Now().Add(-time.Hour)

// Ask shows one connection to the server, which a crash replaces.
func (s *simulation) Ask(context.Context, protocol.AgentRequest) (reply protocol.AgentReply, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.offSince.IsZero() {
		return reply, errSwitchedOff
	}
	reply.Connections.Listed, reply.Uptime = true, time.Since(booted)-s.paused
	if s.has(onlyPauses) || s.has(idleMountEnds) {
		reply.Connections.Open = []protocol.Connection{{}}
	} else if !s.has(hidesConnections) {
		reply.Connections.Open = []protocol.Connection{{Socket: uint64(s.undone)}}
	}
	if s.has(idleMount) || s.has(idleMountEnds) && s.undone == 0 {
		reply.Connections.Open = append(reply.Connections.Open, protocol.Connection{Socket: 99})
	}
	return reply, nil
}

// standby is the second host, with the same connections as the first.
type standby struct {
	*host
	s *simulation
}

func (b standby) Ask(ctx context.Context, request protocol.AgentRequest) (protocol.AgentReply, error) {
	return b.s.Ask(ctx, request)
}

func (s *simulation) ExitMessage() (string, time.Duration) {
	if s.has(shutsDownCleanly) && s.Silence() > 0 {
		return "its agent was terminated", 0
	}
	return "", 0
}

func (s *simulation) Reconnect(context.Context) (string, time.Duration, error) {
	if s.kind != results.HostCrash {
		return s.reconnectAfterStop()
	}
	switch s.flaw {
	case keepsItsKernel:
		return "a", time.Hour, nil
	case comesBackAtOnce:
		return "rebooted", s.Silence() - beat, nil
	}
	return "rebooted", 0, nil
}

func (s *simulation) call(p *process, r call.Request) (reply call.Reply) {
	s.mu.Lock()
	down, lossy, since := s.down, s.lossy, s.since
	s.mu.Unlock()
	if lossy && p.host == 0 && r.Op == call.Write && !s.has(ownFirewall) {
		defer func() { reply.Took += 5 * beat }()
	}
	heldUp := down != nil && (p.host == 0 || fault.Find(s.kind).OnServer)
	if heldUp && s.has(cachesDirectWrites) && r.Op == call.WriteAIO {
		return call.Reply{}
	}
	if s.has(onlySyncHeldUp) && r.Op == call.Write && !isCached(r, heldUp) {
		heldUp = false
	}
	if heldUp && s.has(softMount) {
		select {
		case <-down:
		case <-time.After(max(time.Until(since.Add(4*beat)), beat)):
			return call.Reply{Errno: syscall.EIO}
		}
	}
	if heldUp {
		began := time.Now()
		if <-down; !s.has(onlyChannelStalls) && !s.has(pausedKeepsLocks) {
			stalled := time.Since(began)
			defer func() { reply.Took += stalled }()
		}
	}
	if reply, kept := s.keptOut(p, r); kept {
		return reply
	}
	path := p.path(r)
	s.mu.Lock()
	deposed, restarted := s.expired && p.host == 0, s.undone > 0
	s.unlocked[path] = s.unlocked[path] || s.expired && r.Lock.Action == call.Unlock
	s.reopened[r.File] = s.reopened[r.File] || deposed && r.Op == call.Open
	s.created[r.File] = s.created[r.File] || deposed && r.Op == call.Open && r.Flags&call.Create != 0
	unlocked, freeAtHeal, reopened, created := s.unlocked[path], s.freeAtHeal[path], s.reopened[r.File], s.created[r.File]
	s.mu.Unlock()

	switch isJournal := strings.Contains(path, "journal"); {
	case heldUp && s.has(writesGiveUp) && p.host == 0:
		return call.Reply{Errno: syscall.EIO}
	case deposed && r.Op != call.Close && (s.has(evicts) || s.has(ticketRunsOut) || s.has(evictsForAWhile) && time.Since(since) < 12*beat):
		return call.Reply{Errno: syscall.EACCES}
	case r.Op == call.Fsync:
		return call.Reply{} // a real disk's pauses would be taken for the fault
	case (r.Op == call.Write && s.has(losesRecords) || r.Op == call.WriteAIO && s.has(losesDirectWrites)) && strings.HasPrefix(string(r.Data), "record 00000005"):
		return call.Reply{}
	case r.Op == call.Stat && restarted && s.has(changesTimes):
		return timesDrift().call(p, r)
	case r.Op != call.Write || !deposed:
	case s.has(stillReconnecting):
		return call.Reply{Errno: syscall.EHOSTDOWN}
	case s.has(dirtyPageLands) && isCached(r, heldUp):
	case isJournal && (s.has(journalUnfenced) || s.needsFence() || s.has(evictsForAWhile) || s.has(freshOpenUnfenced) && reopened || s.has(heldUpWriteLands) && heldUp):
	case s.has(newFileUnfenced) && created:
	case !isJournal && (s.has(lockFileUnfenced) || s.has(fencedWhileHeld) && unlocked || s.has(takesLockAgain) && freeAtHeal):
	case !isJournal && s.has(errorHidesWrite), isJournal && s.has(journalErrorLies):
		p.real(r)
		fallthrough
	default:
		return call.Reply{Errno: syscall.EIO}
	}
	r.Flags &^= call.Sync | call.Direct
	reply = p.real(r)
	if r.Op == call.Stat && s.has(staleAttributes) {
		reply.Stat.Modified = 1
	}
	return reply
}

// rehearsed is a rehearsal's record, and what the checkers made of it.
type rehearsed struct {
	results.Fault
	judged results.Run
}

func (r rehearsed) result(id string) scene.Result {
	probe := r.judged.Probe(id)
	result := scene.Result{Status: probe.Status, Summary: probe.Summary}
	for _, step := range probe.Steps {
		result.Steps = append(result.Steps, scene.Step{Step: step})
	}
	return result
}

func (s *simulation) play(ctx context.Context) rehearsed {
	s.unlocked, s.reopened, s.created = map[string]bool{}, map[call.Handle]bool{}, map[call.Handle]bool{}
	s.world = &world{layer: layer{call: s.call, signal: func(_ *process, signal syscall.Signal) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.signals[signal]++
		return signal != syscall.SIGSTOP // the simulation frees a lock through the process that holds it
	}}}
	s.signals = map[syscall.Signal]int{}
	setup := s.world.setUp(scene.Pairs, scene.Limits{Call: time.Minute, Release: time.Minute, Second: beat})
	s.Host = setup.Hosts[0].(*host)
	plan := fault.Plan{
		Site: fault.Site{Holder: s, Standby: standby{setup.Hosts[1].(*host), s}, Timeout: time.Minute}, APIs: []call.API{call.Fcntl, call.Flock},
		Injector: fault.Injector{Method: "hook", Make: s.makeFault, Undo: s.undoFault},
	}
	s.addFence(&plan)
	if s.kind == results.RollingRestart {
		plan.Injector.Make = s.restartNodes
	}
	if s.has(ownFirewall) || s.has(watchdog) {
		var dropped int64
		plan.Injector.Method, plan.Injector.Dropped = "nftables", func() int64 { dropped++; return dropped }
	}
	if s.has(keepsLocks) || s.has(keepsSharedLocks) || s.has(pausedKeepsLocks) || s.has(neverHeals) || s.has(onlyChannelStalls) || s.has(evicts) || s.has(ticketRunsOut) {
		plan.Timeout = 12 * beat
	}
	got := rehearsed{Fault: fault.Find(s.kind).Rehearse(ctx, plan, setup).Fault}
	got.judged.Probes, got.Overlap = fault.Judge(got.Fault)
	return got
}

func TestEachFaultProbeFailsOnItsFlawAndOnlyThat(t *testing.T) {
	// They mostly wait, so all play at once.
	simulations, outcomes := make([]simulation, len(faultProofs)), make([]rehearsed, len(faultProofs))
	var playing sync.WaitGroup
	for i, proof := range faultProofs {
		simulations[i].faultProof = proof
		playing.Go(func() { outcomes[i] = simulations[i].play(t.Context()) })
		time.Sleep(100 * time.Millisecond) // starting all their workers at once would stall those that run
	}
	playing.Wait()
	for i, proof := range faultProofs {
		t.Run(string(proof.kind)+": "+string(proof.flaw), func(t *testing.T) {
			for _, entry := range probes.All() {
				if entry.Fault == proof.kind {
					t.Run(entry.ID, func(t *testing.T) { expect(t, outcomes[i].result(entry.ID), proof.status(behaviourOf(entry)), "") })
				}
			}
			if s := &simulations[i]; s.made == 0 || s.undone != s.made {
				t.Errorf("the fault was made %d times, and undone %d times", s.made, s.undone)
			}
			// The built-in freeze stops the journal's writer and the holders of four lock files.
			if got := simulations[i].signals; proof.kind == results.Freeze && proof.flaw == ownFirewall && (got[syscall.SIGSTOP] != 5 || got[syscall.SIGCONT] != 5) {
				t.Errorf("the signals were %v", got)
			}
			if *update && proof.flaw == flawless {
				save(t, outcomes[i].Fault)
			}
			if s := &simulations[i]; s.raised != s.lifted || s.needsFence() && !s.hasWatchdog() && s.raised == 0 {
				t.Errorf("the fence was raised %d times, and lifted %d times", s.raised, s.lifted)
			}
			twoWriters := slices.Contains(proof.fails, "fs.fenced-after-"+string(proof.kind)) && proof.flaw != slowWatchdog && proof.flaw != fencesBoth
			if overlap := outcomes[i].Overlap; (overlap.Writes > 0) != twoWriters || overlap.To < overlap.From {
				t.Errorf("the overlap is %+v", overlap)
			}
		})
	}
}

var update = flag.Bool("update", false, "record the histories on which package fault tests its checkers")

func save(t *testing.T, rehearsal results.Fault) {
	t.Helper()
	data, err := json.Marshal(rehearsal)
	if err == nil {
		err = os.WriteFile("../internal/fault/testdata/"+string(rehearsal.Kind)+".json", data, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (p faultProof) status(behaviour string) results.Status {
	switch {
	case slices.Contains(p.fails, behaviour):
		return results.Fail
	case slices.Contains(p.skips, behaviour):
		return results.Skipped
	case slices.Contains(p.unproven, behaviour) || slices.Equal(p.unproven, everyProbe):
		return results.Inconclusive
	}
	return results.Pass
}

func TestAnInterruptedFaultIsUndone(t *testing.T) {
	s := &simulation{faultProof: faultProof{kind: results.ServerCrash, flaw: flawless}}
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		for !s.isDown() && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		interrupt()
	}()
	expect(t, s.play(ctx).result("fs.durable-across-server-crash"), results.Inconclusive, "interrupted")
	if s.undone != 1 {
		t.Errorf("it was undone %d times", s.undone)
	}
}
