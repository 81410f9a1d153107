package probes

import (
	"fmt"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Responsive is the id of the probe that every call of a run is evidence for.
const Responsive = "fs.responsive"

// StallLimit is how long a call may take before Responsive fails. It is as long as an ActiveMQ standby's pause
// between two tries, and far longer than any call on healthy storage.
const StallLimit = 10 * time.Second

var storageProbes = []probe{{
	Name: Responsive, BearsOn: topic.Features, Level: standard, Placement: scene.OneHost,
	Claim: "the mount answers every call within " + ui.Duration(StallLimit),
	Calls: "Each host writes and syncs a file. Every other call of the probes and benchmarks counts too, except those that wait for a lock. " +
		"Records the longest. A stall is reported even if this probe was not chosen.",
	Matters: "Every program with a watchdog or a keep-alive, and its clients. A stall that outlasts an NFSv4 lease can cost the locks.",
	Causes:  "A failover, snapshot or overload of the server, a fault in the network, or a cluster that waits for a node.",
	Advice:  "Look in the logs of the host and the server for the time of the run, and repeat the run.",
	Run:     func(s *scene.Scene) { s.A().Create("file", 0).WriteSynced(version(1, 8), 0) },
}, {
	Name: "fs.directory-sync", BearsOn: topic.Features, Level: standard, Placement: scene.OneHost,
	Claim:   "fsync and fdatasync of a directory succeed",
	Calls:   "Each host makes a directory with a file in it, opens the directory and makes both calls.",
	Matters: "Prometheus, etcd, Kafka and Lucene, which sync the directory after a rename, and SQLite. Some stop on an error.",
	Causes:  "Old SMB clients and some FUSE filesystems give EINVAL.",
	Advice:  "Use a newer kernel or client, or other storage for such programs.",
	Run: func(s *scene.Scene) {
		s.A().OnPath(call.Mkdir, "dir").OK()
		s.A().Create("dir/file", 0).Close()
		dir := s.A().Open("dir", call.ReadOnly|call.Directory)
		s.A().Must(dir.Request(call.Fsync), dir.Request(call.Fdatasync))
	},
}, {
	Name: "fs.direct-aio", BearsOn: topic.Features, Level: standard,
	Claim:   "direct writes through io_submit complete, and another host reads them",
	Calls:   "A opens with O_DIRECT and submits ever larger aligned writes until one is accepted, then 4 KiB. B reads. Records the alignment needed.",
	Matters: "The journals of Artemis (AIO) and Qpid.",
	Causes:  "A filesystem without O_DIRECT, as are many FUSE ones.",
	Advice:  "Give Artemis journal-type NIO. Qpid has no such fallback.",
	Run: func(s *scene.Scene) {
		const block = 4096
		a := s.A().Create("journal", call.Direct)
		for _, size := range []int64{1, 512, block} {
			written := a.Do(call.Request{Op: call.WriteAIO, Data: make([]byte, size), Offset: size})
			if size == block || !written.Is(linux.EINVAL) {
				written.OK()
				s.Measure(results.Alignment, size)
				break
			}
		}
		a.Do(call.Request{Op: call.WriteAIO, Data: version(1, block)}).OK()
		s.B().Open(a.Name, 0).Read(0, block).Holds(version(1, block), "another host did not read what a completed direct write had written")
	},
}, {
	Name: "fs.direct-sectors", BearsOn: topic.Features, Level: trait, Placement: scene.OneHost,
	Claim:   "direct writes need no alignment beyond 512 bytes",
	Calls:   "Each host opens a file with O_DIRECT, and submits 512 bytes at offset 512.",
	Matters: "Qpid's legacy store, which writes in units of 512 bytes.",
	Causes:  "A disk with logical sectors of 4 KiB, or a filesystem without O_DIRECT.",
	Advice:  "Give Qpid its linear store.",
	Run: func(s *scene.Scene) {
		s.A().Create("journal", call.Direct).Do(call.Request{Op: call.WriteAIO, Data: make([]byte, 512), Offset: 512}).OK()
	},
}, {
	Name: "fs.rename-while-open", BearsOn: topic.Features, Level: standard, Placement: scene.OneHost,
	Claim:   "an open file, and the directory that holds it, can be renamed",
	Calls:   "Each host keeps a file open, renames it and then its directory, and writes and syncs through the old descriptor.",
	Matters: "Kafka, which renames open segments and their directory in order to delete them, and stops on an error.",
	Causes:  "SMB refuses to rename a directory that has an open file in it.",
	Advice:  "Keep Kafka and programs like it off this storage.",
	Run: func(s *scene.Scene) {
		s.A().OnPath(call.Mkdir, "dir").OK()
		segment := s.A().Create("dir/old", 0)
		segment.WriteSynced(version(1, 64), 0)
		s.A().Rename(segment.Name, "dir/new").OK()
		s.A().Rename("dir", "moved").OK()
		segment.WriteSynced(version(2, 64), 0)
		s.A().Open("moved/new", 0).Read(0, 64).Holds(version(2, 64), "a write through the old descriptor did not reach the renamed file")
	},
}, {
	Name: "fs.stable-creation-time", BearsOn: topic.Features, Level: standard, Idle: true,
	Claim:   "an empty locked file keeps its creation time",
	Calls:   "A creates and locks a file, and never writes to it. B opens, tries the lock and closes. After more than 2 s, A asks the server for the birth time and the mtime, which Java uses where it has no birth time.",
	Matters: "Lucene, whose writer stops when the creation time of write.lock changes.",
	Causes:  "A server that sets the times at each open for writing, or replicas whose times differ.",
	Advice:  "Keep Lucene's index on other storage.",
	Run: func(s *scene.Scene) {
		a := s.A().Create("lock", 0)
		before := s.A().FreshStat(a.Name).OK().Stat
		skipUnlessLocked(s, a.TryLock(write, whole).Make())
		expectSameTimes(s, a, before)
	},
}, {
	Name: "fs.stable-times", BearsOn: topic.Features, Level: standard, Idle: true,
	Claim:   "a locked file's mtime and birth time do not change while nobody writes",
	Calls:   "A locks, writes, syncs and asks the server for the times, all within 2 s. B opens, tries the lock and closes. After more than 2 s, A asks again.",
	Matters: "The keep-alive of ActiveMQ, and of Artemis from 2.29, which stops a healthy master when the times of its lock file change.",
	Causes:  "Samba sets the mtime 2 s after a write. Replicated filesystems may answer from replicas whose times differ.",
	Advice:  "Use a locker that needs no file times, such as ActiveMQ's lease database locker. With the keep-alive off, a master that has lost its lock never stops.",
	Run: func(s *scene.Scene) {
		// A first reading that comes after Samba's delay has missed the change. That happens once to a file, so take a new one.
		var a *scene.File
		var before call.Attributes
		delay, files := s.Seconds(2), 0
		inTime := s.Poll(10*delay, func() bool {
			files++
			a = s.A().Create(fmt.Sprint("lock", files), 0)
			skipUnlessLocked(s, a.TryLock(write, whole).Make())
			began := time.Now()
			before = s.A().Must(a.Writing(version(1, 8), 0), a.Request(call.Fsync), call.Request{Op: call.Stat, Path: a.Name, Fresh: true})[2].Stat
			return time.Since(began) < delay
		})
		expectSameTimes(s, a, before)
		if !inTime {
			s.Inconclusive(fmt.Sprintf("every write and sync took over %s: too slow to see a time that is set soon after", ui.Duration(delay)))
		}
	},
}}

// expectSameTimes lets a standby try the locked file, waits until the server has settled its times, and compares them.
func expectSameTimes(s *scene.Scene, a *scene.File, before call.Attributes) {
	s.Together(func() { s.Sleep(s.TimesSettle()) }, func() {
		standby := s.B().Open(a.Name, 0)
		standby.TryLock(write, whole).Make()
		standby.Close()
	})
	after := s.A().FreshStat(a.Name).OK()
	after.Expect(after.Stat.Modified == before.Modified, "the same mtime", "the mtime of an idle locked file changed")
	after.Expect(after.Stat.Birth == before.Birth, fmt.Sprintf("birth time %d, not %d", before.Birth, after.Stat.Birth),
		"the birth time of an idle locked file changed")
}
