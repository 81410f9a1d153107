package matrix

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/probes"
	"locktrial/results"
)

func grades(v results.Verdict) string { return fmt.Sprint(v.Locking, " ", v.Failover, " ", v.Latency) }

func TestVerdicts(t *testing.T) {
	for _, test := range []struct {
		name, application string
		run               *results.Run
		grades, says      string
	}{
		{"flawless", "activemq", flawless(), "pass pass pass", ""},
		{"no latency rule", "kafka", flawless(), "pass pass n/a", ""},
		{"no lock at all", "postgresql", flawless(), "conditional conditional pass", "takes no file lock"},
		{"o2cb", "activemq", flawless(failing(posixExclusive...)), "fail untested pass", "second broker"},
		{"o2cb, with flock", "flock-cron", flawless(failing(posixExclusive...)), "pass pass n/a", ""},
		{"o2cb, probably with flock", "activemq-native-locker", flawless(failing(posixExclusive...)), "conditional pass pass", "locktrial trace"},
		{"local flock", "prometheus", flawless(failing("flock.exclusive")), "fail untested n/a", ""},
		{"SMB ranges", "sqlite", flawless(failing("fcntl.upgrade", "fcntl.downgrade")), "fail pass pass", "also fcntl.downgrade"},
		{"SMB ranges do not matter", "activemq", flawless(failing("fcntl.upgrade", "fcntl.downgrade")), "pass pass pass", ""},
		{"a trait", "flock-cron", flawless(failing("flock.read-only-fd")), "conditional pass n/a", "answered no"},
		{"optional and absent", "activemq", flawless(without("fcntl.held-past-lease")), "pass pass pass", ""},
		{"optional and failed", "activemq", flawless(failing("fcntl.held-past-lease")), "fail pass pass", ""},
		{"no fault", "activemq", flawless(rehearsing()), "pass untested pass", "--fault partition or host-crash"},
		{"only the server", "activemq", flawless(rehearsing(results.ServerCrash)), "pass untested pass", ""},
		{"only a partition", "activemq", flawless(rehearsing(results.Partition)), "pass untested pass", "--fault server-crash was neither made nor assumed"},
		{"a fault with no answer", "activemq", flawless(ending(results.Inconclusive, "fcntl.takeover-after-host-crash")), "pass untested pass", "inconclusive"},
		{"no takeover", "ibm-mq", flawless(rehearsing(results.Partition), failing("fcntl.takeover-after-partition")), "pass fail pass", "without the holder coming back"},
		{"two writers", "activemq", flawless(withTwoWriters), "pass fail pass", "31 writes accepted after the takeover, over the 4s that it was watched; a stat of the lock file showed it the takeover 3s after the heal. Fence"},
		{"two writers, unnoticed", "artemis", flawless(withTwoWriters, failing("fs.loss-noticed")), "pass fail pass", "no keep-alive would stop it"},
		{"async export", "postgresql", flawless(failing("fs.durable-across-server-crash")), "conditional fail pass", ""},
		{"a long grace period", "qpid", flawless(func(run *results.Run) {
			run.Probe("fcntl.kept-across-server-crash").Measures[results.Stall] = int64(90 * time.Second)
		}), "pass conditional pass", "is 90s, over the vendor's limit of 5s"},
		{"one slow host", "etcd", flawless(onB("sync.etcd", func(b *results.Benchmark) { b.SyncLatency.P99 = 11 * time.Millisecond })), "pass pass fail", "sync.etcd on b: p99 of the sync call is 11ms"},
		{"a slow write and a quick sync", "etcd", flawless(onB("sync.etcd", func(b *results.Benchmark) { b.Latency.P99 = time.Second })), "pass pass pass", ""},
		{"few samples", "etcd", flawless(onB("sync.etcd", func(b *results.Benchmark) { b.SyncLatency.Samples = 999 })), "pass pass untested", "needs 1000"},
		{"skipped on one host", "etcd", flawless(onB("sync.etcd", func(b *results.Benchmark) { b.Status = results.Skipped })), "pass pass untested", ""},
		{"cut short on one host", "etcd", flawless(interrupted, onB("sync.etcd", func(b *results.Benchmark) { b.ID = "" })), "pass pass untested", "only on a"},
		{"too short for a stall", "qpid", flawless(onB("sync.direct-aio", func(b *results.Benchmark) { b.Duration = 59 * time.Second })), "pass pass untested", "needs 1m"},
		{"a stall in a short run", "qpid", flawless(onB("sync.direct-aio", func(b *results.Benchmark) { b.Duration, b.Latency.Max = 9*time.Second, 6*time.Second })), "pass pass fail", ""},
		{"over our own limit", "activemq", flawless(onB("sync.kahadb", func(b *results.Benchmark) { b.Latency.P50 = time.Second })), "pass pass conditional", "this profile's own limit"},
		{"an I/O error", "activemq", flawless(onB("sync.kahadb", func(b *results.Benchmark) { b.Status = results.Fail })), "pass pass fail", ""},
		{"one host", "postgresql", flawless(oneHost), "untested untested untested", "one host only"},
		{"a failure on one host", "activemq", flawless(oneHost, failing("fcntl.exclusive")), "fail untested untested", ""},
		{"unsupported", "prometheus", flawless(), "pass pass n/a", "declares NFS, including EFS, unsupported"},
		{"against the vendor's advice", "postgresql", flawless(mounted("nfs4", "soft")), "conditional conditional pass", "asks for hard, but the mount has soft"},
	} {
		t.Run(test.name, func(t *testing.T) {
			verdict := verdictOn(ask(t, test.run, ""), test.application)
			if got := grades(verdict); got != test.grades {
				t.Errorf("got %s, want %s: %v", got, test.grades, verdict.Reasons)
			}
			mustContain(t, fmt.Sprint(verdict), test.says)
		})
	}
}

func TestOneDefectIsOneFailure(t *testing.T) {
	reasons := verdictOn(ask(t, flawless(failing(posixExclusive...)), ""), "sqlite").Reasons
	reasons = slices.DeleteFunc(reasons, func(r results.Reason) bool { return r.Aspect != results.AspectLocking })
	if len(reasons) != 1 || reasons[0].Evidence != "fcntl.exclusive" {
		t.Errorf("got %v", reasons)
	}
}

func TestMissingEvidenceIsNeverAPass(t *testing.T) {
	for _, profile := range Profiles() {
		for _, rule := range profile.Rules {
			for _, id := range rule.Needs {
				spoilers := map[string]change{"missing": without(id)}
				for _, status := range []results.Status{results.Skipped, results.Inconclusive, "from a later release"} {
					spoilers[string(status)] = ending(status, id)
					if flawless().Probe(id) == nil {
						spoilers[string(status)] = onB(id, func(b *results.Benchmark) { b.Status = status })
					}
				}
				for how, spoil := range spoilers {
					if grade := gradeOf(flawless(spoil), profile, rule.Aspect); grade != results.GradeUntested && !rule.Optional {
						t.Errorf("%s %s is %s with %s %s", profile.Name, rule.Aspect, grade, id, how)
					}
				}
			}
		}
	}
}

func TestNamesAndOptionsChangeNoGradeUnlessTheVendorRulesThemOut(t *testing.T) {
	ruledOut := [][2]string{{"ibm-mq", "nfs"}, {"ibm-mq", "cifs"}, {"tibco-ems", "nfs"}}
	for _, profile := range Profiles() {
		want := grades(verdictOn(ask(t, flawless(), ""), profile.Name))
		for _, mount := range []change{mounted("nfs", "nolock", "soft"), mounted("ocfs2"), mounted("cifs", "nobrl"), mounted("tmpfs")} {
			run := flawless(mount)
			if slices.Contains(ruledOut, [2]string{profile.Name, run.Hosts[0].FSType}) {
				if got := ask(t, run, profile.Name+":locking"); got.Headline != NoGo || !strings.Contains(got.Advice().Changes[0].What, "vendor supports") {
					t.Errorf("%s on %s: got %v", profile.Name, run.Hosts[0].FSType, got.Result)
				}
			} else if got := grades(verdictOn(ask(t, run, ""), profile.Name)); got != want {
				t.Errorf("%s: got %s, want %s", profile.Name, got, want)
			}
		}
	}
}

// A run of just what Needs names must leave nothing untested, or --for could never exit 0.
func TestNeedsAreEnough(t *testing.T) {
	for _, profile := range Profiles() {
		demands := DemandsOf(asking(t, profile.Name))
		needs := demands.Needs()
		run := flawless(rehearsing(demands.Faults()...))
		run.Probes = slices.DeleteFunc(run.Probes, func(p results.Probe) bool {
			entry := probes.Find(p.ID)
			return !slices.Contains(needs.IDs, p.ID) && entry.Kind != probes.Fault
		})
		run.Benchmarks = slices.DeleteFunc(run.Benchmarks, func(b results.Benchmark) bool { return !slices.Contains(needs.IDs, b.ID) })
		for i := range run.Benchmarks {
			b := &run.Benchmarks[i]
			b.Duration, b.Latency.Samples = needs.MinTime[b.ID], max(needs.MinSamples[b.ID], 1)
			b.SyncLatency.Samples = b.Latency.Samples
		}
		if outcome := ask(t, run, profile.Name); outcome.Status != results.Pass {
			t.Errorf("%s: %v", profile.Name, outcome)
		}
		if slices.ContainsFunc(needs.IDs, func(id string) bool { return faultOf(id) != "" }) {
			t.Errorf("%s: a fault is among the harmless %v", profile.Name, needs.IDs)
		}
	}
	want := Needs{IDs: []string{"sync.etcd"}, MinSamples: map[string]int64{"sync.etcd": 1000}, MinTime: map[string]time.Duration{}}
	if diff := cmp.Diff(want, DemandsOf(asking(t, "etcd:latency")).Needs()); diff != "" {
		t.Error(diff)
	}
}

func TestConflicts(t *testing.T) {
	want := []string{
		"On NFS artemis wants soft, sync and noac, but ibm-mq wants hard and async: give each a mount of its own.",
		"On NFS artemis wants soft, but postgresql wants hard: give each a mount of its own.",
	}
	notes := ask(t, flawless(mounted("gfs2")), "artemis artemis ibm-mq postgresql sqlite").Notes()
	if diff := cmp.Diff(want, where(notes, func(note string) bool { return strings.Contains(note, " wants ") })); diff != "" {
		t.Error(diff)
	}
}

func TestOnOneKernelAVerdictAgreesWithTheAnswerAboutASetting(t *testing.T) {
	run := flawless(mounted("nfs", "vers=3", "local_lock=flock"), func(run *results.Run) { run.CrossHost = false })
	for application, want := range map[string]results.Grade{"flock-cron": results.GradeFail, "activemq": results.GradeUntested} {
		got, answer := verdictOn(ask(t, run, ""), application).Locking, ask(t, run, application+":locking")
		if got != want || (answer.Headline == NoGo) != (want == results.GradeFail) {
			t.Errorf("%s: got %s and %s, want %s", application, got, answer.Headline, want)
		}
	}
}
