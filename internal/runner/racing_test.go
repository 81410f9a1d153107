package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"locktrial/internal/testkit/sharedfs"
	"locktrial/probes"
	"locktrial/results"
)

// Each defect strikes within the few trials that a race makes however slow the machine is. The rare ones are in lab/defects.
func TestEachRaceFindsItsDefect(t *testing.T) {
	const gap = time.Millisecond
	with := func(defects sharedfs.Defects) func(*sharedfs.Share) {
		return func(share *sharedfs.Share) { share.Break(defects) }
	}
	// inRace gives both mounts a hook that leaves the other probes alone, after its first calls of one kind.
	inRace := func(op sharedfs.Op, spared int32, then func(*sharedfs.Share, sharedfs.Request) error) func(*sharedfs.Share) {
		return func(share *sharedfs.Share) {
			var calls atomic.Int32
			for _, mount := range []*sharedfs.Mount{share.A, share.B} {
				mount.SetHook(func(r sharedfs.Request) error {
					if r.Op == op && strings.Contains(r.Path, "race-") && calls.Add(1) > spared {
						return then(share, r)
					}
					return nil
				})
			}
		}
	}
	once := func(op sharedfs.Op, spared int32) func(*sharedfs.Share) {
		var struck atomic.Bool
		return inRace(op, spared, func(*sharedfs.Share, sharedfs.Request) error {
			if struck.Swap(true) {
				return nil
			}
			return sharedfs.ErrIgnore
		})
	}
	cases := []struct {
		id    string
		spoil func(*sharedfs.Share)
		says  string
	}{
		// Among the first calls are read locks that are rightly granted, so a strike there would change nothing.
		{"ofd.race-held", once(sharedfs.Lock, 2000), "at random: 1 time in"},
		{"flock.race-held", inRace(sharedfs.Fsync, 0, func(s *sharedfs.Share, _ sharedfs.Request) error { s.A.DropLocks(); return nil }), "each time from then on"},
		{"flock.race-free", with(sharedfs.Defects{GrantGap: gap}), "both got it"},
		{"fcntl.race-free", with(sharedfs.Defects{GrantGap: gap}), "both got it"},
		{"fcntl.race-hand-over", once(sharedfs.Write, 4), "stale"},
		{"flock.race-many-files", with(sharedfs.Defects{ForgetBeyondFiles: 15}), "locks were forgotten"},
		{"ofd.race-many-ranges", with(sharedfs.Defects{ForgetBeyondRanges: 15}), "locks were forgotten"},
		{"fs.race-create", gapInRace(sharedfs.Defects{CreateGap: gap}), "both created"},
		{"fs.race-mkdir", gapInRace(sharedfs.Defects{MkdirGap: gap}), "both created"},
		{"fs.race-link", gapInRace(sharedfs.Defects{LinkGap: gap}), "both created"},
		{"fs.race-rename-noreplace", gapInRace(sharedfs.Defects{RenameGap: gap}), "both created"},
		{"fcntl.generated", with(sharedfs.Defects{Flaw: sharedfs.AllWaitersWin}), "two holders"},
		{"fs.generated", with(sharedfs.Defects{Flaw: sharedfs.ShrinkRoundsUp}), "lost or stale data"},
		{"fs.race-rename-over", inRace(sharedfs.Rename, 1, func(s *sharedfs.Share, r sharedfs.Request) error {
			_ = os.Remove(filepath.Join(s.Dir, filepath.Dir(r.Path), "current")) // the run's result shows it
			time.Sleep(20 * gap)
			return nil
		}), "was missing"},
	}
	proven := map[string]bool{}
	for _, c := range cases {
		_, name, _ := strings.Cut(c.id, ".")
		proven[name] = true
		t.Run(c.id, func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			c.spoil(share)
			expect(t, run(t, options(t, c.id, share.A, share.B)), c.id, results.Fail, c.says)
		})
	}
	for _, entry := range probes.All() {
		if _, name, _ := strings.Cut(entry.ID, "."); entry.Race && !proven[name] {
			t.Errorf("nothing shows that %s can fail", entry.ID)
		}
	}
}

// gapInRace opens a gap only in the races, or the probe that a race needs could meet it first.
func gapInRace(defects sharedfs.Defects) func(*sharedfs.Share) {
	defects.GapsIn = "race-"
	return func(share *sharedfs.Share) { share.Break(defects) }
}

func TestALostUnlockIsALockThatSticks(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	var unlocks atomic.Int32
	share.A.SetHook(func(r sharedfs.Request) error {
		if r.Op == sharedfs.Funlock && strings.Contains(r.Path, "race-hand-over") && strings.Contains(r.Path, "polled") && unlocks.Add(1) == 3 {
			return sharedfs.ErrIgnore
		}
		return nil
	})
	o := options(t, "flock.race-hand-over", share.A, share.B)
	o.Settings.RaceTime = time.Second
	expect(t, run(t, o), "flock.race-hand-over", results.Fail, "a lock stuck: a unlocked it, and b was still refused")
}

func TestHostsCollideWhereARefusalTakesLongerThanAGrant(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.Break(sharedfs.Defects{SlowRefusal: 10 * time.Millisecond})
	// Whether grants of a few microseconds collide on busy CPUs is up to the scheduler.
	for _, mount := range []*sharedfs.Mount{share.A, share.B} {
		mount.SetHook(func(r sharedfs.Request) error {
			if r.Op == sharedfs.Flock {
				time.Sleep(2 * time.Millisecond)
			}
			return nil
		})
	}
	if got := run(t, options(t, "flock.race-free", share.A, share.B)).Probe("flock.race-free"); got.Status != results.Pass || got.Measures[results.Trials] < 15 {
		t.Errorf("%s: %s", got.Status, got.Summary)
	}
}

func TestARenameThatWaitsDoesNotHoldUpTheRace(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	var renames atomic.Int32
	var waited atomic.Bool
	others := make(chan struct{})
	share.A.SetHook(func(r sharedfs.Request) error {
		if r.Op != sharedfs.Rename || !strings.Contains(r.Path, "race-") {
			return nil
		}
		switch renames.Add(1) {
		case 6:
			select {
			case <-others:
			case <-time.After(30 * time.Second):
				waited.Store(true)
			}
		case 20:
			close(others)
		}
		return nil
	})
	expect(t, run(t, options(t, "fs.race-rename-over", share.A, share.B)), "fs.race-rename-over", results.Pass, "no missing or torn file")
	if waited.Load() {
		t.Error("no other name was replaced meanwhile")
	}
}

func TestAHeldLockIsTriedAfterEveryOtherCallOnSlowStorage(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	// A query is among the last of those calls.
	for _, mount := range []*sharedfs.Mount{share.A, share.B} {
		mount.SetHook(func(r sharedfs.Request) error {
			if inRace := strings.Contains(r.Path, "race-held"); inRace && r.Op == sharedfs.QueryLock {
				share.A.DropLocks()
			} else if inRace && r.Op == sharedfs.Lock {
				time.Sleep(120 * time.Millisecond)
			}
			return nil
		})
	}
	expect(t, run(t, options(t, "fcntl.race-held", share.A, share.B)), "fcntl.race-held", results.Fail, "was granted")
}

func TestAQuotaIsAMeasuredLimit(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.Break(sharedfs.Defects{Quota: 15})
	got := run(t, options(t, "fcntl.race-many-files", share.A, share.B))
	if expect(t, got, "fcntl.race-many-files", results.Pass, "ENOLCK"); got.Probe("fcntl.race-many-files").Measures[results.Quota] != 15 {
		t.Errorf("got %+v", got.Probe("fcntl.race-many-files"))
	}
}

func TestTooLittleContentionIsInconclusive(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.B.SetHook(func(sharedfs.Request) error { time.Sleep(2 * time.Millisecond); return nil })
	o := options(t, "flock.race-*", share.A, share.B)
	o.Settings.RaceTime = time.Microsecond
	for _, probe := range run(t, o).Probes {
		if strings.Contains(probe.ID, "race-") && (probe.Status != results.Inconclusive || !strings.Contains(probe.Summary, "raise --race-time")) {
			t.Errorf("%s is %s, %q", probe.ID, probe.Status, probe.Summary)
		}
	}
}

func TestAProbeThatMeetsARandomFaultIsNotBlamed(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	var inProbe, inRace atomic.Int32
	share.B.SetHook(func(r sharedfs.Request) error {
		if r.Op == sharedfs.Lock && (strings.Contains(r.Path, "fcntl.ranges.0-1") && inProbe.Add(1) > 1 || strings.Contains(r.Path, "race-held") && inRace.Add(1) == 30) {
			return sharedfs.ErrIgnore
		}
		return nil
	})
	got := run(t, options(t, "fcntl.ranges fcntl.race-held", share.A, share.B))
	expect(t, got, "fcntl.race-held", results.Fail, "at random")
	expect(t, got, "fcntl.ranges", results.Inconclusive, "met the random fault that fcntl.race-held found")
}
