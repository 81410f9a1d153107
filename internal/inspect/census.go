package inspect

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"locktrial/internal/distinct"
	"locktrial/internal/proc"
)

// census ties the kernel's locks and descriptors to the files of a store.
type census struct {
	store
	device uint64
	locks  []proc.Entry
	open   []descriptor
}

// names returns the files that are worth a stat.
func (c census) names(fromOthers []string) []string {
	if c.only != "" {
		return []string{c.only}
	}
	names := append(strings.Fields(usualNames), slices.DeleteFunc(fromOthers, func(name string) bool { return !filepath.IsLocal(name) })...)
	for _, open := range c.open {
		if name, inside := c.relative(open); inside && len(open.locks) > 0 && !sillyRenamed(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c census) relative(open descriptor) (name string, inside bool) {
	name, err := filepath.Rel(c.dir, open.path)
	return name, err == nil && filepath.IsLocal(name) && open.file.Device == c.device
}

// sillyRenamed recognises the name that an NFS client gives a file which it deletes while it is open.
func sillyRenamed(name string) bool {
	digits, found := strings.CutPrefix(filepath.Base(name), ".nfs")
	return found && len(digits) >= 16 && strings.Trim(digits, "0123456789abcdef") == ""
}

// identify says which file of the store an inode is, or once was.
func (c census) identify(file proc.File) (name string, fate Fate, ours bool) {
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		if file == (proc.File{Device: c.device, Inode: c.files[name]}) {
			return name, "", true
		}
	}
	for _, open := range c.open {
		name, inside := c.relative(open)
		if open.file != file || !inside {
			continue
		}
		gone := open.deleted || sillyRenamed(name)
		if sillyRenamed(name) {
			name = c.formerName(name)
		}
		// If the mount did not answer, the target may be a directory.
		if below, found := strings.CutPrefix(name, c.only+"/"); found && c.files == nil {
			name = below
		} else if c.only != "" && name != c.only {
			continue
		}
		switch _, exists := c.files[name]; {
		case exists:
			return name, Replaced, true
		case gone || c.files != nil && len(open.locks) > 0:
			return name, Deleted, true
		case c.files == nil:
			return name, "", true
		}
	}
	return "", "", false
}

// formerName takes a silly-renamed file for the lock file beside it, if there is just one.
func (c census) formerName(silly string) string {
	beside := slices.DeleteFunc(slices.Collect(maps.Keys(c.files)), func(name string) bool { return filepath.Dir(name) != filepath.Dir(silly) })
	switch {
	case c.only != "" && filepath.Dir(silly) == ".":
		return c.only
	case len(beside) == 1:
		return beside[0]
	}
	return silly
}

type opener struct {
	pid  int
	file proc.File
}

func (c census) sight() Sight {
	var sight Sight
	listed := map[opener]Role{}
	owned := map[descriptorKey]bool{}
	for _, lock := range c.locks {
		if lock.File.Device != c.device {
			continue
		}
		owner, found := c.owner(lock, owned)
		name, fate, ours := c.identify(lock.File)
		if owner.stale {
			fate = Replaced
		}
		switch beside, inside := c.relative(owner); {
		case ours:
			use := Use{File: name, Inode: lock.File.Inode, Fate: fate, Role: Holds, Process: describe(owner.pid), Lock: lock.Lock}
			if lock.Waiting {
				use.Role = Waits
			}
			sight.Uses = append(sight.Uses, use)
			listed[opener{owner.pid, lock.File}] = use.Role
		case !found && !lock.Waiting && os.Geteuid() != 0:
			sight.Hidden++
		case inside && filepath.Dir(beside) == ".":
			sight.Nearby = distinct.Append(sight.Nearby, beside)
		case owner.deleted && c.files[filepath.Base(owner.path)] != 0:
			sight.Nearby = distinct.Append(sight.Nearby, fmt.Sprintf("%s (deleted; pid %d)", owner.path, owner.pid))
		}
	}
	sight.Uses = append(sight.Uses, c.unlisted(listed)...)
	return sight
}

// unlisted returns the processes that /proc/locks lacks: they wait at the server,
// share another's lock, or only have a lock file open.
func (c census) unlisted(listed map[opener]Role) []Use {
	var uses []Use
	for _, open := range c.open {
		if _, inside := c.relative(open); !inside && !c.isLockFile(open.file) {
			continue
		}
		name, fate, ours := c.identify(open.file)
		role, known := listed[opener{open.pid, open.file}]
		if !ours || role == Waits {
			continue
		}
		use := Use{File: name, Inode: open.file.Inode, Fate: fate, Role: Opens}
		if api, blocked := open.blockedIn(); blocked {
			use.Role, use.API = Waits, api
		} else if !known && len(open.locks) > 0 {
			use.Role, use.Lock = Shares, open.locks[0].Lock
		} else if known || fate == Deleted || c.files == nil {
			continue
		}
		use.Process = describe(open.pid)
		uses = append(uses, use)
		listed[opener{open.pid, open.file}] = use.Role
	}
	return uses
}

func (c census) isLockFile(file proc.File) bool {
	return file.Device == c.device && slices.Contains(slices.Collect(maps.Values(c.files)), file.Inode)
}

type descriptorKey struct {
	pid, fd int
	lock    proc.Entry
}

// owner finds the descriptor behind a lock. The kernel's own pid is not enough: an OFD lock has
// none, and that of a flock may have exited and left the lock to its children.
func (c census) owner(lock proc.Entry, owned map[descriptorKey]bool) (owner descriptor, found bool) {
	owner.pid = lock.PID
	for _, open := range c.open {
		if owned[descriptorKey{open.pid, open.fd, lock}] || open.file != lock.File {
			continue
		}
		has := slices.Contains(open.locks, lock)
		if lock.Waiting {
			api, blocked := open.blockedIn()
			has = blocked && api == lock.API && (lock.PID < 0 || lock.PID == open.pid)
		}
		if has && (!found || open.pid == lock.PID) {
			owner, found = open, true
		}
	}
	owned[descriptorKey{owner.pid, owner.fd, lock}] = true // two proc.OFD read locks look alike
	return owner, found
}
