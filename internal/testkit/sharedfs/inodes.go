package sharedfs

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// filesystem serves one mount from the share's directory. It uses go-fuse's raw interface, because
// the higher one finds files by name, and does not say which lock owner closes a file.
//
// A FUSE node id is the inode number of the real file, and a file handle is a descriptor of it.
// No reply gives a timeout, so the kernel caches neither names nor attributes.
type filesystem struct {
	fuse.RawFileSystem
	mount *Mount

	mu     sync.Mutex
	inodes map[uint64]*inode
	// lastRead is for a flaw.
	lastRead sync.Map
}

// inode is a file that the kernel knows. Its O_PATH descriptor follows it through renames and removal.
type inode struct {
	fd      int
	lookups uint64
}

func newFilesystem(m *Mount) (*filesystem, error) {
	root, err := unix.Open(m.share.Dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	inodes := map[uint64]*inode{fuse.FUSE_ROOT_ID: {fd: root, lookups: 1}}
	return &filesystem{RawFileSystem: fuse.NewDefaultRawFileSystem(), mount: m, inodes: inodes}, err
}

func (f *filesystem) fd(node uint64) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.inodes[node]; known != nil {
		return known.fd
	}
	return -1
}

func procPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

// pathOf returns a file's name in the share.
func (f *filesystem) pathOf(fd int) string {
	target, _ := os.Readlink(procPath(fd))
	return path.Join("/", strings.TrimPrefix(target, f.mount.share.Dir))
}

// answer serves a request about a node, or about a name in it, unless the test has decided otherwise.
func (f *filesystem) answer(op Op, node uint64, name string, serve func(fd int) error) fuse.Status {
	fd := f.fd(node)
	err := f.mount.admit(op, func() string { return path.Join(f.pathOf(fd), name) })
	if errors.Is(err, ErrIgnore) {
		switch op {
		case Remove, Rename, Write, Fallocate, Fsync, Flush, Release, Lock, Unlock, QueryLock, Flock, Funlock:
			return fuse.OK
		}
		return fuse.EIO
	}
	if err == nil {
		err = serve(fd)
	}
	return fuse.ToStatus(err)
}

// remember tells the kernel of the file at a path.
func (f *filesystem) remember(dir int, name string, flags int, out *fuse.EntryOut) error {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return err
	}
	if err := attributes(fd, &out.Attr); err != nil {
		return errors.Join(err, unix.Close(fd))
	}
	out.NodeId = out.Ino
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.inodes[out.NodeId]; known != nil {
		known.lookups++
		return unix.Close(fd)
	}
	f.inodes[out.NodeId] = &inode{fd: fd, lookups: 1}
	return nil
}

func attributes(fd int, out *fuse.Attr) error {
	var stat syscall.Stat_t
	err := syscall.Fstat(fd, &stat)
	out.FromStat(&stat)
	return err
}

func (f *filesystem) Forget(node, lookups uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.inodes[node]; known != nil {
		if known.lookups -= lookups; known.lookups == 0 {
			unix.Close(known.fd)
			delete(f.inodes, node)
		}
	}
}

func (f *filesystem) OnUnmount() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, known := range f.inodes {
		unix.Close(known.fd)
	}
	clear(f.inodes)
}

func (f *filesystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return f.answer(GetAttr, in.NodeId, "", func(fd int) error { return attributes(fd, &out.Attr) })
}

func (f *filesystem) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return f.answer(SetAttr, in.NodeId, "", func(fd int) (err error) {
		uid, setUID := in.GetUID()
		gid, setGID := in.GetGID()
		if setUID || setGID { // the other one is then -1, which chown(2) leaves alone
			err = unix.Fchownat(fd, "", int(int32(uid)), int(int32(gid)), unix.AT_EMPTY_PATH)
		}
		if mode, set := in.GetMode(); set && err == nil {
			err = unix.Chmod(procPath(fd), mode)
		}
		size := f.flawedSetAttr(in, fd)
		if _, set := in.GetSize(); set && err == nil {
			err = unix.Truncate(procPath(fd), int64(size))
		}
		atime, setAtime := in.GetATime()
		mtime, setMtime := in.GetMTime()
		if (setAtime || setMtime) && err == nil { // os.Chtimes leaves a zero time alone
			err = os.Chtimes(procPath(fd), atime, mtime)
		}
		if err != nil {
			return err
		}
		return attributes(fd, &out.Attr)
	})
}

func (f *filesystem) StatFs(_ <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	return f.answer(StatFS, in.NodeId, "", func(fd int) error {
		var stat syscall.Statfs_t
		err := syscall.Fstatfs(fd, &stat)
		out.FromStatfsT(&stat)
		return err
	})
}
