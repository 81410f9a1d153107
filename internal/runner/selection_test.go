package runner

import (
	"slices"
	"testing"

	"locktrial/probes"
	"locktrial/results"
)

func TestEntries(t *testing.T) {
	partition := []results.FaultKind{results.Partition}
	for name, c := range map[string]struct {
		choice     Selection
		has, lacks []string
	}{
		"the default": {Selection{Bench: Quick}, []string{"ofd.model", "fs.symlink", "sync.fsync", "lockf.lock-unlock"},
			[]string{"flock.held-past-lease", "sync.etcd", "flock.handoff", "fs.loss-noticed"}},
		"thorough and full":    {Selection{Thorough: true, Bench: Full}, []string{"flock.held-past-lease", "sync.etcd"}, []string{"fs.loss-noticed"}},
		"no benchmarks":        {Selection{Bench: Off, Only: []string{"fcntl.*"}}, []string{"fcntl.split"}, []string{"fcntl.ping-pong", "fcntl.held-past-lease", "flock.exclusive"}},
		"both dependencies":    {Selection{Only: []string{"flock.excludes-fcntl"}}, []string{"flock.exclusive", "fcntl.exclusive"}, []string{"ofd.exclusive", "sync.fsync"}},
		"a long one by name":   {Selection{Only: []string{"*.held-past-lease"}}, []string{"flock.held-past-lease"}, nil},
		"a gate is kept":       {Selection{Skip: []string{"fcntl.exclusive", "ofd.*"}}, []string{"fcntl.exclusive"}, []string{"ofd.exclusive"}},
		"for an application":   {Selection{Needed: []string{"fcntl.ranges", "sync.kahadb"}}, []string{"fcntl.exclusive", "sync.kahadb"}, []string{"sync.fsync", "fs.symlink"}},
		"a fault's probes":     {Selection{Faults: partition, Only: []string{"fs.symlink"}}, []string{"fs.loss-noticed", "flock.exclusive"}, []string{"fs.durable-across-host-crash"}},
		"one probe of a fault": {Selection{Faults: partition, Only: []string{"fs.loss-noticed"}}, []string{"flock.takeover-after-partition", "fcntl.exclusive"}, []string{"fs.symlink"}},
	} {
		entries, err := c.choice.Entries()
		if err != nil {
			t.Fatal(err)
		}
		for _, id := range append(c.has, c.lacks...) {
			chosen := slices.ContainsFunc(entries, func(entry probes.Entry) bool { return entry.ID == id })
			if exists := probes.Find(id).Kind != ""; !exists || chosen != slices.Contains(c.has, id) {
				t.Errorf("%s: %s exists: %t, was chosen: %t", name, id, exists, chosen)
			}
		}
	}
}
