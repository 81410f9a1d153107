package activity

import (
	"testing"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/protocol"
)

func TestWhichMountsShowTheStore(t *testing.T) {
	nfs := &mountinfo.Info{
		FSType: "nfs", Source: "nas:/srv/a", Root: "/", Mountpoint: "/mnt", VFSOptions: "addr=192.0.2.1",
	}
	smb := &mountinfo.Info{FSType: "cifs", Source: "//nas/a", Root: "/", Mountpoint: "/mnt"}
	directory, root := protocol.Store{Path: "/mnt/w", Inode: 7001}, protocol.Store{Path: "/mnt", Inode: 2}
	for name, c := range map[string]struct {
		mount       *mountinfo.Info
		store       protocol.Store
		source      string
		found       bool // under the store's inode number
		follow, gap bool
	}{
		"the export again":              {nfs, directory, "nas:/srv/a", true, true, false},
		"the store alone":               {nfs, directory, "nas:/srv/a/w", true, true, false},
		"by its address":                {nfs, directory, "192.0.2.1:/srv/a", true, true, false},
		"by a name that is not known":   {nfs, directory, "alias:/srv/a", true, false, true},
		"by another path":               {nfs, directory, "nas:/a", true, false, true},
		"the root of another export":    {nfs, root, "nas:/srv/ab", true, false, false},
		"a part of the store":           {nfs, directory, "nas:/srv/a/w/journal", false, false, true},
		"beside the store":              {nfs, directory, "nas:/srv/a", false, false, false},
		"inode numbers that may differ": {smb, directory, "//nas/a", false, false, true},
		"another share":                 {smb, directory, "//nas/b", false, false, false},
	} {
		share, call := newShare(c.mount, c.store), bpf.FileCall{Device: 9, Source: c.source}
		follow, gap := false, share.judgeOutside(call)
		if c.found {
			follow, gap = share.judgeInside(call)
		}
		if follow != c.follow || (gap != "") != c.gap {
			t.Errorf("%s: got %t and %q", name, follow, gap)
		}
	}
}
