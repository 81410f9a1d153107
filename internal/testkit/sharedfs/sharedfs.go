// Package sharedfs is a shared filesystem for tests: FUSE mounts of one directory, with one lock
// manager behind them. Each mount stands for one host. Only tests import it.
//
// It caches nothing, and its flock, POSIX and OFD locks are correct across mounts until a test
// breaks them. FUSE sets three limits:
//   - A flock on a directory stays on its mount.
//   - /proc/locks does not show the locks, except those of a mount from MountWithLocalLocks.
//   - A flock or OFD lock becomes free shortly after the last close, not during it.
//
// The test's own process serves the mounts. So it must not use a mount that hangs, and must not
// start a program while it has a file open on a mount or with a mount as the working directory:
// the Go runtime can deadlock between fork and exec. Share.Dir is always safe to use.
package sharedfs

import (
	"io"
	"log"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"locktrial/internal/testkit/needs"
)

// Share is the storage that the mounts have in common.
type Share struct {
	// Dir holds the files. A test can look at them here, whatever the mounts do.
	Dir string
	// A and B are two mounts of Dir.
	A, B *Mount

	tb    testing.TB
	locks *lockManager
	// everLocked has the paths of files, for a flaw.
	everLocked sync.Map
}

// New makes an empty share with two mounts, and removes it when the test ends.
// It skips the test where FUSE is not available.
func New(tb testing.TB) *Share {
	tb.Helper()
	needs.FUSE(tb)
	s := &Share{Dir: publicDir(tb), tb: tb, locks: newLockManager()}
	if err := os.Chmod(s.Dir, os.ModeSticky|0o777); err != nil {
		tb.Fatal(err)
	}
	s.A, s.B = s.Mount(), s.Mount()
	return s
}

// Mount adds another mount.
func (s *Share) Mount() *Mount { return s.mount(true) }

// MountWithLocalLocks adds a mount whose locks stay in the kernel, where the other mounts do not
// see them. NFS does the same with the option nolock.
func (s *Share) MountWithLocalLocks() *Mount { return s.mount(false) }

func (s *Share) mount(shareLocks bool) *Mount {
	s.tb.Helper()
	m := &Mount{Dir: publicDir(s.tb), share: s}
	files, err := newFilesystem(m)
	if err != nil {
		s.tb.Fatal(err)
	}
	server, err := fuse.NewServer(files, m.Dir, &fuse.MountOptions{
		Name: "sharedfs", FsName: s.Dir, DirectMount: true, EnableLocks: shareLocks,
		AllowOther: os.Geteuid() == 0, Options: []string{"default_permissions"},
		DisableXAttrs: true, DisableReadDirPlus: true, ExtraCapabilities: fuse.CAP_DIRECT_IO_ALLOW_MMAP,
		Logger: log.New(io.Discard, "", 0),
	})
	if err != nil {
		s.tb.Fatal(err)
	}
	go server.Serve()
	s.tb.Cleanup(func() {
		m.Kill()
		// A process that was stuck on the mount may not have exited yet. Then root can detach the mount.
		if err := server.Unmount(); err != nil && unix.Unmount(m.Dir, unix.MNT_FORCE|unix.MNT_DETACH) != nil {
			s.tb.Errorf("unmounting %s: %v", m.Dir, err)
		}
	})
	// WaitMount opens a file on the mount. A child that another test forked meanwhile would close it at exec,
	// and wait for this process's answer while this process waits for the exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := server.WaitMount(); err != nil {
		s.tb.Fatal(err)
	}
	return m
}

// publicDir returns a temporary directory that workers of other accounts can reach.
func publicDir(tb testing.TB) string {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	if err == nil {
		err = os.Chmod(filepath.Dir(dir), 0o755)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return dir
}
