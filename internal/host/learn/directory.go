package learn

import (
	"errors"
	"path/filepath"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/protocol"
	"locktrial/results"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// directory is where the program keeps its files.
type directory struct {
	// typed is its absolute path as the user gave it, and real has no symlinks.
	typed, real string
}

func openDirectory(path string) (d directory, err error) {
	if d.typed, err = filepath.Abs(path); err != nil {
		return d, err
	}
	d.real, err = filepath.EvalSymlinks(d.typed)
	return d, err
}

// store describes the directory, which is on the mount.
func (d directory) store(mount *mountinfo.Info) (protocol.Store, error) {
	var own unix.Stat_t
	var filesystem unix.Statfs_t
	err := errors.Join(unix.Stat(d.real, &own), unix.Statfs(d.real, &filesystem))
	store := protocol.Store{Path: d.real, Inode: own.Ino, Magic: uint64(filesystem.Type)}
	// Every mount of a local disk has the same device, and two tmpfs have nothing in common but their source.
	store.OnlyOwn = hostinfo.Local(results.Host{FSType: mount.FSType})
	return store, err
}

// nameAt returns the name of the file that a path leads to, or "" if it is elsewhere.
func (d directory) nameAt(path string) string {
	path, _ = filepath.Abs(path) // without a working directory it is nowhere
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	} else if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(parent, filepath.Base(path))
	}
	return d.relative(path)
}

func (d directory) relative(path string) string {
	for _, root := range []string{d.real, d.typed} {
		if name, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(name) {
			return name
		}
	}
	return ""
}
