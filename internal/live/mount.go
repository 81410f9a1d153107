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

	"locktrial/internal/hostfacts"
	"locktrial/internal/patience"
	"locktrial/internal/proc"
	"locktrial/internal/target"
)

// longestWait bounds each wait for the mount, since a hung one is a good reason to trace.
const longestWait = 2 * time.Second

// withOpen patiently calls use with a descriptor of path.
func withOpen[T any](ctx context.Context, path string, use func(fd int) (T, error)) (T, error) {
	return patience.Within(ctx, longestWait, func() (none T, err error) {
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

// FindMount returns the mount that holds path. If the storage is in trouble, it goes by the name alone.
func FindMount(ctx context.Context, path string) (*mountinfo.Info, error) {
	id, openErr := withOpen(ctx, path, proc.MountID)
	inTrouble := slices.ContainsFunc([]error{patience.ErrHung, unix.EIO, unix.ESTALE, unix.EHOSTDOWN, unix.ETIMEDOUT, unix.ENOTCONN},
		func(trouble error) bool { return errors.Is(openErr, trouble) })
	if openErr != nil && !inTrouble {
		return nil, fmt.Errorf("%s: %w", path, openErr)
	}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, err
	}
	var found *mountinfo.Info
	if inTrouble {
		absolute, err := target.Absolute(path)
		if err != nil {
			return nil, err
		}
		found = hostfacts.MountOf(mounts, filepath.Clean(absolute))
	} else {
		found = mountByID(mounts, id)
	}
	if found == nil {
		return nil, fmt.Errorf("%s: its mount is not in /proc/self/mountinfo", path)
	}
	return found, nil
}

func mountByID(mounts []*mountinfo.Info, id int) *mountinfo.Info {
	if i := slices.IndexFunc(mounts, func(mount *mountinfo.Info) bool { return mount.ID == id }); i >= 0 {
		return mounts[i]
	}
	return nil
}

// showChannel makes the mount send a request, from which the tracer learns which others are the mount's.
func showChannel(ctx context.Context, path string) error {
	_, err := withOpen(ctx, path, func(fd int) (about unix.Statfs_t, err error) {
		return about, unix.Fstatfs(fd, &about)
	})
	return err
}
