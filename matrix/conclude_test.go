package matrix

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"locktrial/internal/ui"
	"locktrial/results"
)

func policyOf(t *testing.T, profiles *Profiles, flags string) Policy {
	t.Helper()
	var policy Policy
	for flag := range strings.FieldsSeq(flags) {
		switch flag {
		case "strict":
			policy.Strict = true
		case "fencing":
			policy.ExternalFencing = true
		case "same-kernel":
			policy.AllowSameKernel = true
		default:
			demands, err := profiles.Demands([]string{flag})
			if err != nil {
				t.Fatal(err)
			}
			policy.Demands = append(policy.Demands, demands...)
		}
	}
	return policy
}

func TestOutcomes(t *testing.T) {
	const pass, fail, open = results.Pass, results.Fail, results.Inconclusive
	profiles := load(t)
	nothing := func(run *results.Run) { run.Probes, run.Benchmarks = nil, nil }
	benchmark := func(status results.Status) change {
		return onB("sync.fsync", func(b *results.Benchmark) { b.Status = status })
	}
	for _, test := range []struct {
		name     string
		run      *results.Run
		flags    string
		status   results.Status
		headline string
	}{
		{"flawless", flawless(), "strict", pass, "PASS"},
		{"core", flawless(failing("ofd.blocks")), "", fail, "FAIL"},
		{"standard", flawless(failing("ofd.split")), "", pass, "PASS"},
		{"standard, strict", flawless(failing("ofd.split")), "strict", fail, "FAIL"},
		{"trait", flawless(failing("fs.symlink"), ending(open, "fs.fallocate")), "strict", pass, "PASS"},
		{"open core", flawless(ending(open, "ofd.blocks")), "", open, "INCONCLUSIVE"},
		{"open standard", flawless(ending(open, "ofd.query")), "", pass, "PASS"},
		{"an open test of exclusion", flawless(ending(open, "flock.only-owner-releases")), "", open, "INCONCLUSIVE"},
		{"two holders in a standard probe", flawless(secondHolder("flock.last-reader")), "", fail, "FAIL"},
		{"two holders in a trait", flawless(secondHolder("flock.read-only-fd")), "", fail, "FAIL"},
		{"locks that need not conflict", flawless(secondHolder("flock.directory", "flock.excludes-fcntl")), "strict", pass, "PASS"},
		{"two holders of another API", flawless(secondHolder("flock.last-reader")), "activemq:locking", pass, "PASS"},
		{"no lock", flawless(narrowed("sync.fsync")), "", pass, "NO LOCK TESTED"},
		{"only one probe", flawless(narrowed("fcntl.exclusive")), "", pass, "PARTIAL"},
		{"only, less a skip", flawless(narrowed("fcntl.exclusive", "fcntl.ranges"), without("fcntl.ranges")), "", open, "INCONCLUSIVE"},
		{"a core probe left out", flawless(without("fs.close-to-open")), "", open, "INCONCLUSIVE"},
		{"a test of exclusion left out", flawless(without("flock.last-reader")), "", open, "INCONCLUSIVE"},
		{"a standard probe left out", flawless(without("fs.direct-aio")), "", pass, "PASS"},
		{"a standard probe left out, strict", flawless(without("fs.direct-aio")), "strict", open, "INCONCLUSIVE"},
		{"a takeover left out", flawless(without("fcntl.takeover-after-partition")), "", open, "INCONCLUSIVE"},
		{"a takeover left out, for", flawless(without("fcntl.takeover-after-partition")), "flock-cron:locking", open, "INCONCLUSIVE"},
		{"two writers not ruled out", flawless(ending(open, "fs.fenced-after-partition")), "", open, "INCONCLUSIVE"},
		{"as root", flawless(asRoot), "activemq:locking", pass, "CONDITIONAL"},
		{"as root, strict", flawless(asRoot), "activemq:locking strict", open, "INCONCLUSIVE"},
		{"open standard, strict", flawless(ending(open, "ofd.split")), "strict", open, "INCONCLUSIVE"},
		{"failed benchmark", flawless(benchmark(fail)), "", fail, "FAIL"},
		{"open benchmark", flawless(benchmark(open)), "", open, "INCONCLUSIVE"},
		{"skipped benchmark", flawless(benchmark(results.Skipped)), "", pass, "PASS"},
		{"1 wins over 3", flawless(failing("ofd.blocks"), benchmark(open), interrupted), "", fail, "FAIL"},
		{"interrupted", flawless(interrupted), "", open, "INCONCLUSIVE"},
		{"interrupted, for", flawless(interrupted), "activemq", open, "INCONCLUSIVE"},
		{"set-up fault", flawless(func(run *results.Run) { run.Problems = []string{"b was lost"} }), "", open, "INCONCLUSIVE"},
		{"nothing ran", flawless(nothing), "", open, "INCONCLUSIVE"},
		{"nothing ran on one host", flawless(nothing, oneHost), "same-kernel", open, "INCONCLUSIVE"},
		{"two writers", flawless(twoWriters), "", fail, "TWO WRITERS"},
		{"two writers, for", flawless(twoWriters), "activemq", fail, "TWO WRITERS"},
		{"two writers, for locking", flawless(twoWriters), "activemq:locking", fail, "TWO WRITERS"},
		{"two writers, fenced", flawless(twoWriters), "fencing", pass, "TWO WRITERS"},
		{"two writers, for, fenced", flawless(twoWriters), "activemq fencing", pass, "TWO WRITERS"},
		{"fencing excuses nothing else", flawless(twoWriters, failing("fcntl.fenced-after-partition")), "fencing", fail, "TWO WRITERS"},
		{"two writers, for, strict", flawless(twoWriters), "activemq strict", fail, "TWO WRITERS"},
		{"one host", flawless(oneHost), "", open, "ONE HOST ONLY"},
		{"one host, allowed", flawless(oneHost), "same-kernel", pass, "ONE HOST ONLY"},
		{"one host, allowed, for", flawless(oneHost), "same-kernel activemq:locking", open, "ONE HOST ONLY"},
		{"one host fails", flawless(oneHost, failing("ofd.blocks")), "", fail, "FAIL, ONE HOST ONLY"},
		{"another API fails", flawless(failing(posixExclusive...)), "flock-cron", pass, "PASS"},
		{"one of two fails", flawless(failing(posixExclusive...)), "flock-cron activemq", fail, "FAIL"},
		{"no fault", flawless(rehearsing()), "activemq", open, "INCONCLUSIVE"},
		{"no fault, locking", flawless(rehearsing()), "activemq:locking", pass, "PASS"},
		{"one fault", flawless(rehearsing(results.HostCrash)), "activemq", pass, "CONDITIONAL"},
		{"one fault, strict", flawless(rehearsing(results.HostCrash)), "activemq strict", open, "INCONCLUSIVE"},
		{"conditional, strict", flawless(), "postgresql:locking strict", fail, "FAIL"},
	} {
		outcome := profiles.Conclude(test.run, policyOf(t, profiles, test.flags))
		if outcome.Status != test.status || outcome.Headline != test.headline || test.status != pass && len(outcome.Why) == 0 {
			t.Errorf("%s: got %v, want %s %s", test.name, outcome, test.status, test.headline)
		}
	}
	if outcome := profiles.Conclude(flawless(), Policy{Demands: []Demand{{Application: "nothing"}}}); outcome.Status != open {
		t.Errorf("an unknown application: %v", outcome)
	}
}

func TestNextNamesTheFaultForThisStorage(t *testing.T) {
	profiles := load(t, "testdata/scheduler.toml")
	asUser := func(run *results.Run) {
		run.Hosts[0].UID, run.Settings.Reach = 1000, []string{"run", "--ssh", "ssh -F cfg", "me@a:/my store", "b:/x"}
	}
	byKube := func(run *results.Run) { run.Settings.Reach = []string{"kube", "--pvc", "store"} }
	for _, test := range []struct {
		run   *results.Run
		flags string
		want  []string
	}{
		{flawless(rehearsing(), mounted("gfs2")), "activemq", []string{
			"rehearse the failover: locktrial run --for activemq --fault host-crash a:/mnt/x b:/mnt/x",
			"or leave failover out: locktrial run --for activemq:locking --for activemq:latency a:/mnt/x b:/mnt/x",
		}},
		{flawless(rehearsing(), asUser), "kafka:failover", []string{
			"rehearse the failover: locktrial run --for kafka:failover --fault partition --sudo --ssh 'ssh -F cfg' 'me@a:/my store' b:/x",
		}},
		{flawless(without("sync.fdatasync")), "scheduler", []string{
			"test latency: locktrial run --profile-file testdata/scheduler.toml --for scheduler:latency a:/mnt/x b:/mnt/x",
		}},
		{flawless(rehearsing(), failing(posixExclusive...)), "activemq", nil},
		{flawless(rehearsing(), byKube), "activemq", []string{
			"rehearse the failover: locktrial kube --for activemq --fault partition --hook cut=COMMAND --hook heal=COMMAND --pvc store",
			"or leave failover out: locktrial kube --for activemq:locking --for activemq:latency --pvc store",
		}},
		{flawless(oneHost, byKube), "", []string{"use a cluster whose nodes are separate machines, and not containers on one"}},
	} {
		if diff := cmp.Diff(test.want, profiles.Conclude(test.run, policyOf(t, profiles, test.flags)).Next); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadDemands(t *testing.T) {
	for spec, want := range map[string]string{
		"activmq":        "did you mean activemq?",
		"":               "unknown application",
		"sqlite:":        "unknown aspect",
		"sqlite:locks":   "locking, failover and latency",
		"kafka:latency":  "kafka has no latency rules",
		"a:locking:more": "unknown application",
	} {
		_, err := load(t).Demands([]string{spec})
		if err == nil {
			t.Fatalf("%q was accepted", spec)
		}
		mustContain(t, err.Error()+ui.Hint(err), want)
	}
}

func TestAHeadlineNamesWhatItCovers(t *testing.T) {
	profiles := load(t)
	for want, outcome := range map[string]Outcome{
		"":                                     profiles.Conclude(flawless(), Policy{}),
		"only sync.fsync; failover not tested": profiles.Conclude(flawless(narrowed("sync.fsync")), Policy{}),
		"for activemq:locking; failover not tested": profiles.Conclude(flawless(rehearsing()), policyOf(t, profiles, "activemq:locking")),
		"external fencing declared":                 profiles.Conclude(flawless(twoWriters), Policy{ExternalFencing: true}),
	} {
		if got := strings.Join(outcome.Scope, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPassWithoutARehearsalSaysWhatHappensWhenAHostDies(t *testing.T) {
	profiles := load(t)
	for _, test := range []struct{ fstype, known, command string }{
		{"nfs", "NFSv3 keeps a dead host's lock", "locktrial run --fault partition --sudo a:/mnt/x b:/mnt/x"},
		{"nfs4", "can still write to other files", "--fault partition"},
		{"cifs", "SMB keeps a dead host's lock", "--fault partition"},
		{"gfs2", "only after it has been fenced", "locktrial run --fault host-crash a:/mnt/x b:/mnt/x"},
		{"ceph", "nothing is known", "--fault partition"},
		{"lustre", "nothing is known", "--fault host-crash"},
	} {
		for _, flags := range []string{"", "activemq:locking"} {
			outcome := profiles.Conclude(flawless(rehearsing(results.ServerCrash), mounted(test.fstype)), policyOf(t, profiles, flags))
			mustContain(t, strings.Join(outcome.Unrehearsed, "\n"), test.known)
			mustContain(t, strings.Join(outcome.Next, "\n"), test.command)
		}
	}
	if outcome := profiles.Conclude(flawless(rehearsing(results.HostCrash)), Policy{}); len(outcome.Unrehearsed)+len(outcome.Next) > 0 {
		t.Errorf("after a rehearsal: %v", outcome)
	}
}
