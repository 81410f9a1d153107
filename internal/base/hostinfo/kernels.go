package hostinfo

import (
	"fmt"
	"slices"

	"locktrial/results"
)

// DifferentKernels reports whether two hosts provably run different kernels.
func DifferentKernels(a, b results.Host) bool {
	return a.BootID != "" && b.BootID != "" && a.BootID != b.BootID
}

// SMBWithLocalFlock holds for an SMB client from before Linux 5.5, which does not send flock to the server (flock(2)).
func SMBWithLocalFlock(host results.Host) bool {
	var release [2]int
	_, err := fmt.Sscanf(host.Kernel, "%d.%d", &release[0], &release[1])
	return SMB(host) && err == nil && slices.Compare(release[:], []int{5, 5}) < 0
}
