package matrix

import (
	"fmt"
	"slices"
	"strings"

	"locktrial/results"
)

// hostTest picks hosts by their facts.
type hostTest func(results.Host) bool

func onType(types ...string) hostTest {
	return func(host results.Host) bool { return slices.Contains(types, host.FSType) }
}

func isNFS(host results.Host) bool     { return onType("nfs", "nfs4")(host) }
func isSMB(host results.Host) bool     { return onType("cifs", "smb3")(host) }
func isCluster(host results.Host) bool { return onType("gfs2", "ocfs2")(host) }

func isFUSE(host results.Host) bool {
	return strings.HasPrefix(host.FSType, "fuse") || host.FSType == "virtiofs"
}

func isLocal(host results.Host) bool {
	return onType("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "ramfs", "rootfs", "overlay", "vfat")(host)
}

func isNFSv4(host results.Host) bool {
	version, _ := host.Option("vers")
	return host.FSType == "nfs4" || host.FSType == "nfs" && strings.HasPrefix(version, "4")
}

func isNFSv3(host results.Host) bool { return isNFS(host) && !isNFSv4(host) }

// with narrows the test to mounts that have one of the options.
func (test hostTest) with(options ...string) hostTest {
	return func(host results.Host) bool {
		return test(host) && slices.ContainsFunc(options, func(option string) bool { return slices.Contains(host.Options, option) })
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
	return slices.DeleteFunc(slices.Clone(ours), func(our string) bool {
		return !slices.ContainsFunc(theirs, func(their string) bool { return contrary(our, their) })
	})
}

// Conflicts says where two of the applications want contrary mount options.
func (p *Profiles) Conflicts(applications []string) []string {
	chosen := slices.DeleteFunc(slices.Clone(p.all), func(profile Profile) bool { return !slices.Contains(applications, profile.Name) })
	var conflicts []string
	for i, a := range chosen {
		for _, b := range chosen[i+1:] {
			if ofA := clashes(a.NFSOptions, b.NFSOptions); len(ofA) > 0 {
				conflicts = append(conflicts, fmt.Sprintf("On NFS %s wants %s, but %s wants %s: give each a mount of its own.",
					a.Name, list(ofA), b.Name, list(clashes(b.NFSOptions, a.NFSOptions))))
			}
		}
	}
	return conflicts
}

// notes returns what stands beside the grades on this storage.
func (p *Profile) notes(run *results.Run) []string {
	var notes []string
	for _, note := range p.Notes {
		if len(note.On) == 0 || slices.ContainsFunc(run.Hosts, onType(note.On...)) {
			notes = append(notes, note.Text)
		}
	}
	for _, host := range run.Hosts {
		if wanted := clashes(p.NFSOptions, host.Options); isNFS(host) && len(wanted) > 0 {
			notes = appendNew(notes, fmt.Sprintf("The vendor asks for %s, but the mount has %s.", list(wanted), list(clashes(host.Options, wanted))))
		}
	}
	return notes
}
