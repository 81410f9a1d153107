package probes

import (
	"locktrial/internal/call"
	"locktrial/internal/scene"
)

var coherenceProbes = []probe{{
	Name: "coherent", APIs: allAPIs, Level: core,
	Claim:   "the next holder, on a descriptor that it already had open, reads what the last one wrote and synced",
	Calls:   "Five rounds: B reads under the lock, A overwrites the same bytes across a page boundary and syncs, and B reads again.",
	Matters: "SQLite's pages, Artemis's state byte, and any data that is shared under a lock.",
	Causes:  "A cache that taking a lock does not refresh: cache=loose on SMB, or a FUSE filesystem that keeps its page cache.",
	Advice:  "Mount SMB with cache=strict or cache=none, and FUSE with direct I/O.",
	Run:     func(s *scene.Scene) { handOver(s, call.Write, call.Read, true) },
}, {
	Name: "coherent-unsynced", APIs: allAPIs, Level: standard,
	Claim:   "the next holder reads what the last one wrote, even without an fsync",
	Calls:   "As coherent, with no fsync before the unlock.",
	Matters: "Shell scripts under flock(1), counters and state files, SQLite with synchronous=OFF.",
	Causes:  "A client that does not write back at an unlock, such as the SMB client of Linux 6.12.",
	Advice:  "Have programs sync before they unlock, or mount SMB with cache=none.",
	Run:     func(s *scene.Scene) { handOver(s, call.Write, call.Read, false) },
}, {
	Name: "coherent-append", APIs: familyAPIs, Level: standard,
	Claim:   "appends under the lock follow one another, and none is overwritten",
	Calls:   "A and B take turns to lock, write with O_APPEND, sync and unlock, five times each. The file is then opened afresh and read.",
	Matters: "Shared logs, mailboxes and queues.",
	Causes:  "A client that appends at the size which it has cached.",
	Advice:  "Give each host a file of its own, or shorten the attribute cache with actimeo=0.",
	Run: func(s *scene.Scene) {
		a := s.A().Create("log", call.Appending)
		b := s.B().Open(a.Name, call.Appending)
		b.CheckFree()
		var log []byte
		for turn := range 2 * rounds {
			file, record := []*scene.File{a, b}[turn%2], version(turn, 4)
			file.UnderLock(call.Request{Op: call.Append, File: file.Handle, Data: record}, file.Request(call.Fsync))
			log = append(log, record...)
		}
		reader := s.B().Open(a.Name, 0)
		reader.Hold(write, whole)
		reader.Read(0, 2*len(log)).Holds(log, "records that were appended under the lock overwrote one another")
	},
}, {
	Name: "coherent-mmap", APIs: onlyFcntl, Level: trait,
	Claim:   "a store through a shared mapping is seen by the next holder",
	Calls:   "As coherent-unsynced, with loads and stores through mappings that stay in place.",
	Matters: "Berkeley DB environments, LMDB, and SQLite's WAL index.",
	Causes:  "A client that does not write back or drop mapped pages when a lock changes hands.",
	Advice:  traitAdvice,
	Run:     func(s *scene.Scene) { handOver(s, call.Store, call.Load, false) },
}}

// handOver passes data from A to B under the lock. B's read in one round warms its cache for the
// next, and the size never changes, so that only a real refresh can pass.
func handOver(s *scene.Scene, put, get call.Op, synced bool) {
	const size = 128
	offset := int64(64<<10 - size/2) // a page boundary at any page size
	if put == call.Store {
		offset = 0
	}
	a, b := s.OpenOnBoth()
	for round := range rounds + 1 {
		data := version(round, size)
		change := []call.Request{a.Writing(data, offset), a.Request(call.Fsync)}
		// The first version gives the file its size.
		if round > 0 {
			if change[0].Op = put; !synced {
				change = change[:1]
			}
		}
		a.UnderLock(change...)
		look := b.Reading(offset, size)
		look.Op = get
		b.UnderLock(look)[0].Holds(data, "the next holder of the lock read stale data")
	}
}
