package probes

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/plain"
	"locktrial/internal/scene"
)

var namespaceProbes = []probe{{
	Name: "fs.exclusive-create", Level: core, Cast: scene.AllHosts,
	Claim:   "in a race to create one name from all hosts, exactly one wins",
	Calls:   "Every host sees that 20 names are free, then all race through them with O_EXCL. The same with mkdir.",
	Matters: "PostgreSQL's postmaster.pid, Lucene's SimpleFSLockFactory, git, and scripts that lock with mkdir.",
	Causes:  "Gateways to object stores, and filesystems that decide from a cached listing.",
	Advice:  "Do not rely on lock files or lock directories here.",
	Run: func(s *scene.Scene) {
		s.A().OnPath(call.Mkdir, "race").OK()
		racers := []*scene.Process{s.A(), s.B()}
		for n := 2; n < len(s.Hosts); n++ {
			racers = append(racers, s.NewProcess(n))
		}
		for _, racer := range racers {
			racer.Open("race", call.ReadOnly|call.Directory).Close()
		}
		handicaps := make([]time.Duration, len(racers))
		for _, create := range []call.Request{{Op: call.Open, Flags: call.Create}, {Op: call.Mkdir}} {
			// One that wins every name may have had no rival, so it runs again with a handicap.
			if !race(s, racers, handicaps, create) {
				race(s, racers, handicaps, create)
			}
		}
	},
}, {
	Name: "fs.close-to-open", Level: core,
	Claim: "what one host wrote and closed, another reads after opening",
	Calls: "Five rounds: B opens, reads and closes; 25 ms later A opens, overwrites at the same size and closes; B syncs another file, then opens and reads again. " +
		"With --thorough, also one round on each of 500 new files.",
	Matters: "Every standby, which opens the store that its master wrote.",
	Causes: "nocto on NFS, cache=loose on SMB, a FUSE filesystem that keeps its page cache, or an NFSv3 server with coarse timestamps. " +
		"Without init_on_alloc, the NFSv3 client of Linux 6.1 fails on a few files if the host has also held NFSv4 delegations; a run without --thorough seldom meets one.",
	Advice: "Remove the option and mount again on every host, or boot them with init_on_alloc=1.",
	Run: func(s *scene.Scene) {
		other := s.B().Create("other", 0)
		reopen(s, "file", rounds, other)
		if s.Thorough {
			for n := range 500 {
				s.Forget()
				reopen(s, fmt.Sprint("file", n), 1, other)
			}
		}
	},
}, {
	Name: "fs.atomic-rename", Level: standard,
	Claim: "while one host renames over a name, another always opens one whole version",
	Calls: "A renames a new version over a file that B has open, then twelve more while B opens and reads in a loop. " +
		"ESTALE from a version that has been replaced is left to fs.unlinked-file-usable.",
	Matters: "Lucene's commits, Kafka's checkpoints, and every safe save of a configuration file.",
	Causes:  "SMB cannot replace a file that is open. Gateways to object stores copy and delete.",
	Advice:  "Make readers take a lock, or keep such programs off this storage.",
	Run:     atomicRename,
}, {
	Name: "fs.shared-ownership", Level: standard,
	Claim:   "a host can open for writing, lock and set the times of a file that another made",
	Calls:   "A creates a file under its umask. B opens it with O_RDWR, locks it and calls utimensat with explicit times.",
	Matters: "Every standby. Artemis announces a takeover by setting times, which only the file's owner may do.",
	Causes:  "The application's uid differs between the hosts, or NFSv4 maps its name to nobody. Running as root hides this: use --user.",
	Advice:  "Give the account the same uid and gid on every host, and the same idmapd domain.",
	Run: func(s *scene.Scene) {
		_, create := s.A().NewFile("file", call.Create)
		create.Mode = 0o666 &^ s.A().Umask()
		s.A().Must(create)
		var b *scene.File
		var opened scene.Call
		s.Poll(s.Limits.Patience, func() bool { b, opened = s.B().TryOpen("file", 0); return !opened.Is(unix.ENOENT) })
		opened.Expect(!opened.Is(unix.EACCES, unix.EPERM), "ok", "a file that one host made could not be opened for writing on another")
		opened.OK()
		locked := b.TryLock(write, whole).Make()
		locked.Expect(!locked.Refused() && !locked.Is(unix.EPERM), "ok", "a file that one host made could not be locked on another")
		touched := s.B().OnPath(call.SetTimes, "file")
		touched.Expect(!touched.Is(unix.EACCES, unix.EPERM), "ok", "a host could not set the times of a file that another made")
		touched.OK()
		skipUnlessLocked(s, locked)
	},
}}

// reopen has A make a file and overwrite it, and B open and read each version. B has other open.
func reopen(s *scene.Scene, name string, overwrites int, other *scene.File) {
	const size = 64
	s.A().Create(name, 0).Close()
	for round := range overwrites + 1 {
		if round > 0 {
			// NFSv3 tells versions apart by their times, and a Linux server's clock can tick as seldom as every 10 ms.
			s.Sleep(s.Seconds(0.025))
		}
		data := version(round, size)
		a, open := s.A().NewFile(name, 0)
		s.A().Must(open, a.Writing(data, 0), a.Request(call.Close))
		// An SMB server does not wait for a reader's lease to break. Its notice must have had time to
		// arrive, or the result would depend on whether our own message overtakes it.
		s.B().Must(other.Writing(data, 0), other.Request(call.Fsync), other.Writing(data, 0), other.Request(call.Fsync))
		b, open := s.B().NewFile(name, call.ReadOnly)
		calls := s.B().OpenAnd(open, b.Reading(0, size), b.Request(call.Close))
		calls[0].Holds(data, "a file that was opened after another host had closed it held stale data")
	}
}

// skipUnlessLocked leaves broken locking to the lock probes, so that one defect gives one failure.
func skipUnlessLocked(s *scene.Scene, made scene.Call) {
	if made.Errno != 0 {
		s.Skip("it needs an fcntl lock, which gave " + call.ErrnoName(made.Errno))
	}
}

// race reports whether the racers shared the wins. It sets each handicap to how early that racer started.
func race(s *scene.Scene, racers []*scene.Process, handicaps []time.Duration, create call.Request) (contested bool) {
	const names = 20
	stem := s.FreshName("race/name")
	attempts, starts := make([][]scene.Call, len(racers)), make([]time.Duration, len(racers))
	var warmUps, runs []func()
	for i, racer := range racers {
		var stats, creates []call.Request
		for n := range names {
			create.Path, create.File = fmt.Sprintf("%s-%d", stem, n), racer.NewHandle()
			stats, creates = append(stats, call.Request{Op: call.Stat, Path: create.Path}), append(creates, create)
		}
		warmUps = append(warmUps, func() { racer.DoAll(stats...) })
		runs = append(runs, func() {
			s.Sleep(handicaps[i])
			sent := time.Now()
			attempts[i] = racer.DoAll(creates...)
			first, last := attempts[i][0], attempts[i][names-1]
			starts[i] = (time.Since(sent) - (last.Began + last.Took - first.Began)) / 2 // the way there
		})
	}
	s.Together(warmUps...)
	s.Together(runs...)
	wins := make([]int, len(racers))
	for n := range names {
		winners := 0
		s.Forget()
		for i := range racers {
			if attempt := attempts[i][n].Show(); !attempt.Is(unix.EEXIST) {
				winners, wins[i] = winners+1, wins[i]+1
				attempt.OK().Expect(winners == 1, "EEXIST", "two hosts both created the same name")
			}
		}
		if winners == 0 {
			s.Fail("no host was told that it had created a new name")
		}
	}
	for i := range racers {
		handicaps[i] = slices.Max(starts) - starts[i]
	}
	return slices.Max(wins) < names
}

func atomicRename(s *scene.Scene) {
	const versions, size = 12, 8192
	publish := func(round int) {
		draft, create := s.A().NewFile(fmt.Sprintf("dir/draft%d", round), call.Create)
		steps := []call.Request{create, draft.Writing(version(round, size), 0), draft.Request(call.Close), {Op: call.Rename, Path: draft.Name, To: "dir/current"}}
		made := s.A().Chain(steps...)
		last := made[len(made)-1]
		if len(made) == len(steps) {
			last.Expect(!last.Is(unix.EACCES, unix.EBUSY, unix.EEXIST), "ok", "a file that another host has open cannot be replaced")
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
		if opened.Is(unix.ESTALE) || got.Is(unix.ESTALE) {
			return -1
		}
		opened.Expect(!opened.Is(unix.ENOENT), "ok", "the name was missing while it was being replaced")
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
		if pause > s.Limits.Patience {
			s.Fail("the last version did not show on another host within " + plain.Duration(pause-s.Seconds(1.5)))
		}
		s.Sleep(pause)
	}
}
