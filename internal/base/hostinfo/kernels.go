package hostinfo

import "locktrial/results"

// DifferentKernels reports whether two hosts provably run different kernels.
func DifferentKernels(a, b results.Host) bool {
	return a.BootID != "" && b.BootID != "" && a.BootID != b.BootID
}
