package probes

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
)

// NewFileShared is the probe that fails where a new file is hidden until it is closed.
const NewFileShared = "fs.new-file-shared"

var namespaceProbes = []probe{{
	Name: "fs.exclusive-create", BearsOn: topic.Exclusion, Level: core, Placement: scene.AllHosts, Needs: []string{NewFileShared},
	Claim:   "in a race to create one name from all hosts, exactly one wins",
	Calls:   "Every host sees that 20 names are free, then all race through them with O_EXCL. The same with mkdir, and with link where that is offered.",
	Matters: "PostgreSQL's postmaster.pid, Lucene's SimpleFSLockFactory, git, and scripts that lock with mkdir or ln.",
	Causes:  "Gateways to object stores, and filesystems that decide from a cached listing.",
	Advice:  "Do not rely on lock files or lock directories here.",
	Run:     func(s *scene.Scene) { raceForNames(s, scene.Call.NameRefused, 0) },
}, {
	Name: "fs.loser-errno", BearsOn: topic.Features, Level: standard, Placement: scene.AllHosts, Needs: []string{NewFileShared, "fs.exclusive-create"},
	Claim:   "a host that loses a race for a name is told so, by the error that a local disk gives",
	Calls:   "As fs.exclusive-create, until three losers of each call have collided with the winner, and got EEXIST. Then as fs.rename-claims, where the loser must get ENOENT or ESTALE.",
	Matters: "Programs that wait and try again on EEXIST or ENOENT, and stop on any other error.",
	Causes:  "A protocol that has no such error, such as the SFTP of sshfs.",
	Advice:  "There is still one winner. Make sure that the program takes this error for a lock that is busy.",
	Run: func(s *scene.Scene) {
		// A loser that comes later finds the name by a lookup, and gets EEXIST from its own kernel.
		doubt := raceForNames(s, func(lost scene.Call) bool { return lost.Is(linux.EEXIST) }, 3)
		s.ClearTranscript()
		lost := claimTwice(s)
		if lost.OutOfReach() || lost.SetUpFault() {
			lost.OK()
		}
		// A second rename that succeeds is the finding of fs.rename-claims.
		lost.Expect(lost.Is(0, linux.ENOENT, linux.ESTALE), "ENOENT or ESTALE", "the loser of a rename was told "+linux.ErrnoName(lost.Errno)+", not ENOENT")
		if doubt != "" {
			s.ClearTranscript()
			s.Inconclusive(doubt)
		}
	},
}, {
	Name: NewFileShared, BearsOn: topic.Exclusion, Level: core,
	Claim:   "a file that one host has made, and still has open, is the same file for another host",
	Calls:   "A creates a file and keeps it open. B tries to create the same name with O_EXCL, and must be refused.",
	Matters: "Every program that creates its lock file. Otherwise each host locks a file of its own, and there are two masters.",
	Causes:  "Gateways to object stores, which keep a new file on its host until it is closed.",
	Advice:  "Do not rely on a lock on a new file here. Make the lock files beforehand, if the locks themselves pass.",
	Run: func(s *scene.Scene) {
		s.ReopenNewFiles = false
		s.A().Create("lock", 0)
		if _, made := s.B().TryOpen("lock", call.Create); !made.NameRefused() {
			made.OK().Expect(false, "EEXIST", "a new file is hidden from other hosts until it is closed, "+
				"so two hosts each made a file of their own under one name")
		}
	},
}, {
	Name: "fs.close-to-open", BearsOn: topic.Coherence, Level: core,
	Claim: "what one host wrote and closed, another reads after opening",
	Calls: "Five rounds: B opens, reads and closes; 25 ms later A opens, overwrites at the same size and closes; B syncs another file, then opens and reads again. " +
		"With --thorough, also one round on each of 500 new files. fs.close-to-open-rapid leaves out the pauses.",
	Matters: "Every standby, which opens the store that its master wrote.",
	Causes: "nocto on NFS, cache=loose on SMB, a FUSE filesystem that keeps its page cache, or an NFSv3 server with coarse timestamps. " +
		"Without init_on_alloc, the NFSv3 client of Linux 6.1 fails on a few files if the host has also held NFSv4 delegations; a run without --thorough seldom meets one.",
	Advice: "If the mount has nocto or cache=loose, mount again without it on every host. Boot NFSv3 clients with init_on_alloc=1.",
	Run: func(s *scene.Scene) {
		other := s.B().Create("other", 0)
		reopen(s, "file", rounds, other)
		if s.Thorough {
			for n := range 500 {
				s.ClearTranscript()
				reopen(s, fmt.Sprint("file", n), 1, other)
			}
		}
	},
}, {
	Name: "fs.close-to-open-rapid", BearsOn: topic.Coherence, Level: standard, Needs: []string{"fs.close-to-open"},
	Claim: "close-to-open holds also when two writes come within one tick of the server's clock",
	Calls: "Twenty rounds with no pause: A opens, overwrites at the same size and closes, and B at once opens, reads and closes. " +
		"A pass gives the time of the quickest round, and says nothing about writes that are closer together.",
	Matters: "Hosts that pass a small file back and forth without a lock, such as a counter or a status file.",
	Causes: "NFSv3 tells versions apart by their times, and a Linux server's clock can tick as seldom as every 10 ms. " +
		"An SMB server does not wait until a reader has dropped its cache.",
	Advice: "Read and write the file under a lock, or write a new file and rename it.",
	Run:    reopenRapidly,
}, {
	Name: "fs.atomic-rename", BearsOn: topic.Coherence, Level: standard,
	Claim: "while one host renames over a name, another always opens one whole version",
	Calls: "A renames a new version over a file that B has open, then twelve more while B opens and reads in a loop. " +
		"ESTALE from a version that has been replaced is left to fs.unlinked-file-usable.",
	Matters: "Lucene's commits, Kafka's checkpoints, and every safe save of a configuration file.",
	Causes:  "SMB cannot replace a file that is open. Gateways to object stores copy and delete.",
	Advice:  "Make readers take a lock, or keep such programs off this storage.",
	Run:     atomicRename,
}, {
	Name: "fs.hard-link", BearsOn: topic.Features, Level: standard,
	Claim:   "link gives a file a second name, by which another host reads it",
	Calls:   "A writes a file, links it to a new name and unlinks the first. B opens the new name and reads. The race for a name is part of fs.exclusive-create.",
	Matters: "Lock files that are taken with link, as by mail programs and liblockfile; Maildir, git and pg_upgrade --link.",
	Causes:  "Gateways to object stores, and some SMB servers, have no hard links.",
	Advice:  "Keep programs that lock or publish with link off this storage.",
	Run: func(s *scene.Scene) {
		a, create := s.A().NewFile("first", call.Create)
		s.A().Must(create, a.Writing(version(1, 8), 0), a.Request(call.Close), call.Request{Op: call.Link, Path: "second", To: a.Name}, call.Request{Op: call.Unlink, Path: a.Name})
		s.B().Open("second", call.ReadOnly).Read(0, 8).Holds(version(1, 8), "a file's second name did not lead to its data")
	},
}}

// reopen has A make a file and overwrite it, and B open and read each version. B has other open.
func reopen(s *scene.Scene, name string, overwrites int, other *scene.File) {
	const size = 64
	s.A().Create(name, 0).Close()
	for round := range overwrites + 1 {
		if round > 0 {
			// NFSv3 tells versions apart by their times, and a Linux server's clock can tick as seldom as every 10 ms.
			// What goes wrong without this pause and the next is a finding of fs.close-to-open-rapid.
			s.Sleep(s.Seconds(0.025))
		}
		data := version(round, size)
		overwrite(s.A(), name, data)
		// An SMB server does not wait for a reader to acknowledge a lease break. These round trips give the break time to
		// reach B before it opens the file.
		s.B().Must(other.Writing(data, 0), other.Request(call.Fsync), other.Writing(data, 0), other.Request(call.Fsync))
		openAndRead(s.B(), name, size).Holds(data, "a file that was opened after another host had closed it held stale data")
	}
}

func reopenRapidly(s *scene.Scene) {
	const overwrites, size = 20, 64
	s.A().Create("file", 0).Close()
	var took []time.Duration
	for round := range overwrites {
		began, data := time.Now(), version(round, size)
		overwrite(s.A(), "file", data)
		openAndRead(s.B(), "file", size).Holds(data, "a file that was opened just after another host had closed it held stale data")
		took = append(took, time.Since(began))
	}
	s.Summarise(fmt.Sprintf("no stale read in %d rounds, of which the quickest took %s", overwrites, ui.Duration(slices.Min(took))))
}

func overwrite(p *scene.Process, name string, data []byte) {
	file, open := p.NewFile(name, 0)
	p.Must(open, file.Writing(data, 0), file.Request(call.Close))
}

// openAndRead returns the read, and closes the file again.
func openAndRead(p *scene.Process, name string, size int) scene.Call {
	file, open := p.NewFile(name, call.ReadOnly)
	return p.OpenAnd(open, file.Reading(0, size), file.Request(call.Close))[0]
}

// skipUnlessLocked leaves broken locking to the lock probes, so that one defect gives one failure.
func skipUnlessLocked(s *scene.Scene, made scene.Call) {
	if made.SetUpFault() || made.OutOfReach() {
		made.OK()
	} else if made.Errno != 0 {
		s.Skip("it needs an fcntl lock, which gave " + linux.ErrnoName(made.Errno))
	}
}

func atomicRename(s *scene.Scene) {
	const versions, size = 12, 8192
	publish := func(round int) {
		draft, create := s.A().NewFile(fmt.Sprintf("dir/draft%d", round), call.Create)
		steps := []call.Request{create, draft.Writing(version(round, size), 0), draft.Request(call.Close), {Op: call.Rename, Path: draft.Name, To: "dir/current"}}
		made := s.A().Chain(steps...)
		last := made[len(made)-1]
		if len(made) == len(steps) {
			last.Expect(!last.Is(linux.EACCES, linux.EBUSY, linux.EEXIST), "ok", "a file that another host has open cannot be replaced")
		}
		last.OK()
	}
	s.A().OnPath(call.Mkdir, "dir").OK()
	publish(0)
	held := s.B().Open("dir/current", call.ReadOnly)
	publish(1)
	held.Do(call.Request{Op: call.Close}) // it may be stale by now

	var finished atomic.Bool
	// It returns the version, or -1 for one that was replaced meanwhile.
	readWhole := func() int {
		file, open := s.B().NewFile("dir/current", call.ReadOnly)
		steps := s.B().DoAll(open, file.Reading(0, 2*size), file.Request(call.Close))
		opened, got := steps[0], steps[1]
		if opened.Is(linux.ESTALE) || got.Is(linux.ESTALE) {
			return -1
		}
		opened.Expect(!opened.Is(linux.ENOENT), "ok", "the name was missing while it was being replaced")
		opened.OK()
		var round int
		_, _ = fmt.Sscanf(string(got.OK().Data), "v%3d", &round) // anything else fails the comparison
		got.Holds(version(round, size), "a reader saw part of a version while the name was being replaced")
		return round
	}
	s.Together(func() {
		for round := range versions {
			publish(round + 2)
		}
		finished.Store(true)
	}, func() {
		for !finished.Load() {
			readWhole()
		}
	})
	// The control: B sees renames at all. The pauses are long, since the SMB client keeps a closed file
	// for a second, and for ever if it is opened again within that.
	for pause := s.Seconds(1.5); readWhole() != versions+1; pause *= 2 {
		if pause > s.Limits.Release {
			s.Fail("the last version did not show on another host within " + ui.Duration(pause-s.Seconds(1.5)))
		}
		s.Sleep(pause)
	}
}
