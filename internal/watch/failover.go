package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/internal/fault"
	"locktrial/internal/protocol"
	"locktrial/internal/remote"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/ui"
	"locktrial/results"
)

const (
	// settled is how long a master has had its lock. Brokers also take brief locks, to pass their state.
	settled = 3 * time.Second
	// startUp is how long the new master gets to start writing before the old one comes back.
	startUp = 30 * time.Second
	// afterUndo is how long the old master is watched once it reaches the storage again.
	afterUndo = 30 * time.Second
)

// Faults lists the faults that a watch can make.
func Faults() []results.FaultKind { return []results.FaultKind{results.Partition, results.HostCrash} }

// failover is a fault on the holder of a lock that a standby waits for.
type failover struct {
	*watcher
	fault.Fault
	old            *hold
	waiter         results.Process
	waiting        *session
	holder, waitOn *remote.Host
	injector       fault.Injector

	fenced bool
	// fencedAt is when the fence hook returned, stoppedAt when the holder's host had stopped, and firstWrite when the
	// standby first wrote to another file than its lock file.
	fencedAt, stoppedAt, firstWrite time.Duration
}

// rehearse returns an error only if it changed nothing.
func (w *watcher) rehearse(ctx context.Context) error {
	f := &failover{watcher: w, Fault: fault.Find(w.Fault), firstWrite: forever}
	if err := f.findPair(ctx); err != nil {
		return err
	}
	if err := f.prepare(ctx); err != nil {
		return err
	}
	// A fence can take the host down in any fault. Whether it did is settled afterwards, by its boot id.
	w.locked(func() { w.crashed = f.old.on.Host })
	if !f.KillsHolder {
		f.holder.AllowSilence(f.Longest(w.FaultTimeout))
	}
	defer f.liftFence(ctx)
	made := f.breakHolder(ctx)
	waited := w.now()
	w.locked(func() {
		if f.fenced && f.old.Released {
			w.gap(waited, f.old.on.Host, "the fence ended the program on "+f.old.on.Host+", whose kernel still sends what it had, unseen")
		}
	})
	undone := f.undo(ctx)
	if bypass := f.injector.Bypass(); bypass != "" {
		f.cannotTell("the " + string(f.Kind) + " was not complete: " + bypass)
		made = nil
	}
	if undone && made != nil && f.awaitReturn(ctx, made) {
		w.locked(func() {
			var doubt string
			if made.Fence, doubt = judgeFence(*made, f.holder.Facts().Lease, f.fencedAt, f.stoppedAt, f.firstWrite); doubt != "" && !f.KillsHolder {
				w.gap(w.now(), made.Holder.Host, doubt)
			}
			if w.failover = made; made.Takeover == 0 {
				alarm := results.Alarm{Kind: results.AlarmNoTakeover, From: made.At, To: waited, File: made.File, Old: made.Holder, New: made.Standby}
				w.alarms = append(w.alarms, alarm)
				w.showAlarm(alarm)
			}
		})
	}
	w.locked(func() {
		if !f.KillsHolder && f.stoppedAt == 0 {
			if w.crashed = ""; f.old.on.gone {
				w.gap(w.now(), f.old.on.Host, f.old.on.Host+" was lost in the "+string(f.Kind)+", and nothing proves that it had stopped")
			}
		}
	})
	if ctx.Err() != nil {
		f.cannotTell("the watch was interrupted before the " + string(f.Kind) + " was over")
	}
	return nil
}

// await waits for a condition on the record, and reports whether it came true.
func (w *watcher) await(ctx context.Context, limit time.Duration, condition func() bool) (met bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for more := true; more && !met; more = pause(ctx, reportInterval/2) {
		w.locked(func() { met = condition() })
	}
	return met
}

func (f *failover) cannotTell(why string) { f.locked(func() { f.gap(f.now(), "", why) }) }

func (f *failover) note(kind results.EventKind, at time.Duration, text string) {
	f.locked(func() { f.timeline.important(results.Event{At: at, Kind: kind, Host: f.old.on.Host, Text: text}) })
}

// findPair picks the lock by its waiter, since a standby may hold a lock of its own, as Artemis's does.
func (f *failover) findPair(ctx context.Context) error {
	f.Say("waiting for a standby to ask for a lock that another host holds")
	f.locked(func() {
		f.onWait = func(s *session, call protocol.Call) {
			for _, h := range f.holds[call.File] {
				if f.old == nil && h.on != s && !h.on.gone && !h.Released && !h.isLost() &&
					h.Excludes(call.Lock) && h.Until-h.From > settled {
					f.old, f.waiter, f.waiting, f.holder, f.waitOn = h, s.process(call.Process), s, f.connections[h.on], f.connections[s]
				}
			}
		}
	})
	ended := f.await(ctx, f.FaultTimeout, func() bool { return f.old != nil || len(f.alarms) > 0 })
	f.locked(func() { f.onWait = nil })
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case ended && f.old == nil:
		return errors.New("no fault was made, since there was an alarm without one")
	case !ended:
		return ui.WithHint(fmt.Errorf("no fault was made: in %s no standby asked for a lock that another host holds", ui.Duration(f.FaultTimeout)),
			"start the master and the standby, and name both hosts; restart a standby that was already blocked in its lock call")
	}
	return nil
}

func (f *failover) prepare(ctx context.Context) (err error) {
	var old results.Process
	var file string
	f.locked(func() { old, file = f.old.process(), f.old.File })
	f.Say(fmt.Sprintf("%s holds %s, and %s waits for it", old, file, f.waiter))
	space := workspace.New(time.Now().Add(f.Longest(f.FaultTimeout)))
	f.injector, err = f.Prepare(ctx, fault.Site{
		Holder: f.holder, Standby: f.waitOn, HolderAddress: f.holder.Target.Host, Coordinator: proc.MachineFacts(), LocalFiles: f.LocalFiles,
		RunID: space.ID, Deadline: space.Deadline, Hooks: f.Hooks, NotUndone: f.NotUndone,
		Timeout: f.FaultTimeout, Say: f.Say,
	})
	if err == nil {
		err = f.Confirm(f.injector)
	}
	f.locked(func() {
		if err == nil && f.old.Released {
			err = errors.New("no fault was made: the holder has released its lock")
		}
	})
	return err
}

// breakHolder makes the fault, sees it take effect, and waits for the takeover. It returns nil if that showed nothing.
func (f *failover) breakHolder(ctx context.Context) (shown *results.Failover) {
	var next *hold
	f.locked(func() {
		f.onHold = func(h *hold) {
			if next == nil && h.on != f.old.on && h.File == f.old.File && h.Excludes(f.old.Lock) {
				next = h
			}
		}
		f.onWrites = func(w *writes) {
			if next != nil && w.on == next.on && w.File != next.File && w.last > next.certain.from {
				f.firstWrite = min(f.firstWrite, w.first)
			}
		}
	})
	asked, on := f.now(), f.old.on
	f.note(results.EventFault, asked, fmt.Sprintf("making the %s of %s (%s)", f.Kind, on.Host, f.injector.Method))
	if err := f.injector.Make(ctx); err != nil {
		f.cannotTell(fmt.Sprintf("the %s could not be made: %v", f.Kind, err))
		return nil
	}
	var stall span
	inEffect := func() (stalled bool) {
		stall, stalled = on.stallAt(f.now(), f.now())
		return stalled && (!f.KillsHolder || f.now()-on.reported > stallAfter)
	}
	if !f.await(ctx, f.FaultTimeout, inEffect) {
		f.cannotTell(fmt.Sprintf("the %s did not happen: %s went on answering, or reaching the storage", f.Kind, on.Host))
		return nil
	}
	began := stall.from
	if fence := f.injector.Fence; fence != nil && fence.FreeLocks != nil {
		f.raiseFence(ctx)
	}
	tookOver := f.await(ctx, f.FaultTimeout, func() bool { return next != nil })
	// A shutdown ends the agent with a signal or closes its connection, and a power cut does neither.
	goodbye, quietBefore := f.holder.ExitMessage()
	var soonest time.Duration
	if f.KillsHolder && !f.fenced {
		soonest = max(stallAfter, fault.EarliestTakeover(f.holder.Facts().Lease)) // before that, no storage can have missed a host
	}
	f.locked(func() {
		made := results.Failover{Kind: f.Kind, Method: f.injector.Method, File: f.old.File, Holder: f.old.process(), Standby: f.waiter, At: max(asked, began)}
		_, standbyStalled := f.waiting.stallAt(f.now(), f.now())
		tooSoon := tookOver && next.certain.from <= made.At+soonest
		switch stillCut := inEffect() && stall.from == began; {
		case f.old.Released && f.old.certain.to < began, tooSoon, f.KillsHolder && goodbye != "" && quietBefore < stallAfter:
			f.gap(f.now(), on.Host, "the lock may have been released before the "+string(f.Kind)+" took effect, as in a clean shutdown")
		case !stillCut:
			f.gap(f.now(), on.Host, "the "+string(f.Kind)+" ended by itself, and that may be what moved the lock or kept it")
		case tookOver:
			made.Standby, made.Takeover = next.process(), next.certain.from-made.At
			shown = &made
		case standbyStalled || !f.KillsHolder && f.now()-on.reported > stallAfter:
			f.gap(f.now(), "", "no takeover was seen, but nothing shows that the "+string(f.Kind)+" lasted and the standby could reach the storage")
		case ctx.Err() == nil:
			shown = &made
		}
	})
	if shown != nil && tookOver {
		f.raiseFence(ctx)
		f.await(ctx, startUp, func() bool { return f.firstWrite != forever })
	}
	return shown
}

// undo runs whatever has happened.
func (f *failover) undo(ctx context.Context) bool {
	f.note(results.EventHeal, f.now(), "undoing the "+string(f.Kind))
	err := f.injector.Undo(context.WithoutCancel(ctx))
	if err != nil {
		f.cannotTell(fmt.Sprintf("the %s may not have been undone: %v", f.Kind, err))
	}
	return err == nil
}

// awaitReturn waits for the old holder's host, and watches what it does then. It reports whether the fault was real.
func (f *failover) awaitReturn(ctx context.Context, made *results.Failover) bool {
	on := f.old.on
	if f.KillsHolder {
		f.liftFence(ctx)
		_, proven := f.awaitReboot(ctx, "crash")
		return proven
	}
	// A host that was only out of reach answers within TCP's back-off, which is no longer than the cut was.
	undone := f.now()
	stopped := func() bool { return on.gone || f.holder.Silence() > stallAfter && f.now() > 2*undone-made.At }
	back := false
	f.await(ctx, f.FaultTimeout, func() bool { back = on.answered > undone; return back || stopped() })
	switch {
	case !back && fault.Lost(f.holder, stallAfter):
		return f.proveStop(ctx, made)
	case !back:
		f.cannotTell(fmt.Sprintf("%s did not reach the storage again, so its late writes were not seen", on.Host))
	case made.Takeover > 0:
		pause(ctx, afterUndo)
	}
	return true
}

// awaitReboot looks for a new boot id, and returns the time of that boot. A host that was only out of reach may have
// gone on writing. The verb says what the boot proves.
func (f *failover) awaitReboot(ctx context.Context, verb string) (booted time.Duration, proven bool) {
	name := f.old.on.Host
	ctx, cancel := context.WithTimeout(ctx, f.FaultTimeout)
	defer cancel()
	for more := true; more; more = pause(ctx, reconnectInterval) {
		switch bootID, uptime, err := f.holder.Reconnect(ctx); {
		case err != nil:
		case bootID == f.holder.Facts().BootID:
			f.cannotTell(name + " did not " + verb + ": it came back with the same boot id")
			return 0, false
		default:
			f.note(results.EventResumed, f.now(), name+" has booted again")
			return f.now() - uptime, true
		}
	}
	f.cannotTell(name + " did not come back, so nothing proves the " + verb)
	return 0, false
}
