package proc

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/results"
)

const bootIDFile = "/proc/sys/kernel/random/boot_id"

// MachineFacts returns the facts that do not depend on a mount.
func MachineFacts() results.Host {
	var names unix.Utsname
	_ = unix.Uname(&names) // it fails only for a bad pointer
	host := results.Host{
		Hostname: unix.ByteSliceToString(names.Nodename[:]),
		Kernel:   unix.ByteSliceToString(names.Release[:]),
		Arch:     runtime.GOARCH,
		Machine:  machineKind(),
	}
	if mounts, err := Mounts(); err == nil && bootIDIsTheKernels(mounts) {
		host.BootID = Text(bootIDFile)
	}
	return host
}

// Clock reads one of the clocks of clock_gettime(2).
func Clock(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now) // it fails only for an unknown clock
	return time.Duration(now.Nano())
}

// bootIDIsTheKernels is false if a container runtime, such as LXC, has mounted a file over boot_id.
func bootIDIsTheKernels(mounts []*mountinfo.Info) bool {
	mount := MountOf(mounts, bootIDFile)
	return mount != nil && mount.FSType == "proc" && mount.Mountpoint == strings.TrimSuffix("/proc"+mount.Root, "/")
}

func machineKind() string {
	vendor, product := Text("/sys/class/dmi/id/sys_vendor"), Text("/sys/class/dmi/id/product_name")
	hypervisor := Text("/sys/hypervisor/type")
	// Only x86 has a CPU flag for it. Elsewhere the firmware's names have to do.
	virtual := hypervisor != "" || slices.Contains(strings.Fields(Text("/proc/cpuinfo")), "hypervisor")
	if runtime.GOARCH != "amd64" {
		for _, sign := range []string{"QEMU", "KVM", "Virtual", "VMware", "Google", "Amazon EC2"} {
			virtual = virtual || strings.Contains(vendor+product, sign) && !strings.Contains(product, "metal")
		}
		// A guest that is booted without firmware has only a device tree.
		virtual = virtual || strings.Contains(Text("/proc/device-tree/compatible"), "linux,dummy-virt")
	}
	if !virtual {
		return "bare metal"
	}
	return "virtual (" + cmp.Or(vendor, hypervisor, "unknown hypervisor") + ")"
}

// instance tells a mount from one that replaces it. The kernel gives the next mount the same id and device, but makes
// its entry in sysfs anew, with a higher inode number.
func instance(mount *mountinfo.Info) string {
	device := fmt.Sprintf("%d:%d", mount.Major, mount.Minor)
	entries := []string{"/sys/class/bdi/" + device}
	if mount.Major != 0 { // that entry would be the disk's, which outlasts the mount
		entries, _ = filepath.Glob("/sys/fs/" + mount.FSType + "/*")
	}
	var newest uint64
	for _, entry := range entries {
		var stat unix.Stat_t
		if unix.Stat(entry, &stat) == nil {
			newest = max(newest, stat.Ino)
		}
	}
	return fmt.Sprintf("%d %s %d", mount.ID, device, newest)
}
