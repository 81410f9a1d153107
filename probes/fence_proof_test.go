package probes_test

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"locktrial/internal/fault"
	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// These are fences on storage that, like NFSv4, lets the old holder write to its journal.
const (
	fenceByExport   flaw = "the fence makes the export read-only"
	fenceByNetwork  flaw = "the fence drops the old holder's packets"
	fenceByPower    flaw = "the fence switches the old holder off"
	fenceFreesLocks flaw = "the fence frees the locks, which the storage would keep"
	idleFence       flaw = "the fence does nothing"
	killingFence    flaw = "the fence only ends the program"
	lateExport      flaw = "the export becomes read-only after the fence has returned"
	latePower       flaw = "the power goes off after the fence has returned"
	lapsingFence    flaw = "the fence lapses by itself"
	oldFilesFenced  flaw = "the fence protects only the files that exist"
	fencesBoth      flaw = "the fence makes the export read-only for both hosts"
	pausingFence    flaw = "the fence only pauses the old holder"
	failingFence    flaw = "the fence hook fails"

	watchdog          flaw = "the old holder resets itself in time"
	poweringWatchdog  flaw = "the old holder switches itself off in time"
	slowWatchdog      flaw = "the old holder resets itself after the earliest takeover"
	vanishingWatchdog flaw = "the old holder falls silent, and nothing boots it"
)

var (
	journalFence, lockFence, lossNoticed = fencing[1:2], fencing[:1], fencing[2:]

	fenceProofs = []faultProof{
		{kind: results.Partition, flaw: fenceByNetwork, skips: lossNoticed},
		{kind: results.Partition, flaw: fenceByExport},
		{kind: results.Partition, flaw: fenceFreesLocks},
		{kind: results.Partition, flaw: fenceByPower, skips: lossNoticed},
		{kind: results.Freeze, flaw: fenceByExport},
		{kind: results.HostCrash, flaw: fenceByExport},
		{kind: results.Partition, flaw: idleFence, fails: journalFence},
		{kind: results.Partition, flaw: killingFence, fails: journalFence, unproven: slices.Concat(lockFence, lossNoticed)},
		{kind: results.Partition, flaw: lateExport, fails: journalFence},
		{kind: results.Partition, flaw: latePower, fails: journalFence, unproven: lockFence, skips: lossNoticed},
		{kind: results.Partition, flaw: lapsingFence, fails: journalFence},
		{kind: results.Partition, flaw: oldFilesFenced, fails: journalFence},
		{kind: results.Partition, flaw: fencesBoth, fails: journalFence, unproven: slices.Concat(lockFence, lossNoticed)},
		{kind: results.Partition, flaw: pausingFence, unproven: fencing},
		{kind: results.Partition, flaw: failingFence, unproven: fencing},

		{kind: results.Partition, flaw: watchdog, skips: lossNoticed},
		{kind: results.Freeze, flaw: watchdog, unproven: afterFreeze},
		{kind: results.Partition, flaw: poweringWatchdog, skips: lossNoticed},
		{kind: results.Partition, flaw: slowWatchdog, fails: journalFence, unproven: lockFence, skips: lossNoticed},
		{kind: results.Partition, flaw: vanishingWatchdog, unproven: fencing},
	}
)

var errSwitchedOff = errors.New("the host is switched off")

// fenceState is what a fence has done to the simulated holder.
type fenceState struct {
	raised, lifted int
	readOnly       bool
	// dropping is open while the holder's packets are dropped.
	dropping chan struct{}
	// offSince is when the holder lost power. Its processes of that time are in dead, and never answer again.
	offSince, bootedAt time.Time
	dead               []*process
}

func (s *simulation) hasWatchdog() bool {
	return slices.Contains([]flaw{watchdog, poweringWatchdog, slowWatchdog, vanishingWatchdog}, s.flaw)
}

func (s *simulation) needsFence() bool {
	return slices.ContainsFunc(fenceProofs, func(proof faultProof) bool { return proof.flaw == s.flaw })
}

// lease is long enough that a watchdog can be timed against a third of it.
func (s *simulation) lease() time.Duration {
	if s.hasWatchdog() {
		return 21 * beat
	}
	return 4 * beat
}

func (s *simulation) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *simulation) switchOff() {
	s.world.mu.Lock()
	running := slices.Clone(s.world.processes)
	s.world.mu.Unlock()
	s.locked(func() { s.offSince, s.dead = time.Now(), running })
}

func (s *simulation) switchOn(context.Context) error {
	s.locked(func() {
		if !s.offSince.IsZero() {
			s.bootedAt = time.Now()
		}
	})
	return nil
}

func (s *simulation) armWatchdog() {
	if !s.hasWatchdog() {
		return
	}
	timeout := 4 * beat
	if s.has(slowWatchdog) {
		timeout = 12 * beat
	}
	time.AfterFunc(timeout, func() {
		if s.switchOff(); s.has(watchdog) || s.has(slowWatchdog) {
			time.AfterFunc(3*beat, func() { _ = s.switchOn(context.Background()) })
		}
	})
}

func (s *simulation) reconnectAfterStop() (bootID string, uptime time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.offSince.IsZero(), s.has(pausingFence) && !s.bootedAt.IsZero():
		return "a", time.Hour, nil
	case s.bootedAt.Before(s.offSince):
		return "", 0, errSwitchedOff
	}
	return "rebooted", time.Since(s.bootedAt), nil
}

func (s *simulation) addFence(plan *fault.Plan) {
	plan.Rejoin = func(context.Context) (fault.Host, error) {
		s.locked(func() { s.offSince = time.Time{} })
		return s, nil
	}
	switch {
	case s.has(poweringWatchdog):
		plan.Injector.PowerOn = s.switchOn
	case s.has(vanishingWatchdog):
		plan.Timeout = 24 * beat
	case s.needsFence() && !s.hasWatchdog():
		plan.Injector.Fence = &fault.Fence{Name: "simulated", Injector: fault.Injector{Make: s.raiseFence, Undo: s.liftFence}}
	}
	if s.has(fenceFreesLocks) {
		plan.Injector.Fence.FreeLocks = func(context.Context) error {
			s.locked(func() { s.expired = true })
			s.world.dropLocks(func(p *process) bool { return p.host == 0 })
			return nil
		}
	}
}

func (s *simulation) raiseFence(ctx context.Context) error {
	var first bool
	s.locked(func() { s.raised++; first = s.raised == 1 })
	setReadOnly := func(to bool) func() { return func() { s.locked(func() { s.readOnly = to }) } }
	// After a real heal, TCP's back-off hides a short delay. So the late fences are late only while the holder is connected.
	late := 2 * beat
	if first {
		late = 0
	}
	switch s.flaw {
	case fenceByExport, fenceFreesLocks, oldFilesFenced, fencesBoth:
		setReadOnly(true)()
	case lateExport:
		time.AfterFunc(late, setReadOnly(true))
	case lapsingFence:
		setReadOnly(true)()
		time.AfterFunc(20*beat, setReadOnly(false))
	case fenceByNetwork:
		s.locked(func() { s.dropping = make(chan struct{}) })
	case fenceByPower, pausingFence:
		s.switchOff()
	case latePower:
		if first {
			s.locked(func() { s.dropping = make(chan struct{}) })
		}
		time.AfterFunc(2*beat, s.switchOff)
	case killingFence:
		s.world.mu.Lock()
		running := slices.Clone(s.world.processes)
		s.world.mu.Unlock()
		for _, p := range running {
			if p.host == 0 {
				_ = p.Worker.Signal(ctx, syscall.SIGKILL) // one that has ended already is as good
			}
		}
	case failingFence:
		return errors.New("exit status 1")
	}
	return nil
}

func (s *simulation) liftFence(ctx context.Context) error {
	s.locked(func() {
		if s.lifted, s.readOnly = s.lifted+1, false; s.dropping != nil {
			close(s.dropping)
			s.dropping = nil
		}
	})
	return s.switchOn(ctx)
}

// keptOut answers a call that the fence does not let through. It never returns for a process that has lost its power.
func (s *simulation) keptOut(p *process, r call.Request) (reply call.Reply, kept bool) {
	var state fenceState
	var created bool
	if s.locked(func() { state = s.fenceState }); state.dropping != nil && p.host == 0 {
		<-state.dropping
	}
	s.locked(func() { state, created = s.fenceState, s.created[r.File] })
	if p.host == 0 && slices.Contains(state.dead, p) {
		select {}
	}
	fenced := state.readOnly && (p.host == 0 || s.has(fencesBoth)) && (!s.has(oldFilesFenced) || !created)
	return call.Reply{Errno: syscall.EROFS}, fenced && r.Op == call.Write
}
