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

// Release reads the first two numbers of a kernel's version.
func Release(version string) (release [2]int, sound bool) {
	_, err := fmt.Sscanf(version, "%d.%d", &release[0], &release[1])
	return release, err == nil
}

// KernelBefore holds if the host's kernel is known to be older than a release.
func KernelBefore(host results.Host, release [2]int) bool {
	own, known := Release(host.Kernel)
	return known && slices.Compare(own[:], release[:]) < 0
}

// SMBWithLocalFlock holds for an SMB client from before Linux 5.5, which does not send flock to the server (flock(2)).
func SMBWithLocalFlock(host results.Host) bool { return SMB(host) && KernelBefore(host, [2]int{5, 5}) }
