package matrix

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"locktrial/internal/race"
	"locktrial/probes"
	"locktrial/results"
)

func TestARunThatContradictsItselfIsNotBelieved(t *testing.T) {
	pair := func(own, ofPair results.Status) change {
		return func(run *results.Run) {
			run.Probe("fcntl.ranges").Status, run.Probe("fcntl.ranges").Pairs = own, []results.Pair{{Status: results.Pass}, {Status: ofPair}}
		}
	}
	for _, test := range []struct {
		name     string
		run      *results.Run
		headline string
	}{
		{"skipped, with a failed pair", flawless(pair(results.Skipped, results.Fail)), "FAIL"},
		{"passed, with an open pair", flawless(pair(results.Pass, results.Inconclusive)), "INCONCLUSIVE"},
		{"passed, with a skipped pair", flawless(pair(results.Pass, results.Skipped)), "INCONCLUSIVE"},
		{"passed, with a second holder", flawless(secondHolder("fcntl.split"), ending(results.Pass, "fcntl.split")), "FAIL"},
		{"core, called a trait", flawless(failing("fcntl.ranges"), func(run *results.Run) { run.Probe("fcntl.ranges").Level = results.Trait }), "FAIL"},
		{"one boot id", flawless(func(run *results.Run) { run.Hosts[1].BootID = run.Hosts[0].BootID }), "ONE HOST ONLY"},
		{"no boot id", flawless(func(run *results.Run) { run.Hosts[1].BootID = "" }), "ONE HOST ONLY"},
		{"late writes, with no overlap", flawless(withTwoWriters, func(run *results.Run) { run.Faults = nil }), "TWO WRITERS"},
		{"passed, with lost records", flawless(func(run *results.Run) {
			run.Probe("fs.durable-across-host-crash").Measures[results.LostRecords] = 1
		}), "FAIL"},
	} {
		for _, flags := range []string{"", "activemq"} {
			if got := ask(t, test.run, flags); flags == "" && got.Headline != test.headline || got.Status == results.Pass {
				t.Errorf("%s, for %q: got %v, want %s", test.name, flags, got.Result, test.headline)
			}
		}
	}
}

func TestTheSavedSMBRunShowsTwoHolders(t *testing.T) {
	data, err := os.ReadFile("testdata/smb3-first-edition.json")
	if err != nil {
		t.Fatal(err)
	}
	run, err := results.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	for _, flags := range []string{"", "testdata/scheduler.toml scheduler:locking"} {
		if got := ask(t, run, flags); got.Status != results.Fail {
			t.Errorf("for %q: %v", flags, got)
		}
	}
	// lockf's F_TEST also gives "ok" there where a refusal is expected, but takes no lock.
	for id, want := range map[string]results.Level{"flock.only-owner-releases": results.Core, "lockf.query": results.Standard, "flock.directory": results.Trait} {
		if got := Derive(run).Probe(id); got.Status != results.Fail || got.Level != want {
			t.Errorf("%s: %s %s, want a %s failure", id, got.Level, got.Status, want)
		}
	}
}

func TestARuleOnALockNeedsAllThatKeepsItExclusive(t *testing.T) {
	demands := DemandsOf(asking(t, "testdata/scheduler.toml scheduler:locking"))
	scheduler, needed := demands[0].Profile, demands.Needs().IDs
	for _, entry := range probes.All() {
		if entry.Subject != "flock" || !testsExclusion(entry) {
			continue
		}
		if !slices.Contains(needed, entry.ID) {
			t.Errorf("--for does not run %s", entry.ID)
		}
		for want, spoil := range map[results.Grade]change{results.GradeFail: secondHolder(entry.ID), results.GradeUntested: without(entry.ID)} {
			if got := gradeOf(flawless(spoil), scheduler, results.AspectLocking); got != want {
				t.Errorf("%s: got %s, want %s", entry.ID, got, want)
			}
		}
	}
	if got := gradeOf(flawless(failing("flock.follows-open-file")), scheduler, results.AspectLocking); got != results.GradePass {
		t.Errorf("a failure without two holders, of a probe that no rule names, gave %s", got)
	}
}

func TestRootCannotPassARuleAboutAccounts(t *testing.T) {
	profile := results.Profile{Rules: []results.Rule{{Aspect: results.AspectLocking, Needs: []string{"fs.shared-ownership"}}}}
	for want, run := range map[results.Grade]*results.Run{
		results.GradePass: flawless(), results.GradeUntested: flawless(asRoot), results.GradeFail: flawless(asRoot, failing("fs.shared-ownership")),
	} {
		if got := gradeOf(run, profile, results.AspectLocking); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyAConditionMakesABrokenLimitConditional(t *testing.T) {
	slow := flawless(onB("sync.fdatasync", func(b *results.Benchmark) { b.Latency.P99 = time.Second }))
	if got := verdictOn(ask(t, slow, "testdata/scheduler.toml"), "scheduler").Latency; got != results.GradeFail {
		t.Errorf("a profile's own limit without a condition gave %s", got)
	}
	for _, profile := range Profiles() {
		for _, rule := range rulesOf(profile, results.AspectLatency) {
			if rule.LimitBy == results.ByProfile && rule.Condition == "" {
				t.Errorf("%s fails storage on a limit that its vendor does not name", profile.Name)
			}
		}
	}
}

func TestTheServersClockIsComparedWithItsClients(t *testing.T) {
	for skew, want := range map[time.Duration]string{-10 * time.Minute: "is 10m behind that of b", 5 * time.Second: "is 5s ahead of that of b"} {
		mustContain(t, strings.Join(Warnings(flawless(func(run *results.Run) { run.Hosts[1].FileTimeSkew = skew })), "\n"), want)
	}
	if got := Warnings(flawless(func(run *results.Run) { run.Hosts[1].FileTimeSkew = time.Second })); len(got) > 0 {
		t.Errorf("a second of skew gave %q", got)
	}
}

func TestAStaleReadCountsOnlyAgainstThoseWhoReadUnderTheLock(t *testing.T) {
	for _, behaviour := range []string{"contention", "race-hand-over"} {
		run := flawless()
		for _, api := range []string{"flock.", "fcntl."} {
			probe := run.Probe(api + behaviour)
			probe.Status, probe.Summary = results.Fail, race.StaleRead+": an update was lost"
		}
		for application, want := range map[string]string{"flock-cron": Go, "activemq": Go, "sqlite": NoGo} {
			got := ask(t, run, application+":locking")
			if got.Headline != want || got.SixQuestions()[0].Reply != "Yes" || (got.SixQuestions()[4].Reply == "No") != (want == NoGo) {
				t.Errorf("%s, %s: got %v and %v", behaviour, application, got.Result, got.SixQuestions()[0])
			}
		}
	}
}

func TestALostUpdateOfUnknownCauseLeavesExclusionOpen(t *testing.T) {
	run := flawless()
	for _, id := range []string{"flock.race-hand-over", "fcntl.race-hand-over"} {
		run.Probe(id).Status = results.Fail
		run.Probe(id).Summary = "an update was lost: b got the lock too early, or read stale data; the times are too close to tell which"
	}
	for application, want := range map[string]string{"flock-cron": Undecided, "sqlite": NoGo} {
		got := ask(t, run, application+":locking")
		if reply := got.SixQuestions()[0].Reply; got.Headline != want || want == Undecided && reply != "Not known" {
			t.Errorf("%s: got %v and %q", application, got.Result, reply)
		}
	}
}

func TestANewFileThatIsHiddenBreaksEveryLock(t *testing.T) {
	run := flawless()
	run.Probe(probes.NewFileShared).Status = results.Fail
	for _, application := range []string{"flock-cron", "activemq", "etcd", "git"} {
		if got := ask(t, run, application+":locking"); got.Headline != NoGo {
			t.Errorf("%s: got %v", application, got.Result)
		}
	}
}
