package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// The hooks of the user's fence. They serve every fault that loses the holder.
const (
	FenceHook     = "fence"
	UnfenceHook   = "unfence"
	FreeLocksHook = "free-locks"
)

// Fence is the user's own way to keep the old holder from writing. Make raises it, and Undo lifts it.
type Fence struct {
	Injector
	// Name is as much of its command as cannot be a secret.
	Name string
	// FreeLocks, if set, has the server give up the fenced host's locks. The fence then comes before the takeover.
	FreeLocks func(context.Context) error
}

// checkFence refuses half a fence, and one that no standby could wait for.
func (h Hooks) checkFence() error {
	fence, unfence := h[FenceHook], h[UnfenceHook]
	switch {
	case fence == askPerson || unfence == askPerson || h[FreeLocksHook] == askPerson:
		return errors.New("a fence must be a command: the standby starts as soon as it returns")
	case (fence == "") != (unfence == ""), fence == "" && h[FreeLocksHook] != "":
		return ui.WithHint(fmt.Errorf("a fence needs both of the hooks %s and %s", FenceHook, UnfenceHook),
			fmt.Sprintf("add --hook %s=COMMAND --hook %s=COMMAND", FenceHook, UnfenceHook))
	}
	return nil
}

// fence returns nil if the user has given none.
func (site Site) fence() *Fence {
	if site.Hooks[FenceHook] == "" {
		return nil
	}
	action := func(name string) func(context.Context) error {
		return site.action(Hook{Name: name}, site.holderMachine())
	}
	return &Fence{
		Injector: site.guarded(Injector{Method: byHook, Make: action(FenceHook), Undo: action(UnfenceHook)}, FenceHook),
		Name:     ui.HarmlessParts(site.Hooks[FenceHook]), FreeLocks: action(FreeLocksHook),
	}
}

// Raise returns once the standby may write. Ctrl-C does not cut it short: what a hook has started on another machine
// could then take effect after the unfence.
func (f *Fence) Raise(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if err := f.Make(ctx); err != nil || f.FreeLocks == nil {
		return err
	}
	return f.FreeLocks(ctx)
}

// The actions around a fence hook. Their subject is the journal that the old holder was writing.
const (
	fenceRaised results.Action = "fence" // lasts from the hook's start to its return
	// holderOutlivedFence marks that the hook was not seen to switch the holder off before it returned.
	holderOutlivedFence results.Action = "holder-ping-after-fence"
	holderRejoined      results.Action = "holder-rejoined"
)

// whileConnected is the journal of the old holder when it is fenced a second time, with no fault.
var whileConnected = style{name: "fenced while connected"}

// raiseFence runs the hook, and records how long it took.
func (r *rehearsal) raiseFence(journal results.Subject) {
	r.ShowProgress("fencing " + r.holder)
	began := r.now()
	r.fenced = true
	if err := r.Injector.Fence.Raise(r.Context()); err != nil {
		r.Inconclusive(scene.Reason(err))
	}
	r.record(results.Operation{Action: fenceRaised, Subject: journal, Began: began, Ended: r.now(), Outcome: results.OutcomeOK})
}

// fenceForTakeover raises the fence, if there is one and it is not up yet, and lets the standby write.
func (r *rehearsal) fenceForTakeover() {
	if r.Injector.Fence == nil || r.fenced {
		return
	}
	answeredBefore := !r.holderLost()
	r.raiseFence(withFsync.name)
	r.note(r.now(), results.EventFence, r.holder, "the fence hook for "+r.holder+" returned")
	close(r.standbyMayWrite)
	ctx, cancel := context.WithTimeout(r.Context(), r.deadAfter())
	defer cancel()
	ping := protocol.AgentRequest{Op: protocol.Ping, Timeout: Find(r.Fault.Kind).Longest(r.Timeout)}
	if _, err := r.Holder.Ask(ctx, ping); err == nil || !answeredBefore || !FellSilent(r.Holder, r.deadAfter()) {
		r.mark(holderOutlivedFence, r.now())
	}
}

// fenceWatch is how long a hook's fence must be seen to hold, since it may lapse by itself or with the lease.
func (r *rehearsal) fenceWatch() time.Duration {
	if !r.fenced {
		return 0
	}
	return max(r.Seconds(30), r.history.Lease)
}

// tryUnfence lifts the fence if it is up, even after Ctrl-C.
func (r *rehearsal) tryUnfence() error {
	if !r.fenced {
		return nil
	}
	r.ShowProgress("unfencing " + r.holder)
	r.fenced = false
	err := r.Injector.Fence.Undo(context.WithoutCancel(r.Context()))
	r.NotUndone = errors.Join(r.NotUndone, err)
	return err
}

// unfence lifts the fence if it is up. If that fails, the rehearsal ends.
func (r *rehearsal) unfence() {
	if err := r.tryUnfence(); err != nil {
		r.Inconclusive(err.Error())
	}
}

// rejoin logs in to the holder afresh, and waits until it can write to the share. The rehearsal goes on with that login.
func (r *rehearsal) rejoin(limit time.Duration) (err error) {
	r.stopWorkloads()
	r.await(r.holder+" to write to the share again", limit, func() bool {
		var again Host
		if again, err = r.Rejoin(r.Context()); err != nil {
			r.Sleep(r.Seconds(1))
			return false
		}
		r.Holder, r.Hosts[onHolder] = again, again
		return true
	})
	return err
}

// fenceWhileConnected finds a fence that takes effect after its hook has returned. A heal cannot show that, since TCP's
// back-off keeps the old holder away for seconds. So this time it is writing when the hook runs.
func (r *rehearsal) fenceWhileConnected() {
	if err := r.rejoin(r.Timeout); err != nil {
		r.Inconclusive(fmt.Sprintf("after the %s hook %s could not write to the share, so the fence could not be timed: %s",
			UnfenceHook, r.holder, scene.Reason(err)))
	}
	r.mark(holderRejoined, r.now())
	j, reader := r.startJournals(onHolder, whileConnected)[0], r.NewProcess(onStandby)
	r.warmUp(1, j)
	r.raiseFence(j.name)
	r.readBack(readBeforeHeal, reader, j, len(r.sofar().all(writeRecord, j.name))+1)
	r.await("late writes", r.Seconds(3), func() bool { return false })
	r.stopWorkloads()
	r.readBack(readRecord, reader, j, len(r.sofar().all(writeRecord, j.name))+1)
	r.note(r.sofar().last(fenceRaised, j.name).Ended, results.EventFence, r.holder,
		r.holder+" was fenced again while it wrote, to see whether the hook returns too early")
	r.unfence()
}
