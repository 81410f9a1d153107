package probes

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/plain"
	"locktrial/internal/scene"
	"locktrial/results"
)

var storageProbes = []probe{{
	Name: "fs.directory-sync", Level: standard, Cast: scene.OneHost,
	Claim:   "fsync of a directory succeeds",
	Calls:   "Each host makes a directory with a file in it, opens the directory and calls fsync.",
	Matters: "Prometheus, etcd, Kafka and Lucene, which sync the directory after a rename. Some stop on an error.",
	Causes:  "Old SMB clients and some FUSE filesystems give EINVAL.",
	Advice:  "Use a newer kernel or client, or other storage for such programs.",
	Run: func(s *scene.Scene) {
		s.A().OnPath(call.Mkdir, "dir").OK()
		s.A().Create("dir/file", 0).Close()
		s.A().Open("dir", call.ReadOnly|call.Directory).Do(call.Request{Op: call.Fsync}).OK()
	},
}, {
	Name: "fs.direct-aio", Level: standard,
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
			if size == block || !written.Is(unix.EINVAL) {
				written.OK()
				s.Measure(results.Alignment, size)
				break
			}
		}
		a.Do(call.Request{Op: call.WriteAIO, Data: version(1, block)}).OK()
		s.B().Open(a.Name, 0).Read(0, block).Holds(version(1, block), "another host did not read what a completed direct write had written")
	},
}, {
	Name: "fs.stable-times", Level: standard, Idle: true,
	Claim:   "a locked file's mtime and birth time do not change while nobody writes",
	Calls:   "A locks, writes, syncs and asks the server for the times, all within 2 s. B opens, tries the lock and closes. After more than 2 s, A asks again.",
	Matters: "The keep-alive of ActiveMQ, Artemis and Lucene, which stops a healthy master when the times of its lock file change.",
	Causes:  "Samba sets the mtime 2 s after a write. Replicated filesystems may answer from replicas whose times differ.",
	Advice:  "Leave a keep-alive that compares times off, or test it on this storage first.",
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
		s.Together(func() { s.Sleep(s.TimesSettle()) }, func() {
			standby := s.B().Open(a.Name, 0)
			standby.TryLock(write, whole).Make()
			standby.Close()
		})
		after := s.A().FreshStat(a.Name).OK()
		after.Expect(after.Stat.Modified == before.Modified, "the same mtime", "the mtime of an idle locked file changed")
		after.Expect(after.Stat.Birth == before.Birth, fmt.Sprintf("birth time %d, not %d", before.Birth, after.Stat.Birth),
			"the birth time of an idle locked file changed")
		if !inTime {
			s.Inconclusive(fmt.Sprintf("every write and sync took over %s: too slow to see a time that is set soon after", plain.Duration(delay)))
		}
	},
}}
