package proc

import "strings"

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
