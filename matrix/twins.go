package matrix

import (
	"slices"
	"sync"

	"locktrial/internal/base/distinct"
	"locktrial/internal/fault"
	"locktrial/results"
)

// twins has, for a fault probe's id, the probes that make the same claim under other faults.
var twins = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for _, f := range fault.All() {
		for _, probe := range f.Probes {
			if probe.Twin == "" {
				continue
			}
			ids, of := probe.IDs()
			for i, id := range ids {
				all[of[i]] = append(all[of[i]], id)
			}
		}
	}
	return all
})

// needsIn returns what the rule needs, with the twins whose fault the run tried. So such a fault counts
// in every profile, a user's own too, and a run without it lacks nothing.
func (r Rule) needsIn(run *results.Run) []string {
	ids := slices.Clone(r.Needs)
	for _, id := range r.Needs {
		for _, twin := range twins()[id] {
			if attempted(run, faultOf(twin)) {
				ids = distinct.Append(ids, twin)
			}
		}
	}
	return ids
}

// replaced reports whether the run tried a fault that stands for this one.
func replaced(run *results.Run, kind results.FaultKind) bool {
	return slices.ContainsFunc(fault.All(), func(f fault.Fault) bool { return f.StandsFor == kind && attempted(run, f.Kind) })
}
