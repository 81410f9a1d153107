package matrix

import (
	"slices"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/results"
)

// hostTest picks hosts by their facts.
type hostTest func(results.Host) bool

// The kinds of storage.
var (
	nfs, nfs3, nfs4, smb          hostTest = hostinfo.NFS, hostinfo.NFSv3, hostinfo.NFSv4, hostinfo.SMB
	cluster, fuse, gluster, moose hostTest = hostinfo.Cluster, hostinfo.FUSE, hostinfo.GlusterFS, hostinfo.MooseFS
)

// with narrows the test to mounts that have one of the options.
func (test hostTest) with(options ...string) hostTest {
	return func(host results.Host) bool {
		return test(host) && slices.ContainsFunc(options, among(host.Options))
	}
}

func hostsWhere(run *results.Run, test hostTest) []string {
	var names []string
	for _, host := range run.Hosts {
		if test(host) {
			names = append(names, host.Name)
		}
	}
	return names
}

// contrary reports whether one NFS mount cannot have both options.
func contrary(a, b string) bool {
	opposites := [][2]string{{"hard", "soft"}, {"hard", "softerr"}, {"async", "sync"}, {"async", "noac"}, {"ac", "noac"}, {"cto", "nocto"}}
	nameA, valueA, _ := strings.Cut(a, "=")
	nameB, valueB, _ := strings.Cut(b, "=")
	return nameA == nameB && valueA != valueB || slices.Contains(opposites, [2]string{a, b}) || slices.Contains(opposites, [2]string{b, a})
}

// clashes returns the options of ours that are contrary to one of theirs.
func clashes(ours, theirs []string) []string {
	return where(ours, func(our string) bool {
		return slices.ContainsFunc(theirs, func(their string) bool { return contrary(our, their) })
	})
}
