package live

import (
	"context"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/host/holders"
)

// directory narrows a trace to the files under it. The kernel does that for calls and their requests.
type directory struct {
	path  string
	inode uint64
	name  holders.Namer
}

// findDirectory returns nil for a file, and for a directory that is all that this host has of its filesystem.
func findDirectory(ctx context.Context, options Options) (*directory, error) {
	return withOpen(ctx, options.User, options.Path, func(fd int) (*directory, error) {
		var about unix.Statx_t
		err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &about)
		if err != nil || about.Mode&unix.S_IFMT != unix.S_IFDIR {
			return nil, err
		}
		path, err := proc.PathOf(fd)
		if err != nil {
			return nil, err
		}
		found := &directory{path: path, inode: about.Ino, name: holders.NamerOf(options.Mount, path)}
		mounts, err := proc.Mounts()
		showsMore := func(mount *mountinfo.Info) bool {
			_, inside := found.name(mount, mount.Mountpoint)
			return proc.DeviceOf(mount) == proc.DeviceOf(options.Mount) && !inside
		}
		if options.Mount.Root == "/" && !slices.ContainsFunc(mounts, showsMore) {
			return nil, err
		}
		return found, err
	})
}

// lockedFile names the file under the directory on which a process has a lock, by its inode. If /proc does not answer,
// the file may be there.
func (d *directory) lockedFile(inode uint64) (name string, inside bool) {
	held, err := proc.WithTimeout(context.Background(), longestWait, func() (map[proc.Entry]holders.Holder, error) {
		return holders.Holding(d.name)
	})
	for lock, holder := range held {
		if lock.File.Inode == inode {
			return holder.File, true
		}
	}
	return "", err != nil
}

// narrow keeps the waiters whose files are under the directory. A nil directory keeps all.
func (d *directory) narrow(waiters []waiter) []waiter {
	if d == nil {
		return waiters
	}
	return slices.DeleteFunc(waiters, func(w waiter) bool {
		_, inside := d.name(w.mount, w.path)
		return !inside
	})
}
