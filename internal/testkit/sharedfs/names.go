package sharedfs

import (
	"os"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

func (f *filesystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return f.answer(Lookup, in.NodeId, name, func(dir int) error { return f.remember(dir, name, unix.O_NOFOLLOW, out) })
}

// giveTo makes the caller the owner of a new file. Only root's mounts have callers of other accounts.
func giveTo(caller fuse.Caller, dir int, name string) error {
	if int(caller.Uid) == os.Geteuid() {
		return nil
	}
	return unix.Fchownat(dir, name, int(caller.Uid), int(caller.Gid), unix.AT_SYMLINK_NOFOLLOW)
}

func (f *filesystem) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.answer(Mkdir, in.NodeId, name, func(dir int) error {
		if err := f.defects().makeName(f.defects().MkdirGap, dir, name, func() error { return unix.Mkdirat(dir, name, in.Mode) }); err != nil {
			return err
		}
		// The caller's umask is in the mode already, and this process's must not count.
		if err := unix.Fchmodat(dir, name, in.Mode&0o7777, 0); err != nil {
			return err
		}
		if err := giveTo(in.Caller, dir, name); err != nil {
			return err
		}
		return f.remember(dir, name, unix.O_NOFOLLOW, out)
	})
}

func (f *filesystem) Symlink(_ <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return f.answer(Link, in.NodeId, name, func(dir int) error {
		gap := map[Flaw]time.Duration{SymlinkHasGap: flawGap}[f.defects().Flaw]
		if err := f.defects().makeName(gap, dir, name, func() error { return unix.Symlinkat(target, dir, name) }); err != nil {
			return err
		}
		if err := giveTo(in.Caller, dir, name); err != nil {
			return err
		}
		return f.remember(dir, name, unix.O_NOFOLLOW, out)
	})
}

func (f *filesystem) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.answer(Link, in.NodeId, name, func(dir int) error {
		link := func() error {
			return unix.Linkat(unix.AT_FDCWD, procPath(f.fd(in.Oldnodeid)), dir, name, unix.AT_SYMLINK_FOLLOW)
		}
		if err := f.defects().makeName(f.defects().LinkGap, dir, name, link); err != nil {
			return err
		}
		return f.remember(dir, name, unix.O_NOFOLLOW, out)
	})
}

func (f *filesystem) Readlink(_ <-chan struct{}, in *fuse.InHeader) (target []byte, status fuse.Status) {
	status = f.answer(Readlink, in.NodeId, "", func(fd int) error {
		buffer := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(fd, "", buffer)
		target = buffer[:max(n, 0)]
		return err
	})
	return target, status
}

func (f *filesystem) Unlink(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return f.answer(Remove, in.NodeId, name, func(dir int) error { return unix.Unlinkat(dir, name, 0) })
}

func (f *filesystem) Rmdir(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return f.answer(Remove, in.NodeId, name, func(dir int) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
}

func (f *filesystem) Rename(_ <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	return f.answer(Rename, in.NodeId, from, func(dir int) error {
		rename := func() error { return unix.Renameat2(dir, from, f.fd(in.Newdir), to, uint(in.Flags)) }
		if in.Flags&unix.RENAME_NOREPLACE == 0 {
			if f.defects().has(RenameOfMissingWins) {
				sleep(flawGap)
				_ = rename() // the kernel has just found the source
				return nil
			}
			return rename()
		}
		return f.defects().makeName(f.defects().RenameGap, f.fd(in.Newdir), to, rename)
	})
}

func (f *filesystem) OpenDir(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	status := f.Open(cancel, in, out)
	out.OpenFlags = 0
	return status
}

func (f *filesystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return f.answer(ReadDir, in.NodeId, "", func(int) error {
		if _, err := unix.Seek(int(in.Fh), int64(in.Offset), unix.SEEK_SET); err != nil {
			return err
		}
		buffer := make([]byte, in.Size)
		n, err := unix.Getdents(int(in.Fh), buffer)
		for rest := buffer[:max(n, 0)]; len(rest) > 0; {
			var entry fuse.DirEntry
			if rest = rest[entry.Parse(rest):]; !out.AddDirEntry(entry) {
				break
			}
		}
		return err
	})
}

func (f *filesystem) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return f.Fsync(cancel, in)
}

func (f *filesystem) ReleaseDir(in *fuse.ReleaseIn) { unix.Close(int(in.Fh)) }
