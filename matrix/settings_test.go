package matrix

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/probes"
	"locktrial/results"
)

// lookingAt returns the check of one host, for some probes.
func lookingAt(host results.Host, ids ...string) *results.Run {
	return &results.Run{
		Complete: true, Hosts: []results.Host{host}, Settings: results.Settings{Only: ids},
		Check: &results.Checked{Hosts: []results.HostCheck{{Host: host.Name, Status: results.Inconclusive}}},
	}
}

func TestOneHostsSettingsFailWhereTheReferenceRunsLocksDid(t *testing.T) {
	failed := 0
	// Here the cause is a setting of the server or the daemon, or its release, which no mount shows. On FUSE a lock call does.
	unseen := []string{"ksmbd@6.12", "virtiofs", "bindfs", "mergerfs", "gocryptfs", "seaweedfs"}
	for _, run := range referenceRuns(t) {
		for _, id := range probes.IDs(func(entry probes.Entry) bool { return entry.Behaviour == probes.Exclusive }) {
			want := results.Inconclusive
			if run.Probe(id) == nil {
				continue // the run ended before its probes
			}
			if run.Probe(id).Status == results.Fail && !slices.Contains(unseen, run.Label) {
				want, failed = results.Fail, failed+1
			}
			for _, host := range run.Hosts {
				if got := Ask(lookingAt(host, id), results.Question{AllowSameKernel: true}); got.Status != want {
					t.Errorf("%s on %s of %s: want %s, got %+v", id, host.Name, run.Label, want, got.Result)
				}
			}
		}
	}
	if failed == 0 {
		t.Error("no reference run has locks that fail")
	}
}

func TestALockThatFUSEKeepsInTheKernelFailsWithItsFamilysFix(t *testing.T) {
	run := lookingAt(results.Host{Name: "a", FSType: "fuse", Source: "/mnt/beneath"}, CheckedProbes(nil)...)
	run.Check.Hosts[0].Locks = []results.LockCalls{{API: "flock", KeptByKernel: true}, {API: "fcntl"}}
	answer := Ask(run, results.Question{})
	if fixes := answer.Fixes(); answer.Status != results.Fail || len(fixes) != 1 {
		t.Fatalf("got %+v and %+v", answer.Result, fixes)
	}
	mustContain(t, answer.Why[0], "flock locks stay on this host")
	mustContain(t, answer.Fixes()[0].What, "--enable-lock-forwarding")
	if got := ask(t, run, "activemq"); got.Status == results.Fail {
		t.Errorf("ActiveMQ takes no flock, but got %+v", got.Result)
	}
}

func oneKernelOnly(run *results.Run) { run.Hosts, run.CrossHost = run.Hosts[:1], false }

func TestASettingRulesOutAnApplicationOnOneHost(t *testing.T) {
	nolock := mounted("nfs", "vers=3", "nolock", "local_lock=all")
	answer := ask(t, flawless(nolock, oneKernelOnly), "activemq")
	first, advice := answer.SixQuestions()[0], answer.Advice()
	if answer.Headline != NoGo || first.Reply != "No" || len(advice.Changes) != 1 {
		t.Errorf("got %+v, %+v and %+v", answer.Result, first, advice)
	}
	mustContain(t, first.Detail, "nolock mount option on a")
	mustContain(t, advice.MountLine, "-o vers=3,local_lock=none")
	for name, c := range map[string]struct {
		run      *results.Run
		question string
	}{
		"two kernels excluded each other": {flawless(nolock), "activemq:locking"},
		"it takes another kind of lock":   {flawless(mounted("nfs", "local_lock=flock"), oneKernelOnly), "activemq:locking"},
		"it takes no such lock":           {flawless(nolock, oneKernelOnly), "git:locking"},
		"no application was named":        {flawless(nolock, oneKernelOnly), "same-kernel"},
	} {
		if got := ask(t, c.run, c.question); got.Status == results.Fail {
			t.Errorf("%s: got %+v", name, got.Result)
		}
	}
}

func TestASettingIsNamedOnce(t *testing.T) {
	found := Settings(flawless(mounted("nfs", "nolock", "local_lock=all")))
	if len(found) != 1 || !slices.Contains(found[0].Breaks, call.Flock) || len(found[0].Hosts) != 2 {
		t.Errorf("got %+v", found)
	}
}

func TestTheTimeoutIsHeldAgainstTheLimit(t *testing.T) {
	for want, change := range map[string]change{
		"the lease of 90s cannot meet --max-takeover 1m: lower the server's": leasing(90 * time.Second),
		"the lease of 1m cannot meet":                                        leasing(time.Minute),
		"[]":                                                                 leasing(30 * time.Second),
		"Ceph's eviction cannot meet":                                        mounted("ceph"),
		"NFSv3 keeps a dead host's lock until":                               mounted("nfs"),
	} {
		mustContain(t, fmt.Sprint(Review(flawless(change).Hosts, results.Question{Limits: results.Limits{Takeover: time.Minute}})), want)
	}
}
