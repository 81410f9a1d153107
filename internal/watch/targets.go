package watch

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/remote"
	"locktrial/internal/ui"
	"locktrial/results"
)

// refuseOddTargets refuses targets that would not show one store from different sides.
func refuseOddTargets(hosts []*remote.Host) error {
	for i, a := range hosts {
		for _, b := range hosts[i+1:] {
			sameKernel := !hostinfo.DifferentKernels(a.Facts(), b.Facts())
			if sameKernel && a.Dir().Device == b.Dir().Device {
				return ui.WithHint(fmt.Errorf("%s and %s are one mount on one kernel, so each would show the other's locks", a.Target, b.Target),
					"name each host once")
			}
			if hasServerInodes(a.Facts()) && hasServerInodes(b.Facts()) && a.Dir().Inode != b.Dir().Inode {
				return ui.WithHint(fmt.Errorf("%s and %s are not the same directory", a.Target, b.Target),
					"name the store's own directory on every host")
			}
		}
		if len(hosts) > 1 && hostinfo.Local(a.Facts()) {
			return ui.WithHint(fmt.Errorf("%s is on %s, a local filesystem", a.Target, a.Facts().FSType),
				"check the path, and that the share is mounted")
		}
	}
	return nil
}

// hasServerInodes holds where a host does not make up inode numbers of its own.
func hasServerInodes(host results.Host) bool {
	_, asked := host.Option("serverino")
	return hostinfo.NFS(host) || hostinfo.Cluster(host) || asked
}

// neighboursOf gives the first target of each kernel the mounts that are no target's.
func neighboursOf(hosts []*remote.Host) map[string]protocol.Neighbours {
	all := map[string]protocol.Neighbours{}
	for i, h := range hosts {
		var found protocol.Neighbours
		for j, other := range hosts {
			if j != i && !hostinfo.DifferentKernels(h.Facts(), other.Facts()) {
				found.Devices, found.OnlyOwn = append(found.Devices, other.Dir().Device), found.OnlyOwn || j < i
			}
		}
		all[h.Target.Name] = found
	}
	return all
}

// store is what a host can say of its target without writing there.
type store struct {
	mount results.Host
	inode uint64
	place proc.Place
}

type hostPair [2]string

func pairOf(a, b string) hostPair { return hostPair{min(a, b), max(a, b)} }

func unmatchedPairs(stores []store) map[hostPair]bool {
	unmatched := map[hostPair]bool{}
	for i, a := range stores {
		for _, b := range stores[i+1:] {
			if !a.isSameAs(b) {
				unmatched[pairOf(a.mount.Name, b.mount.Name)] = true
			}
		}
	}
	return unmatched
}

// isSameAs needs two of the server, the path there and the inode number to agree. Two shares often have one in common.
func (a store) isSameAs(b store) bool {
	isOurs := func(server string) bool { return slices.Contains(hostinfo.Servers(a.mount), server) }
	sameServer := a.place.Server != "" && a.place.Server == b.place.Server ||
		slices.ContainsFunc(hostinfo.Servers(b.mount), isOurs)
	samePath, sameInode := a.place.Path == b.place.Path, a.inode == b.inode
	// NFSv4 counts a path from a root of its own, and NFSv3 from the server's.
	sameEnd := hostinfo.NFSv4(a.mount) != hostinfo.NFSv4(b.mount) &&
		(strings.HasSuffix(a.place.Path, b.place.Path) || strings.HasSuffix(b.place.Path, a.place.Path))
	switch {
	case hostinfo.Cluster(a.mount): // each host has its own name for the disk, and an inode's number is its block
		return sameInode && a.mount.FSType == b.mount.FSType
	case sameServer:
		return samePath || sameInode && sameEnd
	}
	oneLocalSource := !hostinfo.DifferentKernels(a.mount, b.mount) && a.mount.Source == b.mount.Source &&
		strings.HasPrefix(a.mount.Source, "/") && a.mount.Source != "/dev/fuse"
	return samePath && (oneLocalSource || sameInode && !proc.IsUsualRoot(a.inode))
}
