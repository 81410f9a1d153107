package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"locktrial/matrix"
	"locktrial/results"
)

func runToRedact(t *testing.T) *results.Run {
	t.Helper()
	run, err := Load("../../results/testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestNoNameSurvives(t *testing.T) {
	run := runToRedact(t)
	run.Label = "FILER7 as amqsvc"
	run.Hosts[1].Source = "//nas9/finance"
	run.Hosts[1].Options = append(run.Hosts[1].Options, "username=carol", "domain=ACME", `unc=\\nas9\finance`)
	run.Problems = append(run.Problems, `carol of ACME was refused by \\nas9\finance at [fe80::1%eth0]:445, 52:54:00:ab:cd:ef`)
	run.Settings.Reach = append(run.Settings.Reach, "--via", "b=ssh bastion4")
	run.Problems = append(run.Problems, "cannot connect to bastion4")
	prose := "ask carol about srv/payroll on switch3"
	run.Settings.Question.Accepted = []results.Acceptance{{Probes: []string{"flock.exclusive"}, Reason: prose + " or vault9"}}
	run.Settings.Question.Profiles = []results.Profile{{
		Name: "own", Product: "vault9", Notes: []results.Note{{Text: "vault9"}},
		Rules: []results.Rule{{Aspect: results.AspectLocking, Name: "one", Why: prose, Condition: "vault9", Source: "vault9/wiki", Open: "vault9"}},
	}}
	Redact([]*results.Run{run})
	var saved strings.Builder
	if err := run.Encode(&saved); err != nil {
		t.Fatal(err)
	}
	for _, name := range strings.Fields("bastion4 vault9 broker- example payroll /srv filer7 ledger 192.0 2001: 5f0c1c1e amqsvc deploy netops switch3 /home nas9 finance carol acme fe80 52:54") {
		if i := strings.Index(strings.ToLower(saved.String()), name); i >= 0 {
			t.Errorf("%s survives: %.80s", name, saved.String()[max(0, i-30):])
		}
	}
}

func TestTheEvidenceSurvives(t *testing.T) {
	before, after := runToRedact(t), runToRedact(t)
	Redact([]*results.Run{after})
	grades := func(run *results.Run) (all []results.Grade) {
		for _, verdict := range matrix.Ask(run, results.Question{}).Verdicts() {
			all = append(all, verdict.Locking, verdict.Failover, verdict.Latency)
		}
		return all
	}
	if diff := cmp.Diff(grades(before), grades(after)); diff != "" {
		t.Error(diff)
	}
	if _, local := after.Hosts[1].Option("local_lock"); !local || after.Probes[0].Steps[1].Host != after.Hosts[1].Name || after.Hosts[0].Name == after.Hosts[1].Name {
		t.Errorf("the hosts are no longer told apart: %+v", after.Hosts)
	}
	if was, is := matrix.Diagnose(before), matrix.Diagnose(after); len(was) != len(is) || !cmp.Equal(was[0].Probes, is[0].Probes) {
		t.Errorf("the diagnosis changed from %v to %v", was, is)
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	a := newAliases()
	a.of(hostName, "a")
	a.of(hostName, "db")
	scrub := a.scrubber()
	for _, text := range []string{
		"a lock on fcntl.exclusive and/or fs.close-to-open", "Linux 6.1.0 at 09:30:15, 2.5 ops/s, I/O", "F_SETLK, F_WRLCK, 0+0", "feedback from dbus",
	} {
		if got := scrub(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestTheDirectorysNameLeavesTheLabel(t *testing.T) {
	for _, label := range []string{"store", "store + payroll", "ledger after the upgrade"} {
		run := runToRedact(t)
		run.Label, run.Probes[0].Summary = label, "the store was locked"
		Redact([]*results.Run{run})
		if !strings.HasPrefix(run.Label, "name") || strings.Contains(run.Label, "payroll") || run.Probes[0].Summary != "the store was locked" {
			t.Errorf("%q became %q, beside %q", label, run.Label, run.Probes[0].Summary)
		}
	}
}
