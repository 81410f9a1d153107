package rehearsal

import (
	"context"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/plain"
	"locktrial/internal/scene"
	"locktrial/results"
)

func (r *rehearsal) hostCrash() {
	guards := r.standGuard()
	journal := r.startJournal(0, withFsync)
	r.warmUp(journal)
	// A live host answers a ping twice a second.
	dead := r.Seconds(2)
	defer func() {
		words, _ := r.Holder.Farewell()
		r.HolderGone = r.HolderGone || words != "" || r.Holder.Silence() >= dead
	}()
	// A host that loses power says nothing. Anything else let its processes go, and so their locks.
	clean := func() string {
		processes := []*scene.Process{journal.file.Process}
		for _, g := range guards {
			processes = append(processes, g.held.Process)
		}
		for _, p := range processes {
			select {
			case <-p.Exited():
				return r.holder + " did not crash: its processes were ended first, as in a clean shutdown"
			default:
			}
		}
		if words, quietBefore := r.Holder.Farewell(); words != "" && quietBefore < dead {
			return fmt.Sprintf("%s did not crash: %s, as in a clean shutdown", r.holder, words)
		}
		return ""
	}
	r.inject()
	if !r.await(r.holder+" to fall silent", r.effectLimit(), func() bool { return r.Holder.Silence() >= dead || clean() != "" }) {
		r.Inconclusive(r.holder + " did not crash: it went on answering")
	}
	r.origin = slices.MaxFunc([]time.Time{time.Now().Add(-r.Holder.Silence()), journal.lastAcknowledged()}, time.Time.Compare)
	spoilt := func() string {
		if reason := clean(); reason != "" {
			return reason
		} else if r.Holder.Silence() < dead {
			return r.holder + " did not crash: it fell silent, and answered again"
		}
		return ""
	}
	if reason := spoilt(); reason != "" {
		r.Inconclusive(reason)
	}
	r.note(journal.lastAcknowledged(), results.EventLastWrite, r.holder, r.holder+"'s last write was acknowledged")
	r.note(r.origin, results.EventFault, r.holder, r.holder+" fell silent")
	polls := r.awaitTakeover(guards, spoilt)
	durable := r.Decide(func() { r.checkRecords(r.NewProcess(1), journal) })

	r.mustMend()
	booted := r.awaitReboot()
	r.HolderGone = true
	r.decided["fs.durable-across-host-crash"] = durable
	for _, g := range guards {
		r.decide(g.id("takeover-after-host-crash"), func() {
			switch last := polls[g]; {
			case booted.Before(last.at):
				r.Inconclusive(fmt.Sprintf("%s came back after %s, so its return may be what decided the lock", r.holder, plain.Duration(booted.Sub(r.origin))))
			case last.granted() && last.at.Sub(r.origin) < max(r.Seconds(3), r.Hosts[0].Facts().Lease/3):
				r.Inconclusive(fmt.Sprintf("the lock was free before the storage could have missed %s, as after a clean shutdown", r.holder))
			default:
				r.checkTakeover(g, last, "a dead host")
			}
		})
	}
	r.await("the locks, now that "+r.holder+" is back", r.Seconds(3), func() bool { return len(takenOver(guards)) == len(guards) })
	for _, g := range takenOver(guards) {
		if !polls[g].granted() {
			r.note(g.latest().at, results.EventNote, r.standby, fmt.Sprintf("%s got the %s lock, too late", r.standby, g.api))
		}
	}
}

// awaitReboot is the proof of the crash, and returns when the host's kernel started again.
func (r *rehearsal) awaitReboot() time.Time {
	ctx, cancel := context.WithTimeout(r.Context(), r.Timeout)
	defer cancel()
	var bootID string
	var uptime time.Duration
	if !r.await(r.holder+" to come back", r.Timeout, func() bool {
		var err error
		if bootID, uptime, err = r.Holder.Revisit(ctx); err != nil {
			pause(ctx, r.Seconds(1))
		}
		return err == nil
	}) {
		r.Inconclusive(fmt.Sprintf("%s did not come back within %s, so nothing proves that it crashed", r.holder, plain.Duration(r.Timeout)))
	}
	if bootID == r.Hosts[0].Facts().BootID {
		r.Inconclusive(r.holder + " did not crash: it has the same boot id as before")
	}
	booted := time.Now().Add(-uptime)
	r.note(booted, results.EventHeal, r.holder, r.holder+" booted again, with a new boot id")
	return booted
}
