package soak

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/internal/host/agent"
	"locktrial/internal/host/holders"
	"locktrial/internal/protocol"
	"locktrial/internal/remote"
	"locktrial/internal/remote/target"
	"locktrial/internal/remote/transport"
	"locktrial/internal/runner"
	"locktrial/internal/runner/workspace"
	"locktrial/internal/scene"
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

// soakOn soaks a share for a few cycles, and returns the run and the number of cycles at each save.
func soakOn(t *testing.T, defects sharedfs.Defects) (got *results.Run, saves []int) {
	t.Helper()
	share := sharedfs.New(t)
	share.Break(defects)
	got, err := Run(t.Context(), Options{
		Options: runner.Options{
			Targets: []target.Target{{Name: "a", Path: share.A.Dir}, {Name: "b", Path: share.B.Dir}}, Entries: choose([]string{"fcntl.race-many-ranges"}),
			Dialer: transport.Dialer{Timeout: time.Minute}, Trace: protocol.TraceOff, Settings: results.Settings{Seed: 1}, Status: ui.NewStatusLine(t.Output()),
		},
		Duration: 5 * time.Second, Interval: time.Second,
		Save: func(sofar *results.Run) {
			if saves = append(saves, sofar.Soaks[0].Cycles); sofar.Complete {
				t.Error("a run that was saved on the way calls itself complete")
			}
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(share.Dir); len(left) > 0 || !got.Complete || len(got.Problems) > 0 {
		t.Errorf("left %v, with complete %t and the problems %q", left, got.Complete, got.Problems)
	}
	return got, saves
}

func TestASoundShareGivesNoViolation(t *testing.T) {
	t.Parallel()
	got, saves := soakOn(t, sharedfs.Defects{})
	for _, id := range []string{"fcntl.race-many-ranges", "fcntl.held-through-soak", "fs.journal-through-soak"} {
		if probe := got.Probe(id); probe == nil || probe.Status != results.Pass {
			t.Errorf("%s is %+v", id, probe)
		}
	}
	if soak := got.Soaks[0]; len(soak.Violations) > 0 || len(saves) != soak.Cycles || saves[0] != 1 {
		t.Errorf("got %+v, saved after the cycles %v", soak, saves)
	}
}

func TestALockThatLapsesIsFound(t *testing.T) {
	t.Parallel()
	got, _ := soakOn(t, sharedfs.Defects{Lapse: 2 * time.Second})
	at := slices.IndexFunc(got.Soaks[0].Violations, func(v results.Violation) bool { return v.ID == "fcntl.held-through-soak" })
	if probe := got.Probe("fcntl.held-through-soak"); probe.Status != results.Fail || !strings.Contains(probe.Summary, "a lock lapsed") || at < 0 {
		t.Fatalf("got %+v", probe)
	}
	events := got.Soaks[0].Violations[at].Timeline
	if taken, wrong := events[len(events)-2], events[len(events)-1]; wrong.Kind != results.EventViolation || wrong.At != 0 || taken.At > -time.Second {
		t.Errorf("the timeline is %+v", events)
	}
}

func TestTheSeedRepeatsTheScheduleAndEachHostIsAVictimOfEachFault(t *testing.T) {
	first := func(seed uint64) (cycles []cycle) {
		next := Options{Interval: time.Minute, Options: runner.Options{
			Targets: make([]target.Target, 3), Entries: choose(nil, results.Partition, results.HostCrash), Settings: results.Settings{Seed: seed},
		}}.schedule()
		for range 6 {
			cycles = append(cycles, next())
		}
		return cycles
	}
	met := map[string]bool{}
	for _, c := range first(7) {
		met[fmt.Sprint(c.fault, c.victim)] = true
	}
	if !slices.Equal(first(7), first(7)) || slices.Equal(first(7), first(8)) || len(met) != 6 {
		t.Errorf("got %+v and %+v", first(7), first(8))
	}
}

func TestTheRecordSumsCyclesUpAndDoesNotGrow(t *testing.T) {
	r := newRecord(Options{})
	size := func() int {
		var file bytes.Buffer
		if err := r.run.Encode(&file); err != nil {
			t.Fatal(err)
		}
		return file.Len()
	}
	var early int
	for n := 1; n <= 300; n++ {
		r.addCycle(cycle{number: n}, &results.Run{
			Faults: []results.Fault{{Kind: results.Partition, Timeline: []results.Event{{Text: "a was cut off"}}}},
			Probes: []results.Probe{
				{ID: "fcntl.race-held", Status: results.Pass, Measures: map[results.Measure]int64{results.Trials: 100}},
				{ID: "fcntl.takeover-after-partition", Status: results.Pass, Measures: map[results.Measure]int64{results.Takeover: int64(10+n%5) * int64(time.Second)}},
				{ID: "fs.fenced-after-partition", Level: results.Standard, Status: results.Fail},
				{ID: "fcntl.fenced-after-partition", Level: results.Core, Status: map[bool]results.Status{true: results.Fail, false: results.Pass}[n == 3]},
			},
		}, false)
		if n == 100 {
			early = size()
		}
	}
	soak, takeover := r.run.Soaks[0], r.run.Soaks[0].Faults[0].Takeover
	if soak.Failures["fs.fenced-after-partition"] != 300 || takeover.Samples != 300 || takeover.P50.Round(time.Second) != 12*time.Second || takeover.Max != 14*time.Second {
		t.Errorf("got %+v", soak)
	}
	if r.run.Probe("fcntl.fenced-after-partition").Status != results.Fail || r.run.Probe("fcntl.race-held").Measures[results.Trials] != 30_000 {
		t.Errorf("got %+v", r.run.Probes)
	}
	if late := size(); late > early+100 {
		t.Errorf("the file grew from %d to %d bytes", early, late)
	}
}

func TestALostJournalWriteIsFound(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.A.SetHook(func(r sharedfs.Request) error {
		if r.Op == sharedfs.Write && strings.Contains(r.Path, "journal-through-soak") {
			return sharedfs.ErrIgnore
		}
		return nil
	})
	hosts, err := remote.ConnectAll(t.Context(), transport.Dialer{Timeout: time.Minute}, []target.Target{{Name: "a", Path: share.A.Dir}, {Name: "b", Path: share.B.Dir}}, "")
	if err != nil {
		t.Fatal(err)
	}
	defer remote.CloseAll(hosts)
	if err := errors.Join(workspace.Enter(t.Context(), hosts), workspace.New(time.Now()).Create(t.Context(), hosts, time.Minute, nil)); err != nil {
		t.Fatal(err)
	}
	entry := probes.Find("fs.journal-through-soak")
	got := scene.Play(t.Context(), entry.Script(), scene.Setup{
		Name: entry.ID, Hosts: []scene.Host{hosts[0], hosts[1]}, Soak: &standing{faults: new(faultClock)},
		Limits: scene.Limits{Call: time.Minute, Release: 50 * time.Millisecond, Second: time.Millisecond},
	})
	if got.Status != results.Fail || !strings.Contains(got.Summary, "an acknowledged write was lost") {
		t.Errorf("got %+v", got)
	}
}

// lockSpy ends a standing run, and notes which files were locked when its scripts first asked.
type lockSpy struct{ look func() []string }

func (l *lockSpy) Stop()                     {}
func (l *lockSpy) Stopped() bool             { l.look(); return true }
func (l *lockSpy) FaultSince(time.Time) bool { return false }

// A partition refuses a host that holds a lock, and the victim of one takes part in the other hosts' standing runs.
func TestAStandingRunKeepsNoOtherLocks(t *testing.T) {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	mounts, _ := proc.Mounts()
	if err != nil {
		t.Fatal(err)
	}
	spy := &lockSpy{look: sync.OnceValue(func() (files []string) {
		held, _ := holders.Under(proc.MountOf(mounts, dir), dir)
		for _, holder := range held {
			files = append(files, holder.File)
		}
		return files
	})}
	_, err = runner.Run(t.Context(), runner.Options{
		Targets: []target.Target{{Name: "a", Path: dir}, {Name: "b", Path: dir}}, Entries: choose([]string{"fcntl.held-through-soak", "flock.held-through-soak", "flock.shared"}),
		Dialer: transport.Dialer{Timeout: time.Minute}, Trace: protocol.TraceOff, Status: ui.NewStatusLine(t.Output()), Soak: spy, SoakTime: time.Minute,
	})
	if files := spy.look(); err != nil || len(files) == 0 || slices.ContainsFunc(files, func(file string) bool { return !strings.Contains(file, "through-soak") }) {
		t.Errorf("got %v, with locks on %q", err, files)
	}
}
