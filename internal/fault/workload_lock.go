package fault

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/results"
)

// What each side writes in the lock file, as a broker writes its start time.
var (
	holdersMark    = []byte("holder  ")
	standbysMark   = []byte("standby ")
	oldHoldersMark = []byte("deposed ")
)

// The actions on a lock file.
const (
	standbyPolls   results.Action = "standby-try-lock"
	standbyWrites  results.Action = "standby-write"
	lastPoll       results.Action = "standby-last-try" // a copy of the last poll within the timeout
	standbyCanary  results.Action = "standby-canary"   // an fsync on another file
	holderAlive    results.Action = "holder-ping"
	holderStats    results.Action = "holder-stat-before"
	holderWrites   results.Action = "holder-write"
	holderUnlocks  results.Action = "holder-unlock"
	standbyRelocks results.Action = "standby-lock-free" // once nobody holds it
	// holderEndedEarly marks that the holder's processes were gone by the takeover. Only a reboot excuses that.
	holderEndedEarly results.Action = "holder-ended-before-takeover"
)

// lockFile is the workload of an election: the holder has the lock, and the standby polls for it.
type lockFile struct {
	name            results.Subject
	api             call.API
	holder, standby *scene.File
}

// startLocks sets up a lock file for each API, with a process of its own on each side. In the
// history its name is the API's, with the suffix.
func (r *rehearsal) startLocks(suffix results.Subject) (locks []lockFile) {
	for _, api := range r.APIs {
		l := r.openLockFile(api, suffix)
		l.holder.Hold(scene.Write, scene.Whole)
		l.holder.WriteSynced(holdersMark, 0)
		r.do(l.onHolder(holderStats, call.Request{Op: call.Stat, Path: l.holder.Name, Fresh: true}))
		l.standby.TryLock(scene.Write, scene.Whole).Refused("both hosts held the lock before any fault")
		r.standBy(l)
		locks = append(locks, l)
	}
	return locks
}

// heldShared ends the name of a lock file on which the holder has a shared lock.
const heldShared results.Subject = " shared"

// startReaders is startLocks with shared locks, for each API whose shared lock keeps a writer out.
func (r *rehearsal) startReaders() (locks []lockFile) {
	for _, api := range r.APIs {
		l := r.openLockFile(api, heldShared)
		if l.holder.Do(l.holder.LockRequest(call.Try, scene.Read, scene.Whole)).Errno != 0 || !l.standby.Do(tryLock(l.standby)).Refused() {
			r.markNotOffered(l.name)
			continue
		}
		r.standBy(l)
		locks = append(locks, l)
	}
	return locks
}

func (r *rehearsal) openLockFile(api call.API, suffix results.Subject) lockFile {
	l := lockFile{name: results.Subject(api) + suffix, api: api, holder: r.NewProcess(onHolder).Create(r.FreshName("lock"), 0).Using(api)}
	l.standby = r.NewProcess(onStandby).Open(l.holder.Name, 0).Using(api)
	l.standby.CheckFree()
	return l
}

// holdStandbyForFence makes the standby wait for the fence, if there is one, before it writes a lock file that is started from now on.
func (r *rehearsal) holdStandbyForFence() {
	if r.Injector.Fence != nil {
		r.standbyMayWrite = make(chan struct{})
		r.Fault.Fence, r.Fault.FreedLocks = r.Injector.Fence.Name, r.Injector.Fence.FreeLocks != nil
	}
}

// standBy does as a real standby does: it polls until it has the lock, and then writes to the file.
func (r *rehearsal) standBy(l lockFile) {
	mayWrite := r.standbyMayWrite
	r.repeat(r.Seconds(0.2), func(ctx context.Context) bool {
		poll, err := r.attempt(ctx, l.onStandby(standbyPolls, tryLock(l.standby)))
		if err != nil {
			return false
		}
		if r.record(poll); !succeeded(poll) {
			return true
		}
		if mayWrite != nil {
			select {
			case <-mayWrite:
			case <-ctx.Done():
				return false
			}
		}
		if write, err := r.attempt(ctx, l.onStandby(standbyWrites, overwrite(l.standby, standbysMark)...)); err == nil {
			r.record(write)
		}
		return false
	})
}

func (l lockFile) onHolder(action results.Action, requests ...call.Request) task {
	return newTask(action, l.name, l.holder.Process, requests...)
}

func (l lockFile) onStandby(action results.Action, requests ...call.Request) task {
	return newTask(action, l.name, l.standby.Process, requests...)
}

func tryLock(file *scene.File) call.Request {
	return file.LockRequest(call.Try, scene.Write, scene.Whole)
}
func unlock(file *scene.File) call.Request { return file.LockRequest(call.Unlock, "", scene.Whole) }

func overwrite(file *scene.File, data []byte) []call.Request {
	return []call.Request{file.Writing(data, 0), file.Request(call.Fsync)}
}

// having returns the lock files on which an action has succeeded.
func (r *rehearsal) having(action results.Action, locks []lockFile) []lockFile {
	h := r.sofar()
	return slices.DeleteFunc(slices.Clone(locks), func(l lockFile) bool { return !succeeded(h.last(action, l.name)) })
}

// holderExited reports whether one of the holder's processes has ended, which frees its lock without any fault.
func holderExited(j *journal, locks []lockFile) bool {
	return exited(j.file.Process) || slices.ContainsFunc(locks, func(l lockFile) bool { return exited(l.holder.Process) })
}

// awaitTakeover waits until the standby has every lock or the time is up, records what checkTakeover needs, and raises
// the fence. It ends the rehearsal if invalid gives a reason why the fault is not in effect.
func (r *rehearsal) awaitTakeover(exclusive, shared []lockFile, invalid func() string) {
	locks := slices.Concat(exclusive, shared)
	if fence := r.Injector.Fence; fence != nil && fence.FreeLocks != nil {
		r.fenceForTakeover()
	}
	r.await(r.standby+" to take over", r.origin+r.Timeout-r.now(), func() bool {
		return invalid() != "" || len(r.having(standbyPolls, locks)) == len(locks)
	})
	h := r.sofar()
	for _, l := range exclusive {
		if poll := h.last(standbyPolls, l.name); succeeded(poll) {
			r.note(poll.Ended, results.EventTakeover, r.standby, fmt.Sprintf("%s got the %s lock", r.standby, l.api))
		}
	}
	if reason := invalid(); reason != "" {
		r.Inconclusive(reason)
	}
	if !r.fenced && slices.ContainsFunc(locks, func(l lockFile) bool { return exited(l.holder.Process) }) {
		r.mark(holderEndedEarly, r.now())
	}
	for _, l := range locks {
		poll := h.last(standbyPolls, l.name)
		poll.Action, poll.Subject = lastPoll, l.name
		poll.Outcome = cmp.Or(poll.Outcome, results.OutcomeUnreachable)
		r.record(poll)
	}
	if len(r.having(lastPoll, locks)) < len(locks) {
		if _, err := r.Standby.AwaitCanary(r.Context(), time.Now()); err == nil {
			r.mark(standbyCanary, r.now())
		}
	}
	if len(r.having(lastPoll, exclusive)) > 0 {
		r.fenceForTakeover()
	}
}

// handOver records what checkKept needs: the standby tries once more, the holder writes and unlocks,
// and the standby locks. The workloads must have stopped.
func (r *rehearsal) handOver(locks []lockFile) {
	for _, l := range locks {
		r.do(l.onHolder(holderAlive, call.Request{Op: call.Ping}))
		if succeeded(r.sofar().last(standbyPolls, l.name)) || r.do(l.onStandby(standbyPolls, tryLock(l.standby))).Outcome != results.OutcomeRefused {
			continue
		}
		if succeeded(r.do(l.onHolder(holderWrites, overwrite(l.holder, holdersMark)...))) && succeeded(r.do(l.onHolder(holderUnlocks, unlock(l.holder)))) {
			r.doUntilOK(r.Limits.Release, l.onStandby(standbyRelocks, tryLock(l.standby)))
		}
	}
}
