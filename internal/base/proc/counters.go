package proc

import (
	"fmt"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// LockRequests returns how many lock requests the kernel has sent to a mount's server, for all programs.
// Only NFSv4 and SMB 2 and later count them: those of NFSv3 go by NLM, which mountstats leaves out.
func LockRequests(mount *mountinfo.Info) (sent int64, counted bool) {
	switch mount.FSType {
	case "nfs4":
		return nfsLocks(Text(MountStatsPath), mount.Mountpoint)
	case "cifs", "smb3":
		return smbLocks(Text("/proc/fs/cifs/Stats"), mount.Source)
	}
	return 0, false
}

func nfsLocks(mountstats, mountPoint string) (sent int64, counted bool) {
	stats, _ := NFSStats(mountstats, mountPoint)
	_, after, _ := strings.Cut(stats, " LOCK:")
	_, err := fmt.Sscanf(after, "%d", &sent)
	return sent, err == nil
}

// smbLocks adds up the connections to a share, since nothing tells which of them a mount uses.
func smbLocks(stats, source string) (sent int64, counted bool) {
	path, ours := strings.ToLower(strings.ReplaceAll(source, "/", `\`))+`\`, false
	for line := range strings.Lines(stats) {
		var locks int64
		if _, share, begins := strings.Cut(line, `) \\`); begins {
			share, _, _ = strings.Cut(strings.TrimSuffix(share, "\n"), "\t")
			ours = strings.HasPrefix(path, `\\`+strings.ToLower(share)+`\`)
		} else if _, err := fmt.Sscanf(line, "Locks: %d total", &locks); err == nil && ours {
			sent, counted = sent+locks, true
		}
	}
	return sent, counted
}
