package merge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/setup"
	"locktrial/results"
)

// sameStorage also compares the mount options: an export mounted with nolock is not the storage
// that it is without.
func sameStorage(a, b *results.Run) error {
	for _, fact := range []struct {
		name string
		of   func(results.Host) []string
	}{
		{"filesystem", func(h results.Host) []string { return []string{h.FSType} }},
		{"source", func(h results.Host) []string { return []string{h.Source} }},
		{"mount options", setup.Options},
	} {
		inA, inB := values(a, fact.of), values(b, fact.of)
		if !slices.Equal(inA, inB) {
			return fmt.Errorf("%s %s against %s", fact.name, only(inA, inB), only(inB, inA))
		}
	}
	// Every cluster has a /dev/sdb, so a source that names no server proves little.
	named := func(h results.Host) bool { return strings.Contains(h.Source, ":") || strings.HasPrefix(h.Source, "//") }
	inBoth := func(h results.Host) bool {
		return slices.ContainsFunc(b.Hosts, func(other results.Host) bool {
			return other.Name == h.Name && other.Hostname == h.Hostname && other.MountPoint == h.MountPoint
		})
	}
	if !slices.ContainsFunc(a.Hosts, named) && !slices.ContainsFunc(a.Hosts, inBoth) {
		return errors.New("the source names no server, and they have no host and mount point in common")
	}
	return nil
}

func values(run *results.Run, of func(results.Host) []string) []string {
	var all []string
	for _, host := range run.Hosts {
		all = append(all, of(host)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func only(these, others []string) string {
	own := slices.DeleteFunc(slices.Clone(these), func(value string) bool { return slices.Contains(others, value) })
	return fmt.Sprintf("%q", strings.Join(own, ","))
}
