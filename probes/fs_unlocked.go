package probes

import (
	"bytes"
	"fmt"
	"slices"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
)

// unlockedProbes are about what processes on one kernel can share with no lock.
var unlockedProbes = []probe{{
	Name: "fs.shared-mapping", BearsOn: topic.Features, Level: standard, Placement: scene.OneHost,
	Claim:   "a file can be mapped shared, and two processes on one host see each other's stores",
	Calls:   "On each host two processes map one page with MAP_SHARED. One stores and the other loads, with no lock and no msync.",
	Matters: "SQLite in WAL mode, LMDB, Berkeley DB and WebSphere's transaction log, even on one host.",
	Causes:  "A FUSE filesystem with direct I/O refuses the mapping, unless both Linux 6.6 or later and its daemon allow it.",
	Advice:  "Turn direct_io off and the daemon's cache on, and check that the coherent probes still pass.",
	Run: func(s *scene.Scene) {
		a := s.A().Create("index", 0)
		a.WriteSynced(version(0, 64<<10), 0)
		b := s.B().Open(a.Name, 0)
		for round := range 2 {
			stored := a.Do(call.Request{Op: call.Store, Data: version(round+1, 8)})
			stored.Expect(!stored.Is(linux.ENODEV, linux.EINVAL, linux.ENOSYS, linux.EOPNOTSUPP), "ok", "a shared mapping was refused")
			stored.OK()
			b.Do(call.Request{Op: call.Load, Size: 8}).Holds(version(round+1, 8), "a process did not see another's store on the same host")
		}
	},
}, {
	Name: "fs.atomic-append", BearsOn: topic.Coherence, Level: trait,
	Claim:   "lines that two hosts append with no lock are all kept",
	Calls:   "A and B keep a file open with O_APPEND. They take turns to write and sync five lines, then each writes 40 at once. The file is then opened afresh and read.",
	Matters: "Logs and result files that jobs on several hosts add to with >>.",
	Causes:  "NFS and SMB have no append. A client writes at the size that it has cached, over another host's lines.",
	Advice:  "Append under a lock, or give each host a file of its own.",
	Run:     unlockedAppends,
}, {
	Name: "fs.notifies", BearsOn: topic.Coherence, Level: trait, Idle: true,
	Claim:   "inotify tells of another host's new file within 2 s",
	Calls:   "B watches a directory, and A makes a file in it. If no event comes, B makes one itself, which must give an event.",
	Matters: "Log shippers, hot folders, and programs that reload a file when it changes.",
	Causes:  "inotify hears only the calls of its own kernel: see inotify(7).",
	Advice:  "Have the program poll.",
	Run: func(s *scene.Scene) {
		dir, watch := quietDirectory(s), s.B().NewHandle()
		s.B().Must(call.Request{Op: call.Watch, File: watch, Path: dir})
		var heard scene.Call
		hears := func() bool { heard = s.B().Do(call.Request{Op: call.Events, File: watch}); return heard.Errno == 0 }
		s.A().Create(dir+"/theirs", 0).Close()
		if s.Poll(s.Seconds(2), hears) {
			return
		}
		missed := heard
		if s.B().Create(dir+"/own", 0).Close(); !s.Poll(s.Seconds(2), hears) {
			s.Inconclusive("inotify did not tell of the host's own new file either")
		}
		missed.Expect(false, "ok", "inotify did not tell of another host's new file")
	},
}}

func unlockedAppends(s *scene.Scene) {
	const atOnce, size = 40, 8
	a := s.A().Create("log", call.Appending)
	files := []*scene.File{a, s.B().Open(a.Name, call.Appending)}
	var lines [][]byte
	next := func(file *scene.File) call.Request {
		lines = append(lines, fmt.Appendf(nil, "line%03d\n", len(lines)))
		return call.Request{Op: call.Append, File: file.Handle, Data: lines[len(lines)-1]}
	}
	for turn := range 2 * rounds {
		file := files[turn%2]
		file.Process.Must(next(file), file.Request(call.Fsync))
	}
	var parts []func()
	for _, file := range files {
		var requests []call.Request
		for range atOnce {
			requests = append(requests, next(file))
		}
		parts = append(parts, func() { file.Process.Must(append(requests, file.Request(call.Close))...) })
	}
	s.Together(parts...)
	s.ClearTranscript()
	// Lines that only a cache hides are not lost.
	var log scene.Call
	var lost int
	s.Poll(s.Seconds(0.2), func() bool {
		log = openAndRead(s.A(), a.Name, 2*size*len(lines)).OK()
		lost = len(slices.DeleteFunc(slices.Clone(lines), func(line []byte) bool { return bytes.Contains(log.Data, line) }))
		return lost == 0
	})
	log.Expect(lost == 0, "every line", fmt.Sprintf("%d of %s that were appended with no lock were lost", lost, ui.Count(len(lines), "line")))
}
