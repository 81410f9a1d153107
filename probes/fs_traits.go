package probes

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

var filesystemTraits = []probe{{
	Name: "fs.prompt-mtime", BearsOn: topic.Coherence, Level: trait, Idle: true,
	Claim:   "stat shows another host's write within 2 s",
	Calls:   "Five rounds: B stats, A overwrites and syncs, and B polls stat. With --thorough it waits up to 70 s and records the delay.",
	Matters: "The keep-alive of ActiveMQ and Artemis, which learn of a takeover from the lock file's mtime.",
	Causes:  cachedOnNFS,
	Advice:  shortenCache,
	Run: func(s *scene.Scene) {
		a := s.A().Create(quietDirectory(s)+"/file", 0)
		s.B().Open(a.Name, call.ReadOnly).Close()
		beforeCachesExpire(s, shortestNFSCache, func(round int) {
			// Asking the server restarts the cache's timer, so that it cannot run out by luck.
			old := s.B().FreshStat(a.Name).OK().Stat.Modified
			// A write within one tick of the server's clock leaves the mtime as it was.
			s.Poll(s.Seconds(3), func() bool {
				a.WriteSynced(version(round, 8), 0)
				return s.A().FreshStat(a.Name).OK().Stat.Modified != old
			})
			seenPromptly(s, s.B(), call.Stat, a.Name, "a write", func(now scene.Call) bool { return now.OK().Stat.Modified != old })
		})
	},
}, {
	Name: "fs.prompt-create", BearsOn: topic.Coherence, Level: trait, Idle: true,
	Claim:   "after a failed stat, a host sees another's new file within 2 s, without listing the directory",
	Calls:   "Five rounds: B stats a missing name, A creates it, and B polls stat. With --thorough it waits up to 70 s and records the delay.",
	Matters: "Jobs that wait for a marker file.",
	Causes:  cachedOnNFS,
	Advice:  shortenCache,
	Run: func(s *scene.Scene) {
		dir := quietDirectory(s)
		beforeCachesExpire(s, shortestNFSCache, func(round int) {
			name := fmt.Sprintf("%s/file%d", dir, round)
			missing := s.B().OnPath(call.Stat, name)
			missing.Expect(missing.Is(linux.ENOENT), "ENOENT", "a name that nobody had made was not reported missing")
			s.A().Create(name, 0).Close()
			seenPromptly(s, s.B(), call.Stat, name, "a new file", func(now scene.Call) bool { return !now.Is(linux.ENOENT) && now.OK().Errno == 0 })
		})
	},
}, {
	Name: "fs.prompt-list", BearsOn: topic.Coherence, Level: trait, Idle: true,
	Claim:   "a host's listing of a directory shows another's new file within 2 s",
	Calls:   "Five rounds: B lists a directory, A creates a file in it, and B polls the listing. With --thorough it waits up to 70 s and records the delay.",
	Matters: "Spool directories and Maildir, and standbys that find the master's journal files by listing them.",
	Causes:  "A client that caches listings: NFS with nocto, SMB with a directory lease, and many FUSE filesystems.",
	Advice:  "If a program must see this promptly, shorten or turn off the mount's cache of directories.",
	Run: func(s *scene.Scene) {
		dir := quietDirectory(s)
		beforeCachesExpire(s, shortestNFSCache, func(round int) {
			name := fmt.Sprint("file", round)
			s.B().OnPath(call.List, dir).OK()
			s.A().Create(dir+"/"+name, 0).Close()
			seenPromptly(s, s.B(), call.List, dir, "a new file", func(now scene.Call) bool { return slices.Contains(now.OK().Names, name) })
		})
	},
}, {
	Name: "fs.prompt-replace", BearsOn: topic.Coherence, Level: trait, Idle: true,
	Claim:   "the holder's stat shows within 2 s that another host deleted and recreated its lock file",
	Calls:   "Five rounds: A locks a file and stats it, B unlinks and creates it, and A polls stat. With --thorough it waits up to 70 s and records the delay.",
	Matters: "The keep-alive of ActiveMQ and Lucene, their one defence against a deleted lock file.",
	Causes:  cachedOnNFS,
	Advice:  shortenCache,
	Run: func(s *scene.Scene) {
		dir := quietDirectory(s)
		beforeCachesExpire(s, shortestNFSCache, func(round int) {
			a := s.A().Create(fmt.Sprintf("%s/lock%d", dir, round), 0)
			skipUnlessLocked(s, a.TryLock(write, whole).Make())
			old := s.A().FreshStat(a.Name).OK().Stat
			removed := s.B().OnPath(call.Unlink, a.Name)
			if _, made := s.B().TryOpen(a.Name, call.Create); removed.Errno != 0 || made.Errno != 0 {
				s.Skip("this storage does not let a host replace a file that another has open")
			}
			seenPromptly(s, s.A(), call.Stat, a.Name, "a replaced file", func(now scene.Call) bool {
				return now.Is(linux.ENOENT, linux.ESTALE) || now.OK().Stat != old
			})
		})
	},
}, {
	Name: "fs.unlinked-file-usable", BearsOn: topic.Features, Level: trait,
	Claim:   "an open file still works after another host unlinks it",
	Calls:   "A creates, writes and syncs a file. B unlinks it. A writes, syncs and reads it.",
	Matters: "ActiveMQ before 5.13.1, whose standby wipes the master's tmp_storage: the master then fails with a stale file handle.",
	Causes:  "An NFSv3 server does not know that the file is open, so the client gets ESTALE.",
	Advice:  "Keep temporary stores on a local disk.",
	Run: func(s *scene.Scene) {
		a := s.A().Create(quietDirectory(s)+"/file", 0)
		a.WriteSynced(version(1, 8), 0)
		if removed := s.B().OnPath(call.Unlink, a.Name); removed.Is(linux.EBUSY, linux.EACCES) {
			s.Skip("this storage does not let a host unlink a file that another has open")
		} else {
			removed.OK()
		}
		// A Linux server keeps a file that was just used open for 2 to 4 s more, which hides the loss.
		if s.Hosts[0].Facts().BootID != s.Hosts[1].Facts().BootID {
			s.Sleep(s.Seconds(5))
		}
		a.WriteSynced(version(2, 8), 0)
		a.Read(0, 8).Holds(version(2, 8), "an unlinked file lost its data")
	},
	Idle: true,
}, {
	Name: "fs.clean-unlink", BearsOn: topic.Features, Level: trait, Placement: scene.OneHost,
	Claim:   "unlinking an open file leaves nothing behind, so its directory can be removed",
	Calls:   "Each host unlinks a file that it has open, lists the directory and removes it.",
	Matters: "Kafka, which deletes a partition's directory while its segments are open.",
	Causes:  "NFS renames the file to .nfsXXXX until it is closed, and SMB does much the same.",
	Advice:  "Keep such programs off this storage, unless its vendor documents a cure.",
	Run: func(s *scene.Scene) {
		s.A().OnPath(call.Mkdir, "dir").OK()
		s.A().Create("dir/file", 0)
		s.A().OnPath(call.Unlink, "dir/file").OK()
		left := s.A().OnPath(call.List, "dir").OK()
		left.Expect(len(left.Names) == 0, "[]", "unlinking an open file left an entry in its directory")
		s.A().OnPath(call.Rmdir, "dir").OK()
	},
}, {
	Name: "fs.rename-noreplace", BearsOn: topic.Features, Level: trait, Placement: scene.OneHost,
	Claim:   "renameat2 offers RENAME_NOREPLACE",
	Calls:   "Each host renames a file to a new name with that flag.",
	Matters: "Programs that publish a file only if its name is free. Most fall back to link.",
	Causes:  "NFS and GFS2 have no such operation, and give EINVAL.",
	Advice:  traitAdvice,
	Run: func(s *scene.Scene) {
		s.A().Create("old", 0).Close()
		s.A().Do(call.Request{Op: call.RenameNew, Path: "old", To: "new"}).OK()
	},
}, {
	Name: "fs.symlink", BearsOn: topic.Features, Level: trait, Placement: scene.OneHost,
	Claim:   "symbolic links work",
	Calls:   "Each host makes a link and reads it back.",
	Matters: "Qpid's linear store.",
	Causes:  "SMB without mfsymlinks.",
	Advice:  "Mount SMB with mfsymlinks.",
	Run: func(s *scene.Scene) {
		s.A().Do(call.Request{Op: call.Symlink, Path: "link", To: "target"}).OK()
		s.A().OnPath(call.Readlink, "link").Holds([]byte("target"), "a link did not read back as it was made")
	},
}, {
	Name: "fs.fallocate", BearsOn: topic.Features, Level: trait, Placement: scene.OneHost,
	Claim:   "fallocate works",
	Calls:   "Each host allocates 64 KiB in a new file, which must then have that size.",
	Matters: "etcd and PostgreSQL, which preallocate their logs, and fall back to slower ways.",
	Causes:  "NFS before 4.2 has no such operation.",
	Advice:  traitAdvice,
	Run: func(s *scene.Scene) {
		const size = 64 << 10
		a := s.A().Create("file", 0)
		a.Do(call.Request{Op: call.Fallocate, Size: size}).OK()
		grown := s.A().FreshStat(a.Name).OK()
		grown.Expect(grown.Stat.Size == size, "a size of 64 KiB", "fallocate succeeded and did not grow the file")
	},
}}

// quietDirectory makes a directory whose cached attributes no other probe can refresh. It is two levels deep:
// other probes' changes make a host look up "dir" again, which refreshes that one.
func quietDirectory(s *scene.Scene) string {
	const name = "dir/quiet"
	s.A().OnPath(call.Mkdir, "dir").OK()
	s.A().OnPath(call.Mkdir, name).OK()
	s.B().Open(name, call.ReadOnly|call.Directory).Close()
	return name
}

// The shortest times, in seconds, for which clients cache by default: acregmin in nfs(5), and actimeo in mount.cifs(8).
const shortestNFSCache, shortestCache = 3, 1

// beforeCachesExpire plays rounds that each fill a cache, make a change and look for it. One round must end within
// the seconds, or the cache may simply have expired. Rounds get quicker as the other probes end, so it tries for a while.
func beforeCachesExpire(s *scene.Scene, seconds float64, play func(round int)) {
	limit, inTime, start := s.Seconds(seconds), false, time.Now()
	for round := 0; round < rounds || !inTime && time.Since(start) < 2*s.Limits.Release; round++ {
		began := time.Now()
		play(round)
		inTime = inTime || time.Since(began) < limit
	}
	if !inTime {
		s.Inconclusive(fmt.Sprintf("every round took over %s: too slow to tell a prompt answer from a cache that had run out", ui.Duration(limit)))
	}
}

// seenPromptly polls with a plain stat or listing, as applications do.
func seenPromptly(s *scene.Scene, observer *scene.Process, look call.Op, name, change string, seen func(scene.Call) bool) {
	prompt := s.Seconds(2)
	limit := prompt
	if s.Thorough {
		limit = s.Limits.Release
	}
	began := time.Now()
	var last scene.Call
	var unseenFor time.Duration
	inTheEnd := s.Poll(limit, func() bool {
		asked := time.Since(began)
		if last = observer.OnPath(look, name); !seen(last) {
			unseenFor = asked
			return false
		}
		return true
	})
	last.Expect(inTheEnd, "the change", fmt.Sprintf("%s did not show on another host within %s", change, ui.Duration(limit)))
	delay := time.Since(began)
	s.Measure(results.VisibleDelay, int64(delay))
	last.Expect(unseenFor < prompt, "it sooner", fmt.Sprintf("%s took %s to show on another host", change, ui.Duration(delay)))
}
