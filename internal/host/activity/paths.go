package activity

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/holders"
)

// paths finds the files of calls that name them by a path, such as rename and unlink. A path means what it does in
// the mount namespace of its process, which may have exited by now.
type paths struct {
	share      *share
	namespaces map[uint32]*namespace
	links      links
	// names has the last parts of the names of the store's files that have been used.
	names map[string]bool
	// oneProgram says that the calls are those of the program alone, and not of the whole host.
	oneProgram bool
}

// namespace is what is known of a mount namespace.
type namespace struct {
	// root leads into it, while a process of it lives.
	root   string
	mounts []*mountinfo.Info
	// readAt is when the mounts were read. directories has those that have been resolved since.
	readAt      time.Duration
	directories map[string]resolved
	usesStore   bool
}

func newPaths(share *share, oneProgram bool) *paths {
	return &paths{share: share, oneProgram: oneProgram, namespaces: map[uint32]*namespace{}, names: map[string]bool{}}
}

// forget drops the namespaces that have not used the store.
func (p *paths) forget() {
	p.links.forget()
	for id, known := range p.namespaces {
		if !known.usesStore || len(p.namespaces) > mostItems {
			delete(p.namespaces, id)
		}
	}
}

// expect reads the namespace of a process that uses the store, while the process is still there.
func (p *paths) expect(call bpf.FileCall) {
	if len(p.names) < mostItems {
		p.names[filepath.Base(call.File)] = true
	}
	if known := p.namespaces[call.Namespace]; known == nil || !known.usesStore {
		p.read(call).usesStore = true
	}
}

func (p *paths) read(call bpf.FileCall) *namespace {
	known := p.namespaces[call.Namespace]
	if known == nil {
		known = &namespace{}
		p.namespaces[call.Namespace] = known
	}
	// Calls come in batches, so one reading serves many.
	if known.readAt > call.End() {
		return known
	}
	known.readAt, known.root, known.directories = bpf.Now(), "", map[string]resolved{}
	if pid, found := holders.InNamespace(call.Namespace, call.Process.PID); found {
		if mounts := holders.MountsOf(pid); len(mounts) > 0 {
			known.root, known.mounts = fmt.Sprintf("/proc/%d/root", pid), mounts
		}
	}
	return known
}

// nameOf returns the name in the store of a call's file, or "" if it is elsewhere.
func (p *paths) nameOf(call bpf.FileCall) (name, gap string) {
	space := p.read(call)
	unplaced := func(how string) (name, gap string) {
		if !call.ShareMounted { // it failed, or could not reach the store
			return "", ""
		}
		return "", call.Process.Name + " used a path " + how + ", so it may have changed the store"
	}
	// Every host has calls that cannot be placed. Most count only if the store has a file of that name.
	const inContainer = "in a container that was gone before the path could be followed"
	familiar, gone := p.names[filepath.Base(call.Path)], space.root == ""
	familiar = familiar || p.oneProgram && call.Operation != bpf.Stating && call.Operation != bpf.Other
	start := proc.MountByID(space.mounts, call.MountID)
	switch {
	case start == nil && gone:
		return unplaced(inContainer)
	case start == nil && familiar:
		return unplaced("on a mount that is gone")
	case start == nil:
		return "", ""
	}
	way, path := p.follow(space, start, call)
	mount := proc.MountOf(space.mounts, path)
	if mount == nil {
		return "", ""
	}
	if name, inside := p.share.nameOf(mount, path); inside {
		return name, ""
	}
	switch {
	case p.links.changedBy(call, path):
		return unplaced("through a symlink that changed before it could be followed")
	case way.stuck != nil && (familiar || p.share.mayBeOn(way.stuck)):
		return unplaced("on " + way.stuck.Mountpoint + " that could not be followed")
	case gone && familiar:
		return unplaced(inContainer)
	case len(call.Path) == bpf.LongestPath && (p.share.mayBeOn(mount) || strings.HasPrefix(p.share.store.Path, way.path)):
		return unplaced("that is too long to follow")
	case call.Error == "" && call.Operation != bpf.Stating:
		return "", p.share.judgeProtocol(call, mount)
	}
	return "", ""
}

// follow returns the way to a call's file, and the file's path without symlinks.
func (p *paths) follow(space *namespace, start *mountinfo.Info, call bpf.FileCall) (way resolved, path string) {
	directory, file := filepath.Split(start.Mountpoint + "/" + call.Base + "/" + strings.TrimRight(call.Path, "/"))
	resolve := func(path string) resolved {
		if _, known := space.directories[path]; !known {
			space.directories[path] = p.resolve(space, path)
		}
		return space.directories[path]
	}
	way = resolve(directory)
	if call.Error == "" {
		p.links.reliedOn(way, call.Namespace)
	}
	path = filepath.Join(way.path, file)
	if call.Operation == bpf.Truncating || call.Operation == bpf.Other { // these follow a symlink at the end too
		last := resolve(path)
		way.stuck, path = cmp.Or(way.stuck, last.stuck), last.path
	}
	return way, path
}
