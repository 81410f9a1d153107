package matrix

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"locktrial/internal/fault"
	"locktrial/probes"
	"locktrial/results"
)

// asking turns words into a question: a switch, a fault to assume, a profile's file, or an application.
func asking(t *testing.T, words string) (q results.Question) {
	t.Helper()
	for word := range strings.FieldsSeq(words) {
		switch {
		case word == "strict":
			q.Strict = true
		case word == "fencing":
			q.ExternalFencing = true
		case word == "same-kernel":
			q.AllowSameKernel = true
		case slices.Contains(fault.Kinds(), results.FaultKind(word)):
			q.Assumed = append(q.Assumed, results.FaultKind(word))
		case strings.HasSuffix(word, ".toml"):
			own, err := ReadProfiles(word)
			if err != nil {
				t.Fatal(err)
			}
			q.Profiles = append(q.Profiles, own...)
		default:
			q.For = append(q.For, word)
		}
	}
	if err := (Override{Given: q}).Check(results.Question{}); err != nil {
		t.Fatal(err)
	}
	return q
}

func ask(t *testing.T, run *results.Run, words string) Answer {
	t.Helper()
	return Ask(run, asking(t, words))
}

func verdictOn(answer Answer, application string) results.Verdict {
	return where(answer.Verdicts(), func(v results.Verdict) bool { return v.Application == application })[0]
}

func gradeOf(run *results.Run, profile results.Profile, aspect results.Aspect) results.Grade {
	return worstGrade(inquiry{Run: Derive(run)}.judge(profile, aspect))
}

// said returns all the words of an answer.
func said(a Answer) string {
	return fmt.Sprint(a.Result, a.Advice(), a.SixQuestions(), a.Basis(), a.Unrehearsed())
}

func faultOf(id string) results.FaultKind { return probes.Find(id).Fault }

// change spoils a run in one way.
type change func(*results.Run)

// flawless returns a run on two hosts in which everything was tested and passed, then changed.
func flawless(changes ...change) *results.Run {
	run := &results.Run{Complete: true, CrossHost: true, Settings: results.Settings{Seed: 7}}
	for _, name := range []string{"a", "b"} {
		run.Hosts = append(run.Hosts, results.Host{Name: name, Path: "/mnt/x", Kernel: "6.1.0", BootID: name, UID: 1000, FSType: "nfs4", NFSClientName: name})
	}
	quick := results.Latency{Samples: 5000, P50: time.Millisecond, P99: 2 * time.Millisecond, Max: 9 * time.Millisecond}
	for _, entry := range probes.All() {
		if entry.Kind != probes.Benchmark {
			measures := map[results.Measure]int64{results.Stall: int64(time.Second), results.NewFileTries: 1}
			run.Probes = append(run.Probes, results.Probe{ID: entry.ID, Level: entry.Level, Status: results.Pass, Measures: measures})
			continue
		}
		for _, host := range run.Hosts {
			run.Benchmarks = append(run.Benchmarks, results.Benchmark{
				ID: entry.ID, Host: host.Name, Status: results.Pass, Duration: time.Minute, Latency: quick, SyncLatency: quick,
			})
		}
	}
	for _, change := range changes {
		change(run)
	}
	return run
}

func mounted(fstype string, options ...string) change {
	return func(run *results.Run) {
		for i := range run.Hosts {
			run.Hosts[i].FSType, run.Hosts[i].Options = fstype, options
		}
	}
}

// ending gives probes a status. As in a real run, what needs them is then skipped.
func ending(status results.Status, ids ...string) change {
	return func(run *results.Run) {
		for _, id := range ids {
			run.Probe(id).Status = status
			for _, entry := range probes.All() {
				if dependent := run.Probe(entry.ID); dependent != nil && slices.Contains(entry.Needs, id) {
					dependent.Status, dependent.Summary = results.Skipped, id+" did not pass"
				}
			}
		}
	}
}

func failing(ids ...string) change { return ending(results.Fail, ids...) }

// answering fails probes on a lock call that should have been refused.
func answering(result string, ids ...string) change {
	return func(run *results.Run) {
		failing(ids...)(run)
		for _, id := range ids {
			run.Probe(id).Steps = []results.Step{{Host: "a", Result: "ok"}, {Host: "b", Result: result, Expected: "EAGAIN or EACCES"}}
		}
	}
}

func rehearsing(kinds ...results.FaultKind) change {
	return func(run *results.Run) {
		run.Probes = slices.DeleteFunc(run.Probes, func(p results.Probe) bool { return faultOf(p.ID) != "" && !slices.Contains(kinds, faultOf(p.ID)) })
	}
}

func without(id string) change {
	return func(run *results.Run) {
		run.Probes = slices.DeleteFunc(run.Probes, func(p results.Probe) bool { return p.ID == id })
		run.Benchmarks = slices.DeleteFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == id })
	}
}

// onB changes a benchmark on the second host alone.
func onB(id string, edit func(*results.Benchmark)) change {
	return func(run *results.Run) {
		edit(&run.Benchmarks[slices.IndexFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == id && b.Host == "b" })])
	}
}

func withTwoWriters(run *results.Run) {
	failing("fs.fenced-after-partition")(run)
	run.Probe("fs.fenced-after-partition").Measures[results.LateWrites] = 31
	run.Probe("fs.loss-noticed").Measures[results.NoticeDelay] = int64(3 * time.Second)
	run.Faults = []results.Fault{{Kind: results.Partition, Overlap: results.Overlap{From: 10 * time.Second, To: 14 * time.Second, Writes: 31}}}
}

func oneHost(run *results.Run)     { run.CrossHost = false }
func interrupted(run *results.Run) { run.Complete = false }

var posixExclusive = []string{"fcntl.exclusive", "lockf.exclusive", "ofd.exclusive"}

func mustContain(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in %s", phrase, text)
		}
	}
}

// secondHolder fails probes on a lock that was granted while another process held it.
func secondHolder(ids ...string) change {
	return func(run *results.Run) {
		for _, id := range ids {
			run.Probe(id).Status = results.Fail
			run.Probe(id).Steps = []results.Step{{Host: "b", Call: "flock", Result: "ok", Expected: results.ExpectedRefusal}}
		}
	}
}

// narrowed keeps just the ids, as --only does.
func narrowed(ids ...string) change {
	return func(run *results.Run) {
		run.Settings.Only = ids
		run.Probes = slices.DeleteFunc(run.Probes, func(p results.Probe) bool { return !slices.Contains(ids, p.ID) })
		run.Benchmarks = slices.DeleteFunc(run.Benchmarks, func(b results.Benchmark) bool { return !slices.Contains(ids, b.ID) })
	}
}

func asRoot(run *results.Run) { run.Hosts[1].UID = 0 }
