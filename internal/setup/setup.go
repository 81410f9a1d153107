// Package setup picks out the facts about a host that should be alike between hosts and between runs.
package setup

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/plain"
	"locktrial/results"
)

// Fact is one named value. An empty value is unknown, or does not apply.
type Fact struct{ Name, Value string }

// Facts returns the same names in the same order for every host. Mount options are in Options.
func Facts(host results.Host) []Fact {
	lease, recovers := "", ""
	if host.Lease != 0 {
		lease = plain.Duration(host.Lease)
	}
	if host.RecoverLostLocks {
		recovers = "on"
	}
	return []Fact{
		{"kernel", host.Kernel},
		{"architecture", host.Arch},
		{"machine", host.Machine},
		{"filesystem", host.FSType},
		{"source", host.Source},
		{"uid:gid", fmt.Sprintf("%d:%d", host.UID, host.GID)},
		{"lease", lease},
		{"recover_lost_locks", recovers},
	}
}

// Options returns the mount options, sorted, less those that vary from one mounting to the next.
func Options(host results.Host) []string {
	incidental := []string{"addr", "clientaddr", "mountaddr", "mountport", "port", "hostdata", "slot", "preferred_slot"}
	options := slices.DeleteFunc(slices.Clone(host.Options), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return slices.Contains(incidental, name)
	})
	slices.Sort(options)
	return slices.Compact(options)
}
