package proc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/results"
)

// Mounts returns the mount table.
func Mounts() ([]*mountinfo.Info, error) { return mountinfo.GetMounts(nil) }

// MountOf returns the topmost mount that holds a clean, absolute path with no symlinks in it.
func MountOf(mounts []*mountinfo.Info, path string) *mountinfo.Info {
	var best *mountinfo.Info
	for _, mount := range mounts {
		holds := strings.HasPrefix(path+"/", strings.TrimSuffix(mount.Mountpoint, "/")+"/")
		if holds && (best == nil || len(mount.Mountpoint) >= len(best.Mountpoint)) {
			best = mount
		}
	}
	return best
}

// MountFacts returns the facts of the machine and of one of its mounts.
func MountFacts(mount *mountinfo.Info) results.Host {
	host := MachineFacts()
	host.MountPoint, host.FSType, host.MountInstance = mount.Mountpoint, mount.FSType, instance(mount)
	host.Source, host.Options = ui.MaskSource(mount.Source), MountOptions(mount)
	if mount.FSType == "nfs4" {
		stats := Text(MountStatsPath)
		host.Lease, host.Server = lease(stats, mount.Mountpoint), serverSoftware(stats, mount.Mountpoint)
		host.RecoverLostLocks = Text("/sys/module/nfs/parameters/recover_lost_locks") == "Y"
		host.NFSClientName = host.Hostname
		identifier := strings.TrimPrefix(Text("/sys/fs/nfs/net/nfs_client/identifier"), "(null)")
		if unique := cmp.Or(identifier, Text("/sys/module/nfs/parameters/nfs4_unique_id")); unique != "" {
			host.NFSClientName = unique + "/" + host.Hostname
		}
	}
	return host
}

// FactsOf returns those of a host's facts that its mount table shows.
func FactsOf(mount *mountinfo.Info) results.Host {
	return results.Host{FSType: mount.FSType, Source: mount.Source, Options: MountOptions(mount)}
}

// MountOptions returns a mount's effective options, without secrets.
func MountOptions(mount *mountinfo.Info) []string {
	options := []string{}
	for option := range strings.SplitSeq(mount.Options+","+mount.VFSOptions, ",") {
		// OCFS2 prints an empty option after localflocks.
		if option = ui.MaskOption(option); option != "" {
			options = distinct.Append(options, option)
		}
	}
	return options
}

// lease finds a mount's lease_time in the text of mountstats, or returns 0.
func lease(mountstats, mountPoint string) time.Duration {
	stats, _ := NFSStats(mountstats, mountPoint)
	_, after, _ := strings.Cut(stats, "lease_time=")
	var seconds int
	_, _ = fmt.Sscanf(after, "%d", &seconds)
	return time.Duration(seconds) * time.Second
}

// serverSoftware returns what an NFSv4.1 server calls itself, if it says (RFC 8881, section 18.35).
func serverSoftware(mountstats, mountPoint string) string {
	stats, _ := NFSStats(mountstats, mountPoint)
	_, after, _ := strings.Cut(stats, "impl_id:\tname='")
	name, _, _ := strings.Cut(after, "',domain=")
	return name
}

// MountByID returns the mount with the given id, or nil.
func MountByID(mounts []*mountinfo.Info, id int) *mountinfo.Info {
	if i := slices.IndexFunc(mounts, func(mount *mountinfo.Info) bool { return mount.ID == id }); i >= 0 {
		return mounts[i]
	}
	return nil
}

// MountStatsPath is the file of each NFS mount's settings and counters.
const MountStatsPath = "/proc/self/mountstats"

// NFSStats cuts one NFS mount's part out of that file's text. The procfs library leaves out the lease,
// and gives up on the whole file if any mount has fields that it does not know.
func NFSStats(mountstats, mountPoint string) (part string, found bool) {
	escaped := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(mountPoint)
	at := strings.LastIndex(mountstats, " mounted on "+escaped+" with fstype nfs") // the last mount hides the others
	if at < 0 {
		return "", false
	}
	part, _, _ = strings.Cut(mountstats[at:], "\ndevice ")
	return part, true
}
