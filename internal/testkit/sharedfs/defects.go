package sharedfs

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Defects are the ways in which a share can be made to go wrong now and then. The zero value has none.
// A field that ends in Every gives the n of "1 in n, at random".
type Defects struct {
	// GrantEvery grants a try that meets a conflicting lock, and GrantBesideReadersEvery one that meets only readers.
	GrantEvery, GrantBesideReadersEvery int
	// LoseUnlockEvery reports an unlock and keeps the lock.
	LoseUnlockEvery int
	// LoseWakeUpEvery leaves a waiter asleep for good.
	LoseWakeUpEvery int
	// HideWriteEvery reports a write to a file that is not empty, and drops it.
	HideWriteEvery int
	// GrantGap passes between checking a lock and granting it. The others pass between looking a name up and making it.
	GrantGap, CreateGap, MkdirGap, LinkGap, RenameGap time.Duration
	// GapsIn limits the gaps in names to directories with this in their name.
	GapsIn string
	// ForgetBeyondFiles and ForgetBeyondRanges grant a lock without recording it, once so many files, or ranges of one file, are locked.
	ForgetBeyondFiles, ForgetBeyondRanges int
	// Quota refuses a lock with ENOLCK while so many are held.
	Quota int
	// SlowRefusal delays the answer to a try that is refused. That is legal.
	SlowRefusal time.Duration
	// Liberties does what real shared storage may do and a local disk does not. That is legal too.
	Liberties bool
	// Lapse frees a lock once it has been held for so long.
	Lapse time.Duration
	Flaw  Flaw
}

// Break gives the share defects. Call it before the mounts are used.
func (s *Share) Break(defects Defects) {
	// Each request takes its mount's mutex first. The race detector cannot see an order that goes through the kernel.
	s.A.mu.Lock()
	defer s.A.mu.Unlock()
	s.B.mu.Lock()
	defer s.B.mu.Unlock()
	s.locks.defects.Defects = defects
}

// dice decides when a defect strikes. It is seeded, but threads reach it in no fixed order.
type dice struct {
	Defects
	mu     sync.Mutex
	source *rand.Rand
}

func (d *dice) strikes(every int) bool {
	if every == 0 {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.source.IntN(every) == 0
}

// makeName makes a name with create. With a gap, it looks first and then takes any EEXIST for success.
func (d *dice) makeName(gap time.Duration, dir int, name string, create func() error) error {
	if gap == 0 {
		return create()
	} else if path, _ := os.Readlink(procPath(dir)); !strings.Contains(filepath.Base(path), d.GapsIn) {
		return create()
	} else if unix.Fstatat(dir, name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil {
		return unix.EEXIST
	}
	sleep(gap)
	if err := create(); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

// sleep is more exact than time.Sleep for a fraction of a millisecond.
func sleep(d time.Duration) { _ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) }
