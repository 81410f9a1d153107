package activity

import (
	"path/filepath"
	"strings"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
)

// Files tells which traced calls are on the files of one store, by whatever mount or path they reach it.
type Files struct {
	share *share
	paths *paths
}

// NewFiles returns the Files of a store, and the options of the tracer whose calls it takes.
func NewFiles(mount *mountinfo.Info, store protocol.Store, wanted bpf.Operation) (*Files, bpf.Options) {
	share := newShare(mount, store)
	options := bpf.Options{Operations: wanted, Directory: store.Inode, ShareMagic: superblockMagic(store.Magic)}
	return &Files{share, newPaths(share, wanted&bpf.Other != 0)}, options
}

// Place reports whether a call is on a file of the store, and gives a call by path its File. The gap, if there is
// one, says why it may be on the store all the same.
func (f *Files) Place(call *bpf.FileCall) (inside bool, gap string) {
	switch {
	case call.Operation == bpf.UsingOutside, call.Operation == bpf.LockingOutside:
		return false, f.judgeOutside(*call)
	case call.Path != "":
		call.File, gap = f.paths.nameOf(*call)
		return call.File != "", gap
	case call.File == "":
		return false, ""
	}
	if inside, gap = f.share.judgeInside(*call); inside {
		f.paths.expect(*call)
	}
	return inside, gap
}

// LocksOutside reports whether a call locks a file that is on the store's share, but not in the store.
func (f *Files) LocksOutside(call bpf.FileCall) bool {
	// Every JVM locks a file of its own counters, in /tmp.
	return call.Operation == bpf.LockingOutside && (call.Device == f.share.device || f.share.agreed[call.Device]) &&
		!strings.Contains(call.Base, "hsperfdata_")
}

func (f *Files) judgeOutside(call bpf.FileCall) (gap string) {
	if call.Inode != 0 { // or the file is on another type of filesystem
		return f.share.judgeOutside(call)
	}
	return f.share.judgeProtocol(call, f.mountOf(call))
}

// OnOtherProtocol reports whether a call locks or can write a file of any server over another protocol than the store's.
func (f *Files) OnOtherProtocol(call bpf.FileCall) bool {
	return call.Operation == bpf.UsingOutside && call.Inode == 0 && len(f.share.serversOverOtherProtocol(f.mountOf(call))) > 0
}

func (f *Files) mountOf(call bpf.FileCall) *mountinfo.Info {
	used := &mountinfo.Info{Source: call.Source}
	for _, mount := range f.paths.read(call).mounts {
		if proc.DeviceOf(mount) == call.Device {
			used = mount
		}
	}
	return used
}

// Forget frees what was kept for calls that are now past. It is to be called a few times a second.
func (f *Files) Forget() { f.paths.forget() }

// Covered returns a gap for each part of the store on which another filesystem is mounted.
func (f *Files) Covered(mounts []*mountinfo.Info) (gaps []string) {
	for _, mount := range mounts {
		part, err := filepath.Rel(f.share.store.Path, mount.Mountpoint)
		// A filer's snapshots mount themselves, and cannot be written.
		snapshot := strings.Contains("/"+part, "/.snapshot") || strings.Contains("/"+part, "/.zfs/")
		if err == nil && part != "." && filepath.IsLocal(part) && !snapshot {
			gaps = append(gaps, part+" has a mount of its own, which cannot be followed: name that directory")
		}
	}
	return gaps
}
