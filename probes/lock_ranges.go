package probes

import (
	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
)

var rangeProbes = []probe{{
	Name: "ranges", BearsOn: topic.Locking, APIs: rangeAPIs, Level: core,
	Claim: "overlapping ranges exclude one another, and touching ranges do not",
	Calls: "A locks 100+100 of a 150-byte file. B is refused each overlap (equal, left, right, inside, around, one byte at " +
		"either end) and granted each neighbour. Then A locks from 1000 to infinity.",
	Matters: "ActiveMQ, which locks the first bytes of its lock file, Artemis before 2.10, and SQLite.",
	Causes:  "A server that widens every lock to the whole file, or compares ranges wrongly.",
	Advice:  askVendor,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.WriteSynced(make([]byte, 150), 0)
		a.Hold(write, span(100, 100))
		overlaps(b, span(100, 100), span(50, 100), span(150, 100), span(120, 20), span(50, 200), span(100, 1), span(199, 1),
			span(50, 51), span(199, 50), span(150, 0), whole)
		clearOf(a, b, span(0, 100), span(200, 100), span(99, 1), span(200, 1), span(200, 0))
		a.Unlock(span(100, 100))
		a.Hold(write, span(1000, 0))
		overlaps(b, span(1000, 1), span(1<<20, 1), span(2000, 0))
		clearOf(a, b, span(999, 1))
		a.Unlock(span(1000, 0))
		b.TryLock(write, whole).GrantedSoon(notReleased)
	},
}, {
	Name: "large-offset", BearsOn: topic.Locking, APIs: recordAPIs, Level: standard,
	Claim:   "ranges at 1 GiB, 4 GiB and 1 TiB exclude, and do not alias low offsets",
	Calls:   "A locks one byte just past each offset. B is refused it, and granted the next byte and the one that its low 32 bits name.",
	Matters: "SQLite, which locks at 1 GiB, and databases with files over 4 GiB.",
	Causes:  "32-bit offsets in the lock protocol or the server.",
	Advice:  askVendor,
	Run: func(s *scene.Scene) {
		const low = 7
		a, b := s.OpenOnBoth()
		for _, base := range []int64{1 << 30, 1 << 32, 1 << 40} {
			a.Hold(write, span(base+low, 1))
			overlaps(b, span(base+low, 1))
			clearOf(a, b, span(low, 1), span(base+low+1, 1))
			a.Unlock(span(base+low, 1))
			b.TryLock(write, span(base+low, 1)).GrantedSoon(notReleased)
			b.Unlock(span(base+low, 1))
		}
	},
}, {
	Name: "split", BearsOn: topic.Locking, APIs: rangeAPIs, Level: standard,
	Claim:   "unlocking the middle of a range frees just the middle",
	Calls:   "A locks 0+30 and unlocks 10+10. B is granted the middle and refused either side.",
	Matters: "Record-locking databases such as ISAM files and Berkeley DB.",
	Causes:  smbRanges + " A partial unlock succeeds there and frees nothing.",
	Advice:  avoidSMB,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(write, span(0, 30))
		a.Unlock(span(10, 10))
		b.TryLock(write, span(10, 10)).GrantedDespite(a, "unlocking the middle of a range did not free it")
		b.Unlock(span(10, 10))
		for _, side := range []call.Range{span(9, 1), span(20, 1)} {
			b.TryLock(write, side).Refused("unlocking the middle of a range freed more than the middle")
		}
		unlockFrees(a, b)
	},
}, {
	Name: "merge", BearsOn: topic.Locking, APIs: recordAPIs, Level: standard,
	Claim:   "one unlock clears several adjacent locks",
	Calls:   "A locks three adjacent ranges and unlocks them in one call. B is refused each before, and granted all after.",
	Matters: "SQLite, which releases two locks with one call.",
	Causes:  "A server that frees only a lock whose range matches exactly.",
	Advice:  askVendor,
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		parts := []call.Range{span(0, 10), span(10, 10), span(20, 10)}
		for _, part := range parts {
			a.TryLock(write, part).GrantedDespite(b, "a range next to one's own lock was refused")
		}
		overlaps(b, parts...)
		a.Unlock(span(0, 30))
		b.TryLock(write, span(0, 30)).GrantedDespite(a, "one unlock did not clear adjacent locks")
	},
}, {
	Name: "query", BearsOn: topic.Features, APIs: rangeAPIs, Level: standard,
	Claim:   "a query reports another host's write lock, with its type and range, and says free when it is free",
	Calls:   "B calls F_GETLK, or F_TEST as libc does, before, while and after A holds 10+10. F_GETLK asks for each type of lock. The pid is never looked at.",
	Matters: "Status commands, SQLite's check for a writer, and scripts that ask whether a master is running.",
	Causes:  "SMB has no query: its client tries the lock, and reports the caller's own range and pid, which libc's F_TEST reads as free.",
	Advice:  "Have programs try the lock instead of asking about it.",
	Run:     query,
}, {
	Name: "query-shared", BearsOn: topic.Exclusion, OnlyWhereNamed: true, APIs: recordAPIs, Level: standard,
	Claim:   "a query reports another host's read lock, and not the caller's own",
	Calls:   "A holds a read lock, and B asks with F_GETLK whether it could write. It asks again with a read lock of its own there, and last on a file that it alone has locked.",
	Matters: "QEMU, which takes only read locks and finds other users of an image with this query: for it a wrong answer means two writers. Also SQLite's WAL mode.",
	Causes:  "Some Linux NFSv3 servers test for a read lock whatever was asked, and so miss other readers.",
	Advice:  "Use NFSv4, or have programs try the lock instead of asking about it.",
	Run: func(s *scene.Scene) {
		a, b := s.OpenOnBoth()
		a.Hold(read, span(10, 10))
		overlaps(b, span(10, 10))
		answer := b.Query(whole).OK()
		answer.Expect(answer.Conflict.Type == read, string(read), "a query did not report another host's read lock")
		b.TryLock(read, span(10, 10)).GrantedDespite(a, "two readers could not share a lock")
		answer = b.Query(span(10, 10)).OK()
		answer.Expect(answer.Conflict.Type == read, string(read), "a query did not report another host's read lock beside the caller's own")
		a.Unlock(whole)
		b.Unlock(whole)
		queryFindsFree(s, b)

		alone := s.B().Create("alone", 0)
		alone.Hold(read, span(10, 10))
		answer = alone.Query(span(10, 10)).OK()
		answer.Expect(answer.Conflict.Type == "", "F_UNLCK", "a query reported the caller's own read lock")
	},
}}

func overlaps(file *scene.File, ranges ...call.Range) {
	var tries []call.Request
	for _, r := range ranges {
		tries = append(tries, file.LockRequest(call.Try, write, r))
	}
	for _, made := range file.Process.DoAll(tries...) {
		made.Conflicts("both hosts held overlapping ranges")
	}
}

func clearOf(holder, file *scene.File, ranges ...call.Range) {
	var visits []call.Request
	for _, r := range ranges {
		visits = append(visits, file.LockRequest(call.Try, write, r), file.LockRequest(call.Unlock, "", r))
	}
	made := file.Process.Chain(visits...)
	if last := made[len(made)-1]; len(made)%2 == 0 {
		last.OK()
		return
	}
	// One was refused, perhaps only because a release lags.
	for _, r := range ranges[len(made)/2:] {
		file.TryLock(write, r).GrantedDespite(holder, "a range that nobody held was refused")
		file.Unlock(r)
	}
}

func query(s *scene.Scene) {
	const missed = "a query did not report another host's lock as it is"
	a, b := s.OpenOnBoth()
	// libc's F_TEST ignores a holder with the caller's pid, and pids on two hosts can be equal by chance.
	if b.Process.PID() == a.Process.PID() {
		b = s.NewProcess(1).Open(a.Name, 0)
	}
	queryFindsFree(s, b)
	held := call.Lock{Type: write, Range: span(10, 10)}
	a.Hold(write, held.Range)
	if answer := b.Query(whole); s.API == call.Lockf {
		answer.Expect(!answer.Granted(), "EAGAIN or EACCES", missed)
	} else {
		for _, answer := range []scene.Call{answer, b.Do(b.LockRequest(call.Query, read, whole))} {
			answer.OK().Expect(answer.Conflict == held, "F_WRLCK 10+10", missed)
		}
	}
	a.Unlock(held.Range)
	queryFindsFree(s, b)
}

func queryFindsFree(s *scene.Scene, file *scene.File) {
	free := func(answer scene.Call) bool { return answer.Granted() && answer.Conflict.Type == "" }
	s.Eventually(func() scene.Call { return file.Query(whole) }, free, "free", "a query did not report a free file as free")
}
