package probes

import (
	"fmt"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
)

// The behaviours on which programs rely that read data under a lock. The second asks less.
const (
	Coherent          = "coherent"
	CoherentAfterStat = "coherent-after-stat"
)

var coherenceProbes = []probe{{
	Name: Coherent, BearsOn: topic.Coherence, APIs: allAPIs, Level: core,
	Claim: "the next holder, on a descriptor that it already had open, reads what the last one wrote and synced",
	Calls: "Five rounds: B reads under the lock, A overwrites the same bytes across a page boundary and syncs, and B reads again. " +
		"In every second round B takes only a read lock, where the API has one. In a last round A makes the file longer.",
	Matters: "SQLite's pages, Artemis's state byte, and any data that is shared under a lock.",
	Causes:  "A cache that taking a lock does not refresh: cache=loose on SMB, or a FUSE filesystem that keeps its page cache.",
	Advice:  "Mount SMB with cache=strict or cache=none, and FUSE with direct I/O, which can cost shared mappings: see fs.shared-mapping.",
	Run:     func(s *scene.Scene) { handOver{put: call.Write, get: call.Read, synced: true}.run(s) },
}, {
	Name: CoherentAfterStat, BearsOn: topic.Coherence, APIs: onlyFcntl, Level: standard,
	Claim:   "the next holder reads what the last one wrote and synced, if it calls fstat before it reads a part that is new",
	Calls:   "As coherent, but B calls fstat under the lock in the rounds in which the file has grown.",
	Matters: "SQLite, which asks for the size of its database in each transaction.",
	Causes:  "As for coherent. A client that only misses the growth of an open file, as CephFS's on Linux 6.1 does, passes.",
	Advice:  "Mount SMB with cache=strict or cache=none, and FUSE with direct I/O, which can cost shared mappings: see fs.shared-mapping.",
	Run:     func(s *scene.Scene) { handOver{put: call.Write, get: call.Read, synced: true, asksSize: true}.run(s) },
}, {
	Name: "coherent-unsynced", BearsOn: topic.Coherence, APIs: allAPIs, Level: standard,
	Claim:   "the next holder reads what the last one wrote, even without an fsync",
	Calls:   "As coherent, with no fsync before the unlock.",
	Matters: "Shell scripts under flock(1), counters and state files, SQLite with synchronous=OFF.",
	Causes:  "A client that does not write back at an unlock, such as the SMB client of Linux 6.12.",
	Advice:  "Have programs sync before they unlock, or mount SMB with cache=none.",
	Run:     func(s *scene.Scene) { handOver{put: call.Write, get: call.Read}.run(s) },
}, {
	Name: "coherent-append", BearsOn: topic.Coherence, APIs: familyAPIs, Level: standard,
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
	Name: "coherent-truncate", BearsOn: topic.Coherence, APIs: familyAPIs, Level: standard, Needs: []string{"fs.close-to-open"},
	Claim: "ftruncate under the lock cuts off what the last holder added, with no fstat before it",
	Calls: "B locks, cuts the file to 4 bytes, syncs and unlocks. Then five rounds: A does the same with a write beyond that, " +
		"B cuts the file again, and A opens it afresh and reads it.",
	Matters: "Programs that keep a queue or a pid file open, and empty it under its lock without reading it.",
	Causes:  "A client that drops an ftruncate to the size which it has cached.",
	Advice:  "Have the program call fstat between the lock and ftruncate.",
	Run: func(s *scene.Scene) {
		const size = 4
		a := s.A().Create("queue", 0)
		b := s.B().Open(a.Name, 0)
		cut := func() {
			b.UnderLock(call.Request{Op: call.Truncate, File: b.Handle, Size: size}, b.Request(call.Fsync))
		}
		cut()
		for round := range rounds {
			a.UnderLock(a.Writing(version(round, size), size), a.Request(call.Fsync))
			cut()
			reader := s.A().Open(a.Name, 0)
			reader.Hold(write, whole)
			reader.Do(reader.Request(call.Stat)).OK()
			reader.Read(0, 2*size).Holds(make([]byte, size), "ftruncate succeeded, and left what the last holder had added")
			reader.Close()
		}
	},
}, {
	Name: "coherent-create", BearsOn: topic.Coherence, APIs: familyAPIs, Level: trait, Idle: true,
	Claim:   "the next holder sees at once a file that the last one made, although it had found that name missing before",
	Calls:   "Five rounds: under the lock B stats a missing name beside the lock file, A creates it under the lock, and B stats it once under the lock.",
	Matters: "SQLite, which keeps half of a transaction if it misses a dead writer's journal. Scripts that test for a marker file under flock(1).",
	Causes:  "NFS and SMB clients remember that a name is missing, and taking a lock does not refresh names.",
	Advice:  "Mount NFS with lookupcache=positive on every host.",
	Run: func(s *scene.Scene) {
		dir := quietDirectory(s)
		a := s.A().Create(dir+"/lock", 0)
		b := s.B().Open(a.Name, 0)
		beforeCachesExpire(s, shortestCache, func(round int) {
			journal, create := s.A().NewFile(fmt.Sprintf("%s/journal%d", dir, round), call.Create)
			look := func() scene.Call {
				b.Hold(write, whole)
				found := s.B().OnPath(call.Stat, journal.Name)
				b.Unlock(whole)
				return found
			}
			missing := look()
			missing.Expect(missing.Is(linux.ENOENT), "ENOENT", "a name that nobody had made was not reported missing")
			a.UnderLock(create, journal.Request(call.Close))
			found := look()
			found.Expect(!found.Is(linux.ENOENT), "ok", "the next holder of the lock did not see a file that the last one had made")
			found.OK()
		})
	},
}, {
	Name: "coherent-mmap", BearsOn: topic.Coherence, APIs: onlyFcntl, Level: trait,
	Claim:   "a store through a shared mapping is seen by the next holder",
	Calls:   "As coherent-unsynced, with loads and stores through mappings that stay in place.",
	Matters: "Berkeley DB environments, LMDB, and SQLite's WAL index.",
	Causes:  "A client that does not write back or drop mapped pages when a lock changes hands.",
	Advice:  traitAdvice,
	Run:     func(s *scene.Scene) { handOver{put: call.Store, get: call.Load}.run(s) },
}}

// handOver passes data from A to B under the lock.
type handOver struct {
	put, get call.Op
	// synced has A sync before it unlocks, and asksSize has B call fstat when the file has grown.
	synced, asksSize bool
}

// readGrown is B's read under the lock, of a file that has grown.
func (h handOver) readGrown(b *scene.File, reading call.Request) scene.Call {
	if h.asksSize {
		return b.UnderLock(b.Request(call.Stat), reading)[1]
	}
	return b.UnderLock(reading)[0]
}

// run lets B's read in one round warm its cache for the next. Between the first round and the last the size does not
// change, so that only a real refresh can pass.
func (h handOver) run(s *scene.Scene) {
	const stale = "the next holder of the lock read stale data"
	put, get, synced := h.put, h.get, h.synced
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
		reading, kind := b.Reading(offset, size), write
		if reading.Op = get; round%2 == 1 {
			kind = lightestLock(s)
		}
		if round == 0 {
			h.readGrown(b, reading).Holds(data, stale)
		} else {
			b.Under(kind, reading)[0].Holds(data, stale)
		}
	}
	if put == call.Store {
		return // a mapping does not grow with its file
	}
	data := version(rounds+1, size)
	growth := []call.Request{a.Writing(data, offset+size)}
	if synced {
		growth = append(growth, a.Request(call.Fsync))
	}
	a.UnderLock(growth...)
	h.readGrown(b, b.Reading(offset+size, size)).Holds(data, stale+" at the end of a file that had grown")
}
