package activity

import (
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/results"
)

// share decides which mounts show the store. The kernel looks for the store's inode number on every mount of its type
// of filesystem, also one that was made a moment ago. A mount's source says whether that is the same directory.
type share struct {
	store  protocol.Store
	facts  results.Host
	device uint64
	place  proc.Place
	// agreed has the devices on which the store was found under its own inode number.
	agreed map[uint64]bool
}

func newShare(mount *mountinfo.Info, store protocol.Store) *share {
	return &share{
		store: store, facts: proc.FactsOf(mount),
		device: proc.DeviceOf(mount), place: proc.PlaceOf(mount, store.Path), agreed: map[uint64]bool{},
	}
}

// superblockMagic allows for the SMB client, which gives statfs another number than it keeps.
func superblockMagic(fromStatfs uint64) uint64 {
	if fromStatfs == unix.SMB2_SUPER_MAGIC {
		return unix.CIFS_SUPER_MAGIC
	}
	return fromStatfs
}

func (s *share) hasTypeOf(mount *mountinfo.Info) bool {
	theirs := results.Host{FSType: mount.FSType}
	return theirs.FSType == s.facts.FSType ||
		hostinfo.NFS(theirs) && hostinfo.NFS(s.facts) || hostinfo.SMB(theirs) && hostinfo.SMB(s.facts)
}

// isNeighbours reports whether a device is for another target on this kernel to follow.
func (s *share) isNeighbours(device uint64) bool {
	return device != s.device && (s.store.OnlyOwn || slices.Contains(s.store.Devices, device))
}

func (s *share) isServerOf(source string) bool {
	ours := hostinfo.Servers(s.facts)
	isOurs := func(server string) bool { return slices.Contains(ours, server) }
	return proc.PlaceOfSource(source).Server == s.place.Server ||
		slices.ContainsFunc(hostinfo.Servers(results.Host{FSType: s.facts.FSType, Source: source}), isOurs)
}

// namesItsShare is false for a source such as ceph-fuse or /dev/fuse, which many shares have.
func namesItsShare(source string) bool {
	return strings.ContainsAny(source, ":/") && source != "/dev/fuse"
}

// judgeInside takes a call on a file under a directory that has the store's inode number.
func (s *share) judgeInside(call bpf.FileCall) (follow bool, gap string) {
	if call.Device == s.device || s.isNeighbours(call.Device) {
		return call.Device == s.device, ""
	}
	theirs, sameServer := proc.PlaceOfSource(call.Source), s.isServerOf(call.Source)
	_, holdsStore := theirs.Below(s.place)
	_, inStore := s.place.Below(theirs)
	rare := !proc.IsUsualRoot(s.store.Inode)
	switch {
	case sameServer && holdsStore && (rare || namesItsShare(call.Source)):
		s.agreed[call.Device] = true
		return true, ""
	case rare || theirs.Path == s.place.Path || sameServer && inStore:
		return false, call.Process.Name + " used a mount that may show the store " +
			"under another server's name or another path: name the directory on that mount"
	}
	return false, ""
}

// judgeOutside takes a call on a file that has no directory with the store's inode number above it.
func (s *share) judgeOutside(call bpf.FileCall) (gap string) {
	if s.isNeighbours(call.Device) || !s.isServerOf(call.Source) {
		return ""
	}
	theirs := proc.PlaceOfSource(call.Source)
	_, holdsStore := theirs.Below(s.place)
	sameNumbers := call.Device == s.device || s.agreed[call.Device] ||
		hostinfo.NFS(s.facts) || hostinfo.GlusterFS(s.facts) || hostinfo.CephFS(s.facts)
	if part, inStore := s.place.Below(theirs); inStore && part != "." {
		return part + " was used through a mount of its own, which cannot be followed: watch that directory"
	} else if holdsStore && !sameNumbers {
		return "a second mount of the share was used, on which the store may have another inode number: " +
			"name the directory on that mount"
	}
	return ""
}

func (s *share) hasOtherProtocol(mount *mountinfo.Info) bool {
	return !s.hasTypeOf(mount) && !s.isNeighbours(proc.DeviceOf(mount))
}

// serversOverOtherProtocol returns the servers of a mount, if it is of another type than the store's.
func (s *share) serversOverOtherProtocol(mount *mountinfo.Info) []string {
	if !s.hasOtherProtocol(mount) {
		return nil
	}
	return hostinfo.Servers(proc.FactsOf(mount))
}

// judgeProtocol takes a call on a mount of another type of filesystem. Each protocol has its own paths and inode
// numbers, so any file of the store's server may be one of the store.
func (s *share) judgeProtocol(call bpf.FileCall, mount *mountinfo.Info) (gap string) {
	isOurs := func(server string) bool {
		same := func(ours string) bool { return strings.EqualFold(ours, server) }
		return slices.ContainsFunc(hostinfo.Servers(s.facts), same)
	}
	// The source of ceph-fuse names no server.
	bothCeph := s.hasOtherProtocol(mount) && hostinfo.CephFS(proc.FactsOf(mount)) && hostinfo.CephFS(s.facts)
	if bothCeph || slices.ContainsFunc(s.serversOverOtherProtocol(mount), isOurs) {
		return call.Process.Name + " used the store's server over another protocol: " +
			"name the directory on that mount, if it shows the store"
	}
	return ""
}

// nameOf returns the name in the store of a path on a mount of any namespace. It may be called concurrently.
func (s *share) nameOf(mount *mountinfo.Info, path string) (name string, inside bool) {
	device := proc.DeviceOf(mount)
	second := !s.isNeighbours(device) && s.hasTypeOf(mount) && s.isServerOf(mount.Source) && namesItsShare(mount.Source)
	if device != s.device && !second {
		return "", false
	}
	return s.place.Below(proc.PlaceOf(mount, path))
}

// isOnStorePath reports whether a path on a mount is in the store, or is one of the directories above it on the share.
func (s *share) isOnStorePath(mount *mountinfo.Info, path string) bool {
	_, inside := s.nameOf(mount, path)
	_, above := proc.PlaceOf(mount, path).Below(s.place)
	return inside || above && proc.DeviceOf(mount) == s.device
}

// mayBeOn reports whether a mount is the store's own, or one of the same type from its server.
func (s *share) mayBeOn(mount *mountinfo.Info) bool {
	return proc.DeviceOf(mount) == s.device || s.hasTypeOf(mount) && s.place.Server != "" && s.isServerOf(mount.Source)
}
