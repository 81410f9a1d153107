package hostinfo

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/ui"
	"locktrial/results"
)

// Setting is one named value. An empty value is unknown, or does not apply.
type Setting struct{ Name, Value string }

// Settings returns the same names in the same order for every host. Mount options are in Options.
func Settings(host results.Host) []Setting {
	lease, recovers := "", ""
	if host.Lease != 0 {
		lease = ui.Duration(host.Lease)
	}
	if host.RecoverLostLocks {
		recovers = "on"
	}
	return []Setting{
		{"kernel", host.Kernel},
		{"architecture", host.Arch},
		{"machine", host.Machine},
		{"filesystem", host.FSType},
		{"source", host.Source},
		{"server", host.Server},
		{"uid:gid", fmt.Sprintf("%d:%d", host.UID, host.GID)},
		{"lease", lease},
		{"recover_lost_locks", recovers},
	}
}

// StableOptions returns the mount options, sorted, less those that vary from one mounting to the next.
func StableOptions(host results.Host) []string {
	incidental := []string{"addr", "clientaddr", "mountaddr", "mountport", "port", "hostdata", "slot", "preferred_slot"}
	options := slices.DeleteFunc(slices.Clone(host.Options), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return slices.Contains(incidental, name)
	})
	slices.Sort(options)
	return slices.Compact(options)
}

// SameMount reports whether two hosts mount the same source in the same way.
func SameMount(a, b results.Host) bool {
	return a.FSType == b.FSType && a.Source == b.Source && slices.Equal(StableOptions(a), StableOptions(b))
}
