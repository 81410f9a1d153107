package worker

import (
	"errors"
	"os"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// removeAll deletes a tree without following a symlink or leaving its filesystem.
func removeAll(parent int, name string) error {
	var home unix.Stat_t
	if err := unix.Fstat(parent, &home); err != nil {
		return err
	}
	return removeTree(parent, name, home.Dev)
}

func removeTree(parent int, name string, device uint64) error {
	unlink := func(flags int) error {
		if err := retryEINTR(func() error { return unix.Unlinkat(parent, name, flags) }); !errors.Is(err, unix.ENOENT) {
			return err
		}
		return nil
	}
	refusal := unlink(0)
	if refusal == nil {
		return nil
	}
	err := withDirectory(parent, name, func(dir *os.File) error {
		var stat unix.Stat_t
		fd := int(dir.Fd())
		if err := unix.Fstat(fd, &stat); err != nil {
			return err
		} else if stat.Dev != device {
			return unix.EXDEV
		}
		names, err := dir.Readdirnames(0)
		// Remove in parallel, since each unlink may wait for the server to recall a delegation.
		var removals errgroup.Group
		removals.SetLimit(8)
		for _, entry := range names {
			removals.Go(func() error { return removeTree(fd, entry, device) })
		}
		return errors.Join(err, removals.Wait())
	})
	if errors.Is(err, unix.ENOTDIR) {
		return refusal
	} else if err != nil {
		return err
	}
	return unlink(unix.AT_REMOVEDIR)
}
