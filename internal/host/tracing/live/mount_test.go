package live

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFindMountFollowsLinks(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink("/proc/self/status", link); err != nil {
		t.Fatal(err)
	}
	if mount, err := FindMount(t.Context(), nil, link); err != nil || mount.FSType != "proc" {
		t.Errorf("got %+v, %v", mount, err)
	}
}
