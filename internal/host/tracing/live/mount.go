package live

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/host/account"
)

// longestWait bounds each wait for the mount, since a hung one is a good reason to trace.
const longestWait = 2 * time.Second

// withOpen calls use with an O_PATH descriptor of path, and gives up after longestWait.
func withOpen[T any](ctx context.Context, user *account.Identity, path string, use func(fd int) (T, error)) (T, error) {
	return account.OnMount(ctx, user, longestWait, func() (none T, err error) {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|unix.O_DIRECTORY, 0) // O_DIRECTORY sets off an automount
		if errors.Is(err, unix.ENOTDIR) {
			fd, err = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		}
		if err != nil {
			return none, err
		}
		defer unix.Close(fd)
		return use(fd)
	})
}

// FindMount returns the mount that holds path. If the server does not answer, it matches by name.
func FindMount(ctx context.Context, user *account.Identity, path string) (*mountinfo.Info, error) {
	id, openErr := withOpen(ctx, user, path, func(fd int) (int, error) {
		// Another goroutine is still root. Before Linux 5.14, a thread that has become the user may not read our fdinfo.
		return proc.WithTimeout(ctx, longestWait, func() (int, error) { return proc.MountID(fd) })
	})
	unreachable := slices.ContainsFunc([]error{proc.ErrHung, unix.EIO, unix.ESTALE, unix.EHOSTDOWN, unix.ETIMEDOUT, unix.ENOTCONN},
		func(sign error) bool { return errors.Is(openErr, sign) })
	if openErr != nil && !unreachable {
		return nil, fmt.Errorf("%s: %w", path, openErr)
	}
	mounts, err := proc.Mounts()
	if err != nil {
		return nil, err
	}
	found := proc.MountByID(mounts, id)
	if unreachable {
		absolute, err := proc.Absolute(path)
		if err != nil {
			return nil, err
		}
		found = proc.MountOf(mounts, filepath.Clean(absolute))
	}
	if found == nil {
		return nil, fmt.Errorf("%s: its mount is not in /proc/self/mountinfo", path)
	}
	return found, nil
}

// sendStatfs makes the mount send a request. From it the tracer learns the mount's RPC client or SMB tree.
func sendStatfs(ctx context.Context, user *account.Identity, path string) error {
	_, err := withOpen(ctx, user, path, func(fd int) (about unix.Statfs_t, err error) {
		return about, unix.Fstatfs(fd, &about)
	})
	return err
}
