// Package hostfacts reads what a run records about a host and its mount. It reads only /proc and
// /sys, and never the mount itself, which may hang.
package hostfacts

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/internal/proc"
	"locktrial/results"
)

const bootIDFile = "/proc/sys/kernel/random/boot_id"

// Machine returns the facts that do not depend on a mount.
func Machine() results.Host {
	var names unix.Utsname
	_ = unix.Uname(&names) // it fails only for a bad pointer
	host := results.Host{
		Hostname: unix.ByteSliceToString(names.Nodename[:]),
		Kernel:   unix.ByteSliceToString(names.Release[:]),
		Arch:     runtime.GOARCH,
		Machine:  machineKind(),
	}
	if mounts, err := Mounts(); err == nil && bootIDIsTheKernels(mounts) {
		host.BootID = proc.Text(bootIDFile)
	}
	return host
}

// Uptime returns the time since the kernel booted.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // it cannot fail for this clock
	return time.Duration(now.Nano())
}

// bootIDIsTheKernels is false where a container, as under LXC, has mounted an id of its own over it.
func bootIDIsTheKernels(mounts []*mountinfo.Info) bool {
	mount := MountOf(mounts, bootIDFile)
	return mount != nil && mount.FSType == "proc" && mount.Mountpoint == strings.TrimSuffix("/proc"+mount.Root, "/")
}

func machineKind() string {
	vendor, product := proc.Text("/sys/class/dmi/id/sys_vendor"), proc.Text("/sys/class/dmi/id/product_name")
	hypervisor := proc.Text("/sys/hypervisor/type")
	// Only x86 has a CPU flag for it. Elsewhere the firmware's names have to do.
	virtual := hypervisor != "" || slices.Contains(strings.Fields(proc.Text("/proc/cpuinfo")), "hypervisor")
	if runtime.GOARCH != "amd64" {
		for _, sign := range []string{"QEMU", "KVM", "Virtual", "VMware", "Google", "Amazon EC2"} {
			virtual = virtual || strings.Contains(vendor+product, sign) && !strings.Contains(product, "metal")
		}
	}
	if !virtual {
		return "bare metal"
	}
	return "virtual (" + cmp.Or(vendor, hypervisor, "unknown hypervisor") + ")"
}
