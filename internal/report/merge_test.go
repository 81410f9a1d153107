package report

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/matrix"
	"locktrial/results"
)

func runWith(status results.Status) *results.Run {
	return &results.Run{
		Label: "filer", Complete: true, CrossHost: true,
		Hosts:  []results.Host{{Name: "a", Kernel: "6.1", FSType: "nfs4", Source: "filer:/x", Options: []string{"hard", "clientaddr=192.0.2.1"}}},
		Probes: []results.Probe{{ID: "fcntl.exclusive", Level: results.Core, Status: status}},
	}
}

func merged(t *testing.T, runs ...*results.Run) *results.Run {
	t.Helper()
	run, err := Merge(runs)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestTheWorstWinsInEitherOrder(t *testing.T) {
	ranked := []results.Status{results.Skipped, results.Pass, results.Inconclusive, results.Fail}
	for i, a := range ranked {
		for j, b := range ranked {
			first := runWith(a)
			if got := merged(t, first, runWith(b)).Probes; len(got) != 1 || got[0].Status != ranked[max(i, j)] {
				t.Errorf("%s and %s gave %v", a, b, got)
			}
			if diff := cmp.Diff(runWith(a), first); diff != "" {
				t.Errorf("an input changed:\n%s", diff)
			}
		}
	}
}

func TestNothingBadIsLost(t *testing.T) {
	quick, faults := runWith(results.Pass), runWith(results.Pass)
	quick.Probes[0].Measures = map[results.Measure]int64{results.Stall: 9}
	faults.Probes[0].Measures = map[results.Measure]int64{results.Stall: 2}
	faults.Complete, faults.Problems, faults.Hosts[0].Kernel = false, []string{"lost b"}, "6.12"
	faults.Faults = []results.Fault{{Overlap: results.Overlap{Writes: 1}}}
	faults.Hosts[0].Options = []string{"clientaddr=192.0.2.9", "hard"}
	got := merged(t, quick, faults)
	if got.Complete || len(got.Problems) != 1 || !got.TwoWriters() || got.Probes[0].Measures[results.Stall] != 9 || got.Hosts[0].Kernel != "6.1 + 6.12" {
		t.Errorf("got %+v", got)
	}
}

func TestAPassOnOneHostDoesNotBecomeAPassOnTwo(t *testing.T) {
	for status, want := range map[results.Status]results.Status{results.Pass: results.Skipped, results.Fail: results.Fail} {
		one, two := runWith(status), runWith(results.Pass)
		one.CrossHost, two.Probes = false, nil
		if got := merged(t, one, two); !got.CrossHost || got.Probes[0].Status != want {
			t.Errorf("%s gave %+v", status, got)
		}
	}
}

func TestASoakDoesNotHideAStall(t *testing.T) {
	quick, soak := runWith(results.Pass), runWith(results.Pass)
	quick.Benchmarks = []results.Benchmark{{ID: "sync.etcd", Status: results.Pass, Duration: time.Second, Latency: results.Latency{Samples: 9, P50: 8, Max: 900}}}
	soak.Benchmarks = []results.Benchmark{{ID: "sync.etcd", Status: results.Pass, Duration: time.Hour, Latency: results.Latency{Samples: 5000, P50: 2, P99: 5, Max: 7}}}
	for _, run := range []*results.Run{merged(t, quick, soak), merged(t, soak, quick)} {
		got := run.Benchmarks[0]
		if diff := cmp.Diff(results.Latency{Samples: 5000, P50: 8, P99: 8, Max: 900}, got.Latency); diff != "" || got.Duration != time.Hour {
			t.Errorf("over %s:\n%s", got.Duration, diff)
		}
	}
}

func TestDifferentStorageIsRefused(t *testing.T) {
	for cause, change := range map[string]func(a, b *results.Host){
		`filesystem "nfs4" against "nfs"`:      func(_, b *results.Host) { b.FSType = "nfs" },
		`source "filer:/x" against "filer:/y"`: func(_, b *results.Host) { b.Source = "filer:/y" },
		`mount options "" against "nolock"`:    func(_, b *results.Host) { b.Options = append(b.Options, "nolock") },
		"no host and mount point in common":    func(a, b *results.Host) { a.Source, b.Source, b.Name = "/dev/sdb", "/dev/sdb", "c" },
	} {
		a, b := runWith(results.Pass), runWith(results.Pass)
		change(&a.Hosts[0], &b.Hosts[0])
		if _, err := Merge([]*results.Run{a, b}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestTwoFilesystemsBehindATunnelAreNotOne(t *testing.T) {
	tunnelled := func(source, mountPoint, port string) *results.Run {
		run := runWith(results.Pass)
		run.Hosts[0].Source, run.Hosts[0].MountPoint, run.Hosts[0].Options = source, mountPoint, []string{"port=" + port}
		return run
	}
	for _, source := range []string{"127.0.0.1:/", "localhost:/", "[::1]:/", "//127.0.0.1/share"} {
		first := tunnelled(source, "/mnt/one", "20049")
		merged(t, first, first)
		for _, other := range []*results.Run{tunnelled(source, "/mnt/two", "20049"), tunnelled(source, "/mnt/one", "20050")} {
			if _, err := Merge([]*results.Run{first, other}); err == nil {
				t.Errorf("%+v was taken for %+v", other.Hosts[0], first.Hosts[0])
			}
		}
	}
}

func TestAMergedRunKeepsItsProof(t *testing.T) {
	one, two := flawless(t, 2), flawless(t, 2)
	one.CrossHost, one.Hosts[1].BootID = false, one.Hosts[0].BootID
	one.Probe("flock.last-reader").Status, two.Probe("flock.last-reader").Status = results.Fail, results.Fail
	two.Probe("flock.last-reader").Steps = []results.Step{{Call: "flock", Result: "ok", Expected: results.ExpectedRefusal}}
	if got := matrix.Derive(merged(t, one, two)); !got.CrossHost || got.Probe("flock.last-reader").Level != results.Core {
		t.Errorf("cross_host %v, %+v", got.CrossHost, got.Probe("flock.last-reader"))
	}
}

func TestAPassAsRootDoesNotBecomeAPassAsAUser(t *testing.T) {
	root, user := flawless(t, 2), flawless(t, 2)
	root.Hosts[0].UID, root.Hosts[1].UID, user.Probes = 0, 0, nil
	if got := merged(t, user, root).Probe("fs.shared-ownership"); got.Status != results.Skipped {
		t.Errorf("got %+v", got)
	}
}

func TestANewRehearsalDoesNotHoldAnOlderRunToNewProbes(t *testing.T) {
	older, rehearsal := flawless(t, 2), flawless(t, 2)
	older.Catalogue, rehearsal.Catalogue, rehearsal.Settings.Only = 1, 2, []string{"fcntl.exclusive"}
	if merged, err := Merge([]*results.Run{older, rehearsal}); err != nil || merged.Catalogue != 1 {
		t.Errorf("got %+v, %v", merged, err)
	}
}
