package probes

import (
	"locktrial/internal/base/topic"
	"locktrial/internal/scene"
)

var conversionProbes = []probe{{
	Name: "relock", BearsOn: topic.Locking, APIs: rangeAPIs, Level: standard,
	Claim:   "locking one's own range again succeeds, and keeps it",
	Calls:   "A locks the same range twice. B is refused, and granted after one unlock.",
	Matters: "Programs that lock again as a keep-alive, or that nest their locks.",
	Causes:  smbRanges + " A holder conflicts with itself there.",
	Advice:  avoidSMB,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(write, span(0, 10))
		a.TryLock(write, span(0, 10)).Granted("a holder was refused its own lock")
		b.TryLock(write, span(0, 10)).Refused("locking a range again gave it up")
		a.Unlock(span(0, 10))
		b.TryLock(write, span(0, 10)).GrantedDespite(a, "a range that was locked twice was not freed by one unlock")
	},
}, {
	Name: "upgrade", BearsOn: topic.Locking, APIs: recordAPIs, Level: standard,
	Claim:   "a read lock becomes a write lock in place; that is refused while another host reads, and the read lock stays",
	Calls:   "A reads and upgrades, and B cannot read. Then both read, A's upgrade is refused, and B still cannot write.",
	Matters: "Every SQLite write transaction.",
	Causes:  smbRanges,
	Advice:  avoidSMB + " nobrl hides the error by making locks local, and corrupts shared data.",
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(read, whole)
		a.TryLock(write, whole).GrantedDespite(b, "the only reader could not upgrade its lock")
		b.TryLock(read, whole).Refused("a reader got in beside an upgraded lock")
		a.Unlock(whole)

		b.Hold(read, whole)
		a.Hold(read, whole)
		a.TryLock(write, whole).Refused("a lock was upgraded while another host read")
		b.Unlock(whole)
		b.TryLock(write, whole).Refused("a refused upgrade gave up the read lock")
		unlockFrees(a, b)
	},
}, {
	Name: "downgrade", BearsOn: topic.Locking, APIs: recordAPIs, Level: standard,
	Claim:   "a write lock that becomes a read lock admits readers, and never a writer",
	Calls:   "A writes and downgrades, and B can read but not write. Then A downgrades while B waits to write, and B must go on waiting.",
	Matters: "SQLite, at the end of each write transaction.",
	Causes:  smbRanges + " The write lock stays beneath the read lock there.",
	Advice:  avoidSMB,
	Run: func(s *scene.Scene) {
		const refused, slipped = "a holder could not downgrade its lock", "a writer got in when a lock was downgraded"
		a, b := s.OpenOnBoth()
		a.Hold(write, whole)
		a.TryLock(read, whole).Granted(refused)
		b.TryLock(write, whole).Refused(slipped)
		b.TryLock(read, whole).GrantedDespite(a, "a downgraded lock still refused readers")
		b.Unlock(whole)
		a.Unlock(whole)

		a.Hold(write, whole)
		writer := b.WaitLock(write, whole)
		writer.StillWaits(bothHeld)
		a.TryLock(read, whole).Granted(refused)
		writer.StillWaits(slipped)
		a.Unlock(whole)
		writer.Granted()
	},
}, {
	Name: "sqlite-ladder", BearsOn: topic.Locking, APIs: onlyFcntl, Level: standard,
	Claim:   "SQLite's nine lock calls succeed, and another host is refused and admitted at the right steps",
	Calls:   "A climbs from SHARED through RESERVED and PENDING to EXCLUSIVE at 1 GiB, and back. B tries to read and to write at each step.",
	Matters: "SQLite in rollback-journal mode, and everything built on it.",
	Causes:  smbRanges,
	Advice:  "Keep the database on a local disk, or on storage that passes this.",
	Run:     sqliteLadder,
}}

func sqliteLadder(s *scene.Scene) {
	const base = 1 << 30
	pending, reserved, shared := span(base, 1), span(base+1, 1), span(base+2, 510)
	a, b := s.OpenOnBoth()
	startReading := func(file, other *scene.File) {
		const refused = "a reader could not start"
		file.TryLock(read, pending).GrantedDespite(other, refused)
		file.TryLock(read, shared).GrantedDespite(other, refused)
		file.Unlock(pending)
	}
	startReading(a, b)
	a.TryLock(write, reserved).Granted("a writer could not take the RESERVED lock")
	startReading(b, a)
	b.TryLock(write, reserved).Refused("two writers held the RESERVED lock")
	a.TryLock(write, pending).GrantedDespite(b, "a writer could not take the PENDING lock")
	a.TryLock(write, shared).Refused("a writer took the EXCLUSIVE lock while another host read")
	b.Unlock(whole)
	b.TryLock(read, pending).Refused("a reader started despite the PENDING lock")
	a.TryLock(write, shared).GrantedDespite(b, "a writer could not take the EXCLUSIVE lock")
	b.TryLock(read, shared).Refused("a reader got in beside the EXCLUSIVE lock")

	a.TryLock(read, shared).Granted("a writer could not step down to the SHARED lock")
	a.Unlock(span(base, 2))
	startReading(b, a)
	b.TryLock(write, reserved).GrantedDespite(a, "the next writer could not take the RESERVED lock")
	b.TryLock(write, shared).Refused("a writer took the EXCLUSIVE lock while another host read")
	a.Unlock(whole)
	b.TryLock(write, shared).GrantedDespite(a, "the next writer could not take the EXCLUSIVE lock")
}
