package live

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/moby/sys/mountinfo"
)

func TestFindMountFollowsLinks(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink("/proc/self/status", link); err != nil {
		t.Fatal(err)
	}
	if mount, err := FindMount(t.Context(), link); err != nil || mount.FSType != "proc" {
		t.Errorf("got %+v, %v", mount, err)
	}
}

func TestMountByName(t *testing.T) {
	mounts := []*mountinfo.Info{{ID: 1, Mountpoint: "/"}, {ID: 2, Mountpoint: "/mnt/a"}, {ID: 3, Mountpoint: "/mnt/a"}, {ID: 4, Mountpoint: "/mnt"}}
	for path, want := range map[string]int{"/": 1, "/etc": 1, "/mnt/a": 3, "/mnt/a/b": 3, "/mnt/ab": 4} {
		if got := mountByName(mounts, path).ID; got != want {
			t.Errorf("%s: got mount %d, want %d", path, got, want)
		}
	}
}
