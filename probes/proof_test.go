package probes_test

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/report/reproduce"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// proof is a defect, and what the probe must say about it.
type proof struct {
	defect defect
	says   string
}

// proofs has each probe's proofs. A lock probe's stand under its behaviour, and hold for all its APIs.
var proofs = map[string][]proof{
	"exclusive": {
		{locksStayLocal, "both hosts held"}, {keepsCachedLock, "both hosts held"}, {anyCloseFreesAll, "both hosts held"},
		{when(through(call.WriteOnly, locking), pretend), "both hosts held"},
		{noLockManager, "locking is broken"}, {conflictIsEIO, "locking is broken"},
		{refusesEverybody, "a free lock was not granted"}, {neverUnlocks, "a free lock was not granted"},
	},
	"exclusive-same-host": {{grantsEverything, "two processes on one host"}},
	"shared":              {{allLocksExclusive, "could not share"}, {allLocksShared, "a writer got in"}, {when(through(call.ReadOnly, locking), pretend), "read-only descriptor"}},
	"blocks":              {{wakesEarly, "while the holder still had it"}, {neverWakes, "was not woken"}, {waitsDoNotBlock, "refused instead of waiting"}},
	"contention":          {{racy, "two processes held the lock at once"}, {caches(call.Read, 1), "a stale read: an update"}, {neverWakes, "was not woken"}},
	"released-on-close":   {{when(op(call.Close), pretend), "closing the file did not free"}},
	"released-on-kill":    {{outlivesItsProcess, "death did not free"}},
	"abandoned-wait":      {{outlivesItsProcess, "after a waiter was killed"}},
	"held-while-stopped":  {{mustBeRenewed, "a stopped holder lost"}},
	"held-past-lease":     {{expires, "an idle holder lost"}, {when(op(call.Fsync), failWith(syscall.EIO)), "EIO"}},
	"coherent":            {{caches(call.Read, 1), "stale data"}, {caches(call.Read, 6), "stale data"}, {keepsCachedSize, "had grown"}},
	"coherent-after-stat": {{caches(call.Read, 1), "stale data"}, {keepsCachedSize, "had grown"}},
	"coherent-unsynced":   {{writesBackOnlyAtSync, "stale data"}},
	"coherent-append":     {{appendsAtCachedSize, "overwrote one another"}},
	"coherent-truncate":   {{dropsRepeatedTruncations, "left what the last holder had added"}},
	"coherent-mmap":       {{caches(call.Load, 1), "stale data"}},
	"ranges": {
		{ignoresRanges, "nobody held was refused"}, {oneByteTooLong, "nobody held was refused"},
		{oneByteTooShort, "overlapping ranges"}, {zeroLengthIsAPage, "overlapping ranges"},
	},
	"large-offset":        {{offsetsOf32Bits, "nobody held was refused"}},
	"split":               {{unlockMustMatch, "did not free it"}, {unlockFreesAll, "more than the middle"}},
	"merge":               {{unlockMustMatch, "did not clear adjacent locks"}},
	"query":               {{when(action(call.Query), pretend), "did not report another host's lock"}},
	"query-shared":        {{queryAsksToRead, "read lock"}, {queryStopsAtOwnLock, "beside the caller's own"}, {queryReportsOwnLock, "the caller's own read lock"}},
	"relock":              {{conflictsWithItself, "refused its own lock"}},
	"upgrade":             {{conflictsWithItself, "could not upgrade"}, {conversionIsIgnored, "beside an upgraded lock"}, {conversionLetsGo, "gave up the read lock"}},
	"downgrade":           {{conflictsWithItself, "could not downgrade"}, {conversionIsIgnored, "still refused readers"}},
	"sqlite-ladder":       {{conflictsWithItself, "could not take the EXCLUSIVE lock"}, {unlockMustMatch, "a reader could not start"}, {ignoresRanges, "a reader could not start"}},
	"model":               {{unlockMustMatch, "a stuck lock"}, {oneByteTooLong, "a stuck lock"}, {grantsOneConflict, "it did not come again"}, {widerDowngradeIsIgnored, "a stuck lock"}},
	"any-close-releases":  {{ownedByOpenFile, "left the lock in place"}, {when(through(call.ReadOnly, op(call.Close)), pretend), "(O_RDONLY) left"}, {when(through(call.WriteOnly, op(call.Close)), pretend), "(O_WRONLY) left"}},
	"follows-open-file":   {{ownedByProcess, "two opens in one process"}, {closeFreesHost, "closing another descriptor"}, {readersCloseFreesAll, "closing another descriptor"}},
	"last-reader":         {{closeFreesHost, "while a reader remained"}},
	"only-owner-releases": {{closeFreesHost, "by closing the file"}, {strangersUnlockFrees, "by unlocking"}, {readersCloseFreesAll, "only opened and closed"}},
	"survives-rename":     {{renameDropsLocks, "a rename let a second host"}, {when(op(call.Rename), failWith(syscall.EACCES)), "EACCES"}},
	"advisory":            {{when(op(call.Read), failWith(syscall.EACCES)), "mandatory"}},
	"deadlock-detected":   {{neverWakes, "still blocked"}},
	"directory":           {{locksStayLocal, "both hosts locked"}},

	"fs.exclusive-create":    {{when(op(call.Open), hideError), "both created"}, {when(op(call.Mkdir), hideError), "both created"}, {when(op(call.Link), hideError), "both created"}},
	"fs.loser-errno":         {{saysEPERMForEEXIST, "was told EPERM"}},
	"fs.new-file-shared":     {{when(op(call.Open), hideError), "hidden from other hosts"}},
	"fs.close-to-open":       {{caches(call.Read, 1), "stale data"}},
	"fs.close-to-open-rapid": {{caches(call.Read, 1), "stale data"}},
	"fs.hard-link":           {{when(op(call.Link), failWith(syscall.EPERM)), "EPERM"}, {when(op(call.Read), pretend), "did not lead to its data"}},
	"fs.private-directory":   {{misreports(func(a *call.Attributes) { a.Mode = 0o755 }), "has mode 755"}},
	"fs.chmod":               {{when(op(call.Chmod), failWith(syscall.EPERM)), "could not change its mode"}},
	"fs.responsive":          {{when(op(call.Fsync), failWith(syscall.EIO)), "EIO"}}, // package runner tests the stalls
	"fs.prompt-list":         {{caches(call.List, 1), "a new file did not show"}},
	"coherent-create":        {{caches(call.Stat, 1), "did not see a file"}},
	"fs.atomic-rename":       {{renameUnlinksFirst, "was missing"}, {readsAreTorn, "part of a version"}, {renameOverOpenFails, "cannot be replaced"}, {when(op(call.Read), failWith(syscall.ESTALE)), "did not show"}},
	"fs.shared-ownership": {
		{when(onB(op(call.Open)), failWith(syscall.EACCES)), "could not be opened"}, {when(op(call.SetTimes), failWith(syscall.EPERM)), "could not set the times"},
		{when(locking, failWith(syscall.EACCES)), "could not be locked"},
	},
	"fs.directory-sync":       {{when(op(call.Fsync), failWith(syscall.EINVAL)), "EINVAL"}, {when(op(call.Fdatasync), failWith(syscall.EINVAL)), "fdatasync"}},
	"fs.direct-aio":           {{when(op(call.WriteAIO), failWith(syscall.EINVAL)), "EINVAL"}, {when(op(call.WriteAIO), pretend), "did not read"}},
	"fs.direct-sectors":       {{when(op(call.WriteAIO), failWith(syscall.EINVAL)), "EINVAL"}},
	"fs.rename-while-open":    {{directoriesStay, "EACCES"}},
	"fs.stable-creation-time": {{timesDrift, "mtime of an idle locked file changed"}},
	"fs.stable-times":         {{timesDrift, "mtime of an idle locked file changed"}},
	"fs.prompt-mtime":         {{caches(call.Stat, 1), "a write did not show"}},
	"fs.prompt-create":        {{caches(call.Stat, 1), "a new file did not show"}},
	"fs.prompt-replace":       {{caches(call.Stat, 1), "a replaced file did not show"}},
	"fs.unlinked-file-usable": {{when(op(call.Read), failWith(syscall.ESTALE)), "ESTALE"}},
	"fs.read-only-create":     {{when(op(call.Write), failWith(syscall.EACCES)), "refused its creator's write"}},
	"fs.rename-over-open":     {{when(op(call.Rename), failWith(syscall.EACCES)), "cannot be replaced"}, {renameDeletesItsTarget, "deleted that file"}, {when(op(call.Rename), pretend), "did not take its place"}},
	"fs.symlink-lock":         {{when(op(call.Symlink), hideError), "both created"}},
	"fs.rename-claims":        {{when(op(call.Rename), hideError), "both claimed"}, {when(onB(op(call.Rename)), failWith(syscall.EIO)), "EIO"}},
	"fs.rename-loser-reads":   {{when(onB(op(call.Rename)), pretend), "replaced a directory"}, {when(onB(opensTheWinners), failWith(syscall.ENOENT)), "could not open the winner's"}},
	"fs.shared-mapping":       {{when(op(call.Store), failWith(syscall.ENODEV)), "was refused"}, {caches(call.Load, 1), "did not see"}},
	"fs.atomic-append":        {{appendsAtCachedSize, "45 of 90 lines"}},
	"fs.notifies":             {{hearsOnlyItsOwnHost, "did not tell of another host's"}},
	"fs.clean-unlink":         {{when(op(call.Unlink), pretend), "left an entry"}},
}

func behaviourOf(entry probes.Entry) string {
	if strings.HasPrefix(entry.ID, "fs.") {
		return entry.ID
	}
	_, behaviour, _ := strings.Cut(entry.ID, ".")
	return behaviour
}

func played() []probes.Entry {
	return slices.DeleteFunc(probes.All(), func(entry probes.Entry) bool {
		return entry.Kind != probes.Lock && entry.Kind != probes.Filesystem || entry.Race
	})
}

// brisk limits make a defect show soon. They are for runs that must not pass anyway.
var brisk = scene.Limits{Call: time.Minute, Release: 150 * time.Millisecond, Second: 20 * time.Millisecond}

// ample limits are for runs that must pass. They shorten a second only as far as the probe's deadlines still leave room for real calls.
func ample(entry probes.Entry) scene.Limits {
	limits := scene.Limits{Call: time.Minute, Release: time.Minute, Second: 5 * time.Millisecond}
	switch behaviourOf(entry) {
	case "wakes-promptly":
		limits.Second = 100 * time.Millisecond
	case "deadlock-detected", "fs.prompt-mtime", "fs.prompt-create", "fs.prompt-replace", "fs.prompt-list", "coherent-create", "fs.stable-times":
		limits.Second = time.Second
	}
	return limits
}

func play(t *testing.T, id string, through layer, limits scene.Limits) scene.Result {
	t.Helper()
	entry := probes.Find(id)
	found := entry.Kind != ""
	if !found {
		t.Fatalf("no probe %s", id)
	}
	if behaviourOf(entry) == "blocks" {
		limits.Second = max(limits.Second, time.Second) // on a busy machine, a wrong answer takes time too
	}
	setup := (&world{layer: through}).setUp(entry.Script().Placement, limits)
	if entry.Kind == probes.Benchmark {
		setup.Length = call.Length{Least: 50 * time.Millisecond, Most: 50 * time.Millisecond}
	}
	return scene.Play(t.Context(), entry.Script(), setup)
}

func expect(t *testing.T, got scene.Result, status results.Status, says string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Summary, says) {
		t.Errorf("got %s, %q; want %s, %q", got.Status, got.Summary, status, says)
		for _, step := range got.Steps {
			t.Logf("%s/%d %s(%s) %s %s", step.Host, step.Process, step.Call, step.Args, step.Result, step.Expected)
		}
	}
}

func TestEveryCoreAndStandardProbeHasAProof(t *testing.T) {
	used := map[string]bool{}
	for _, entry := range probes.All() {
		behaviour := behaviourOf(entry)
		used[behaviour] = true
		// Packages fault, runner and soak show it for rehearsals, races and soaks.
		if len(proofs[behaviour]) == 0 && entry.Kind != probes.Fault && entry.Kind != probes.Soak && !entry.Race && (entry.Level == results.Core || entry.Level == results.Standard) {
			t.Errorf("nothing shows that %s can fail", entry.ID)
		}
	}
	for behaviour := range proofs {
		if !used[behaviour] {
			t.Errorf("there is a proof for %s, and no such probe", behaviour)
		}
	}
}

func TestEachProbeFailsOnItsDefects(t *testing.T) {
	for _, entry := range played() {
		for _, p := range proofs[behaviourOf(entry)] {
			t.Run(entry.ID, func(t *testing.T) {
				t.Parallel()
				got := play(t, entry.ID, p.defect(), brisk)
				expect(t, got, results.Fail, p.says)
				if len(got.Steps) == 0 {
					t.Error("a failure has no transcript")
				}
			})
		}
	}
}

func TestEachProbePassesOnTheLocalKernel(t *testing.T) {
	for _, entry := range played() {
		t.Run(entry.ID, func(t *testing.T) {
			t.Parallel()
			want := results.Pass
			if entry.ID == "flock.excludes-fcntl" {
				want = results.Fail // Linux keeps the two apart
			}
			expect(t, play(t, entry.ID, layer{}, ample(entry)), want, "")
		})
	}
}

// On GFS2 and OCFS2 such a call can make another process's lock call fail, even while another host holds a lock.
func TestNoProbeUnlocksAFileThatItsHostHasNeverLocked(t *testing.T) {
	type hostsFile struct {
		host int
		path string
	}
	for _, entry := range played() {
		if !slices.Contains([]call.API{call.Fcntl, call.Lockf, call.OFD}, entry.Script().API) {
			continue
		}
		var granted sync.Map
		watch := layer{call: func(p *process, r call.Request) call.Reply {
			file := hostsFile{p.host, p.path(r)}
			if _, known := granted.Load(file); r.Lock.Action == call.Unlock && r.Lock.API != call.Flock && !known {
				t.Errorf("%s unlocked %v", entry.ID, file)
			}
			reply := p.real(r)
			if takes(r) && reply.Errno == 0 {
				granted.Store(file, true)
			}
			return reply
		}}
		setup := (&world{layer: watch}).setUp(entry.Script().Placement, ample(entry))
		if got := scene.Play(t.Context(), entry.Script(), setup); entry.Level != results.Trait {
			expect(t, got, results.Pass, "")
		}
	}
}

func TestThoroughFindsAStaleFileAmongMany(t *testing.T) {
	entry := probes.Find("fs.close-to-open")
	for thorough, want := range map[bool]results.Status{false: results.Pass, true: results.Fail} {
		setup := (&world{layer: caches(call.Read, 40)()}).setUp(scene.Pairs, brisk)
		setup.Thorough = thorough
		expect(t, scene.Play(t.Context(), entry.Script(), setup), want, "")
	}
}

// directoriesStay refuses to rename a directory, as SMB does while a file in it is open.
var directoriesStay = when(func(_ *process, r call.Request) bool { return r.Op == call.Rename && strings.HasSuffix(r.Path, "dir") }, failWith(syscall.EACCES))

func TestALockSurvivesARenameThatIsRefused(t *testing.T) {
	entry := probes.Find("ofd.survives-rename")
	expect(t, play(t, entry.ID, directoriesStay(), ample(entry)), results.Pass, "")
}

func TestADeadlockIsOpenedBeforeItsWaitersAreKilled(t *testing.T) {
	through := &world{layer: neverWakes()}
	entry := probes.Find("fcntl.deadlock-detected")
	expect(t, scene.Play(t.Context(), entry.Script(), through.setUp(scene.Pairs, brisk)), results.Fail, "still blocked")
	for _, p := range through.processes {
		if held := p.locked(); len(held) > 0 {
			t.Errorf("a process still held %+v", held)
		}
	}
}

func TestFaultsOfTheSetUpAreNotHeldAgainstTheStorage(t *testing.T) {
	killHolder := when(onB(func(p *process, r call.Request) bool { return takes(r) && len(p.world.processes[0].locked()) > 0 }),
		func(p *process, r call.Request) call.Reply {
			holder := p.world.processes[0]
			if err := holder.Worker.Signal(t.Context(), syscall.SIGKILL); err == nil {
				<-holder.Exited()
			}
			return p.real(r)
		})
	for name, c := range map[string]struct {
		id string
		proof
	}{
		"no permission":        {"fcntl.exclusive", proof{when(onB(op(call.Open)), failWith(syscall.EACCES)), "EACCES"}},
		"a reconnect":          {"ofd.ranges", proof{when(op(call.Open), failWith(syscall.EAGAIN)), "out of reach"}},
		"no room":              {"flock.coherent", proof{when(op(call.Write), failWith(syscall.ENOSPC)), "ENOSPC"}},
		"an expired ticket":    {"flock.coherent", proof{when(op(call.Write), failWith(syscall.EKEYEXPIRED)), "Kerberos"}},
		"no ticket for a lock": {"fs.stable-times", proof{when(locking, failWith(syscall.ENOKEY)), "Kerberos"}},
		"no ticket for a stat": {"fs.prompt-create", proof{when(op(call.Stat), failWith(syscall.EKEYEXPIRED)), "Kerberos"}},
		"a worker killed":      {"fcntl.exclusive", proof{killHolder, "ended"}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, play(t, c.id, c.defect(), brisk), results.Inconclusive, c.says)
		})
	}
}

// A release that lags is legal, however the probe waits for it.
func TestAReleaseMayLag(t *testing.T) {
	lagging := func() layer {
		var order sync.Mutex
		return layer{call: func(p *process, r call.Request) call.Reply {
			if p.host == 1 {
				return p.real(r)
			}
			order.Lock()
			if r.Lock.Action != call.Unlock && r.Op != call.Close {
				order.Unlock()
				return p.real(r)
			}
			time.AfterFunc(30*time.Millisecond, func() {
				defer order.Unlock()
				p.real(r)
			})
			return call.Reply{}
		}}
	}
	for _, id := range []string{"flock.exclusive", "fcntl.released-on-close", "fcntl.split", "ofd.merge", "fcntl.any-close-releases", "fcntl.query"} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			expect(t, play(t, id, lagging(), scene.Limits{Call: time.Minute, Release: time.Minute, Second: time.Millisecond}), results.Pass, "")
		})
	}
}

func TestBenchmarks(t *testing.T) {
	for _, entry := range probes.All() {
		if entry.Kind != probes.Benchmark {
			continue
		}
		t.Run(entry.ID, func(t *testing.T) {
			got := play(t, entry.ID, layer{}, scene.RealLimits(time.Minute))
			expect(t, got, results.Pass, "")
			want := 1
			if entry.Script().Placement == scene.AllHosts {
				want = 2
			}
			if len(got.Benchmarks) != want {
				t.Fatalf("%d hosts were measured, want %d", len(got.Benchmarks), want)
			}
			for _, b := range got.Benchmarks {
				syncs := strings.HasPrefix(entry.ID, "sync.") && !strings.HasPrefix(entry.ID, "sync.o-")
				if b.Latency.Samples == 0 || b.OpsPerSec <= 0 || b.Latency.P50 > b.Latency.Max || syncs != (b.SyncLatency.Samples == b.Latency.Samples) {
					t.Errorf("%s: %d samples, %d of syncs, %g a second, p50 %s, max %s", b.Host, b.Latency.Samples, b.SyncLatency.Samples, b.OpsPerSec, b.Latency.P50, b.Latency.Max)
				}
			}
		})
	}
}

func TestABenchmarksErrorDecidesItsStatus(t *testing.T) {
	for errno, want := range map[syscall.Errno]results.Status{
		syscall.EIO: results.Fail, syscall.ENOSPC: results.Inconclusive, syscall.EINVAL: results.Skipped, syscall.EOPNOTSUPP: results.Skipped,
	} {
		expect(t, play(t, "sync.fsync", when(op(call.Measure), failWith(errno))(), brisk), want, linux.ErrnoName(errno))
	}
}

// savedAs returns a scene's result as a run file has it.
func savedAs(id string, got scene.Result) results.Probe {
	saved := results.Probe{ID: id, Status: got.Status, Calls: got.Calls}
	saved.Depart(got.Departures...)
	for _, step := range got.Steps {
		saved.Steps = append(saved.Steps, step.Step)
	}
	return saved
}

func scriptOf(t *testing.T, failure results.Probe) string {
	t.Helper()
	run := &results.Run{Probes: []results.Probe{failure}}
	for _, host := range hosts {
		run.Hosts = append(run.Hosts, host.Facts())
	}
	script, err := reproduce.Script(run, failure.ID)
	if err != nil {
		t.Fatal(err)
	}
	return script
}

// Only a call that overlaps the winner's can get the wrong error.
func TestLosersWhoseCallsNeverCollidedProveNothing(t *testing.T) {
	t.Parallel()
	var turn sync.Mutex
	oneAtATime := layer{call: func(p *process, r call.Request) call.Reply {
		turn.Lock()
		defer turn.Unlock()
		return p.real(r)
	}}
	limits := brisk
	limits.Call = 3 * time.Second
	expect(t, play(t, "fs.loser-errno", oneAtATime, limits), results.Inconclusive, "collided")
	andSaysEXDEV := layer{call: func(p *process, r call.Request) call.Reply { return exdevForRename(r, oneAtATime.call(p, r)) }}
	expect(t, play(t, "fs.loser-errno", andSaysEXDEV, limits), results.Fail, "told EXDEV")
}

func exdevForRename(r call.Request, reply call.Reply) call.Reply {
	if r.Op == call.Rename && reply.Errno != 0 {
		reply.Errno = syscall.EXDEV
	}
	return reply
}

func TestAnyRefusalOfTheSecondRenameLeavesOneClaim(t *testing.T) {
	t.Parallel()
	saysEXDEV := layer{call: func(p *process, r call.Request) call.Reply { return exdevForRename(r, p.real(r)) }}
	expect(t, play(t, "fs.rename-claims", saysEXDEV, brisk), results.Pass, "")
	got := play(t, "fs.loser-errno", saysEXDEV, brisk)
	expect(t, got, results.Fail, "told EXDEV")
	if script := scriptOf(t, savedAs("fs.loser-errno", got)); !strings.Contains(script, "os.rename('job', 'job-of-b')") {
		t.Errorf("the script does not make the rename that failed:\n%s", script)
	}
}

func TestARefusedRenameThatLeavesACopyIsASecondClaim(t *testing.T) {
	t.Parallel()
	copiesThenDeletes := layer{call: func(p *process, r call.Request) call.Reply {
		reply := p.real(r)
		if r.Op == call.Rename && reply.Errno != 0 {
			p.real(call.Request{Op: call.Link, Path: r.To, To: strings.TrimSuffix(r.To, "b") + "a"})
		}
		return reply
	}}
	expect(t, play(t, "fs.rename-claims", copiesThenDeletes, brisk), results.Fail, "under both new names")
}

func TestACopyThatIsUploadedLateIsASecondClaimToo(t *testing.T) {
	t.Parallel()
	var upload atomic.Pointer[call.Request]
	uploadsLate := layer{call: func(p *process, r call.Request) call.Reply {
		reply := p.real(r)
		if r.Op == call.Rename && reply.Errno != 0 {
			upload.Store(&call.Request{Op: call.Link, Path: r.To, To: strings.TrimSuffix(r.To, "b") + "a"})
		} else if r.Op == call.Close && upload.Load() != nil {
			p.real(*upload.Swap(nil))
		}
		return reply
	}}
	expect(t, play(t, "fs.rename-claims", uploadsLate, brisk), results.Fail, "under both new names")
}

func TestNoCopyIsRuledOutWhileALaterFileCannotBeSeen(t *testing.T) {
	t.Parallel()
	staleLater := layer{call: func(p *process, r call.Request) call.Reply {
		if r.Op == call.Stat && strings.HasSuffix(r.Path, "later") {
			return call.Reply{Errno: syscall.EIO}
		}
		return p.real(r)
	}}
	expect(t, play(t, "fs.rename-claims", staleLater, brisk), results.Inconclusive, "may be hidden too")
}
