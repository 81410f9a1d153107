package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol/call"
)

func (w *Worker) directory() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dir
}

// enter changes the worker's directory. It follows symlinks in an absolute path, which the user gave, but not in a
// relative one, so that a planted link cannot lead out of the run's directory.
func (w *Worker) enter(path string) error {
	flags := unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	if !filepath.IsAbs(path) {
		flags |= unix.O_NOFOLLOW
	}
	dir, err := unix.Openat(w.directory(), path, flags, 0)
	if err != nil {
		return err
	}
	w.mu.Lock()
	left := w.dir
	w.dir = dir
	w.mu.Unlock()
	if left != unix.AT_FDCWD {
		_ = unix.Close(left) // nothing was written through it
	}
	return nil
}

func (w *Worker) describeDir() (*call.DirInfo, error) {
	dir := w.directory()
	var stat unix.Stat_t
	if err := unix.Fstat(dir, &stat); err != nil {
		return nil, err
	}
	place := &call.DirInfo{Device: stat.Dev, Inode: stat.Ino, Mode: stat.Mode & 0o7777, Free: -1, UID: os.Geteuid(), GID: os.Getegid(), Umask: w.umask}
	groups, _ := os.Getgroups() // they only help to explain a refusal
	place.Owner, place.Group = int(stat.Uid), int(stat.Gid)
	place.InGroup = place.Group == place.GID || slices.Contains(groups, place.Group)
	var room unix.Statfs_t
	if unix.Fstatfs(dir, &room) == nil {
		place.ReadOnly, place.Magic = room.Flags&unix.ST_RDONLY != 0, uint64(uint32(room.Type))
		if room.Blocks > 0 {
			place.Free = int64(min(float64(room.Bavail)*float64(room.Frsize), 1<<62))
		}
	}
	var err error
	if place.MountID, err = proc.MountID(dir); err == nil {
		place.Path, err = proc.PathOf(dir)
	}
	if err != nil {
		return nil, errors.Join(errLocal, err)
	}
	return place, nil
}

func (w *Worker) stat(r call.Request) (call.Attributes, error) {
	dir, flags := w.directory(), unix.AT_SYMLINK_NOFOLLOW
	if r.Path == "" {
		dir, flags = w.fd(r.File), unix.AT_EMPTY_PATH
	}
	if r.Fresh {
		flags |= unix.AT_STATX_FORCE_SYNC
	}
	var stat unix.Statx_t
	err := retryEINTR(func() error { return unix.Statx(dir, r.Path, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat) })
	if errors.Is(err, unix.ENOSYS) {
		return call.Attributes{}, errors.Join(errLocal, err)
	}
	nanos := func(t unix.StatxTimestamp) int64 { return t.Sec*int64(time.Second) + int64(t.Nsec) }
	attributes := call.Attributes{
		Inode: stat.Ino, Size: int64(stat.Size), Modified: nanos(stat.Mtime),
		Directory: stat.Mode&unix.S_IFMT == unix.S_IFDIR, UID: int(stat.Uid), Mode: uint32(stat.Mode & 0o777),
	}
	if stat.Mask&unix.STATX_BTIME != 0 {
		attributes.Birth = nanos(stat.Btime)
	}
	return attributes, err
}

func (w *Worker) onPath(r call.Request, reply *call.Reply) error {
	dir := w.directory()
	return retryEINTR(func() (err error) {
		switch r.Op {
		case call.Mkdir:
			return unix.Mkdirat(dir, r.Path, r.Mode)
		case call.Rmdir:
			return unix.Unlinkat(dir, r.Path, unix.AT_REMOVEDIR)
		case call.Unlink:
			return unix.Unlinkat(dir, r.Path, 0)
		case call.Rename:
			return unix.Renameat(dir, r.Path, dir, r.To)
		case call.RenameNew:
			return unix.Renameat2(dir, r.Path, dir, r.To, unix.RENAME_NOREPLACE)
		case call.Link:
			return unix.Linkat(dir, r.To, dir, r.Path, 0)
		case call.Symlink:
			return unix.Symlinkat(r.To, dir, r.Path)
		case call.Readlink:
			buffer := make([]byte, unix.PathMax)
			n, err := unix.Readlinkat(dir, r.Path, buffer)
			reply.Data = buffer[:max(n, 0)]
			return err
		case call.Statfs:
			return unix.Statfs(r.Path, new(unix.Statfs_t))
		case call.SetTimes:
			// Explicit times, unlike "now", are for the file's owner only.
			now := unix.NsecToTimespec(time.Now().UnixNano())
			return unix.UtimesNanoAt(dir, r.Path, []unix.Timespec{now, now}, unix.AT_SYMLINK_NOFOLLOW)
		case call.List:
			return withDirectory(dir, r.Path, func(opened *os.File) (err error) {
				reply.Names, err = opened.Readdirnames(0)
				return err
			})
		case call.Inherit:
			return inherit(dir, r.Path)
		case call.RemoveAll:
			return removeAll(dir, r.Path)
		}
		return errors.Join(errLocal, unix.ENOSYS)
	})
}

// watch goes through /proc, since inotify has no call that takes a directory's descriptor.
func (w *Worker) watch(handle call.Handle, path string) error {
	instance, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err := w.keep(handle, instance, err); err != nil {
		return errors.Join(errLocal, err)
	}
	_, err = unix.InotifyAddWatch(instance, fmt.Sprintf("/proc/self/fd/%d/%s", w.directory(), path), unix.IN_CREATE)
	return err
}

func withDirectory(parent int, path string, use func(*os.File) error) error {
	fd, err := openAt(parent, path, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	opened := os.NewFile(uintptr(fd), path)
	return errors.Join(use(opened), opened.Close())
}

// inherit copies the parent's owner and mode to path. It ignores failures: SMB has no modes, and only root can
// change an owner (chown(2)).
func inherit(parent int, path string) error {
	var stat unix.Stat_t
	if err := unix.Fstat(parent, &stat); err != nil {
		return err
	}
	return withDirectory(parent, path, func(opened *os.File) error {
		fd := int(opened.Fd())
		if unix.Fchown(fd, int(stat.Uid), int(stat.Gid)) != nil {
			_ = unix.Fchown(fd, -1, int(stat.Gid))
		}
		_ = unix.Fchmod(fd, stat.Mode&0o7777|0o700)
		return nil
	})
}
