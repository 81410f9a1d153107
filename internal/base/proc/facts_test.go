package proc

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/moby/sys/mountinfo"
)

func TestOptionsAreWholeAndHoldNoSecret(t *testing.T) {
	got := MountOptions(&mountinfo.Info{Options: "rw,relatime", VFSOptions: "rw,localflocks,,password=hunter2,vers=3"})
	if diff := cmp.Diff([]string{"rw", "relatime", "localflocks", "password=REDACTED", "vers=3"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLeaseBelongsToItsMount(t *testing.T) {
	const mountstats = `device proc mounted on /proc with fstype proc
device filer:/a mounted on /mnt/my\040store with fstype nfs4 statvers=1.1
	nfsv4:	bm0=0xfdffbfff,sessions,pnfs=not configured,lease_time=90,lease_expired=0
device other:/b mounted on /mnt/my with fstype nfs4 statvers=1.1
	nfsv4:	bm0=0xfdffbfff,lease_time=30,lease_expired=0`
	for point, want := range map[string]time.Duration{"/mnt/my store": 90 * time.Second, "/mnt/my": 30 * time.Second, "/proc": 0} {
		if got := lease(mountstats, point); got != want {
			t.Errorf("%s: got %s, want %s", point, got, want)
		}
	}
}

func TestABootIDThatIsMountedOverProvesNothing(t *testing.T) {
	proc := &mountinfo.Info{Mountpoint: "/proc", Root: "/", FSType: "proc"}
	for name, c := range map[string]struct {
		over *mountinfo.Info
		want bool
	}{
		"Docker's read-only /proc/sys": {&mountinfo.Info{Mountpoint: "/proc/sys", Root: "/sys", FSType: "proc"}, true},
		"a neighbour":                  {&mountinfo.Info{Mountpoint: "/proc/sys/kern", Root: "/", FSType: "tmpfs"}, true},
		"LXC's own id":                 {&mountinfo.Info{Mountpoint: bootIDFile, Root: "/.lxc-boot-id", FSType: "tmpfs"}, false},
		"a random uuid":                {&mountinfo.Info{Mountpoint: bootIDFile, Root: "/sys/kernel/random/uuid", FSType: "proc"}, false},
	} {
		if got := bootIDIsTheKernels([]*mountinfo.Info{proc, c.over}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestMountByName(t *testing.T) {
	mounts := []*mountinfo.Info{{ID: 1, Mountpoint: "/"}, {ID: 2, Mountpoint: "/mnt/a"}, {ID: 3, Mountpoint: "/mnt/a"}, {ID: 4, Mountpoint: "/mnt"}}
	for path, want := range map[string]int{"/": 1, "/etc": 1, "/mnt/a": 3, "/mnt/a/b": 3, "/mnt/ab": 4} {
		if got := MountOf(mounts, path).ID; got != want {
			t.Errorf("%s: got mount %d, want %d", path, got, want)
		}
	}
}
