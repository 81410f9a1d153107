package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/runner"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/probes"
	"locktrial/results"
)

func expectNoFailure(t *testing.T, got *results.Run) {
	t.Helper()
	for _, probe := range got.Probes {
		if probe.Status == results.Fail {
			t.Errorf("%s failed: %s", probe.ID, probe.Summary)
		}
	}
	for _, b := range got.Benchmarks {
		if b.Status == results.Fail {
			t.Errorf("%s failed: %s", b.ID, b.Summary)
		}
	}
}

func TestAStallIsAFindingWhateverWasChosen(t *testing.T) {
	for _, c := range []struct {
		only, during string
		op           sharedfs.Op
	}{{"fs.responsive fcntl.exclusive", "fcntl.exclusive", sharedfs.Lock}, {"sync.fsync", "sync.fsync", sharedfs.Write}} {
		t.Run(c.during, func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			onFirst(share.B, c.op, c.during, func() {
				share.B.Hang()
				time.AfterFunc(probes.StallLimit, share.B.Resume)
			})
			got := run(t, options(t, c.only, share.A, share.B))
			expect(t, got, probes.Responsive, results.Fail, "the mount on b stalled")
			if !got.Complete {
				t.Errorf("the run did not finish: %q", got.Problems)
			}
		})
	}
}

func TestARemovedDirectoryFailsNothing(t *testing.T) {
	// The second case has a failure while the removal is under way, and the directory still looks whole.
	for name, first := range map[string]error{"at once": nil, "file by file": unix.ENOENT} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			var removed atomic.Bool
			share.A.SetHook(func(r sharedfs.Request) error {
				if r.Op == sharedfs.Rename && first != nil {
					return first
				}
				if (r.Op == sharedfs.Rename || r.Op == sharedfs.Create && strings.Contains(r.Path, "sync.fsync")) && !removed.Swap(true) {
					_ = os.Rename(filepath.Join(share.Dir, strings.Split(r.Path, "/")[1]), filepath.Join(share.Dir, "gone")) // the run's result shows it
					_ = os.RemoveAll(filepath.Join(share.Dir, "gone"))
				}
				return nil
			})
			got := run(t, options(t, "fcntl.survives-rename fs.atomic-rename sync.fsync", share.A, share.B))
			expectNoFailure(t, got)
			expect(t, got, "fcntl.survives-rename", results.Inconclusive, "")
			expectProblem(t, got, "the run's directory was removed")
		})
	}
}

func TestADeadFUSEDaemonFailsNothing(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	// The holder's lock goes with its daemon, so the other host is granted it while the holder's process lives.
	onFirst(share.B, sharedfs.Open, "fcntl.exclusive.0-1.alone", share.A.Kill)
	got := run(t, options(t, "fcntl.exclusive sync.fsync", share.A, share.B))
	expectNoFailure(t, got)
	expectProblem(t, got, "host a: "+share.A.Dir+" gave ENOTCONN in mid-run: its FUSE daemon has ended")
}

func TestAnExpiredTicketFailsNothing(t *testing.T) {
	for _, errno := range []unix.Errno{unix.EKEYEXPIRED, unix.ENOKEY, unix.EACCES} {
		for _, during := range []string{"fcntl.coherent", "sync.fsync"} {
			t.Run(unix.ErrnoName(errno)+" in "+during, func(t *testing.T) {
				t.Parallel()
				share := sharedfs.New(t)
				var expired atomic.Bool
				share.B.SetHook(func(r sharedfs.Request) error {
					if r.Op == sharedfs.Write && (expired.Load() || strings.Contains(r.Path, during)) {
						expired.Store(true)
						return errno
					}
					return nil
				})
				got := run(t, options(t, during, share.A, share.B))
				expectNoFailure(t, got)
				expectProblem(t, got, "Kerberos ticket")
			})
		}
	}
}

func TestAnErrorOfTheStorageStillFails(t *testing.T) {
	for errno, only := range map[unix.Errno]string{unix.EIO: "", unix.EACCES: "fcntl.coherent", unix.ESTALE: "fcntl.coherent"} {
		t.Run(unix.ErrnoName(errno), func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			// EIO comes on every file from then on, and the others only on the probe's.
			onFirst(share.B, sharedfs.Create, "fcntl.coherent", func() { share.B.SetHook(failing(sharedfs.Write, only, errno)) })
			expect(t, run(t, options(t, "fcntl.coherent", share.A, share.B)), "fcntl.coherent", results.Fail, unix.ErrnoName(errno))
		})
	}
}

func TestTheCallThatHangsIsNamed(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.B.SetHook(func(r sharedfs.Request) error {
		if r.Op == sharedfs.Flock {
			<-t.Context().Done()
		}
		return nil
	})
	o := options(t, "flock.exclusive", share.A, share.B)
	o.Dialer.Timeout = 4 * time.Second
	got := run(t, o)
	expect(t, got, "flock.exclusive", results.Fail, "")
	probe := got.Probe("flock.exclusive")
	before, hung := probe.Steps[len(probe.Steps)-2], probe.Steps[len(probe.Steps)-1]
	if probe.Summary != "flock on b did not return within 4s" || before.Host != "b" || before.Call != "open" || hung.Call != "flock" {
		t.Errorf("got %q, after %+v and %+v", probe.Summary, before, hung)
	}
}

func TestARemovedDirectoryIsNoticedThoughEveryProbePassed(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	onFirst(share.A, sharedfs.Write, "fs.responsive", func() {
		runs, _ := filepath.Glob(filepath.Join(share.Dir, ".locktrial-*")) // the run's result shows an error of either
		_ = os.RemoveAll(runs[0])
	})
	expectProblem(t, run(t, options(t, "fs.responsive", share.A)), "the run's directory was removed")
}

func TestAHostThatMissesAClosedFileIsAFindingAboutTheStorage(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.A.SetHook(failing(sharedfs.Open, "host1", unix.ENOENT))
	o := options(t, "fcntl.exclusive", share.A, share.B)
	o.Dialer.Timeout = 4 * time.Second
	got := run(t, o)
	expect(t, got, "fs.close-to-open", results.Fail, "the hosts share the directory")
	calls := got.Probe("fs.close-to-open").Calls
	if last := calls[len(calls)-1]; calls[0].Host != "a" || last.Host != "a" || last.Name != "open" || last.Result != "ENOENT" || last.RepeatedFor == 0 {
		t.Errorf("the calls for a script are %+v", calls)
	}
	expectNothingLeft(t, share)
}

func TestAGatewayThatUploadsLateIsStillOneShare(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	uploaded := sync.OnceValue(func() time.Time { return time.Now().Add(4 * time.Second) })
	share.B.SetHook(func(r sharedfs.Request) error {
		if strings.Contains(r.Path, ".locktrial-") && time.Now().Before(uploaded()) {
			return unix.ENOENT
		}
		return nil
	})
	expect(t, run(t, options(t, "fcntl.exclusive", share.A, share.B)), "fcntl.exclusive", results.Pass, "")
}

func TestANewFileThatIsHiddenUntilItIsClosedHidesNoOtherDefect(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	// Each mount sees a file that the other made only after the other has closed it.
	var maker sync.Map
	for _, mount := range []*sharedfs.Mount{share.A, share.B} {
		mount.SetHook(func(r sharedfs.Request) error {
			by, hidden := maker.Load(r.Path)
			switch {
			case r.Op == sharedfs.Create && !hidden:
				maker.Store(r.Path, mount)
			case r.Op == sharedfs.Flush && by == mount:
				maker.Delete(r.Path)
			case (r.Op == sharedfs.Lookup || r.Op == sharedfs.Open) && hidden && by != mount:
				return unix.ENOENT
			case r.Op == sharedfs.Flock && mount == share.B:
				return sharedfs.ErrIgnore
			}
			return nil
		})
	}
	got := run(t, options(t, "fcntl.exclusive flock.exclusive", share.A, share.B))
	expect(t, got, "fcntl.exclusive", results.Pass, "")
	expect(t, got, "flock.exclusive", results.Fail, "both hosts held")
	if got.Probe(probes.NewFileShared) == nil {
		t.Errorf("%s did not run", probes.NewFileShared)
	}
}

func TestADirectoryThatWasNeverMadeIsNotLeftBehind(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.A.SetHook(func(r sharedfs.Request) error {
		if strings.Contains(r.Path, ".locktrial-") {
			return unix.EACCES
		}
		return nil
	})
	if _, err := runner.Run(t.Context(), options(t, "fcntl.exclusive", share.A)); err == nil || strings.Contains(err.Error(), "left behind") {
		t.Errorf("got %v", err)
	}
}
