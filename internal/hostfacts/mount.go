package hostfacts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/proc"
	"locktrial/internal/secret"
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

// OnMount returns the facts of the machine and of one of its mounts.
func OnMount(mount *mountinfo.Info) results.Host {
	host := Machine()
	host.MountPoint, host.FSType = mount.Mountpoint, mount.FSType
	host.Source, host.Options = secret.FromSource(mount.Source), Options(mount)
	if mount.FSType == "nfs4" {
		host.Lease = lease(proc.Text(proc.MountStatsPath), mount.Mountpoint)
		host.RecoverLostLocks = proc.Text("/sys/module/nfs/parameters/recover_lost_locks") == "Y"
		host.NFSClientName = host.Hostname
		identifier := strings.TrimPrefix(proc.Text("/sys/fs/nfs/net/nfs_client/identifier"), "(null)")
		if unique := cmp.Or(identifier, proc.Text("/sys/module/nfs/parameters/nfs4_unique_id")); unique != "" {
			host.NFSClientName = unique + "/" + host.Hostname
		}
	}
	return host
}

// Options returns a mount's effective options, without secrets.
func Options(mount *mountinfo.Info) []string {
	options := []string{}
	for option := range strings.SplitSeq(mount.Options+","+mount.VFSOptions, ",") {
		// OCFS2 prints an empty option after localflocks.
		if option = secret.FromOption(option); option != "" && !slices.Contains(options, option) {
			options = append(options, option)
		}
	}
	return options
}

// lease finds a mount's lease_time in the text of mountstats, or returns 0.
func lease(mountstats, mountPoint string) time.Duration {
	stats, _ := proc.NFSStats(mountstats, mountPoint)
	_, after, _ := strings.Cut(stats, "lease_time=")
	var seconds int
	_, _ = fmt.Sscanf(after, "%d", &seconds)
	return time.Duration(seconds) * time.Second
}
