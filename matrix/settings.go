package matrix

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Setting is one that the hosts' facts show, and that bears on locks, caches, durability or fencing.
type Setting struct {
	// Its texts name the hosts.
	Cause
	Hosts []string
}

// Settings reviews the hosts' facts. It leaves out a setting that breaks only what an earlier one does, as nolock
// brings local_lock=all with it.
func Settings(run *results.Run) (found []Setting) {
	broken := map[string][]call.API{}
	for _, family := range familiesOf(run.Hosts...) {
		for _, c := range family.Settings {
			hosts := hostsWhere(run, c.within(family).hosts.and(func(host results.Host) bool {
				return len(c.Breaks) == 0 || slices.ContainsFunc(c.Breaks, not(among(broken[host.Name])))
			}))
			for _, host := range hosts {
				broken[host] = append(broken[host], c.Breaks...)
			}
			if len(hosts) > 0 {
				c.Text, c.Fix = onHosts(c.Text, hosts), onHosts(c.Fix, hosts)
				found = append(found, Setting{c, hosts})
			}
		}
	}
	return found
}

// Review words the settings of some hosts, and their timeout against the question's limit, before anything is tested.
func Review(hosts []results.Host, question results.Question) (lines []string) {
	run := &results.Run{Hosts: hosts}
	for _, setting := range Settings(run) {
		lines = append(lines, setting.Text)
	}
	if verdict, over := AgainstLimit(run, question.Limits.Takeover); over {
		lines = append(lines, verdict)
	}
	return lines
}

// AgainstLimit holds what a takeover waits for against --max-takeover, from the settings alone.
func AgainstLimit(run *results.Run, limit time.Duration) (verdict string, mayBeOver bool) {
	takeover, lease, flag := takeoverOf(run), longestLease(run), "--max-takeover "+ui.Duration(limit)
	switch {
	case limit == 0 || takeover.Then == "":
		return "", false
	case lease >= limit:
		return fmt.Sprintf("the lease of %s cannot meet %s: lower %s", ui.Duration(lease), flag, takeover.Setting), true
	case lease > 0:
		return fmt.Sprintf("the lease of %s is within %s, but only a rehearsal shows the takeover", ui.Duration(lease), flag), false
	case takeover.Default == 0:
		return fmt.Sprintf("no setting shows that it meets %s: %s", flag, takeover.Then), true
	}
	verdict, mayBeOver = "is within", takeover.Default >= limit
	if mayBeOver {
		verdict = "cannot meet"
	}
	return fmt.Sprintf("%s %s %s by default, at %s; a client cannot read its value here", takeover.WaitsFor, verdict, flag, ui.Duration(takeover.Default)), mayBeOver
}

// bySettings fails a check, or an application, for a setting that is known to break its locks. With a second kernel the
// probes decide.
func (in inquiry) bySettings() (reasons []reason) {
	if in.Run.CrossHost {
		return nil
	}
	for _, setting := range append(Settings(in.Run), keptByKernel(in.Run)...) {
		if at := slices.IndexFunc(setting.Probes, in.wouldFailBy); at >= 0 {
			found := newReason(badSetting, results.GradeFail, setting.Text)
			found.Evidence, found.settle = setting.Probes[at], setting.Fix
			reasons = append(reasons, found)
		}
	}
	return reasons
}

// bySettingsFor is bySettings for the locking of one application, whether it was named or not.
func (in inquiry) bySettingsFor(profile results.Profile) []reason {
	in.Demands = Demands{{Profile: profile, Aspects: []results.Aspect{results.AspectLocking}}}
	reasons := in.bySettings()
	for i := range reasons {
		reasons[i].Aspect = results.AspectLocking
	}
	return reasons
}

// keptByKernel returns the setting of a FUSE daemon that a check of one host has measured, and that no mount option shows.
func keptByKernel(run *results.Run) []Setting {
	if run.Check == nil {
		return nil
	}
	var found Setting
	var apis []string
	for _, made := range run.Check.Hosts[0].Locks {
		if made.KeptByKernel {
			apis, found.Probes = append(apis, made.API), append(found.Probes, probes.ID(call.API(made.API), probes.Exclusive))
		}
	}
	if len(apis) == 0 {
		return nil
	}
	// The families know the fix by the failure that a second host would meet.
	met := failureOf(run, results.Probe{ID: found.Probes[0], Status: results.Fail, Steps: []results.Step{{Result: "ok", Expected: "EAGAIN"}}})
	cause, fix, _ := explain(met)
	found.Text, found.Fix = detailed(ui.List(apis)+" locks stay on this host", cause), fix
	return []Setting{found}
}

// wouldFailBy reports whether the failure of a probe, which has not failed so far, would fail the answer.
func (in inquiry) wouldFailBy(id string) bool {
	if probe := in.Run.Probe(id); probe != nil && probe.Status == results.Fail {
		return false
	} else if len(in.Demands) == 0 {
		return in.Run.Check != nil && slices.Contains(in.Run.Settings.Only, id)
	}
	supposed := *in.Run
	supposed.Probes, in.Run = []results.Probe{{ID: id, Level: results.Core, Status: results.Fail}}, &supposed
	return slices.ContainsFunc(in.byApplications(), func(r reason) bool { return r.Grade == results.GradeFail && r.Evidence == id })
}

// BreaksLocks reports whether a host has a setting that is known to break some kind of lock.
func BreaksLocks(host results.Host) bool {
	return slices.ContainsFunc(Settings(&results.Run{Hosts: []results.Host{host}}), func(s Setting) bool { return len(s.Breaks) > 0 })
}
