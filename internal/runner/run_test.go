package runner_test

import (
	"context"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/host/agent"
	"locktrial/internal/protocol"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/runner"
	"locktrial/internal/testkit/needs"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// TestMain lets the test binary serve as agent and worker.
func TestMain(m *testing.M) {
	role, found := agent.Role(os.Args)
	if !found {
		os.Exit(m.Run())
	}
	if err := role(); err != nil {
		log.Fatal(err)
	}
}

// options describes a run of some probes, on hosts a, b and so on.
func options(t *testing.T, only string, mounts ...*sharedfs.Mount) runner.Options {
	t.Helper()
	entries, err := runner.Selection{Only: strings.Fields(only), Bench: runner.Quick}.Entries()
	if err != nil {
		t.Fatal(err)
	}
	o := runner.Options{
		Entries: entries, Dialer: transport.Dialer{Timeout: time.Minute}, Trace: protocol.TraceOff,
		Settings: results.Settings{BenchTime: 50 * time.Millisecond, Seed: 1, Reach: []string{"run", "a:/mnt"}}, Status: ui.NewStatusLine(t.Output()),
	}
	for i, mount := range mounts {
		o.Targets = append(o.Targets, target.Target{Name: string(rune('a' + i)), Path: mount.Dir})
	}
	return o
}

func run(t *testing.T, o runner.Options) *results.Run {
	t.Helper()
	finished, err := runner.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return finished
}

// onFirst does something when the mount first gets a request of this kind for a file with this in its name.
func onFirst(mount *sharedfs.Mount, op sharedfs.Op, name string, do func()) {
	once := sync.OnceFunc(do)
	mount.SetHook(func(r sharedfs.Request) error {
		if r.Op == op && strings.Contains(r.Path, name) {
			once()
		}
		return nil
	})
}

func failing(op sharedfs.Op, name string, errno unix.Errno) sharedfs.Hook {
	return func(r sharedfs.Request) error {
		if r.Op == op && strings.Contains(r.Path, name) {
			return errno
		}
		return nil
	}
}

func expect(t *testing.T, got *results.Run, id string, status results.Status, says string) {
	t.Helper()
	if probe := got.Probe(id); probe == nil {
		t.Errorf("%s did not run", id)
	} else if probe.Status != status || !strings.Contains(probe.Summary, says) {
		t.Errorf("%s is %s, %q; want %s, %q", id, probe.Status, probe.Summary, status, says)
	}
}

func expectProblem(t *testing.T, got *results.Run, says string) {
	t.Helper()
	if got.Complete || !strings.Contains(strings.Join(got.Problems, "\n"), says) {
		t.Errorf("complete is %t, with the problems %q; want an unfinished run and %q", got.Complete, got.Problems, says)
	}
}

func expectNothingLeft(t *testing.T, share *sharedfs.Share) {
	t.Helper()
	if left, err := os.ReadDir(share.Dir); err != nil || len(left) > 0 {
		t.Errorf("left on the share: %v, %v", left, err)
	}
}

func TestASoundSharePassesEveryProbeThatIsNotATrait(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	o := options(t, "", share.A, share.B)
	// Their stage is the longest, so lab/defects plays the generated programs on a sound share.
	o.Entries = slices.DeleteFunc(o.Entries, func(entry probes.Entry) bool { return entry.Behaviour == probes.Generated })
	got := run(t, o)
	for _, probe := range got.Probes {
		if probe.Level != results.Trait {
			expect(t, got, probe.ID, results.Pass, "")
		}
	}
	for _, b := range got.Benchmarks {
		if b.Status != results.Pass || b.Latency.Samples == 0 {
			t.Errorf("%s on %s is %s, with %d samples", b.ID, b.Host, b.Status, b.Latency.Samples)
		}
	}
	if !got.Complete || got.CrossHost || len(got.Problems) > 0 || len(got.Probes) == 0 || len(got.Benchmarks) == 0 {
		t.Errorf("complete is %t and cross_host %t, with %d probes, %d benchmarks and the problems %q",
			got.Complete, got.CrossHost, len(got.Probes), len(got.Benchmarks), got.Problems)
	}
	expectNothingLeft(t, share)
}

func TestOneHostWithLocalLocksIsNamedAndWhatNeedsLocksIsSkipped(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	got := run(t, options(t, "fcntl.contention fcntl.lock-unlock fs.exclusive-create", share.A, share.B, share.MountWithLocalLocks()))
	expect(t, got, "fcntl.exclusive", results.Fail, "both hosts held")
	expect(t, got, "fcntl.contention", results.Skipped, "fcntl.exclusive failed")
	expect(t, got, "fs.exclusive-create", results.Pass, "")
	if odd := got.Probe("fcntl.exclusive").OddHost; odd != "c" || got.Benchmarks[0].Status != results.Skipped {
		t.Errorf("the odd host is %q, and the benchmark is %s", odd, got.Benchmarks[0].Status)
	}
}

func TestAnInconclusivePairIsNotHiddenByOneThatPassed(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.B.SetHook(failing(sharedfs.Create, "fcntl.exclusive", unix.ENOSPC))
	got := run(t, options(t, "fcntl.shared", share.A, share.B))
	expect(t, got, "fcntl.exclusive", results.Inconclusive, "ENOSPC")
	expect(t, got, "fcntl.shared", results.Inconclusive, "ENOSPC")
	if pairs := got.Probe("fcntl.exclusive").Pairs; pairs[0].Status != results.Pass {
		t.Errorf("the pairs are %v", pairs)
	}
}

func TestTwoRunsShareADirectory(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	// Neither run gets past its first lock until the other has reached its own.
	var underWay, ended sync.WaitGroup
	underWay.Add(2)
	for _, first := range []*sharedfs.Mount{share.A, share.Mount()} {
		onFirst(first, sharedfs.Lock, "", func() { underWay.Done(); underWay.Wait() })
		o := options(t, "fcntl.coherent fs.exclusive-create", first, share.B)
		ended.Go(func() {
			got, err := runner.Run(t.Context(), o)
			if err != nil {
				t.Error(err)
				return
			}
			expect(t, got, "fcntl.coherent", results.Pass, "")
			expect(t, got, "fs.exclusive-create", results.Pass, "")
		})
	}
	ended.Wait()
	expectNothingLeft(t, share)
}

func TestAnInterruptedRunKeepsItsResultsAndCleansUp(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	onFirst(share.A, sharedfs.Lock, "held-past-lease", interrupt)
	got, err := runner.Run(ctx, options(t, "fcntl.held-past-lease", share.A, share.B))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, got, "fcntl.exclusive", results.Pass, "")
	expect(t, got, "fcntl.held-past-lease", results.Inconclusive, "interrupted")
	expectProblem(t, got, "")
	expectNothingLeft(t, share)
}

func TestAHungMountEndsTheRunAndFailsNothing(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	onFirst(share.B, sharedfs.Lock, "held-past-lease", share.B.Hang)
	o := options(t, "fcntl.held-past-lease", share.A, share.B)
	o.Dialer.Timeout = 4 * time.Second
	got := run(t, o)
	expect(t, got, "fcntl.held-past-lease", results.Inconclusive, "the mount hangs")
	expectProblem(t, got, "host b: "+share.B.Dir+" has not answered")
	expectNothingLeft(t, share)
}

func TestADirectoryThatStaysIsReportedWithItsCommand(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.A.SetHook(failing(sharedfs.Remove, "run.json", unix.EIO))
	got := run(t, options(t, "fcntl.exclusive", share.A))
	if len(got.Problems) != 1 || !strings.Contains(got.Problems[0], "locktrial clean --id "+got.ID+" a:/mnt") {
		t.Errorf("the problems are %q", got.Problems)
	}
}

func TestFaultsOfTheSetUpNameTheHostAndLeaveNothing(t *testing.T) {
	for errno, says := range map[unix.Errno]string{unix.EROFS: "is read-only", unix.EDQUOT: "is full", unix.EACCES: "is not writable by uid"} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			share.B.SetHook(failing(sharedfs.Create, "", errno))
			got, err := runner.Run(t.Context(), options(t, "fcntl.exclusive", share.A, share.B))
			if got != nil || err == nil || !strings.Contains(err.Error(), "host b: "+share.B.Dir+" "+says) {
				t.Errorf("got %v and %v", got, err)
			}
			expectNothingLeft(t, share)
		})
	}
}

func TestWorkersRunAsTheUser(t *testing.T) {
	t.Parallel()
	needs.Root(t)
	share := sharedfs.New(t)
	o := options(t, "fs.shared-ownership", share.A, share.B)
	o.User = "nobody"
	got := run(t, o)
	if expect(t, got, "fs.shared-ownership", results.Pass, ""); got.Hosts[0].UID == 0 || got.Hosts[1].UID == 0 {
		t.Errorf("the workers ran as %d and %d", got.Hosts[0].UID, got.Hosts[1].UID)
	}
	expectNothingLeft(t, share)
}
