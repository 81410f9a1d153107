package probes

import (
	"fmt"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
)

// publishingProbes are about programs that publish or claim something by changing a name.
var publishingProbes = []probe{{
	Name: "fs.rename-over-open", BearsOn: topic.Features, Level: standard, Placement: scene.OneHost,
	Claim:   "a host can rename a new file over one that it has open",
	Calls:   "Each host keeps a file open, writes another and renames it over the first. If that fails, it closes the first and looks whether the name is still there.",
	Matters: "Redis and Valkey, which save their cluster file in this way while they hold its lock.",
	Causes:  "SMB cannot replace an open file. The Linux client then deletes the target and tries again, which fails too.",
	Advice:  "Keep programs that save an open file by rename off this storage: they lose the file.",
	Run: func(s *scene.Scene) {
		a := s.A()
		putFile(a, "current", version(1, 8))
		current := a.Open("current", call.Appending)
		putFile(a, "draft", version(2, 8))
		renamed := a.Rename("draft", "current")
		if !renamed.Is(linux.EACCES, linux.EPERM, linux.EBUSY, linux.EEXIST) {
			renamed.OK()
			current.Do(call.Request{Op: call.Close}) // it may be stale by now
			openAndRead(a, "current", 8).Holds(version(2, 8), "a file that was renamed over an open one did not take its place")
			return
		}
		current.Close()
		// The SMB client keeps a closed file for a second, and a deletion waits for that.
		s.Sleep(s.Seconds(1.5))
		left := a.FreshStat("current")
		left.Expect(!left.Is(linux.ENOENT), "ok", "a rename over an open file failed, and deleted that file")
		renamed.Expect(false, "ok", "a file that the host has open cannot be replaced")
	},
}, {
	Name: "fs.symlink-lock", BearsOn: topic.Exclusion, Level: core,
	Claim:   "two hosts never both make one symbolic link",
	Calls:   "B sees that a name is free, A makes a link there, and B's own must then be refused. Storage without symbolic links passes. fs.generated has the race.",
	Matters: "Mercurial and Emacs, whose locks are symbolic links.",
	Causes:  "A client that decides from its cache, or that keeps a link as a file which it overwrites.",
	Advice:  nameAdvice,
	Run: func(s *scene.Scene) {
		lock := func(p *scene.Process) scene.Call {
			return p.Do(call.Request{Op: call.Symlink, Path: "lock", To: "holder"})
		}
		s.B().OnPath(call.Stat, "lock")
		first := lock(s.A())
		if first.Is(linux.EOPNOTSUPP, linux.ENOSYS, linux.EPERM) {
			s.Summarise("the storage refuses every symbolic link, so none can be taken for a lock")
			return
		}
		first.OK()
		if second := lock(s.B()); !second.NameRefused() {
			second.OK().Expect(false, "EEXIST", "two hosts both created the same name")
		}
	},
}, {
	Name: "fs.rename-claims", BearsOn: topic.Exclusion, Level: core,
	Claim:   "of two hosts that rename one file, only the first succeeds",
	Calls:   "A makes a file, and B sees it. A renames it, and B's rename of the old name must fail and leave nothing. fs.generated has the race.",
	Matters: "Maildir readers and spool directories, which claim a message or a job by renaming it.",
	Causes:  "A client that renames the file which it has cached, whatever its name is now.",
	Advice:  "Have the programs take a lock, or let only one host read the spool.",
	Run: func(s *scene.Scene) {
		second := claimTwice(s)
		second.Expect(second.Errno != 0, "ENOENT or ESTALE", "two hosts both claimed one file by renaming it")
		// A gateway that renames by copying and deleting can report an error when only the deletion has failed.
		// It may also upload late, so the copy is looked for only when a file that B made afterwards has arrived.
		putFile(s.B(), "later", version(1, 8))
		arrived := s.Poll(s.Limits.Release, func() bool { return s.A().FreshStat("later").Errno == 0 })
		// B may have cached that the new name is missing, and A has never looked it up.
		for _, p := range []*scene.Process{s.A(), s.B()} {
			if copied := p.FreshStat("job-of-b"); !copied.Is(linux.ENOENT) {
				copied.OK().Expect(false, "ENOENT", "the second rename of one file failed, but left the file under both new names")
			}
		}
		if !arrived {
			s.Inconclusive("a file that one host had made did not show on the other, so a copy of the claimed file may be hidden too")
		}
		// virtiofsd refuses with EIO, and mergerfs with EXDEV. That is a refusal only if the host can rename a file that is there.
		if !second.Is(linux.ENOENT, linux.ESTALE) {
			s.Poll(s.Limits.Release, func() bool { return !s.B().FreshStat("job-of-a").Is(linux.ENOENT) })
			s.B().Rename("job-of-a", "job-of-b").OK()
		}
	},
}, {
	Name: "fs.rename-loser-reads", BearsOn: topic.Coherence, Level: trait, Idle: true,
	Claim: "the loser of a race to publish a directory can open the winner's file at once",
	Calls: "Five rounds: A and B each fill a directory, and B finds the common name missing. A renames its directory to that name. " +
		"B's rename fails, and B opens the file under that name.",
	Matters: "Compile and download caches, such as Triton's, when a job starts on many nodes at once.",
	Causes:  "NFS and SMB clients remember that the name was missing, even after their rename has failed because it is there.",
	Advice:  "Mount NFS with lookupcache=positive on every host, or give each host a cache of its own.",
	Run:     loserReads,
}}

// ClaimedFile is the name that two hosts rename, one after the other.
const ClaimedFile = "job"

// claimTwice has both hosts rename a file that they know, one after the other, and returns the second rename.
func claimTwice(s *scene.Scene) scene.Call {
	putFile(s.A(), ClaimedFile, version(1, 8))
	s.B().OpenAnd(call.Request{Op: call.Stat, Path: ClaimedFile})
	s.A().Rename(ClaimedFile, "job-of-a").OK()
	return s.B().Rename(ClaimedFile, "job-of-b")
}

// putFile makes a file with the data, and closes it.
func putFile(p *scene.Process, name string, data []byte) {
	file, create := p.NewFile(name, call.Create)
	p.Must(create, file.Writing(data, 0), file.Request(call.Close))
}

func loserReads(s *scene.Scene) {
	dir := quietDirectory(s)
	beforeCachesExpire(s, shortestCache, func(round int) {
		key := fmt.Sprintf("%s/key%d", dir, round)
		for i, p := range []*scene.Process{s.A(), s.B()} {
			p.OnPath(call.Mkdir, fmt.Sprint(key, "-draft", i)).OK()
			putFile(p, fmt.Sprint(key, "-draft", i, "/file"), version(i, 8))
		}
		missing := s.B().OnPath(call.Stat, key)
		missing.Expect(missing.Is(linux.ENOENT), "ENOENT", "a name that nobody had made was not reported missing")
		s.A().Rename(key+"-draft0", key).OK()
		lost := s.B().Rename(key+"-draft1", key)
		lost.Expect(lost.Errno != 0, "ENOTEMPTY or EEXIST", "a rename replaced a directory that another host had filled")
		file, opened := s.B().TryOpen(key+"/file", call.ReadOnly)
		opened.Expect(!opened.Is(linux.ENOENT), "ok", "the loser of a rename could not open the winner's file")
		opened.OK()
		file.Read(0, 8).Holds(version(0, 8), "the loser of a rename did not read the winner's file")
		file.Close()
	})
}
