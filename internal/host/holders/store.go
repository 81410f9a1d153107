package holders

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol/inspection"
)

// This file has every call that touches the mount, and so can hang.

// usualNames are the lock files of ActiveMQ, Qpid, Prometheus, Artemis, IBM MQ, Lucene, Kafka and etcd.
// They are looked up by name, as a store is not ours to open and list.
const usualNames = "lock kahadb/lock server.lock serverlock.1 serverlock.2 journal/server.lock journal/serverlock.1 journal/serverlock.2 " +
	"master active standby write.lock index/write.lock .lock member/snap/db"

// store is the target on this host.
type store struct {
	// dir is the store directory, and only is the lock file's name in it when the target is a file.
	dir, only string
	// files holds the lock files that exist, by name. It is nil if the mount did not answer.
	files map[string]uint64
}

// locate follows symlinks, since /proc gives real paths. A lock file may be missing: it may have been deleted.
func locate(path string) (store, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESTALE) {
		dir, name := filepath.Split(strings.TrimRight(path, "/"))
		dir, err = filepath.EvalSymlinks(dir)
		return store{dir: dir, only: name}, err
	}
	if err != nil {
		return store{}, err
	}
	if _, mode, err := stat(resolved); err == nil && mode == unix.S_IFDIR {
		return store{dir: resolved}, nil
	}
	return store{dir: filepath.Dir(resolved), only: filepath.Base(resolved)}, nil
}

// statFiles returns the inodes of the regular files among the names.
func (s store) statFiles(names []string) (map[string]uint64, error) {
	files := map[string]uint64{}
	for _, name := range names {
		path := filepath.Join(s.dir, name)
		// Revalidating the directory makes an NFS client drop cached names that another host has changed.
		_, _, _ = stat(filepath.Dir(path))
		inode, mode, err := stat(path)
		switch {
		case err == nil && (mode == unix.S_IFREG || name == "."):
			files[name] = inode
		case err == nil && name == s.only:
			return nil, fmt.Errorf("%s is neither a regular file nor a directory", path)
		case err != nil && !slices.Contains([]error{unix.ENOENT, unix.ENOTDIR, unix.ESTALE}, err):
			return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
		}
	}
	return files, nil
}

// withStats returns the scan with the inodes of the lock files. It calls stat, and so can hang.
func (c scan) withStats(lockedElsewhere []string) (_ scan, err error) {
	c.files, err = c.statFiles(c.names(lockedElsewhere))
	// An NFSv3 server does not keep a deleted file for those who have it open, so a new lock file
	// often gets the old one's inode number. Only the holder's descriptor tells them apart.
	c.open = slices.Clone(c.open)
	for i, d := range c.open {
		link := fmt.Sprintf("/proc/%d/fd/%d", d.pid, d.fd)
		if len(d.locks) > 0 && c.isLockFile(d.file) {
			_, _, err := stat(link)
			c.open[i].stale = errors.Is(err, unix.ESTALE)
		} else if d.file == (proc.File{}) && d.device == c.device {
			c.open[i].file = c.inodeOf(d, link)
		}
	}
	return c, err
}

// inodeOf stands in for the ino field of fdinfo, which came with Linux 5.14.
func (c scan) inodeOf(d descriptor, link string) proc.File {
	inode, _, err := stat(link)
	// With --user, another account's descriptors are closed to us, and the name has to do.
	if name, _ := filepath.Rel(c.dir, d.path); errors.Is(err, fs.ErrPermission) && !d.deleted {
		inode = c.files[name]
	}
	if inode == 0 {
		return proc.File{}
	}
	return proc.File{Device: c.device, Inode: inode}
}

// stat bypasses the attribute cache (statx(2)). It asks for no timestamps, because NFS would flush the
// application's writes to get them.
func stat(path string) (inode uint64, mode uint32, err error) {
	var fresh unix.Statx_t
	err = unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_NLINK, &fresh)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // before Linux 4.11, or under an old seccomp filter
		var cached unix.Stat_t
		err = unix.Stat(path, &cached)
		return cached.Ino, cached.Mode & unix.S_IFMT, err
	}
	return fresh.Ino, uint32(fresh.Mode) & unix.S_IFMT, err
}

// owner returns what decides whether a standby's account can open a lock file. Like stat, it asks for no timestamps.
func owner(path string) (found unix.Statx_t) {
	_ = unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_UID|unix.STATX_GID|unix.STATX_MODE, &found) // it may have been deleted since
	return found
}

// query asks whether a write lock on the whole file would be refused.
func query(path string) (inspection.Answer, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(uintptr(fd), unix.F_GETLK, &lock); err != nil {
		return "", &fs.PathError{Op: "F_GETLK", Path: path, Err: err}
	}
	if lock.Type == unix.F_UNLCK {
		return inspection.Unlocked, nil
	}
	return inspection.Locked, nil
}
