//go:build !linux

package proc

import (
	"runtime"

	"github.com/moby/sys/mountinfo"

	"locktrial/results"
)

// MachineFacts describes a machine that can only be the coordinator. Its boot id differs from every Linux host's.
func MachineFacts() results.Host {
	return results.Host{Kernel: runtime.GOOS, Arch: runtime.GOARCH, BootID: runtime.GOOS}
}

// instance is empty, since only a Linux host is ever a target.
func instance(*mountinfo.Info) string { return "" }
