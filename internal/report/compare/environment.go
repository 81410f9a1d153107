package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/results"
)

// environment holds a run's facts, and a host's under its name in the old run.
type environment map[fact]string

type fact struct{ Name, Host string }

func (e environment) addHost(name string, host results.Host) {
	for _, f := range hostinfo.Settings(host) {
		e[fact{f.Name, name}] = f.Value
	}
	for _, option := range hostinfo.StableOptions(host) {
		key, value, hasValue := strings.Cut(option, "=")
		if !hasValue {
			value = "set"
		}
		e[fact{"mount option " + key, name}] = value
	}
}

func environmentChanges(before, after *results.Run, hosts map[string]string) []Change {
	old, now := environment{}, environment{}
	for _, host := range before.Hosts {
		if i := slices.IndexFunc(after.Hosts, func(h results.Host) bool { return h.Name == hosts[host.Name] }); i >= 0 {
			old.addHost(host.Name, host)
			now.addHost(host.Name, after.Hosts[i])
		}
	}
	old.addRun(before)
	now.addRun(after)
	return differences(old, now)
}

func (e environment) addRun(run *results.Run) {
	var sources []string
	for _, trace := range run.Traces {
		sources = distinct.Append(sources, string(trace.Source))
	}
	slices.Sort(sources)
	e[fact{Name: "hosts"}] = strings.Join(slices.Sorted(slices.Values(run.HostNames())), ", ")
	e[fact{Name: "tracing"}] = strings.Join(sources, ", ")
	e[fact{Name: "locktrial"}] = run.Tool
}

// differences lists the facts that changed, and joins the hosts on which one changed alike.
func differences(old, now environment) (changes []Change) {
	both := maps.Clone(old)
	maps.Copy(both, now)
	for _, key := range slices.SortedFunc(maps.Keys(both), func(a, b fact) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Host, b.Host))
	}) {
		if old[key] == now[key] {
			continue
		}
		change := Change{Weight: Neutral, Kind: Environment, Subject: key.Name, Old: cmp.Or(old[key], "absent"), New: cmp.Or(now[key], "absent")}
		if i := slices.IndexFunc(changes, func(have Change) bool {
			return have.Subject == change.Subject && have.Old == change.Old && have.New == change.New
		}); i >= 0 {
			changes[i].Detail += ", " + key.Host
			continue
		}
		if key.Host != "" {
			change.Detail = "on " + key.Host
		}
		changes = append(changes, change)
	}
	return changes
}
