package compare

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"locktrial/internal/setup"
	"locktrial/results"
)

// environment holds a run's facts, and a host's under its name in the old run.
type environment map[fact]string

type fact struct{ Name, Host string }

func (e environment) addHost(name string, host results.Host) {
	for _, f := range setup.Facts(host) {
		e[fact{f.Name, name}] = f.Value
	}
	for _, option := range setup.Options(host) {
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
	for _, side := range []struct {
		environment
		run *results.Run
	}{{old, before}, {now, after}} {
		var names, sources []string
		for _, host := range side.run.Hosts {
			names = append(names, host.Name)
		}
		for _, trace := range side.run.Traces {
			sources = append(sources, string(trace.Source))
		}
		slices.Sort(names)
		slices.Sort(sources)
		side.environment[fact{Name: "hosts"}] = strings.Join(names, ", ")
		side.environment[fact{Name: "tracing"}] = strings.Join(slices.Compact(sources), ", ")
		side.environment[fact{Name: "locktrial"}] = side.run.Tool
	}
	var found differences
	cmp.Equal(old, now, cmp.Reporter(&found))
	return found.changes
}

// differences is a cmp.Reporter that joins the hosts on which a fact changed alike.
type differences struct {
	path    cmp.Path
	changes []Change
}

func (d *differences) PushStep(step cmp.PathStep) { d.path = append(d.path, step) }
func (d *differences) PopStep()                   { d.path = d.path[:len(d.path)-1] }

func (d *differences) Report(result cmp.Result) {
	entry, ok := d.path.Last().(cmp.MapIndex)
	if !ok || result.Equal() {
		return
	}
	text := func(value reflect.Value) string {
		if !value.IsValid() || value.String() == "" {
			return "absent"
		}
		return value.String()
	}
	key, _ := reflect.TypeAssert[fact](entry.Key())
	old, now := entry.Values()
	change := Change{Weight: Neutral, Kind: Environment, Subject: key.Name, Old: text(old), New: text(now)}
	for i, have := range d.changes {
		if have.Subject == change.Subject && have.Old == change.Old && have.New == change.New {
			d.changes[i].Detail += ", " + key.Host
			return
		}
	}
	if key.Host != "" {
		change.Detail = "on " + key.Host
	}
	d.changes = append(d.changes, change)
}
