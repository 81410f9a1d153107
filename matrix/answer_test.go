package matrix

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

func TestOutcomes(t *testing.T) {
	const pass, fail, open = results.Pass, results.Fail, results.Inconclusive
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
		{"two holders of another API", flawless(secondHolder("flock.last-reader")), "activemq:locking", pass, Go},
		{"no lock", flawless(narrowed("sync.fsync")), "", pass, "NO LOCK TESTED"},
		{"only one probe", flawless(narrowed("fcntl.exclusive")), "", pass, "PARTIAL"},
		{"only, less a skip", flawless(narrowed("fcntl.exclusive", "fcntl.ranges"), without("fcntl.ranges")), "", open, "INCONCLUSIVE"},
		{"a core probe left out", flawless(without("fs.close-to-open")), "", open, "INCONCLUSIVE"},
		{"a test of exclusion left out", flawless(without("flock.last-reader")), "", open, "INCONCLUSIVE"},
		{"a standard probe left out", flawless(without("fs.direct-aio")), "", pass, "PASS"},
		{"a standard probe left out, strict", flawless(without("fs.direct-aio")), "strict", open, "INCONCLUSIVE"},
		{"a takeover left out", flawless(without("fcntl.takeover-after-partition")), "", open, "INCONCLUSIVE"},
		{"a takeover left out, for", flawless(without("fcntl.takeover-after-partition")), "flock-cron:locking", open, Undecided},
		{"two writers not ruled out", flawless(ending(open, "fs.fenced-after-partition")), "", open, "INCONCLUSIVE"},
		{"as root", flawless(asRoot), "activemq:locking", pass, GoOnConditions},
		{"as root, strict", flawless(asRoot), "activemq:locking strict", open, Undecided},
		{"open standard, strict", flawless(ending(open, "ofd.split")), "strict", open, "INCONCLUSIVE"},
		{"failed benchmark", flawless(benchmark(fail)), "", fail, "FAIL"},
		{"open benchmark", flawless(benchmark(open)), "", open, "INCONCLUSIVE"},
		{"skipped benchmark", flawless(benchmark(results.Skipped)), "", pass, "PASS"},
		{"1 wins over 3", flawless(failing("ofd.blocks"), benchmark(open), interrupted), "", fail, "FAIL"},
		{"interrupted", flawless(interrupted), "", open, "INCONCLUSIVE"},
		{"interrupted, for", flawless(interrupted), "activemq", open, Undecided},
		{"set-up fault", flawless(func(run *results.Run) { run.Problems = []string{"b was lost"} }), "", open, "INCONCLUSIVE"},
		{"nothing ran", flawless(nothing), "", open, "INCONCLUSIVE"},
		{"nothing ran on one host", flawless(nothing, oneHost), "same-kernel", open, "INCONCLUSIVE"},
		{"two writers", flawless(withTwoWriters), "", fail, "TWO WRITERS"},
		{"two writers, for", flawless(withTwoWriters), "activemq", fail, NoGo},
		{"two writers, for locking", flawless(withTwoWriters), "activemq:locking", fail, NoGo},
		{"two writers, fenced", flawless(withTwoWriters), "fencing", pass, "TWO WRITERS"},
		{"two writers, for, fenced", flawless(withTwoWriters), "activemq fencing", pass, GoOnConditions},
		{"fencing excuses nothing else", flawless(withTwoWriters, failing("fcntl.fenced-after-partition")), "fencing", fail, "TWO WRITERS"},
		{"two writers, for, strict", flawless(withTwoWriters), "activemq strict", fail, NoGo},
		{"one host", flawless(oneHost), "", open, "ONE HOST ONLY"},
		{"one host, allowed", flawless(oneHost), "same-kernel", pass, "ONE HOST ONLY"},
		{"one host, allowed, for", flawless(oneHost), "same-kernel activemq:locking", open, Undecided},
		{"one host fails", flawless(oneHost, failing("ofd.blocks")), "", fail, "FAIL, ONE HOST ONLY"},
		{"another API fails", flawless(failing(posixExclusive...)), "flock-cron", pass, Go},
		{"one of two fails", flawless(failing(posixExclusive...)), "flock-cron activemq", fail, NoGo},
		{"no fault", flawless(rehearsing()), "activemq", open, Undecided},
		{"no fault, locking", flawless(rehearsing()), "activemq:locking", pass, Go},
		{"one fault", flawless(rehearsing(results.HostCrash)), "activemq", open, Undecided},
		{"the others on trust", flawless(rehearsing(results.HostCrash)), "activemq partition server-crash", pass, GoOnConditions},
		{"on trust, strict", flawless(rehearsing(results.HostCrash)), "activemq partition server-crash strict", open, Undecided},
		{"all on trust", flawless(rehearsing()), "activemq partition host-crash server-crash", open, Undecided},
		{"no server to crash", flawless(rehearsing(results.Partition, results.HostCrash), mounted("gfs2")), "activemq", pass, Go},
		{"a server to crash", flawless(rehearsing(results.Partition, results.HostCrash)), "activemq", open, Undecided},
		{"two writers, fenced, strict", flawless(withTwoWriters), "activemq fencing strict", fail, NoGo},
		{"a record lost in a soak", flawless(failing(probes.SoakJournal)), "git", fail, NoGo},
		{"an fcntl lock that lapses", flawless(failing("fcntl.held-through-soak")), "qemu:locking", fail, NoGo},
		{"one fault, strict", flawless(rehearsing(results.HostCrash)), "activemq strict", open, Undecided},
		{"conditional, strict", flawless(), "postgresql:locking strict", fail, NoGo},
	} {
		outcome := ask(t, test.run, test.flags)
		if outcome.Status != test.status || outcome.Headline != test.headline || test.status != pass && len(outcome.Why) == 0 {
			t.Errorf("%s: got %v, want %s %s", test.name, outcome.Result, test.status, test.headline)
		}
	}
	if outcome := Ask(flawless(), results.Question{For: []string{"nothing"}}); outcome.Status != open {
		t.Errorf("an unknown application: %v", outcome.Result)
	}
}

func TestAnOpenQuestionComesWithTheCommandForThisStorage(t *testing.T) {
	asUser := func(run *results.Run) {
		run.Settings.Reach = []string{"run", "--ssh", "ssh -F cfg", "me@a:/my store", "b:/x"}
	}
	byKube := func(run *results.Run) { run.Settings.Reach = []string{"kube", "--pvc", "store"} }
	for _, test := range []struct {
		run            *results.Run
		question, want string
	}{
		{flawless(rehearsing(), mounted("gfs2")), "activemq",
			"qualify --resume --for activemq --yes --hook crash-host=COMMAND --hook restore-host=COMMAND a:/mnt/x b:/mnt/x"},
		{flawless(rehearsing(), asUser), "kafka:failover partition fencing",
			"qualify --resume --for kafka:failover --external-fencing --yes --sudo --ssh 'ssh -F cfg' 'me@a:/my store' b:/x"},
		{flawless(without("sync.fdatasync")), "testdata/scheduler.toml scheduler",
			"qualify --resume --profile-file testdata/scheduler.toml --for scheduler a:/mnt/x b:/mnt/x"},
		{flawless(rehearsing(), byKube), "activemq",
			"qualify --for activemq --yes --hook cut=COMMAND --hook heal=COMMAND --pvc store"},
	} {
		if diff := cmp.Diff("locktrial "+test.want, ask(t, test.run, test.question).Advice().Open[0].Command); diff != "" {
			t.Error(diff)
		}
	}
	if open := ask(t, flawless(rehearsing(), failing(posixExclusive...)), "activemq").Advice().Open; len(open) > 0 {
		t.Errorf("a no go asks for more tests: %v", open)
	}
	mustContain(t, fmt.Sprint(ask(t, flawless(oneHost, byKube), "").Next()), "nodes are separate machines")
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
		err := Override{Given: results.Question{For: []string{spec}}}.Check(results.Question{})
		if err == nil {
			t.Fatalf("%q was accepted", spec)
		}
		mustContain(t, err.Error()+ui.Hint(err), want)
	}
}

func TestAHeadlineNamesWhatItCovers(t *testing.T) {
	for want, outcome := range map[string]Answer{
		"":                                     ask(t, flawless(), ""),
		"only sync.fsync; failover not tested": ask(t, flawless(narrowed("sync.fsync")), ""),
		"for activemq:locking; failover not tested": ask(t, flawless(rehearsing()), "activemq:locking"),
		"external fencing declared":                 ask(t, flawless(withTwoWriters), "fencing"),
	} {
		if got := strings.Join(outcome.Scope, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPassWithoutARehearsalSaysWhatHappensWhenAHostDies(t *testing.T) {
	for _, test := range []struct{ fstype, known, command string }{
		{"nfs", "NFSv3 keeps a dead host's lock", "locktrial run --fault partition --sudo a:/mnt/x b:/mnt/x"},
		{"nfs4", "can still write to other files", "--fault partition"},
		{"cifs", "SMB keeps a dead host's lock", "--fault partition"},
		{"gfs2", "only after it has been fenced", "locktrial run --fault host-crash a:/mnt/x b:/mnt/x"},
		{"ceph", "when it evicts that host", "--fault partition"},
		{"lustre", "nothing is known", "--fault host-crash"},
	} {
		for _, flags := range []string{"", "activemq:locking"} {
			outcome := ask(t, flawless(rehearsing(results.ServerCrash), mounted(test.fstype)), flags)
			mustContain(t, strings.Join(outcome.Unrehearsed(), "\n"), test.known)
			mustContain(t, fmt.Sprint(outcome.Next()), test.command)
		}
	}
	if outcome := ask(t, flawless(rehearsing(results.HostCrash)), ""); len(outcome.Unrehearsed())+len(outcome.Next()) > 0 {
		t.Errorf("after a rehearsal: %v", outcome.Result)
	}
}

func TestACheckNamesTheOddHostsAndIsNeverAGo(t *testing.T) {
	checked := func(changes ...change) *results.Run {
		run := flawless(mounted("nfs", "vers=3"))
		run.Settings.Only, run.Benchmarks, run.Check = CheckedProbes(nil), nil, &results.Checked{}
		run.Probes = where(run.Probes, func(p results.Probe) bool { return slices.Contains(run.Settings.Only, p.ID) })
		host := run.Hosts[0]
		for run.Hosts = nil; len(run.Hosts) < 6; run.Hosts = append(run.Hosts, host) {
			host.Name = fmt.Sprint("n", len(run.Hosts)+1)
			host.BootID, host.NFSClientName = host.Name, host.Name
			run.Check.Hosts = append(run.Check.Hosts, results.HostCheck{Host: host.Name, Status: results.Pass})
		}
		for _, change := range changes {
			change(run)
		}
		return run
	}
	nolock := func(run *results.Run) {
		for _, i := range []int{1, 4} {
			run.Hosts[i].Options = []string{"vers=3", "nolock"}
			run.Check.Hosts[i].Status, run.Check.Hosts[i].Failed = results.Fail, []string{"fcntl.exclusive"}
		}
	}
	down := func(run *results.Run) {
		run.Check.Hosts[2].Status, run.Check.Hosts[2].Reason = results.Inconclusive, "cannot connect"
	}
	cloned := func(run *results.Run) { mounted("nfs4")(run); run.Hosts[5].NFSClientName = "n1" }
	for _, c := range []struct {
		run                      *results.Run
		question, headline, says string
	}{
		{checked(), "", "HOSTS AGREE", ""},
		{checked(), "flock-cron", Undecided, ""},
		{checked(down), "", "INCONCLUSIVE", "n3: cannot connect"},
		{checked(nolock, answering("ok", "fcntl.exclusive")), "", "FAIL", "n[2,5]: fcntl locks are not shared with the others (nolock)"},
		{checked(cloned), "", "FAIL", "n[1,6] give the server the same NFSv4 client name"},
	} {
		if answer := ask(t, c.run, c.question); answer.Headline != c.headline || !strings.Contains(said(answer), c.says) {
			t.Errorf("want %s, %q, got %s", c.headline, c.says, said(answer))
		}
	}
}
