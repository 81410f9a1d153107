package activity

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/proc"
	"locktrial/results"
)

const (
	// mostLinks is the kernel's own bound on the symlinks in one path.
	mostLinks = 40
	// longestLookup is how long a mount gets to say whether a name is a symlink.
	longestLookup = time.Second
)

// resolved is where a path led, a moment after its call.
type resolved struct {
	path string
	// through has the symlinks on the way, and the name that was missing, if any.
	through []link
	// stuck is the mount on which a name could not be looked up.
	stuck *mountinfo.Info
}

// link is a name that was a symlink, or may have been.
type link struct {
	path     string
	missing  bool
	lookedAt time.Duration
}

type linkKey struct {
	namespace uint32
	path      string
}

// links reads symlinks, and finds those that had changed between a call and their reading.
type links struct {
	used map[linkKey]link
	// waiting is set while a lookup hangs, so that a dead mount costs one wait and one thread.
	waiting atomic.Bool
}

// resolve follows the symlinks of an absolute path. It looks up nothing in the store, nor on the store's own path.
func (p *paths) resolve(space *namespace, path string) (way resolved) {
	way.path = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(way.path, rest[0])
		mount, isName := proc.MountOf(space.mounts, next), rest[0] != ".." && next != way.path
		rest = rest[1:]
		var target string
		if isName && space.root != "" && mount != nil && mount.Mountpoint != next && way.stuck == nil &&
			len(way.through) < mostLinks && !p.share.isOnStorePath(mount, next) {
			var err error
			target, err = p.links.read(mount, space.root+next)
			if missing := errors.Is(err, fs.ErrNotExist); err == nil || missing {
				way.through = append(way.through, link{next, missing, bpf.Now()})
			} else if !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOTDIR) { // those say that it is no symlink
				way.stuck = mount
			}
		}
		if target == "" {
			way.path = next
			continue
		}
		if filepath.IsAbs(target) {
			way.path = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return way
}

func (l *links) read(mount *mountinfo.Info, path string) (target string, err error) {
	switch {
	case mount.FSType == "proc":
		return "", errors.ErrUnsupported // self and its like mean another thing to each process
	case hostinfo.Local(results.Host{FSType: mount.FSType}):
		return os.Readlink(path)
	case l.waiting.Swap(true):
		return "", proc.ErrHung
	}
	return proc.WithTimeout(context.Background(), longestLookup, func() (string, error) {
		defer l.waiting.Store(false)
		return os.Readlink(path)
	})
}

func (l *links) reliedOn(way resolved, namespace uint32) {
	if l.used == nil {
		l.used = map[linkKey]link{}
	}
	for _, link := range way.through {
		l.used[linkKey{namespace, link.path}] = link
	}
}

// changedBy reports whether a call removed or replaced a symlink after an earlier call went through it, but before
// it was read. A name that was missing is known to have been a symlink only if it was removed as a file.
func (l *links) changedBy(call bpf.FileCall, path string) bool {
	link, used := l.used[linkKey{call.Namespace, path}]
	removesDirectory := call.Syscall == "unlinkat" && call.Arguments[2]&unix.AT_REMOVEDIR != 0
	return used && call.Start < link.lookedAt &&
		(call.Operation == bpf.Unlinking && !removesDirectory || call.Operation == bpf.Renaming && !link.missing)
}

func (l *links) forget() {
	old := bpf.Now() - 2*longestLookup
	maps.DeleteFunc(l.used, func(_ linkKey, link link) bool { return link.lookedAt < old })
}
