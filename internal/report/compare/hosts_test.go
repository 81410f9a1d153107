package compare

import (
	"testing"

	"locktrial/results"
)

// checked has a host for each letter: it passes, keeps its locks to itself, lacks the mount, or is down.
func checked(label, hosts string) *results.Run {
	const id = "fcntl.exclusive"
	run := &results.Run{Label: label, Complete: true, CrossHost: true, Check: &results.Checked{}}
	run.Probes = []results.Probe{{ID: id, Level: results.Core, Status: results.Pass}}
	for i, letter := range hosts {
		row := map[rune]results.HostCheck{
			'p': {Status: results.Pass}, 'l': {Status: results.Fail, Failed: []string{id}}, 'u': {Status: results.Fail}, 'd': {Status: results.Inconclusive},
		}[letter]
		if row.Host = string(rune('a' + i)); letter == 'l' {
			run.Probes[0].Status = results.Fail
		}
		run.Hosts, run.Check.Hosts = append(run.Hosts, results.Host{Name: row.Host, BootID: row.Host}), append(run.Check.Hosts, row)
	}
	return run
}

func TestChecksAreComparedHostByHost(t *testing.T) {
	for hosts, want := range map[[2]string]results.Status{
		{"pppp", "pppp"}: results.Pass, {"pppl", "pppp"}: results.Pass, {"pppl", "pppl"}: results.Pass, {"ppp", "pppp"}: results.Pass,
		{"pppp", "pppu"}: results.Fail, {"pplp", "ppll"}: results.Fail, {"pplp", "pppl"}: results.Fail, {"ppl", "ppll"}: results.Fail,
		{"pppp", "pppd"}: results.Inconclusive, {"pppl", "pppd"}: results.Inconclusive, {"pppl", "ppp"}: results.Inconclusive,
	} {
		got := compared(t, checked("old", hosts[0]), checked("new", hosts[1]))
		if got.Status != want || want == results.Inconclusive && len(got.with(Improvement)) > 0 {
			t.Errorf("%s: want %s, got %+v", hosts, want, got.Changes)
		}
	}
}
