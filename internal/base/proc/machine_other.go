//go:build !linux

package proc

import (
	"runtime"

	"locktrial/results"
)

// MachineFacts describes a machine that can only be the coordinator. Its boot id differs from every Linux host's.
func MachineFacts() results.Host {
	return results.Host{Kernel: runtime.GOOS, Arch: runtime.GOARCH, BootID: runtime.GOOS}
}
