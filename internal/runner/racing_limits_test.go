package runner_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/testkit/sharedfs"
	"locktrial/results"
)

func TestAHeldLockIsTriedAfterTheOtherCallsOfTheSlowestHost(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	// Host a alone makes enough tries for a pass, long before b comes to its query.
	share.B.SetHook(func(r sharedfs.Request) error {
		if inRace := strings.Contains(r.Path, "race-held"); inRace && r.Op == sharedfs.QueryLock {
			share.A.DropLocks()
		} else if inRace && r.Op == sharedfs.Fsync {
			time.Sleep(time.Second)
		}
		return nil
	})
	o := options(t, "fcntl.race-held", share.A, share.B)
	o.Settings.RaceTime = 200 * time.Millisecond
	expect(t, run(t, o), "fcntl.race-held", results.Fail, "was granted")
}

func TestAnErrorThatDoesNotLastIsNoQuota(t *testing.T) {
	for _, errno := range []unix.Errno{unix.EAGAIN, unix.ENOLCK} {
		t.Run(unix.ErrnoName(errno), func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			share.Break(sharedfs.Defects{ForgetBeyondRanges: 15})
			var locks atomic.Int32
			share.A.SetHook(func(r sharedfs.Request) error {
				if r.Op == sharedfs.Lock && strings.Contains(r.Path, "race-many") && locks.Add(1) == 5 {
					return errno
				}
				return nil
			})
			const id = "fcntl.race-many-ranges"
			expect(t, run(t, options(t, id, share.A, share.B)), id, results.Fail, "locks were forgotten")
		})
	}
}

func TestALockServiceThatHasStoppedIsNoQuota(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	var locks atomic.Int32
	share.A.SetHook(func(r sharedfs.Request) error {
		forLocks := r.Op == sharedfs.Lock || r.Op == sharedfs.Unlock
		if forLocks && strings.Contains(r.Path, "race-many") && locks.Add(1) > 5 {
			return unix.ENOLCK
		}
		return nil
	})
	const id = "fcntl.race-many-ranges"
	expect(t, run(t, options(t, id, share.A, share.B)), id, results.Fail, "ENOLCK")
}

func TestFewLocksPassForWhatWasReached(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.A.SetHook(func(r sharedfs.Request) error {
		if r.Op == sharedfs.Lock {
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	})
	const id = "fcntl.race-many-ranges"
	o := options(t, id, share.A, share.B)
	o.Settings.RaceTime = 300 * time.Millisecond
	expect(t, run(t, o), id, results.Pass, "more were not tested, for lack of time")
}
