package live

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/account"
)

// maxWaiting bounds the requests that wait for their calls to return.
const maxWaiting = 4096

// fileFilter narrows a trace to one file, also after another has taken its name.
type fileFilter struct {
	name      string
	directory uint64
	// paths are the absolute ones that lead to it, and inodes those that it has had.
	paths  []string
	inodes map[uint64]bool
	// waiting has the latest requests, which end before the calls that sent them.
	waiting []bpf.Request
}

// findFile returns nil for a directory, and if the mount does not answer.
func findFile(ctx context.Context, user *account.Identity, path string) *fileFilter {
	found, _ := withOpen(ctx, user, path, func(fd int) (*fileFilter, error) {
		var file, directory unix.Statx_t
		resolved, err := proc.PathOf(fd)
		if err != nil {
			return nil, err
		}
		if err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &file); err != nil || file.Mode&unix.S_IFMT == unix.S_IFDIR {
			return nil, err
		}
		if err := unix.Statx(unix.AT_FDCWD, filepath.Dir(resolved), unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &directory); err != nil {
			return nil, err
		}
		typed, err := proc.Absolute(path)
		return &fileFilter{name: filepath.Base(resolved), directory: directory.Ino, paths: []string{resolved, filepath.Clean(typed)}, inodes: map[uint64]bool{file.Ino: true}}, err
	})
	return found
}

// pass returns the events to show for one that has come: none, or it after the requests that it sent.
func (f *fileFilter) pass(event bpf.Event) []bpf.Event {
	switch event := event.(type) {
	case bpf.Request:
		f.waiting = append(f.waiting[max(0, len(f.waiting)-maxWaiting):], event)
	case bpf.LostLock:
		if f.inodes[event.Inode] {
			return []bpf.Event{event}
		}
	case bpf.Call:
		if f.inodes[event.Inode] {
			return append(f.sentBy(event), event)
		}
	case bpf.FileCall:
		if event.Operation == bpf.Opening && f.isOpenedBy(event) {
			return append(f.sentBy(bpf.Call{Process: event.Process, Start: event.Start, Duration: event.Duration}), event)
		}
	}
	return nil
}

func (f *fileFilter) isOpenedBy(open bpf.FileCall) bool {
	if open.Error != "" {
		// Of a relative path, only the end is sure to be known.
		path := filepath.Clean(open.Path)
		return slices.ContainsFunc(f.paths, func(ours string) bool {
			return ours == path || !filepath.IsAbs(path) && open.File == "" && strings.HasSuffix(ours, "/"+path)
		}) ||
			open.File != "" && filepath.Join(open.File, path) == f.name
	}
	if open.File == f.name && !f.inodes[open.Inode] {
		if len(f.inodes) == maxNames {
			clear(f.inodes)
		}
		f.inodes[open.Inode] = true
	}
	return open.File == f.name
}

func (f *fileFilter) sentBy(call bpf.Call) (sent []bpf.Event) {
	f.waiting = slices.DeleteFunc(f.waiting, func(request bpf.Request) bool {
		within := request.Process.PID == call.Process.PID && call.Start <= request.Start && request.Start <= call.Start+call.Duration
		if within {
			sent = append(sent, request)
		}
		return within
	})
	return sent
}
