package probes_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"locktrial/internal/call"
	"locktrial/internal/rehearsal"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// flaw is one way in which the simulated storage, or the fault itself, goes wrong.
type flaw string

const (
	flawless           flaw = "flawless"
	keepsLocks         flaw = "it never frees a silent holder's lock"
	dropsLocks         flaw = "it frees locks at any hiccup"
	lockFileUnfenced   flaw = "the old holder may write the locked file"
	fencedWhileHeld    flaw = "the old holder may write once the new one has unlocked"
	errorHidesWrite    flaw = "a write that failed has landed"
	journalUnfenced    flaw = "the old holder may write its journal"
	freshOpenUnfenced  flaw = "the old holder may write through a new descriptor"
	staleAttributes    flaw = "the old holder's stat is cached"
	losesRecords       flaw = "an acknowledged record is not on disk"
	changesTimes       flaw = "times change at a restart"
	nothingHappens     flaw = "the hook does nothing"
	onlyChannelStalls  flaw = "only the control channel stalls"
	stillReconnecting  flaw = "the old holder's writes time out"
	hookFails          flaw = "the hook fails"
	neverHeals         flaw = "the holder never reaches the server again"
	shutsDownCleanly   flaw = "the host shuts down cleanly"
	keepsItsKernel     flaw = "the host only fell silent"
	comesBackAtOnce    flaw = "the host reboots by itself"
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
	everyProbe   = []string{"*"}
	hostTakeover = []string{"takeover-after-host-crash"}
)

var faultProofs = []faultProof{
	{kind: results.Partition, flaw: flawless},
	{kind: results.Partition, flaw: keepsLocks, fails: []string{"takeover-after-partition"}, skips: fencing},
	{kind: results.Partition, flaw: dropsLocks, fails: []string{"kept-across-brief-partition"}},
	{kind: results.Partition, flaw: lockFileUnfenced, fails: fencing[:1]},
	{kind: results.Partition, flaw: fencedWhileHeld, fails: fencing[:1]},
	{kind: results.Partition, flaw: errorHidesWrite, fails: fencing[:1]},
	{kind: results.Partition, flaw: journalUnfenced, fails: fencing[1:2]},
	{kind: results.Partition, flaw: freshOpenUnfenced, fails: fencing[1:2]},
	{kind: results.Partition, flaw: staleAttributes, fails: fencing[2:]},
	{kind: results.Partition, flaw: stillReconnecting, unproven: fencing[:2]},
	{kind: results.Partition, flaw: onlyChannelStalls, unproven: []string{"kept-across-brief-partition", "takeover-after-partition"}, skips: fencing},
	{kind: results.Partition, flaw: neverHeals, unproven: fencing},
	{kind: results.Partition, flaw: nothingHappens, unproven: everyProbe},
	{kind: results.Partition, flaw: hookFails, unproven: everyProbe},

	{kind: results.HostCrash, flaw: flawless},
	{kind: results.HostCrash, flaw: keepsLocks, fails: hostTakeover},
	{kind: results.HostCrash, flaw: losesRecords, fails: []string{"fs.durable-across-host-crash"}},
	{kind: results.HostCrash, flaw: comesBackAtOnce, unproven: hostTakeover},
	{kind: results.HostCrash, flaw: locksGoWithSilence, unproven: hostTakeover},
	{kind: results.HostCrash, flaw: shutsDownCleanly, unproven: everyProbe},
	{kind: results.HostCrash, flaw: keepsItsKernel, unproven: everyProbe},
	{kind: results.HostCrash, flaw: nothingHappens, unproven: everyProbe},

	{kind: results.ServerCrash, flaw: flawless},
	{kind: results.ServerCrash, flaw: dropsLocks, fails: []string{"kept-across-server-crash"}},
	{kind: results.ServerCrash, flaw: changesTimes, fails: []string{"fs.stable-across-server-crash"}},
	{kind: results.ServerCrash, flaw: losesRecords, fails: []string{"fs.durable-across-server-crash"}},
	{kind: results.ServerCrash, flaw: onlyChannelStalls, unproven: everyProbe},
	{kind: results.ServerCrash, flaw: nothingHappens, unproven: everyProbe},
}

// beat stands for a second. It is long enough that a busy test machine does not look like a fault.
const beat = 400 * time.Millisecond

// simulation is storage with leases and fencing, made of the local kernel's locks.
type simulation struct {
	faultProof
	world *world

	mu            sync.Mutex
	down          chan struct{} // not nil while the fault is up
	since         time.Time
	breaks, mends int
	expired       bool // the holder's lease has run out
	unlocked      map[string]bool
	reopened      map[call.Handle]bool
}

func (s *simulation) has(f flaw) bool { return s.flaw == f }

func (s *simulation) breakIt(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.breaks++
	switch {
	case s.has(hookFails):
		return errors.New("exit status 1")
	case s.has(nothingHappens):
		return nil
	}
	s.down, s.since = make(chan struct{}), time.Now()
	dropHolders := func() { s.world.dropLocks(func(p *process) bool { return p.host == 0 }) }
	switch lasting := s.kind == results.HostCrash || s.kind == results.Partition && s.breaks == 2; {
	case s.has(locksGoWithSilence), s.has(dropsLocks) && !lasting:
		go dropHolders()
	case lasting && !s.has(keepsLocks) && !s.has(onlyChannelStalls):
		time.AfterFunc(4*beat, func() {
			s.mu.Lock()
			s.expired = true
			s.mu.Unlock()
			dropHolders()
		})
	}
	return nil
}

func (s *simulation) mend(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mends++; s.down != nil && s.kind != results.HostCrash && (!s.has(neverHeals) || s.mends == 1) {
		close(s.down)
		s.down = nil
	}
	return nil
}

func (s *simulation) Silence() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down == nil {
		return 0
	}
	return time.Since(s.since)
}

func (s *simulation) Farewell() (string, time.Duration) {
	if s.has(shutsDownCleanly) && s.Silence() > 0 {
		return "its agent was terminated", 0
	}
	return "", 0
}

func (s *simulation) Revisit(context.Context) (string, time.Duration, error) {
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
	down := s.down
	s.mu.Unlock()
	if down != nil && (p.host == 0 || s.kind == results.ServerCrash) {
		began := time.Now()
		if <-down; !s.has(onlyChannelStalls) {
			stalled := time.Since(began)
			defer func() { reply.Took += stalled }()
		}
	}
	path := p.path(r)
	s.mu.Lock()
	deposed, restarted := s.expired && p.host == 0, s.mends > 0
	s.unlocked[path] = s.unlocked[path] || s.expired && r.Lock.Action == call.Unlock
	s.reopened[r.File] = s.reopened[r.File] || deposed && r.Op == call.Open
	unlocked, reopened := s.unlocked[path], s.reopened[r.File]
	s.mu.Unlock()

	switch isJournal := strings.Contains(path, "journal"); {
	case r.Op == call.Fsync:
		return call.Reply{} // a real disk's pauses would be taken for the fault
	case r.Op == call.Write && s.has(losesRecords) && strings.HasPrefix(string(r.Data), "record 00000005"):
		return call.Reply{}
	case r.Op == call.Stat && restarted && s.has(changesTimes):
		return timesDrift().call(p, r)
	case r.Op != call.Write || !deposed:
	case s.has(stillReconnecting):
		return call.Reply{Errno: syscall.EHOSTDOWN}
	case isJournal && (s.has(journalUnfenced) || s.has(freshOpenUnfenced) && reopened):
	case !isJournal && (s.has(lockFileUnfenced) || s.has(fencedWhileHeld) && unlocked):
	case !isJournal && s.has(errorHidesWrite):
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

func (s *simulation) play(ctx context.Context) rehearsal.Outcome {
	s.unlocked, s.reopened = map[string]bool{}, map[call.Handle]bool{}
	s.world = &world{layer: layer{call: s.call}}
	plan := rehearsal.Plan{
		Kind: s.kind, APIs: []call.API{call.Fcntl, call.Flock}, Holder: s, Timeout: time.Minute,
		Injector: rehearsal.Injector{Method: "hook", Break: s.breakIt, Mend: s.mend},
	}
	if s.has(keepsLocks) || s.has(neverHeals) || s.has(onlyChannelStalls) {
		plan.Timeout = 12 * beat
	}
	return rehearsal.Play(ctx, plan, s.world.setUp(scene.Pairs, scene.Limits{Call: time.Minute, Patience: time.Minute, Second: beat}))
}

func TestEachFaultProbeFailsOnItsFlawAndOnlyThat(t *testing.T) {
	// They mostly wait, so all play at once.
	simulations, outcomes := make([]simulation, len(faultProofs)), make([]rehearsal.Outcome, len(faultProofs))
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
					t.Run(entry.ID, func(t *testing.T) { expect(t, outcomes[i].Result(entry.ID), proof.status(behaviourOf(entry)), "") })
				}
			}
			if s := &simulations[i]; s.breaks == 0 || s.mends != s.breaks {
				t.Errorf("the fault was made %d times, and undone %d times", s.breaks, s.mends)
			}
			twoWriters := proof.flaw == journalUnfenced || proof.flaw == freshOpenUnfenced
			if overlap := outcomes[i].Fault.Overlap; (overlap.Writes > 0) != twoWriters || overlap.To < overlap.From {
				t.Errorf("the overlap is %+v", overlap)
			}
		})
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
		for s.Silence() == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		interrupt()
	}()
	expect(t, s.play(ctx).Result("fs.durable-across-server-crash"), results.Inconclusive, "interrupted")
	if s.mends != 1 {
		t.Errorf("it was undone %d times", s.mends)
	}
}
