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

var lockTraits = []probe{{
	Name: "wakes-promptly", BearsOn: topic.Features, APIs: familyAPIs, Level: trait, Thorough: true, Idle: true,
	Claim:   "after a long wait, the waiter wakes within a second of the release",
	Calls:   "B blocks while A holds the lock for 35 s. A unlocks. Records the wake-up delay.",
	Matters: "Standbys that block, whose failover takes this much longer.",
	Causes:  "NFSv4.0 waiters poll, in the end every 30 s. So do other NFS waiters that the server cannot call back.",
	Advice:  "Use NFSv4.1 or later, or have the standby poll.",
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(write, whole)
		waiter := b.WaitLock(write, whole)
		s.Sleep(s.Seconds(35))
		waiter.StillWaits(bothHeld)
		a.Unlock(whole)
		released := time.Now()
		waiter.Granted()
		delay := time.Since(released)
		s.Measure(results.WakeDelay, int64(delay))
		if delay > s.Seconds(1) {
			s.Fail("the waiter woke " + ui.Duration(delay) + " after the release")
		}
	},
}, {
	Name: "advisory", BearsOn: topic.Features, APIs: familyAPIs, Level: trait,
	Claim:   "another host can read bytes inside a locked range",
	Calls:   "A locks, writes and syncs. B reads without a lock.",
	Matters: "Backups, and standbys that read the master's id from its lock file.",
	Causes:  "SMB's locks are mandatory.",
	Advice:  traitAdvice,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(write, whole)
		a.WriteSynced(version(1, 8), 0)
		b.TryLock(write, whole).Refused(bothHeld)
		// A fresh open, so that a stale cache is not taken for a mandatory lock.
		got := s.B().Open(a.Name, 0).Read(0, 8)
		got.Expect(!got.Refused(), "ok", "locks are mandatory: a read inside another host's lock was refused")
		got.Holds(version(1, 8), "a read inside another host's lock did not return what was synced there")
	},
}, {
	Name: "deadlock-detected", BearsOn: topic.Features, APIs: onlyFcntl, Level: trait, Idle: true,
	Claim:   "a cycle of waiters across hosts gives EDEADLK",
	Calls:   "A and B each hold one byte and block on the other's. One of them must get EDEADLK within 2 s. Then both unlock.",
	Matters: "Programs that take locks in any order and count on the kernel to break a deadlock.",
	Causes:  "NFSv4.0, SMB and the DLM do not look for cycles.",
	Advice:  traitAdvice,
	Run:     deadlock,
}, {
	Name: "excludes-fcntl", BearsOn: topic.Features, NeedNotConflict: true, APIs: []call.API{call.Flock, call.OFD},
	Also: call.Fcntl, Level: trait,
	Claim:   "the lock refuses another host's fcntl lock",
	Calls:   "A locks through this API, and B tries fcntl.",
	Matters: "Scripts that use flock(1) on the lock file of a Java program, which uses fcntl.",
	Causes:  "Local and cluster filesystems keep flock apart from fcntl. NFS and SMB make them one.",
	Advice:  traitAdvice,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		b = b.Using(call.Fcntl)
		b.CheckFree()
		a.Hold(write, whole)
		b.TryLock(write, whole).Refused("the two kinds of lock do not see one another")
		unlockFrees(a, b)
	},
}, {
	Name: "read-only-fd", BearsOn: topic.Features, APIs: onlyFlock, Level: trait,
	Claim:   "an exclusive lock works on a descriptor that is open only for reading",
	Calls:   "A opens the file with O_RDONLY and locks it, and B is refused.",
	Matters: "flock(1), which opens its file read-only at first, and scripts that use 9<file.",
	Causes:  "NFSv4 gives EBADF.",
	Advice:  "Open the lock file for writing, as with 9>>file.",
	Run: func(s *scene.Scene) {
		writable, b := s.OpenOnBoth()
		writable.Close()
		excludesThrough(s.A().Open(b.Name, call.ReadOnly), b, "an exclusive lock needs a descriptor that is open for writing", bothHeld)
	},
}, {
	Name: "directory", BearsOn: topic.Features, NeedNotConflict: true, APIs: onlyFlock, Level: trait,
	Claim:   "a lock on a directory excludes another host",
	Calls:   "A and B open one directory. A locks it, and B is refused.",
	Matters: "flock(1) given a directory, and programs that lock their data directory.",
	Causes:  "On NFS and SMB a lock on a directory stays on the host that took it.",
	Advice:  "Lock a file inside the directory instead.",
	Run: func(s *scene.Scene) {
		s.A().OnPath(call.Mkdir, "dir").OK()
		a, b := s.A().Open("dir", call.ReadOnly|call.Directory), s.B().Open("dir", call.ReadOnly|call.Directory)
		excludesThrough(a, b, "a directory cannot be locked", "both hosts locked the same directory")
	},
}}

// excludesThrough tests an unusual descriptor, for which an error means "not offered" rather than "broken".
func excludesThrough(a, b *scene.File, notOffered, notExclusive string) {
	first := a.TryLock(write, whole).Make()
	first.Expect(first.Errno == 0 || first.Refused() || first.SetUpFault(), "ok", notOffered)
	if !first.Granted() {
		a.Hold(write, whole)
	}
	b.TryLock(write, whole).Refused(notExclusive)
	unlockFrees(a, b)
}

// deadlock is for fcntl only: GFS2's flock waits ignore SIGKILL (gfs2_glock_wait in fs/gfs2/glock.c).
func deadlock(s *scene.Scene) {
	a, b := s.OpenOnBoth()
	a.Hold(write, span(0, 1))
	b.Hold(write, span(1, 1))
	first := a.WaitLock(write, span(1, 1))
	first.StillWaits(bothHeld)
	second := b.WaitLock(write, span(0, 1))
	// A killed waiter can stay until it is granted, as on the DLM of Linux 6.12, so the cycle is
	// opened however the scene ends.
	defer a.UnlockQuietly(span(0, 1))
	defer b.UnlockQuietly(span(1, 1))
	limit := s.Stretch(s.Seconds(2))
	if !s.Poll(limit, func() bool { return first.Returns(0) || second.Returns(0) }) {
		second.Show()
		s.Fail("both waiters were still blocked after " + ui.Duration(limit))
	}
	if first.Returns(0) {
		second = first
	}
	ended := second.Call()
	ended.Expect(ended.Is(linux.EDEADLK), "EDEADLK", "a wait in a cycle ended without EDEADLK")
}
