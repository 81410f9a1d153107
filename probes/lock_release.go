package probes

import (
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

var releaseProbes = []probe{{
	Name: "released-on-close", BearsOn: topic.Locking, APIs: allAPIs, Level: core,
	Claim:   "closing the file frees the lock, also after writes",
	Calls:   "A locks and closes, and B locks. Then again with unsynced writes before the close, and with a read lock. Records the delay.",
	Matters: "Most programs never unlock: they close the file, or exit.",
	Causes:  "A client that puts off the close, or a FUSE filesystem that ignores the lock owner when a file is flushed.",
	Advice:  "A standby would wait for ever after a clean stop. " + askVendor,
	Run: func(s *scene.Scene) {
		closing := func(held call.LockType, data string) {
			a, b := s.OpenOnBoth()
			a.Hold(held, whole)
			if data != "" {
				a.Do(a.Writing([]byte(data), 0)).OK()
			}
			b.TryLock(write, whole).Refused(bothHeld)
			a.Close()
			s.Measure(results.ReleaseDelay, int64(b.TryLock(write, whole).GrantedSoon("closing the file did not free its lock")))
		}
		for _, held := range lockTypes(s) {
			closing(held, "")
		}
		closing(write, "unsynced")
	},
}, {
	Name: "released-on-kill", BearsOn: topic.Locking, APIs: allAPIs, Level: core,
	Claim:   "killing the holder frees the lock",
	Calls:   "A takes a write lock on one file and a read lock on another, and gets SIGKILL. B locks both. Records the delay.",
	Matters: "Every standby, after its master has crashed or run out of memory.",
	Causes:  "Locks that are kept by a daemon or a server which does not learn of the process's death.",
	Advice:  "A standby would wait for ever after a crash. " + askVendor,
	Run: func(s *scene.Scene) {
		var contenders []*scene.File
		for _, held := range lockTypes(s) {
			a, b := s.OpenOnBoth()
			a.Hold(held, whole)
			b.TryLock(write, whole).Refused(bothHeld)
			contenders = append(contenders, b)
		}
		killed := time.Now()
		s.A().Signal(linux.SIGKILL)
		for _, b := range contenders {
			b.TryLock(write, whole).GrantedSoon("the holder's death did not free its lock")
		}
		s.Measure(results.ReleaseDelay, int64(time.Since(killed)))
	},
}, {
	Name: "abandoned-wait", BearsOn: topic.Features, APIs: allAPIs, Level: standard,
	Claim:   "after a waiter is killed and the holder unlocks, both hosts can lock",
	Calls:   "A locks, a process on B blocks and gets SIGKILL, A unlocks, then B and A each lock and unlock.",
	Matters: "flock -w, timeout(1), and standbys that are stopped while they wait.",
	Causes: "A server that grants the lock to the dead waiter, because its request was never cancelled. " +
		"The SMB client sends no cancel, and the lock then stays for as long as any process on that host has the file open.",
	Advice: "Have programs poll instead of block, and send the transcript to the vendor.",
	Run:    abandonedWait,
}, {
	Name: "held-while-stopped", BearsOn: topic.Exclusion, APIs: familyAPIs, Level: standard, Idle: true,
	Claim:   "a holder that is stopped keeps its lock",
	Calls:   "A locks and gets SIGSTOP. B is refused for a second. A gets SIGCONT and unlocks, and B locks.",
	Matters: "JVMs in a long garbage collection, and anything under a debugger or in a frozen cgroup.",
	Causes:  "A lock that the process itself has to renew, as through a preloaded library.",
	Advice:  "A pause would give two masters. " + askVendor,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(write, whole)
		s.A().Signal(linux.SIGSTOP)
		refusedThroughout(s, b, s.Seconds(1), "a stopped holder lost its lock")
		s.A().Signal(linux.SIGCONT)
		unlockFrees(a, b)
	},
}, {
	Name: "held-past-lease", BearsOn: topic.Exclusion, APIs: familyAPIs, Level: core, Thorough: true, Idle: true,
	Claim:   "an idle holder keeps its lock through two leases, and can still write",
	Calls:   "A locks and does nothing. B is refused for two leases, or 200 s where none is known. A then writes and syncs.",
	Matters: "Masters, which hold one lock for months.",
	Causes:  "Lease renewals that are lost, a lock with a fixed lifetime, or two NFSv4 clients with one name.",
	Advice:  "Give each client a host name of its own, and check for a firewall that drops idle connections.",
	Run: func(s *scene.Scene) {
		length := s.Seconds(200)
		if lease := s.Hosts[0].Facts().Lease; lease > 0 {
			length = 2 * lease
		}
		a, b := s.OpenOnBoth()
		a.Hold(write, whole)
		refusedThroughout(s, b, length, "an idle holder lost its lock")
		a.WriteSynced([]byte("still here"), 0)
		unlockFrees(a, b)
		s.Summarise("the lock was kept for " + ui.Duration(length))
	},
}}

func abandonedWait(s *scene.Scene) {
	const stuck = "after a waiter was killed, the lock did not become free"
	abandon := func() (a, b *scene.File) {
		a, b = s.OpenOnBoth()
		a.Hold(write, whole)
		doomed := s.NewProcess(1)
		doomed.Open(a.Name, 0).WaitLock(write, whole).StillWaits(bothHeld)
		doomed.Signal(linux.SIGKILL)
		a.Unlock(whole)
		return a, b
	}
	a, b := abandon()
	attempt := b.TryLock(write, whole)
	if !s.Poll(s.Seconds(1), func() bool { return attempt.Make().Granted() }) {
		// Control: if a second abandoned wait clears first, on a file that B has closed, the first is stuck.
		laterA, laterB := abandon()
		laterB.Close()
		laterA.TryLock(write, whole).GrantedSoon(stuck)
		attempt.GrantedDespite(a, stuck+" while another process on its host had the file open")
	}
	b.Unlock(whole)
	a.TryLock(write, whole).GrantedSoon(stuck)
}

func refusedThroughout(s *scene.Scene, file *scene.File, length time.Duration, otherwise string) {
	for began := time.Now(); ; s.Sleep(min(length/8, s.Seconds(1))) {
		over := time.Since(began) >= length
		file.TryLock(write, whole).Refused(otherwise)
		if over {
			return
		}
	}
}

// unlockFrees has the holder unlock, and the contender take the lock. It is the control of a probe:
// it shows that an earlier refusal came from the holder's lock, and not from some other fault.
func unlockFrees(holder, contender *scene.File) {
	holder.Unlock(whole)
	contender.TryLock(write, whole).GrantedSoon(notReleased)
}
