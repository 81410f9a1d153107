package activity

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/holders"
	"locktrial/results"
)

// mostLinks is the kernel's own bound on the symlinks in one path.
const mostLinks = 40

// paths finds the files of calls that name them by a path, such as rename and unlink. A path means what it does in
// the mount namespace of its process, which may have exited by now.
type paths struct {
	share      *share
	namespaces map[uint32]*namespace
}

// namespace is what is known of a mount namespace.
type namespace struct {
	// root leads into it, while a process of it lives.
	root   string
	mounts []*mountinfo.Info
	// readAt is when the mounts were read. directories has those that have been resolved since.
	readAt      time.Duration
	directories map[string]string
	usesStore   bool
}

func newPaths(share *share) *paths { return &paths{share, map[uint32]*namespace{}} }

// forget drops the namespaces that have not used the store.
func (p *paths) forget() {
	for id, known := range p.namespaces {
		if !known.usesStore || len(p.namespaces) > mostItems {
			delete(p.namespaces, id)
		}
	}
}

// expect reads the namespace of a process that uses the store, while the process is still there.
func (p *paths) expect(call bpf.FileCall) {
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
	known.readAt, known.root, known.directories = bpf.Now(), "", map[string]string{}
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
	start := proc.MountByID(space.mounts, call.MountID)
	if start == nil && space.usesStore && space.root == "" {
		return "", call.Process.Name + " changed a file in a container that was gone before the file could be placed"
	} else if start == nil {
		return "", ""
	}
	directory, file := filepath.Split(start.Mountpoint + "/" + call.Base + "/" + strings.TrimRight(call.Path, "/"))
	if _, known := space.directories[directory]; !known {
		space.directories[directory] = p.throughTyped(space, space.resolve(directory))
	}
	if mount := proc.MountOf(space.mounts, space.directories[directory]); mount != nil {
		name, inside := p.share.nameOf(mount, filepath.Join(space.directories[directory], file))
		if inside && name != "." {
			return name, ""
		}
	}
	return "", ""
}

// throughTyped follows the only symlinks on the share that are known: those of the path that the user gave.
func (p *paths) throughTyped(space *namespace, directory string) string {
	store := p.share.store
	if !filepath.IsAbs(store.Typed) || store.Typed == store.Path {
		return directory
	}
	if below, err := filepath.Rel(space.resolve(store.Typed), directory); err == nil && filepath.IsLocal(below) {
		return filepath.Join(store.Path, below)
	}
	return directory
}

// resolve follows the symlinks of an absolute path, but only on local filesystems, which do not hang.
func (n *namespace) resolve(path string) string {
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		var target string
		if n.root != "" && next != at && links < mostLinks && n.isLocal(at) && n.isLocal(next) {
			target, _ = os.Readlink(n.root + next) // it fails for what is no symlink
		}
		if target == "" {
			at = next
			continue
		}
		if links++; filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at
}

func (n *namespace) isLocal(path string) bool {
	mount := proc.MountOf(n.mounts, path)
	return mount != nil && hostinfo.Local(results.Host{FSType: mount.FSType})
}
