package runner_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/testkit/sharedfs"
	"locktrial/results"
)

func TestTheClockThatSetsFileTimesIsMeasured(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.B.SetHook(func(r sharedfs.Request) error {
		if r.Op == sharedfs.Fsync {
			late := time.Now().Add(-10 * time.Minute)
			_ = os.Chtimes(filepath.Join(share.Dir, r.Path), late, late) // if it fails, so does the check below
		}
		return nil
	})
	got := run(t, options(t, "fcntl.exclusive", share.A, share.B))
	if a, b := got.Hosts[0].FileTimeSkew, got.Hosts[1].FileTimeSkew; a.Round(time.Minute) != 0 || b.Round(time.Minute) != -10*time.Minute {
		t.Errorf("got %s on a and %s on b; want 0 and -10m", a, b)
	}
}

func TestTheTranscriptWithTwoHoldersIsTheOneThatIsKept(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	// The first pair fails on an error. In the second, a grants a lock that b holds.
	share.A.SetHook(func(r sharedfs.Request) error {
		switch {
		case r.Op != sharedfs.Flock:
			return nil
		case strings.Contains(r.Path, ".0-1."):
			return unix.EIO
		}
		return sharedfs.ErrIgnore
	})
	probe := run(t, options(t, "flock.exclusive", share.A, share.B)).Probe("flock.exclusive")
	if !strings.Contains(probe.Pairs[0].Summary, "EIO") || !slices.ContainsFunc(probe.Steps, results.Step.SecondHolder) {
		t.Errorf("got %+v", probe)
	}
}
