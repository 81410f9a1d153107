package report

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/results"
)

// SameStorage returns an error that says how two runs' storage differs. It also compares the mount options: an export mounted with nolock is not the storage
// that it is without.
func SameStorage(a, b *results.Run) error {
	for _, fact := range []struct {
		name string
		of   func(results.Host) []string
	}{
		{"filesystem", func(h results.Host) []string { return []string{h.FSType} }},
		{"source", func(h results.Host) []string { return []string{h.Source} }},
		{"mount options", hostinfo.StableOptions},
	} {
		inA, inB := storageFacts(a, fact.of), storageFacts(b, fact.of)
		if !slices.Equal(inA, inB) {
			return fmt.Errorf("%s %s against %s", fact.name, only(inA, inB), only(inB, inA))
		}
	}
	inBoth := func(h results.Host) bool {
		port, _ := h.Option("port")
		return slices.ContainsFunc(b.Hosts, func(other results.Host) bool {
			otherPort, _ := other.Option("port")
			return other.Name == h.Name && other.Hostname == h.Hostname && other.MountPoint == h.MountPoint && otherPort == port
		})
	}
	if !slices.ContainsFunc(a.Hosts, namesServer) && !slices.ContainsFunc(a.Hosts, inBoth) {
		return errors.New("the source names no server, and they have no host and mount point in common, with the same port if there is one")
	}
	return nil
}

// namesServer reports whether a mount's source tells one storage from another. Every cluster has a /dev/sdb.
// A tunnel, such as the TLS helper of Amazon EFS, makes every filesystem 127.0.0.1:/, each on a port of its own.
func namesServer(host results.Host) bool {
	server, _, found := strings.Cut(host.Source, ":/")
	if rest, ok := strings.CutPrefix(host.Source, "//"); ok {
		server, _, found = strings.Cut(rest, "/")
	} else if !found {
		server, _, found = strings.Cut(host.Source, ":")
	}
	connected, _ := host.Option("addr")
	return found && !loopback(server) && !loopback(connected)
}

func loopback(server string) bool {
	address, err := netip.ParseAddr(strings.Trim(server, "[]"))
	return server == "localhost" || err == nil && address.IsLoopback()
}

func storageFacts(run *results.Run, of func(results.Host) []string) []string {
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

// StorageName tells the storage of a run from any other. It is empty if only the run's targets can tell.
func StorageName(run *results.Run) string {
	// In a check, hosts that are down or lack the mount are news about one share, and do not make it another.
	if run.Check != nil && len(run.Hosts) > 1 {
		return ""
	}
	name := strings.Join(storageFacts(run, func(h results.Host) []string { return []string{h.Source} }), ", ")
	hosts := storageFacts(run, func(h results.Host) []string { return []string{cmp.Or(h.Node, h.Hostname, h.Name)} })
	if name == "" || slices.ContainsFunc(run.Hosts, namesServer) {
		return name
	}
	return name + " on " + strings.Join(hosts, ", ")
}
