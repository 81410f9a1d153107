package probes

import (
	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
)

var ownershipProbes = []probe{{
	Name: "any-close-releases", BearsOn: topic.Features, APIs: onlyFcntl, Level: standard,
	Claim:   "closing another descriptor of the file drops the process's locks",
	Calls:   "A locks, opens the file again and closes the second descriptor. B locks. The second is in turn read-write, read-only, write-only and a dup.",
	Matters: "Programs that rely on this POSIX rule to clean up.",
	Causes:  "SMB and some FUSE filesystems tie a lock to the descriptor that took it.",
	Advice:  "Have programs unlock through the descriptor that locked.",
	Run: func(s *scene.Scene) {
		closing := func(what string, another func(*scene.File) *scene.File) {
			a, b := s.OpenOnBoth()
			a.Hold(write, whole)
			b.TryLock(write, whole).Refused(bothHeld)
			another(a).Close()
			b.TryLock(write, whole).GrantedDespite(a, "closing "+what+" left the lock in place")
		}
		for _, mode := range accessModes {
			closing("another descriptor of the file ("+mode.String()+")", func(a *scene.File) *scene.File { return s.A().Open(a.Name, mode) })
		}
		closing("a duplicate of the descriptor", (*scene.File).Dup)
	},
}, {
	Name: "follows-open-file", BearsOn: topic.Locking, APIs: []call.API{call.Flock, call.OFD}, Level: standard,
	Claim:   "the lock belongs to the open file: it outlives other descriptors, lives on through dup, and refuses a second open in the same process",
	Calls:   "A locks, opens the file again, is refused there and closes it. It also opens and closes it in each access mode, then duplicates the first descriptor and closes the original. B is refused until the copy is closed.",
	Matters: "etcd, bbolt, threaded programs, and children that inherit a lock from flock(1).",
	Causes:  "A filesystem that turns these locks into ones that the process owns.",
	Advice:  "A library that merely reads the lock file would drop the lock. " + askVendor,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(write, whole)
		second := s.A().Open(a.Name, 0)
		second.TryLock(write, whole).Refused("two opens in one process held the same lock")
		second.Close()
		openAndClose(s.A(), a.Name)
		stillRefused(a, b, "closing another descriptor of the file dropped the lock")
		copied := a.Dup()
		a.Close()
		stillRefused(a, b, "the lock did not live on in a duplicated descriptor")
		copied.Close()
		b.TryLock(write, whole).GrantedSoon("closing the last descriptor did not free the lock")
	},
}, {
	Name: "last-reader", BearsOn: topic.Locking, APIs: sharingAPIs, Level: standard,
	Claim:   "a writer is refused until the last of one host's readers has left",
	Calls:   "Two processes on A take read locks. B's write lock is refused after the first has closed the file, and granted after the second has.",
	Matters: "IBM MQ, whose processes share the active lock, and SQLite with several readers on a host.",
	Causes:  "A client that keeps one lock for the whole host, and gives it up with the first reader.",
	Advice:  askVendor,
	Run: func(s *scene.Scene) {
		first, b := s.OpenOnBoth()
		second := s.NewProcess(0).Open(first.Name, 0)
		first.Hold(read, whole)
		second.TryLock(read, whole).GrantedDespite(first, "two readers on one host could not share a lock")
		first.Close()
		stillRefused(first, b, "a writer got in while a reader remained")
		second.Close()
		b.TryLock(write, whole).GrantedSoon("the last reader's leaving did not free the lock")
	},
}, {
	Name: "only-owner-releases", BearsOn: topic.Locking, APIs: sharingAPIs, Level: standard,
	Claim: "a process that does not hold the lock cannot free it",
	Calls: "A locks. Another process on A is refused and closes the file, and B must still be refused. The same after it has only opened and closed the file, in each access mode. " +
		"Then that process and one on B unlock without having held it, and again B must be.",
	Matters: "Cron jobs under flock(1), and any program that may be started twice on a host: the second start would let in a master on another host.",
	Causes:  "The Linux SMB client shares one handle among a host's processes, and drops its flock or OFD lock when any of them closes the file.",
	Advice:  "Use fcntl locks, or make sure that nothing else on the holder's host opens the lock file.",
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(write, whole)
		second := s.NewProcess(0)
		tryAndClose(second, a.Name, "two processes on one host held the same lock")
		stillRefused(a, b, "a process that was refused the lock freed it for other hosts by closing the file")
		openAndClose(second, a.Name)
		stillRefused(a, b, "a process that only opened and closed the file freed the lock for other hosts")
		for _, p := range []*scene.Process{second, s.B()} {
			stranger, open := p.NewFile(a.Name, 0)
			p.OpenAnd(open, stranger.LockRequest(call.Unlock, "", whole)) // an error would do no harm
		}
		stillRefused(a, b, "a process that did not hold the lock freed it by unlocking")
		unlockFrees(a, b)
	},
}, {
	Name: "survives-rename", BearsOn: topic.Locking, APIs: recordAPIs, Level: standard,
	Claim:   "the lock holds while the file or its directory is renamed",
	Calls:   "A locks, and renames the file and then its directory. Each time B opens the new name and is refused. A directory that cannot be renamed is for fs.rename-while-open to report.",
	Matters: "etcd, which renames its WAL files while it holds their locks.",
	Causes:  "Locks that are kept by name.",
	Advice:  "Keep etcd and programs like it off this storage.",
	Run: func(s *scene.Scene) {
		s.A().OnPath(call.Mkdir, "dir").OK()
		a := s.A().Create("dir/old", 0)
		b := s.B().Open(a.Name, 0)
		b.CheckFree()
		b.Close()
		a.Hold(write, whole)
		name := "dir/new"
		s.A().Rename(a.Name, name).OK()
		tryAndClose(s.B(), name, "a rename let a second host take the lock")
		if renamed := s.A().Rename("dir", "moved"); !renamed.Is(linux.EACCES, linux.EBUSY) {
			renamed.OK()
			name = "moved/new"
			tryAndClose(s.B(), name, "a rename let a second host take the lock")
		}
		a.Unlock(whole)
		s.B().Open(name, 0).TryLock(write, whole).GrantedSoon(notReleased)
	},
}}

// openAndClose opens a file in each access mode and closes it, as a backup or a status command might.
func openAndClose(p *scene.Process, name string) {
	var requests []call.Request
	for _, mode := range accessModes {
		file, open := p.NewFile(name, mode)
		requests = append(requests, open, file.Request(call.Close))
	}
	p.Must(requests...)
}

// stillRefused expects a refusal, after it has waited for any wrong release to reach the server.
func stillRefused(holder, contender *scene.File, otherwise string) {
	contender.CatchUpWith(holder)
	contender.TryLock(write, whole).Refused(otherwise)
}
