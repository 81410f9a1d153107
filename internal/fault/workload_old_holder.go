package fault

import (
	"context"
	"fmt"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// What has become of the old holder after the heal. If the storage answers it, the mark is holderBack.
const (
	// holderStopped is for a host that was reset or switched off. It stopped between Began and Ended.
	holderStopped results.Action = "holder-stopped"
	// holderShutOut is for a host that runs, and whose calls the storage no longer answers.
	holderShutOut results.Action = "holder-shut-out"
	// programEnded is for a host that runs, and on which our processes have been ended.
	programEnded results.Action = "holder-processes-ended"
)

const (
	oldHolderReaches results.Action = "old-holder-stat-after-heal"
	holderKeptKernel results.Action = "holder-same-boot"
)

// longestBackOff is the most that TCP waits before it sends again (TCP_RTO_MAX).
const longestBackOff = 120 * time.Second

// EarliestTakeover returns how soon after a cut a lease can run out. Linux renews an idle lease after two thirds of it.
func EarliestTakeover(lease time.Duration) time.Duration { return lease / 3 }

// FellSilent reports whether a host has stopped answering without a word, as when it loses power. One that says goodbye
// has ended its processes, and its kernel may run on for long.
func FellSilent(host Host, atLeast time.Duration) bool {
	message, quietBefore := host.ExitMessage()
	return host.Silence() >= atLeast && (message == "" || quietBefore >= atLeast)
}

// deadAfter is the silence after which a host counts as lost. A live one answers a ping twice a second.
func (r *rehearsal) deadAfter() time.Duration { return r.Seconds(2) }

func (r *rehearsal) holderLost() bool { return Lost(r.Holder, r.deadAfter()) }

// Lost reports whether a host's connection has ended, or has been silent for so long.
func Lost(host Host, silence time.Duration) bool {
	message, _ := host.ExitMessage()
	return message != "" || host.Silence() >= silence
}

// awaitOldHolder waits until the storage answers the old holder again, since before that a failed write would prove
// nothing. If it never does, the wait outlasts TCP's back-off, so that whatever was on its way has arrived.
func (r *rehearsal) awaitOldHolder(healed time.Duration, j *journal, successor string) results.Action {
	stat := newTask(oldHolderReaches, "", j.file.Process, call.Request{Op: call.Stat, Path: successor})
	r.repeat(r.Seconds(0.05), func(ctx context.Context) bool {
		op, err := r.attempt(ctx, stat)
		if err == nil {
			r.record(op)
		}
		return err == nil && !succeeded(op)
	})
	r.repeat(r.Seconds(0.5), r.lookForReboot)
	arrivedAfter := func(open time.Duration) time.Duration {
		return open + min(open-r.origin, longestBackOff) + r.Seconds(10)
	}
	arrived, held := arrivedAfter(healed), arrivedAfter(healed+r.fenceWatch())
	limit := r.Timeout
	if r.fenced {
		limit = held - healed
	}
	answered := func() bool {
		answer := r.sofar().last(oldHolderReaches, "")
		return succeeded(answer) || r.fenced && refusedByStorage(answer)
	}
	r.await(r.holder+" to reach the storage", limit, func() bool {
		if r.fenced && !r.holderLost() && !exited(j.file.Process) {
			return answered()
		}
		mayBeOff := r.holderLost() && r.Injector.PowerOn != nil
		return answered() || r.sofar().has(holderBooted) || r.now() > arrived && (r.fenced || mayBeOff || exited(j.file.Process))
	})
	switch {
	case answered():
		r.note(r.mark(holderBack, r.now()), results.EventResumed, r.holder, r.holder+" reached the storage again")
		return holderBack
	case exited(j.file.Process) && (!r.holderLost() || r.sofar().has(holderKeptKernel)):
		return programEnded
	case r.holderLost():
		return holderStopped
	case r.fenced:
		return holderShutOut
	}
	r.confirmEviction()
	return holderBack
}

// lookForReboot is a step of a workload. It logs in to a holder that is lost, and ends once that has worked.
func (r *rehearsal) lookForReboot(ctx context.Context) (again bool) {
	if !r.holderLost() {
		return true
	}
	bootID, uptime, err := r.Holder.Reconnect(ctx)
	switch {
	case err != nil:
		return true
	case bootID == r.Holder.Facts().BootID:
		r.mark(holderKeptKernel, r.now())
	default:
		r.mark(holderBooted, r.now()-uptime)
	}
	return false
}

// confirmEviction ends the rehearsal unless the storage has refused the old holder to the end, as Ceph's blocklist does.
// A client that can recover is refused for a while too.
func (r *rehearsal) confirmEviction() {
	answer := r.sofar().last(oldHolderReaches, "")
	// NFS gives EACCES also when a Kerberos ticket has run out, which the next kinit undoes.
	if !gave(answer, linux.EACCES) || r.now()-answer.Ended > r.Seconds(5) || hostinfo.Kerberos(r.Holder.Facts()) {
		r.Inconclusive(fmt.Sprintf("%s did not reach the storage within %s of the heal, so a failed write would prove nothing",
			r.holder, ui.Duration(r.Timeout)))
	}
	r.HolderEvicted = true
	r.Fault.Note = fmt.Sprintf("The storage has evicted %s, which must mount it again. The fence holds only until then.", r.holder)
	r.note(r.mark(holderBack, r.now()), results.EventNote, r.holder,
		fmt.Sprintf("the storage still refused %s, %s after the heal", r.holder, ui.Duration(r.Timeout)))
}

// proveStop has a silent holder switched on, unless it has booted by itself, and records when it had stopped.
// Silence alone proves nothing: a host that is only paused or out of reach writes again later.
func (r *rehearsal) proveStop() {
	lastHeard := r.now() - r.Holder.Silence()
	// If the fault took the control channel too, or the host shut down, only the next boot bounds when it stopped.
	timed := lastHeard > r.origin+r.sofar().MinStall && FellSilent(r.Holder, r.deadAfter())
	switch {
	case r.sofar().has(holderBooted):
		if r.fenced {
			r.mark(holderOutlivedFence, r.now()) // its own watchdog may have reset it while the hook ran
		}
		r.Fault.Note = fmt.Sprintf("%s boots again by itself. Mount the share there, and start it as the standby.", r.holder)
	case r.fenced:
		r.Fault.Note = fmt.Sprintf("To bring %s back, unfence it, which boots it. Then mount the share, and start it as the standby.", r.holder)
		r.unfence()
	case r.Injector.PowerOn != nil:
		r.Fault.Note = fmt.Sprintf("To bring %s back, switch it on. Then mount the share, and start it as the standby.", r.holder)
		if err := r.Injector.PowerOn(r.Context()); err != nil {
			r.Inconclusive(scene.Reason(err))
		}
	default:
		r.Inconclusive(fmt.Sprintf("%s fell silent and did not come back, which does not prove that it stopped. "+
			"If it switches itself off, give the hook %s", r.holder, restoreHost.Name))
	}
	r.awaitReboot("stop")
	stopped := results.Operation{Action: holderStopped, Began: lastHeard, Ended: r.sofar().time(holderBooted), Outcome: results.OutcomeOK}
	if timed {
		stopped.Ended = min(stopped.Ended, lastHeard+r.Seconds(1))
	}
	r.record(stopped)
	r.note(lastHeard, results.EventFence, r.holder, r.holder+" fell silent")
}

// writeFromNewLogin shows that a host whose processes were only ended can still write.
func (r *rehearsal) writeFromNewLogin(j *journal) {
	r.note(r.mark(programEnded, r.now()), results.EventNote, r.holder, "our processes on "+r.holder+" had been ended, and its kernel ran on")
	if r.rejoin(r.Seconds(10)) == nil {
		r.writeNewFile(r.NewProcess(onHolder), j)
	}
}
