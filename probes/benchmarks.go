package probes

import (
	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
)

// fileSpan bounds a benchmark's file, so that a soak needs no more room than a quick run.
const fileSpan = 32 << 20

const (
	slowSync   = "A server without a protected write cache, a distant or busy one, or the sync mount option."
	syncAdvice = "Compare the RPC breakdown with the total: time in WRITE and COMMIT is the server's or the network's."
	slowLock   = "Each call is a round trip to the server or the cluster. A figure near that of a local disk means that locks were granted locally."
	lockAdvice = "Compare the RPC breakdown with the total, and with the network's round trip."
)

var syncBenchmarks = []probe{
	syncBenchmark(probe{
		Name: "sync.fsync", Quick: true, Claim: "4 KiB append, then fsync",
		Matters: "Brokers and databases: one synchronous writer commits at most this often.",
	}, journal{WritePattern: call.WritePattern{Size: 4096, Grow: true, Sync: call.Fsync}}),
	syncBenchmark(probe{
		Name: "sync.fdatasync", Quick: true, Claim: "4 KiB append, then fdatasync",
		Matters: "SQLite, which syncs four times in a commit, and Artemis with the NIO journal.",
	}, appendAndSync),
	syncBenchmark(probe{
		Name: "sync.overwrite", Claim: "8 KiB write in a preallocated file, then fdatasync",
		Matters: "PostgreSQL's write-ahead log.",
	}, journal{WritePattern: call.WritePattern{Size: 8192, Span: 16 << 20, Sync: call.Fdatasync}, prepare: call.Fill}),
	syncBenchmark(probe{
		Name: "sync.etcd", Claim: "2300-byte append, then fdatasync",
		Matters: "etcd, whose customary fio test has this pattern.",
	}, journal{WritePattern: call.WritePattern{Size: 2300, Span: 22 << 20, Grow: true, Sync: call.Fdatasync}}),
	syncBenchmark(probe{
		Name: "sync.kahadb", Claim: "unaligned 1332-byte write in a sparse 32 MiB file, then fsync",
		Matters: "ActiveMQ, which does this for each persistent message of 1 KiB.",
	}, journal{WritePattern: call.WritePattern{Size: 1332, Sync: call.Fsync}, prepare: call.Truncate}),
	syncBenchmark(probe{
		Name: "sync.o-sync", Claim: "4 KiB write with O_SYNC",
		Matters: "IBM MQ's log.",
	}, journal{WritePattern: call.WritePattern{Size: 4096, Grow: true}, flags: call.Sync}),
	syncBenchmark(probe{
		Name: "sync.o-dsync", Claim: "4 KiB write with O_DSYNC",
		Matters: "PostgreSQL with open_datasync, and Java's rwd mode.",
	}, journal{WritePattern: call.WritePattern{Size: 4096, Grow: true}, flags: call.DataSync}),
	syncBenchmark(probe{
		Name: "sync.direct-aio", Claim: "4 KiB O_DIRECT write through io_submit in a preallocated file, then fdatasync",
		Matters: "Artemis's AIO journal, and Qpid's, which leaves out the sync.",
	}, journal{WritePattern: call.WritePattern{Size: 4096, Span: 10 << 20, AIO: true, Sync: call.Fdatasync}, flags: call.Direct, prepare: call.Fill}),
	syncBenchmark(probe{
		Name: "sync.concurrent", Placement: scene.AllHosts, Claim: "4 KiB append, then fdatasync, on all hosts at once",
		Matters: "Several stores on one share.",
	}, appendAndSync),
}

// journal is how an application writes its log.
type journal struct {
	call.WritePattern
	flags call.OpenFlags
	// prepare gives the file its full size beforehand: Fill, or Truncate for a sparse one.
	prepare call.Op
}

var appendAndSync = journal{WritePattern: call.WritePattern{Size: 4096, Grow: true, Sync: call.Fdatasync}}

func syncBenchmark(p probe, j journal) probe {
	p.Calls = "A worker times each operation on a file of its own, with new random data each time. At the file's size limit it starts again from the beginning."
	p.BearsOn, p.Causes, p.Advice = topic.SyncSpeed, slowSync, syncAdvice
	if p.Placement != scene.AllHosts {
		p.Placement = scene.OneHost
	}
	p.Run = func(s *scene.Scene) {
		writers := everyHost(s)
		var timings []scene.Timing
		var files []*scene.File
		for _, writer := range writers {
			pattern := j.WritePattern
			if pattern.Span == 0 {
				pattern.Span = fileSpan / int64(len(writers))
			}
			file := j.create(writer, s.FreshName("journal"), pattern.Span)
			pattern.File = file.Handle
			files, timings = append(files, file), append(timings, scene.Timing{Process: writer, Loop: call.Loop{Writes: &pattern}})
		}
		s.Time(timings...)
		for _, file := range files {
			file.Close()
			file.Process.OnPath(call.Unlink, file.Name).OK()
		}
	}
	return p
}

func (j journal) create(writer *scene.Process, name string, size int64) *scene.File {
	if j.prepare == "" {
		return writer.Create(name, j.flags)
	}
	file := writer.Create(name, 0)
	file.Do(call.Request{Op: j.prepare, Size: size}).OK()
	file.Do(call.Request{Op: call.Fsync}).OK()
	file.Close()
	return writer.Open(name, j.flags)
}

// everyHost returns a process on each of the scene's hosts, once even if the host stands twice.
func everyHost(s *scene.Scene) []*scene.Process {
	processes := []*scene.Process{s.A()}
	for n := 1; n < len(s.Hosts) && s.Hosts[n] != s.Hosts[0]; n++ {
		processes = append(processes, s.NewProcess(n))
	}
	return processes
}

var lockBenchmarks = []probe{{
	Name: "lock-unlock", BearsOn: topic.LockSpeed, APIs: allAPIs, Quick: true,
	Claim:   "lock and unlock, while another host has the file open",
	Calls:   "A times each pair of calls on a clean file. B keeps the file open for writing, so that no delegation makes the calls local.",
	Matters: "SQLite, which makes nine lock calls in a transaction, and anything else that locks often.",
	Causes:  slowLock, Advice: lockAdvice,
	Run: func(s *scene.Scene) {
		a, _ := s.OpenOnBoth()
		s.Time(lockLoop(s, s.A(), []call.LockTarget{{File: a.Handle}}))
	},
}, {
	Name: "handoff", BearsOn: topic.LockSpeed, APIs: allAPIs,
	Claim:   "half of a cycle in which a lock goes from one host to another and back",
	Calls:   "A and B chase each other round three files, each blocking on the file that the other is about to release. A times each cycle on its own clock.",
	Matters: "Programs on several hosts that take turns under one lock.",
	Causes:  "NFSv4.0 waiters poll, so that a handoff takes up to a second.", Advice: lockAdvice,
	Run: func(s *scene.Scene) {
		var ours, theirs []call.LockTarget
		for n := range 3 {
			a, b := s.OpenOnBoth()
			ours, theirs = append(ours, call.LockTarget{File: a.Handle}), append(theirs, call.LockTarget{File: b.Handle})
			if n < 2 {
				[]*scene.File{a, b}[n].Hold(write, whole)
			}
		}
		timed, partner := lockLoop(s, s.A(), ours), lockLoop(s, s.B(), startingAt(1, theirs))
		timed.Loop.Locks.Handoffs, partner.Partner = 2, true
		s.Time(timed, partner)
	},
}, {
	Name: "ping-pong", BearsOn: topic.LockSpeed, APIs: onlyFcntl, Placement: scene.AllHosts,
	Claim:   "all hosts walk one-byte locks hand over hand",
	Calls:   "Each host blocks on the next byte and releases the last, round one more byte than there are hosts. An operation is one lock and one unlock, which CTDB's ping_pong counts as two.",
	Matters: "Clustered Samba, and other programs whose hosts contend for ranges of one file.",
	Causes:  slowLock, Advice: lockAdvice,
	Run: func(s *scene.Scene) {
		name := s.A().Create("bytes", 0).Name
		var timings []scene.Timing
		for n := range s.Hosts {
			file := s.NewProcess(n).Open(name, 0)
			var targets []call.LockTarget
			for at := range int64(len(s.Hosts) + 1) {
				targets = append(targets, call.LockTarget{File: file.Handle, Range: span(at, 1)})
			}
			file.Hold(write, targets[n].Range)
			timing := lockLoop(s, file.Process, startingAt(n, targets))
			timing.Partner = n > 0 && s.Hosts[n] == s.Hosts[0]
			timings = append(timings, timing)
		}
		s.Time(timings...)
	},
}}

func lockLoop(s *scene.Scene, process *scene.Process, targets []call.LockTarget) scene.Timing {
	return scene.Timing{Process: process, Loop: call.Loop{Locks: &call.LockPattern{API: s.API, Targets: targets}}}
}

func startingAt(first int, ring []call.LockTarget) []call.LockTarget {
	return append(ring[first:len(ring):len(ring)], ring[:first]...)
}
