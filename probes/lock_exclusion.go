package probes

import (
	"bytes"
	"fmt"
	"sync/atomic"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/race"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

var exclusionProbes = []probe{{
	Name: "exclusive", BearsOn: topic.Exclusion, APIs: allAPIs, Level: core, Ungated: true,
	Claim: "while one host holds an exclusive lock, another is refused",
	Calls: "A locks, B is refused, A unlocks, B locks. Then A creates and locks a file alone, so that it may cache " +
		"the lock, and B opens it, is refused and closes it three times, as a standby does. Last, both use write-only descriptors.",
	Matters: "Every program that elects a master or guards a store with a lock. Without it there are two masters.",
	Causes:  "nolock or local_lock on NFSv3, nobrl on SMB, localflocks or the o2cb stack on a cluster filesystem, FUSE without lock support; ENOLCK when rpc.statd is not running.",
	Advice:  "Do not deploy on this mount. If it has one of those options or that stack, change it, mount again on every host, and repeat the run.",
	Run:     func(s *scene.Scene) { excludes(s, bothHeld) },
}, {
	Name: "exclusive-same-host", BearsOn: topic.Exclusion, APIs: allAPIs, Level: core, Ungated: true,
	Placement: scene.OneHost,
	Claim:     "while one process holds an exclusive lock, another on the same host is refused",
	Calls:     "As exclusive, between two processes on each host.",
	Matters:   "Programs that guard against being started twice, and those with several processes.",
	Causes:    "A filesystem that grants every lock, or treats a host as one owner; ENOLCK when rpc.statd is not running.",
	Advice:    "Do not use file locks on this mount, even from one host.",
	Run:       func(s *scene.Scene) { excludes(s, "two processes on one host held the same lock") },
}, {
	Name: "shared", BearsOn: topic.Locking, APIs: sharingAPIs, Level: core,
	Claim:   "readers share; a reader refuses a writer, and a writer a reader",
	Calls:   "A and B take read locks together. B's write lock is refused while A reads, and A's read lock while B writes. Then A reads through a read-only descriptor.",
	Matters: "IBM MQ's active lock, SQLite's readers, bbolt opened read-only.",
	Causes:  "A server that treats every lock as exclusive, or every lock as shared.",
	Advice:  askVendor,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(read, whole)
		b.TryLock(read, whole).GrantedDespite(a, "two readers could not share a lock")
		b.Unlock(whole)
		b.TryLock(write, whole).Refused("a writer got in beside a reader")
		unlockFrees(a, b)
		a.TryLock(read, whole).Refused("a reader got in beside a writer")
		b.Unlock(whole)
		a.TryLock(read, whole).GrantedSoon(notReleased)

		a, b = s.OpenOnBoth()
		a.Close()
		a = s.A().Open(a.Name, call.ReadOnly)
		a.Hold(read, whole)
		b.TryLock(write, whole).Refused("a writer got in beside a reader with a read-only descriptor")
		unlockFrees(a, b)
	},
}, {
	Name: "blocks", BearsOn: topic.Locking, APIs: allAPIs, Level: core,
	Claim:   "a waiter is not granted early, and is granted after the release",
	Calls:   "A locks and B makes a blocking call, which must still be waiting a moment later. A unlocks, B wakes, and A is refused. The same with a reader as the holder, and then as the waiter. Records the wake-up delay.",
	Matters: "flock(1), etcd, and IBM MQ standbys that wait in the kernel.",
	Causes:  "A lock manager that loses its waiters. A delay of about 30 s means that the server's callback does not reach the client, as through a firewall or NAT.",
	Advice:  "Let the server reach lockd and the NFSv4 callback port on the clients; otherwise send the transcript to the vendor.",
	Run: func(s *scene.Scene) {
		blocks(s, write, write)
		if lightestLock(s) == read {
			blocks(s, read, write)
			blocks(s, write, read)
		}
	},
}, {
	Name: "contention", BearsOn: topic.Exclusion, APIs: allAPIs, Level: core, Placement: scene.AllHosts,
	Claim:   "many processes on all hosts increment a synced counter under the lock: no update is lost, and never are two inside",
	Calls:   "Three processes on each host lock, read, write, fsync and unlock, four times each. Two of them block, and the rest poll.",
	Matters: "Everything that takes a lock often: SQLite, job queues, mail spools.",
	Causes:  "A race in the lock manager, or a cache that is not refreshed when a lock is taken.",
	Advice:  "Do not share data under this lock. If coherent fails too, mend that first.",
	Run:     contention,
}}

func blocks(s *scene.Scene, held, wanted call.LockType) {
	a, b := s.OpenOnBoth()
	a.Hold(held, whole)
	waiter := b.WaitLock(wanted, whole)
	waiter.StillWaits("a waiter was granted the lock while the holder still had it")
	released := time.Now()
	a.Unlock(whole)
	waiter.Granted()
	s.Measure(results.WakeDelay, int64(time.Since(released)))
	a.TryLock(write, whole).Refused("the waiter was woken without holding the lock")
	unlockFrees(b, a)
}

func excludes(s *scene.Scene, otherwise string) {
	a, b := s.OpenOnBoth()
	a.Hold(write, whole)
	b.TryLock(write, whole).Refused(otherwise)
	unlockFrees(a, b)

	master := s.A().Create("alone", 0)
	master.Hold(write, whole)
	for range 3 {
		tryAndClose(s.B(), master.Name, otherwise)
	}
	master.Unlock(whole)
	s.B().Open(master.Name, 0).TryLock(write, whole).GrantedSoon(notReleased)

	// etcd, Lucene and a shell's 9>file open the lock file only for writing.
	a = s.A().Create("write-only", call.WriteOnly)
	b = s.B().Open(a.Name, call.WriteOnly)
	a.Hold(write, whole)
	b.TryLock(write, whole).Refused(otherwise)
	unlockFrees(a, b)
}

// tryAndClose opens a lock file, expects to be refused the lock, and closes it, as a standby does.
func tryAndClose(p *scene.Process, name, otherwise string) {
	tried, closed := p.Visit(name, func(file *scene.File) call.Request { return file.LockRequest(call.Try, write, whole) })
	tried.Conflicts(otherwise)
	closed.OK()
}

// counter is the coordinator's record of the contended file. A process counts as inside from the reply that grants
// its lock until its unlock is sent. It really holds the lock for all of that time.
type counter struct {
	scene      *scene.Scene
	processes  int
	inside     atomic.Int32
	updates    atomic.Int64
	firstStale atomic.Pointer[staleRead]
}

type staleRead struct {
	read scene.Call
	want []byte
}

func (c *counter) value() []byte { return fmt.Appendf(nil, "%08d", c.updates.Load()) }

func contention(s *scene.Scene) {
	const perHost, turns = 3, 4
	c := &counter{scene: s, processes: perHost * len(s.Hosts)}
	// The file has its size before B opens it. Whether a host sees an open file grow is for coherent to say.
	a := s.A().Create("counter", 0)
	a.WriteSynced(c.value(), 0)
	b := s.B().Open(a.Name, 0)
	b.CheckFree()

	files := make([]*scene.File, c.processes)
	files[0], files[1] = a, b
	var opens, increments []func()
	for i := range files {
		if files[i] == nil {
			opens = append(opens, func() { files[i] = s.NewProcess(i%len(s.Hosts)).Open(a.Name, 0) })
		}
		increments = append(increments, func() {
			for range turns {
				// Only two processes block: NFSv4.0 waiters poll with a back-off of up to 30 s (nfs4_retry_setlk_simple).
				c.increment(files[i], i < 2)
			}
		})
	}
	s.Together(opens...)
	s.Together(increments...)
	b.TryLock(write, whole).GrantedSoon(notReleased)
	c.check(b.Read(0, len(c.value())).OK(), c.value())
	if wrong := c.firstStale.Load(); wrong != nil {
		wrong.read.Holds(wrong.want, race.StaleRead+": an update made under the lock was lost, although the lock had one holder at a time")
	}
}

// check keeps the first stale read for the end, so that it does not cut short the test of the lock itself.
func (c *counter) check(read scene.Call, want []byte) {
	if !bytes.Equal(read.Data, want) {
		c.firstStale.CompareAndSwap(nil, &staleRead{read, want})
	}
}

func (c *counter) increment(file *scene.File, blocking bool) {
	granted := c.acquire(file, blocking)
	granted.Expect(c.inside.Add(1) == 1, results.ExpectedRefusalOrWait, "two processes held the lock at once")
	old := c.value()
	c.updates.Add(1)
	calls := file.Process.Must(file.Reading(0, len(old)), file.Writing(c.value(), 0), file.Request(call.Fsync))
	c.check(calls[0], old)
	c.inside.Add(-1)
	file.Unlock(whole)
}

// acquire waits for as long as others get their turn, since locks need not be fair.
func (c *counter) acquire(file *scene.File, blocking bool) scene.Call {
	s := c.scene
	if blocking {
		waiter := file.WaitLock(write, whole)
		for seen := int64(-1); seen != c.updates.Load(); {
			seen = c.updates.Load()
			waiter.Returns(s.Limits.Release)
		}
		return waiter.Finish(0, "a waiter was not woken within "+ui.Duration(s.Limits.Release)+" of the last release").OK()
	}
	var last scene.Call
	try := func() scene.Call {
		// The pause grows with the number of processes, to limit the load on the server.
		s.Sleep(time.Duration(c.processes) * min(3*last.Took+time.Millisecond/2, 50*time.Millisecond))
		last = file.TryLock(write, whole).Make()
		return last
	}
	for {
		seen := c.updates.Load()
		s.Eventually(try, func(made scene.Call) bool { return made.Granted() || c.updates.Load() != seen }, "ok", "nobody got the lock")
		if last.Granted() {
			return last
		}
	}
}
