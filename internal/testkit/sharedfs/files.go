package sharedfs

import (
	"errors"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

func (f *filesystem) defects() *dice { return &f.mount.share.locks.defects }

// realFlags returns the flags with which to open the real file. O_APPEND stays, because the kernel
// does not know how long another mount has made the file.
func realFlags(flags uint32) int {
	return int(flags)&(unix.O_ACCMODE|unix.O_APPEND|unix.O_TRUNC) | unix.O_CLOEXEC
}

func (f *filesystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return f.answer(Open, in.NodeId, "", func(fd int) error {
		opened, err := unix.Open(procPath(fd), realFlags(in.Flags), 0)
		out.Fh, out.OpenFlags = uint64(opened), fuse.FOPEN_DIRECT_IO
		return err
	})
}

func (f *filesystem) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return f.answer(Create, in.NodeId, name, func(dir int) error {
		opened := -1
		if f.defects().has(LoserReplacesFile) && in.Flags&unix.O_EXCL == 0 {
			sleep(flawGap)
			_ = unix.Unlinkat(dir, name, 0) // it is there only if another host has just made it
		}
		err := f.defects().makeName(f.defects().CreateGap, dir, name, func() (err error) {
			opened, err = unix.Openat(dir, name, realFlags(in.Flags)|unix.O_CREAT|unix.O_EXCL, in.Mode)
			return err
		})
		switch {
		case err == nil && opened >= 0:
			err = errors.Join(unix.Fchmod(opened, in.Mode&0o7777), giveTo(in.Caller, dir, name))
		case err == nil, errors.Is(err, unix.EEXIST) && in.Flags&unix.O_EXCL == 0: // another mount was quicker
			opened, err = unix.Openat(dir, name, realFlags(in.Flags)|unix.O_CREAT, in.Mode)
		}
		if err == nil {
			err = f.remember(unix.AT_FDCWD, procPath(opened), 0, &out.EntryOut)
		}
		if err != nil && opened >= 0 {
			unix.Close(opened)
		}
		out.Fh, out.OpenFlags = uint64(opened), fuse.FOPEN_DIRECT_IO
		return err
	})
}

func (f *filesystem) Read(_ <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	var data []byte
	status := f.answer(Read, in.NodeId, "", func(fd int) error {
		// The kernel names no owner when it fills a mapped page, through whichever handle it has.
		if in.ReadFlags&fuse.READ_LOCKOWNER != 0 && f.mount.share.locks.keepsOut(in.NodeId, in.Fh, in.Offset, uint64(in.Size), false) {
			return unix.EACCES
		}
		n, err := unix.Pread(int(in.Fh), buffer[:in.Size], int64(in.Offset))
		data = f.flawedRead(in, fd, buffer[:max(n, 0)])
		return err
	})
	return fuse.ReadResultData(data), status
}

func (f *filesystem) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	n := len(data)
	status := f.answer(Write, in.NodeId, "", func(fd int) (err error) {
		if d := f.defects(); d.strikes(d.HideWriteEvery) {
			if size, _ := unix.Seek(int(in.Fh), 0, unix.SEEK_END); size > 0 {
				return nil
			}
		}
		if in.WriteFlags&fuse.WRITE_LOCKOWNER != 0 && f.mount.share.locks.keepsOut(in.NodeId, in.Fh, in.Offset, uint64(n), true) {
			return unix.EACCES
		}
		written, offset := f.flawedWrite(in, fd, data)
		if n, err = unix.Pwrite(int(in.Fh), written, int64(offset)); n == len(written) {
			n = len(data)
		}
		return err
	})
	return uint32(max(n, 0)), status
}

func (f *filesystem) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	return f.answer(Fallocate, in.NodeId, "", func(int) error { return unix.Fallocate(int(in.Fh), in.Mode, int64(in.Offset), int64(in.Length)) })
}

// Fsync does not wait for the disk. Every mount sees a write at once, and no test outlives this machine.
func (f *filesystem) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return f.answer(Fsync, in.NodeId, "", func(int) error { return nil })
}

// Flush frees a process's POSIX locks when it closes any descriptor of the file: see fcntl(2).
func (f *filesystem) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	return f.answer(Flush, in.NodeId, "", func(int) error {
		f.mount.share.locks.drop(in.NodeId, func(l lock) bool { return l.owner == owner{f.mount, in.LockOwner} })
		return nil
	})
}

// Release frees the flock and OFD locks of an open file. The kernel sends no unlock for them.
func (f *filesystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	f.answer(Release, in.NodeId, "", func(int) error {
		f.mount.share.locks.drop(in.NodeId, func(l lock) bool { return l.owner.mount == f.mount && l.handle == in.Fh })
		return nil
	})
	unix.Close(int(in.Fh))
}

func (f *filesystem) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	out.Lk.Typ = unix.F_UNLCK
	return f.answer(QueryLock, in.NodeId, "", func(int) error {
		out.Lk = f.mount.share.locks.query(f.wantedLock(in))
		return nil
	})
}

func (f *filesystem) SetLk(interrupted <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return f.setLock(in, false, interrupted)
}

func (f *filesystem) SetLkw(interrupted <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return f.setLock(in, true, interrupted)
}

func (f *filesystem) setLock(in *fuse.LkIn, wait bool, interrupted <-chan struct{}) fuse.Status {
	wanted, op := f.wantedLock(in), Lock
	switch unlock := wanted.Typ == unix.F_UNLCK; {
	case wanted.flock && unlock:
		op = Funlock
	case wanted.flock:
		op = Flock
	case unlock:
		op = Unlock
	}
	return f.answer(op, in.NodeId, "", func(fd int) error {
		if f.defects().has(UnlockedWriteHidden) {
			f.mount.share.everLocked.Store(f.pathOf(fd), true)
		}
		if d := f.defects(); wait && d.Liberties && d.strikes(4) {
			defer time.Sleep(lag / 10)
		}
		return f.mount.share.locks.set(wanted, wait, interrupted)
	})
}

func (f *filesystem) wantedLock(in *fuse.LkIn) lock {
	return lock{FileLock: in.Lk, owner: owner{f.mount, in.Owner}, inode: in.NodeId, handle: in.Fh, flock: in.LkFlags&fuse.FUSE_LK_FLOCK != 0}
}
