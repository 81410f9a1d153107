package proc

import (
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Place names a file on its storage, in a way that does not depend on the mount point.
type Place struct {
	// Server is as the mount's source spells it. It is empty if that names none.
	Server string `json:",omitempty"`
	Path   string
}

// PlaceOfSource reads a mount's source, such as server:/export, //server/share or user@id.name=/path.
func PlaceOfSource(source string) Place {
	if share, isSMB := strings.CutPrefix(source, "//"); isSMB {
		server, rest, _ := strings.Cut(share, "/")
		name, rest, _ := strings.Cut(rest, "/")
		return Place{strings.ToLower(server), path.Join("/", strings.ToLower(name), rest)} // SMB ignores their case
	}
	for _, separator := range []string{":/", "=/", ":"} {
		if server, rest, found := strings.Cut(source, separator); found {
			return Place{server, path.Join("/", rest)}
		}
	}
	return Place{Path: path.Join("/", source)}
}

// PlaceOf returns the place of a path on a mount. A bind mount shows its directory as its root, except on NFS, where
// it shows it in its source. A mount of a part of an SMB share can show it in both.
func PlaceOf(mount *mountinfo.Info, file string) Place {
	place, below := PlaceOfSource(mount.Source), path.Join(mount.Root, strings.TrimPrefix(file, mount.Mountpoint))
	if strings.HasPrefix(mount.Source, "//") {
		place.Path = strings.TrimSuffix(place.Path, mount.Root)
	}
	place.Path = path.Join("/", place.Path, below)
	return place
}

// Below returns the path from p down to another place of the same server, if there is one.
func (p Place) Below(other Place) (name string, found bool) {
	if other.Path == p.Path {
		return ".", true
	}
	return strings.CutPrefix(other.Path, strings.TrimSuffix(p.Path, "/")+"/")
}

// IsUsualRoot reports whether a type of filesystem gives this number to every root directory: FUSE, ext4, ZFS, WAFL,
// XFS or Btrfs. Two directories that have it need not be the same.
func IsUsualRoot(inode uint64) bool {
	return slices.Contains([]uint64{1, 2, 4, 34, 64, 96, 128, 256}, inode)
}
