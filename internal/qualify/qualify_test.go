package qualify

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"locktrial/internal/host/agent"
	"locktrial/internal/protocol"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/runner"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// TestMain lets the test binary serve as agent and worker.
func TestMain(m *testing.M) {
	if role, found := agent.Role(os.Args); !found {
		m.Run()
	} else if err := role(); err != nil {
		log.Fatal(err)
	}
}

func newJob(t *testing.T, share *sharedfs.Share) *Job {
	t.Helper()
	entries, err := runner.Selection{Only: []string{"fcntl.exclusive", "sync.fsync"}}.Entries()
	if err != nil {
		t.Fatal(err)
	}
	job := &Job{Save: func(*results.Run) {}, Options: runner.Options{
		Targets: []target.Target{{Name: "a", Path: share.A.Dir}, {Name: "b", Path: share.B.Dir}}, Dialer: transport.Dialer{Timeout: 4 * time.Second},
		Entries: entries, Trace: protocol.TraceOff, Settings: results.Settings{BenchTime: 50 * time.Millisecond}, Status: ui.NewStatusLine(t.Output()),
	}}
	if err := job.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	return job
}

// when does something at each request for a file that has this in its name.
func when(mount *sharedfs.Mount, name string, do func()) {
	mount.SetHook(func(r sharedfs.Request) error {
		if strings.Contains(r.Path, name) {
			do()
		}
		return nil
	})
}

func TestAnInterruptedJobResumesAtItsUnfinishedStep(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	when(share.A, "sync.fsync", interrupt)
	saved, err := newJob(t, share).Run(ctx)
	if err != nil || saved.Complete {
		t.Fatal(saved, err)
	}
	saved.Result.Status = results.Inconclusive

	for name, spoil := range map[string]func(*results.Run){
		"that is old":           func(run *results.Run) { run.Started = run.Started.Add(-ResumeWithin - time.Minute) },
		"on another kernel":     func(run *results.Run) { run.Hosts[0].Kernel = "5.10" },
		"on another machine":    func(run *results.Run) { run.Hosts[1].BootID = "other" },
		"before a remount":      func(run *results.Run) { run.Hosts[1].MountInstance += "0" },
		"of another release":    func(run *results.Run) { run.Tool = "0.0.9" },
		"with shorter races":    func(run *results.Run) { run.Settings.RaceTime = time.Second },
		"with other options":    func(run *results.Run) { run.Hosts[0].Options = []string{"nolock"} },
		"that ended in a no go": func(run *results.Run) { run.Result.Status = results.Fail },
	} {
		other := *saved
		other.Hosts = slices.Clone(saved.Hosts)
		if spoil(&other); newJob(t, share).Resume(&other) == nil {
			t.Errorf("a run %s was resumed", name)
		}
	}

	when(share.A, "fcntl.exclusive", func() { t.Error("the probes were run again") })
	job := newJob(t, share)
	if err := job.Resume(saved); err != nil || !job.Asks(saved) {
		t.Fatal("it did not resume:", err)
	}
	got, err := job.Run(t.Context())
	if err != nil || !got.Complete || got.Probe("fcntl.exclusive").Status != results.Pass || len(got.Benchmarks) != 2 || got.Benchmarks[0].Status != results.Pass {
		t.Fatalf("%+v, %v", got, err)
	}
	if basis := fmt.Sprint(matrix.Ask(got, results.Question{}).Basis()); !strings.Contains(basis, "older probes: from an earlier command") {
		t.Errorf("the page says %s", basis)
	}
}

func TestAShareThatHangsCostsOnlyItsOwnResult(t *testing.T) {
	t.Parallel()
	hanging := sharedfs.New(t)
	fleet := Fleet{Parallel: 2, Shares: []*Share{{Job: newJob(t, hanging)}, {Job: newJob(t, sharedfs.New(t))}}}
	when(hanging.B, "fcntl.exclusive", sync.OnceFunc(hanging.B.Hang))
	fleet.Run(t.Context())
	if got := fleet.Shares[0].Result(); got.Complete || !strings.Contains(fmt.Sprint(got.Problems), "the mount hangs") || len(got.Benchmarks) > 0 {
		t.Errorf("the share that hangs: %+v", got)
	}
	if got := fleet.Shares[1].Result(); !got.Complete || len(got.Benchmarks) != 2 {
		t.Errorf("the other: %+v", got)
	}
}

func TestOnlyProbesRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := Fleet{Parallel: 2, Shares: []*Share{{}, {}, {Err: errors.New("it could not be reached")}}}
		began, turns := time.Now(), make([][]time.Duration, len(fleet.Shares))
		fleet.inRounds(func(share *Share, _ probes.Kind) error {
			i := slices.Index(fleet.Shares, share)
			turns[i] = append(turns[i], time.Since(began))
			time.Sleep(time.Second)
			return nil
		})
		if got := fmt.Sprint(turns); got != "[[0s 1s 3s] [0s 2s 4s] []]" {
			t.Errorf("their turns came after %s", got)
		}
	})
}
