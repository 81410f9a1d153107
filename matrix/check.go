package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/remote/target"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// hostsAgree heads a check in which every host has passed. It is never a go: no application was judged.
const hostsAgree = "HOSTS AGREE"

const closeToOpen = "fs.close-to-open"

// CheckedProbes returns those that a check plays on each host: for every lock API, or for those that the applications use.
func CheckedProbes(demands Demands) (ids []string) {
	needed := demands.Needs().IDs
	for _, entry := range probes.All() {
		usesAPI := func(id string) bool { return probes.Find(id).API == entry.API }
		if entry.Behaviour == probes.Exclusive && (len(demands) == 0 || slices.ContainsFunc(needed, usesAPI)) {
			ids = append(ids, entry.ID)
		}
	}
	return append(ids, closeToOpen)
}

// HostGroup is hosts of a check that are alike, and fared alike.
type HostGroup struct {
	Names  []string
	Status results.Status
	// Found says how they fared, and Differs what they have that the largest group of sound hosts has not.
	Found   string
	Differs []string
}

// List is the group's hosts as a host list.
func (g HostGroup) List() string { return target.Fold(g.Names) }

// HostGroups returns the groups of a check: the sound ones first, and of those the largest.
func (in inquiry) HostGroups() (groups []HostGroup) {
	byName, at := map[string]results.Host{}, map[string]int{}
	for _, host := range in.Run.Hosts {
		byName[host.Name] = host
	}
	for _, row := range in.Run.Check.Hosts {
		group := HostGroup{Status: row.Status, Found: foundOn(in.Run, row)}
		if host := byName[row.Host]; host.FSType != "" {
			group.Differs = facts(host)
		}
		key := fmt.Sprint(group)
		if _, known := at[key]; !known {
			at[key], groups = len(groups), append(groups, group)
		}
		groups[at[key]].Names = append(groups[at[key]].Names, row.Host)
	}
	slices.SortStableFunc(groups, func(a, b HostGroup) int {
		return cmp.Or(results.Compare(a.Status, b.Status), len(b.Names)-len(a.Names))
	})
	// Without a sound group, only what all have is left out.
	usual := slices.Clone(groups[0].Differs)
	for _, group := range where(groups, func(g HostGroup) bool { return groups[0].Status != results.Pass && g.Differs != nil }) {
		usual = where(usual, among(group.Differs))
	}
	for i := range groups {
		groups[i].Differs = where(groups[i].Differs, not(among(usual)))
	}
	return groups
}

func foundOn(run *results.Run, row results.HostCheck) string {
	var local, found []string
	for _, id := range row.Failed {
		switch entry, probe := probes.Find(id), run.Probe(id); {
		case entry.API == "":
			found = append(found, "data does not pass to and from the others")
		case probe != nil && failureOf(run, *probe).grantedTwice():
			local = append(local, string(entry.API))
		default:
			found = distinct.Append(found, "locks do not work")
		}
	}
	if len(local) > 0 {
		found = slices.Insert(found, 0, ui.List(local)+" locks are not shared with the others")
	}
	if row.Status == results.Pass {
		return "locks and data are shared"
	}
	return cmp.Or(strings.Join(found, "; "), row.Reason)
}

// byCheck returns a reason for each group of hosts that has not passed.
func (in inquiry) byCheck() (reasons []reason) {
	for _, group := range in.HostGroups() {
		if group.Status == results.Pass || in.onlyLooked() {
			continue
		}
		text, grade := group.List()+": "+group.Found, results.GradeUntested
		if len(group.Differs) > 0 {
			text += " (" + strings.Join(group.Differs, ", ") + ")"
		}
		if group.Status == results.Fail {
			grade = results.GradeFail
		}
		reasons = append(reasons, newReason(oddHosts, grade, text))
	}
	// Hosts with one name harm each other only when both use the share, which a check need not bring about.
	if hosts := duplicateClients(in.Run); len(hosts) > 0 {
		reasons = append(reasons, newReason(oddHosts, results.GradeFail, target.Fold(hosts)+" give the server the same NFSv4 client name"))
	}
	return reasons
}

// Fixes says what to change after a check: for the failures, and for the settings that it warns of.
func (a Answer) Fixes() (fixes []Item) {
	for _, finding := range Diagnose(a.Run) {
		fixes = withItem(fixes, Item{What: finding.Fix, Why: finding.Cause})
	}
	for _, r := range where(a.reasons, ofKind(badSetting)) {
		fixes = withItem(fixes, Item{What: r.settle})
	}
	for _, setting := range where(Settings(a.Run), func(s Setting) bool { return len(s.Breaks) == 0 && s.Fix != "" }) {
		fixes = withItem(fixes, Item{What: "for a warning: " + setting.Fix})
	}
	return fixes
}

// ProveMore returns the command that goes on from a check.
func (a Answer) ProveMore() Item {
	if len(a.Run.Hosts) == 1 {
		hosts := []string{targetOf(a.Run.Hosts[0]), "OTHER-HOST:" + a.Run.Hosts[0].Path}
		if inPods(a.Run) {
			hosts = volumeFlags(a.Run)
		}
		return Item{What: "Test the locks against a second host", Command: "locktrial check " + ui.ShellQuote(hosts...)}
	}
	var soundestFirst, hosts []string
	for _, group := range a.HostGroups() {
		soundestFirst = append(soundestFirst, group.Names...)
	}
	for _, host := range where(a.Run.Hosts, func(host results.Host) bool { return slices.Contains(soundestFirst[:2], host.Name) }) {
		hosts = append(hosts, targetOf(host))
	}
	if inPods(a.Run) {
		hosts = append(volumeFlags(a.Run), "--node", strings.Join(soundestFirst[:2], ","))
	}
	return Item{What: "Ask whether your application is safe here, also in a failover", Command: "locktrial qualify --for APP " + ui.ShellQuote(hosts...)}
}

// onlyLooked reports whether the run is a check that has looked at its one host.
func (in inquiry) onlyLooked() bool {
	return in.Run.Check != nil && len(in.Run.Hosts) == 1 && in.Run.Hosts[0].FSType != ""
}
