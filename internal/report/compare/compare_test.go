package compare

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/internal/ui/page"
	"locktrial/probes"
	"locktrial/results"
)

const ms = time.Millisecond

// baseline passed every probe, and has two benchmarks on two hosts with medians of about 2 ms.
func baseline() *results.Run {
	run := &results.Run{Complete: true, CrossHost: true}
	for _, entry := range probes.All() {
		if entry.Kind == probes.Lock || entry.Kind == probes.Filesystem {
			run.Probes = append(run.Probes, results.Probe{ID: entry.ID, Level: entry.Level, Status: results.Pass})
		}
	}
	for _, host := range []string{"a", "b"} {
		run.Hosts = append(run.Hosts, results.Host{Name: host, Kernel: "6.1", BootID: host, UID: 1000, Options: []string{"hard", "clientaddr=192.0.2.1"}})
		for _, id := range []string{"sync.fsync", "sync.etcd"} {
			benchmark := results.Benchmark{ID: id, Host: host, Status: results.Pass, Latency: results.Latency{Samples: 1000, P50: 2 * ms, P99: 8 * ms, Max: 9 * ms}}
			benchmark.SyncLatency = benchmark.Latency
			for i := range 8 {
				benchmark.Repeats = append(benchmark.Repeats, results.Repeat{P50: 2*ms + time.Duration(i-4)*ms/50})
			}
			run.Benchmarks = append(run.Benchmarks, benchmark)
		}
	}
	return run
}

// slow scales the medians of some benchmarks: 0 and 1 are on a, and 0 and 2 are sync.fsync.
func slow(run *results.Run, factor float64, benchmarks ...int) {
	for _, i := range benchmarks {
		benchmark := &run.Benchmarks[i]
		benchmark.Latency.P50 = time.Duration(factor * float64(benchmark.Latency.P50))
		for j := range benchmark.Repeats {
			benchmark.Repeats[j].P50 = time.Duration(factor * float64(benchmark.Repeats[j].P50))
		}
	}
}

func compared(t *testing.T, before, after *results.Run) Result {
	t.Helper()
	return Runs(before, after, Options{Threshold: 0.2})
}

func TestOutcomes(t *testing.T) {
	set := func(id string, status results.Status) func(_, _ *results.Run) {
		return func(_, now *results.Run) { now.Probe(id).Status = status }
	}
	takeovers := func(before, after time.Duration) func(_, _ *results.Run) {
		return func(old, now *results.Run) {
			for run, took := range map[*results.Run]time.Duration{old: before, now: after} {
				run.Probes = append(run.Probes, results.Probe{ID: "fcntl.takeover-after-flap", Status: results.Pass, Measures: map[results.Measure]int64{results.Takeover: int64(took)}})
			}
		}
	}
	tail := func(p99 time.Duration) func(_, _ *results.Run) {
		return func(_, now *results.Run) { now.Benchmarks[1].Latency.P99, now.Benchmarks[1].SyncLatency.P99 = p99, p99 }
	}
	for name, test := range map[string]struct {
		change  func(old, now *results.Run)
		status  results.Status
		weight  Weight
		subject string
	}{
		"nothing":            {func(_, _ *results.Run) {}, results.Pass, Unchanged, "sync.fsync p50 on a"},
		"a standard failure": {set("fcntl.coherent-unsynced", results.Fail), results.Fail, Regression, "fcntl.coherent-unsynced"},
		"a verdict":          {set("fcntl.exclusive", results.Fail), results.Fail, Regression, "activemq locking"},
		"a trait":            {set("fcntl.deadlock-detected", results.Fail), results.Pass, Neutral, "fcntl.deadlock-detected"},
		"skipped":            {set("ofd.split", results.Skipped), results.Inconclusive, Unconfirmed, "ofd.split"},
		"inconclusive":       {set("ofd.split", results.Inconclusive), results.Inconclusive, Unconfirmed, "ofd.split"},
		"not run":            {func(_, now *results.Run) { now.Probes = nil }, results.Inconclusive, Unconfirmed, "fcntl.exclusive"},
		"mended":             {func(old, _ *results.Run) { old.Probe("ofd.split").Status = results.Fail }, results.Pass, Improvement, "ofd.split"},
		"one host now":       {func(_, now *results.Run) { now.CrossHost = false }, results.Inconclusive, Unconfirmed, "kernels"},
		"interrupted":        {func(_, now *results.Run) { now.Complete = false }, results.Inconclusive, Unconfirmed, "the new run"},
		"nothing in common":  {func(old, _ *results.Run) { old.Probes, old.Benchmarks = nil, nil }, results.Inconclusive, Unconfirmed, "the runs"},
		"failure over doubt": {func(_, now *results.Run) { now.Probes, now.Benchmarks[0].Status = nil, results.Fail }, results.Fail, Regression, "sync.fsync on a"},
		"from doubt to failure": {func(old, now *results.Run) {
			old.Probe("fs.exclusive-create").Status, now.Probe("fs.exclusive-create").Status = results.Inconclusive, results.Fail
		}, results.Fail, Regression, "fs.exclusive-create"},
		"a failure that was not tested before": {func(_, now *results.Run) {
			now.Probes = append(now.Probes, results.Probe{ID: "fs.from-a-later-release", Level: results.Standard, Status: results.Fail})
		}, results.Fail, Regression, "fs.from-a-later-release"},
		"a new benchmark fails": {func(_, now *results.Run) {
			now.Benchmarks = append(now.Benchmarks, results.Benchmark{ID: "sync.concurrent", Host: "a", Status: results.Fail})
		}, results.Fail, Regression, "sync.concurrent on a"},
		"a takeover that became much slower": {takeovers(12*time.Second, 240*time.Second), results.Fail, Regression, "fcntl.takeover-after-flap takeover"},
		"a takeover that is still quick":     {takeovers(2*time.Second, 5*time.Second), results.Pass, Neutral, "fcntl.takeover-after-flap takeover"},
		"two writers": {func(_, now *results.Run) {
			now.Faults = []results.Fault{{Kind: results.Partition, Overlap: results.Overlap{Writes: 1}}}
		}, results.Fail, Regression, "the new run"},
		"an old failure now shows two holders": {func(old, now *results.Run) {
			old.Probe("ofd.split").Status, now.Probe("ofd.split").Status = results.Fail, results.Fail
			now.Probe("ofd.split").Steps = []results.Step{{Call: "fcntl", Result: "ok", Expected: results.ExpectedRefusal}}
		}, results.Fail, Regression, "ofd.split"},
		"one host both times": {func(old, now *results.Run) { old.CrossHost, now.CrossHost = false, false }, results.Inconclusive, Unconfirmed, "kernels"},
		"a host is missing":   {func(_, now *results.Run) { now.Benchmarks = now.Benchmarks[:2] }, results.Inconclusive, Unconfirmed, "sync.fsync on b"},

		"slower on all hosts":       {func(_, now *results.Run) { slow(now, 1.5, 0, 2) }, results.Fail, Regression, "sync.fsync p50 on b"},
		"one host is slower":        {func(_, now *results.Run) { slow(now, 1.5, 0, 1) }, results.Fail, Regression, "sync.etcd p50 on a"},
		"one benchmark on one host": {func(_, now *results.Run) { slow(now, 1.5, 0) }, results.Fail, Regression, "sync.fsync p50 on a"},
		"under the threshold":       {func(_, now *results.Run) { slow(now, 1.19, 0, 1, 2, 3) }, results.Pass, Unchanged, "sync.fsync p50 on a"},
		"faster":                    {func(_, now *results.Run) { slow(now, 0.5, 0, 2) }, results.Pass, Improvement, "sync.fsync p50 on a"},
		"wide repeats": {func(old, now *results.Run) {
			slow(now, 1.3, 0, 2)
			for _, i := range []int{0, 2} {
				for j := 5; j < 8; j++ {
					old.Benchmarks[i].Repeats[j].P50 = 2300 * time.Microsecond
				}
			}
		}, results.Inconclusive, Unconfirmed, "sync.fsync p50 on a"},
		"the only benchmark": {func(old, now *results.Run) {
			old.Benchmarks = old.Benchmarks[:1]
			slow(now, 1.5, 0)
		}, results.Fail, Regression, "sync.fsync p50 on a"},
		"too few repeats": {func(_, now *results.Run) {
			slow(now, 1.5, 0)
			now.Benchmarks[0].Repeats = nil
		}, results.Inconclusive, Unconfirmed, "sync.fsync p50 on a"},
		"too slow for repeats": {func(_, now *results.Run) {
			slow(now, 2000, 0)
			now.Benchmarks[0].Repeats = nil
		}, results.Fail, Regression, "sync.fsync p50 on a"},
		"just over a limit": {tail(11 * ms), results.Inconclusive, Unconfirmed, "etcd latency"},
		"far over a limit":  {tail(50 * ms), results.Fail, Regression, "etcd latency"},
		"renamed hosts": {func(_, now *results.Run) {
			now.Hosts[0].Name, now.Benchmarks[0].Host, now.Benchmarks[1].Host = "pod", "pod", "pod"
		}, results.Pass, Unchanged, "sync.fsync p50 on a"},
	} {
		old, now := baseline(), baseline()
		now.ID = "another"
		test.change(old, now)
		got := compared(t, old, now)
		if got.Status != test.status || !slices.ContainsFunc(got.with(test.weight), func(c Change) bool { return c.Subject == test.subject }) {
			t.Errorf("%s: want %s, with %s %s; got %+v", name, test.status, test.weight, test.subject, got)
		}
	}
}

func TestEnvironmentIsShownAndDecidesNothing(t *testing.T) {
	now := baseline()
	now.Hosts[0].Kernel, now.Hosts[1].Kernel, now.Hosts[1].BootID = "6.12", "6.12", "rebooted"
	now.Hosts[1].Options = []string{"clientaddr=192.0.2.2", "hard", "nconnect=4"}
	got := compared(t, baseline(), now)
	want := []Change{{Neutral, Environment, "kernel", "6.1", "6.12", "on a, b"}, {Neutral, Environment, "mount option nconnect", "absent", "4", "on b"}}
	if diff := cmp.Diff(want, got.with(Neutral)); diff != "" || got.Status != results.Pass {
		t.Errorf("%s:\n%s", got.Status, diff)
	}
}

func TestTheWrongFilesAreNoPass(t *testing.T) {
	dated := func(id string, day int) *results.Run {
		run := baseline()
		run.ID, run.Started = id, time.Date(2026, 3, day, 2, 0, 0, 0, time.UTC)
		return run
	}
	for _, test := range []struct {
		old, now *results.Run
		warning  string
	}{
		{dated("x", 1), dated("y", 2), ""},
		{dated("x", 1), dated("x", 1), "the same run"},
		{dated("x", 2), dated("y", 1), "started before the old one"},
	} {
		got, p, text := compared(t, test.old, test.now), page.NewTerminal(false), new(strings.Builder)
		got.Show(p, false)
		if _, err := p.WriteTo(text); err != nil {
			t.Fatal(err)
		}
		if (got.Status == results.Pass) != (test.warning == "") || !strings.Contains(text.String(), test.warning) ||
			strings.Count(text.String(), "02:00:00 UTC, Linux 6.1: PASS") != 2 {
			t.Errorf("want %q, and both dates and kernels, in:\n%s", test.warning, text)
		}
	}
}
