package watch

import (
	"context"
	"fmt"
	"time"

	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/results"
)

// raiseFence runs the user's fence hook, if there is one and it has not run yet.
func (f *failover) raiseFence(ctx context.Context) {
	if f.injector.Fence == nil || f.fenced {
		return
	}
	f.fenced = true
	if err := f.injector.Fence.Raise(ctx); err != nil {
		f.cannotTell(err.Error())
		return
	}
	f.fencedAt = f.now()
	f.note(results.EventFence, f.fencedAt, "the fence hook for "+f.old.on.Host+" has returned")
}

// liftFence runs whatever has happened.
func (f *failover) liftFence(ctx context.Context) {
	if !f.fenced {
		return
	}
	f.fenced = false
	if err := f.injector.Fence.Undo(context.WithoutCancel(ctx)); err != nil {
		f.cannotTell("the fence may not have been undone: " + err.Error())
	}
}

// proveStop has a holder that has fallen silent switched on, and reports whether it has booted since. It notes when the host had stopped.
func (f *failover) proveStop(ctx context.Context, made *results.Failover) bool {
	lastHeard := f.now() - f.holder.Silence()
	// If the fault took the control channel too, or the host shut down, only the next boot bounds when it stopped.
	timed := lastHeard > made.At+reportInterval*4 && fault.FellSilent(f.holder, stallAfter)
	if f.fenced {
		f.liftFence(ctx)
	} else if _, _, err := f.holder.Reconnect(ctx); err != nil && f.injector.PowerOn != nil {
		if err := f.injector.PowerOn(ctx); err != nil {
			f.cannotTell(err.Error())
		}
	}
	booted, proven := f.awaitReboot(ctx, "stop")
	if f.stoppedAt = booted; timed {
		f.stoppedAt = min(booted, lastHeard+time.Second)
	}
	return proven
}

// judgeFence says in words how the old master was fenced, or why that may have been luck.
func judgeFence(made results.Failover, lease, fencedAt, stoppedAt, firstWrite time.Duration) (margin, doubt string) {
	since := func(at time.Duration) string { return ui.Duration(at - made.At) }
	old, takeover, earliest := made.Holder.Host, made.At+made.Takeover, fault.EarliestTakeover(lease)
	if lease == 0 {
		earliest = fault.EarliestTakeover(made.Takeover)
	}
	switch {
	case made.Takeover == 0, fencedAt == 0 && stoppedAt == 0:
		return "", ""
	case fencedAt > 0 && max(fencedAt, stoppedAt) > firstWrite:
		return "", "the standby wrote before the fence was in force: a watch cannot hold it back, so start it with start-fenced"
	case fencedAt > 0:
		return fmt.Sprintf("the hook returned at %s, before the standby wrote. Only qualify proves that it shuts %s out", since(fencedAt), old), ""
	case stoppedAt-made.At < earliest:
		return fmt.Sprintf("%s had stopped at %s, and a takeover was possible from %s", old, since(stoppedAt), ui.Duration(earliest)), ""
	case stoppedAt > takeover && stoppedAt < firstWrite && firstWrite != forever:
		return fmt.Sprintf("%s had stopped at %s, after the standby got the lock and before it wrote. "+
			"That is safe only if the standby waits for it: for a watchdog it is too late", old, since(stoppedAt)), ""
	}
	return "", fmt.Sprintf("%s may have run until %s after the fault, and a takeover can come after %s: its fence is not shown to be in time",
		old, since(stoppedAt), ui.Duration(earliest))
}
