package holders

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/base/proc"
)

// What is here reads only /proc, and also finds processes that see a directory under another path.

// Holder is a process that has a lock, waits for one, or maps a file.
type Holder struct {
	PID  int
	Name string
	// File is relative to the directory.
	File string
	// API is set for one that waits.
	API proc.API
}

// Namer returns the name in a directory of a path on a mount, which may be one of another namespace.
type Namer func(mount *mountinfo.Info, path string) (name string, inside bool)

// NamerOf returns the Namer of a directory, for the mounts of one device.
func NamerOf(mount *mountinfo.Info, directory string) Namer {
	return func(theirs *mountinfo.Info, path string) (string, bool) {
		name, inside := proc.PlaceOf(mount, directory).Below(proc.PlaceOf(theirs, path))
		return name, inside && proc.DeviceOf(theirs) == proc.DeviceOf(mount)
	}
}

// Under returns the locks that are held on files under a directory of the mount, with their holders.
func Under(mount *mountinfo.Info, directory string) (map[proc.Entry]Holder, error) {
	return Holding(NamerOf(mount, directory))
}

// Holding returns the locks that are held on the files that have a name, with their holders.
func Holding(name Namer) (map[proc.Entry]Holder, error) {
	mounts, err := proc.Mounts()
	if err != nil {
		return nil, err
	}
	found := map[proc.Entry]Holder{}
	for _, open := range descriptors(mounts) {
		if len(open.locks) == 0 {
			continue
		}
		holder, inside := open.holder(mounts, name)
		for _, lock := range open.locks {
			// Children share a flock or an OFD lock. The process that took it goes before them.
			if _, known := found[lock]; inside && (!known || lock.PID == open.pid) {
				found[lock] = holder
			}
		}
	}
	return found, nil
}

// Waiting returns the processes that are blocked in a lock call on a file that has a name.
func Waiting(name Namer) (found []Holder) {
	tables := map[int][]*mountinfo.Info{}
	for _, open := range descriptors(nil) {
		if _, read := tables[open.pid]; !read {
			tables[open.pid] = MountsOf(open.pid)
		}
		if waiter, inside := open.holder(tables[open.pid], name); inside {
			if waiter.API, _ = open.blockedIn(); waiter.API != "" {
				found = append(found, waiter)
			}
		}
	}
	return found
}

func (d descriptor) holder(mounts []*mountinfo.Info, name Namer) (Holder, bool) {
	mount := proc.MountByID(mounts, d.mountID)
	if mount == nil {
		if mount = proc.MountByID(MountsOf(d.pid), d.mountID); mount == nil {
			return Holder{}, false // it has exited
		}
	}
	return holderOf(d.pid, mount, d.path, name)
}

func holderOf(pid int, mount *mountinfo.Info, path string, name Namer) (Holder, bool) {
	file, inside := name(mount, path)
	if !inside {
		return Holder{}, false
	}
	return Holder{PID: pid, Name: proc.Text(fmt.Sprintf("/proc/%d/comm", pid)), File: file}, true
}

// Mapping returns the processes that have a shared mapping of a file that has a name, and can write through it.
func Mapping(name Namer) (found []Holder) {
	for _, pid := range numbersIn("/proc") {
		var mounts []*mountinfo.Info
		for line := range strings.Lines(proc.Text(fmt.Sprintf("/proc/%d/maps", pid))) {
			fields, path, hasPath := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
			if !hasPath || !strings.Contains(fields, "s ") {
				continue
			}
			if mounts == nil {
				mounts = MountsOf(pid)
			}
			if mount := proc.MountOf(mounts, "/"+path); mount != nil {
				if mapper, inside := holderOf(pid, mount, "/"+path, name); inside && mayWrite(pid, fields) {
					found = append(found, mapper)
				}
			}
		}
	}
	return found
}

// mayWrite reports whether the file in a line of maps was opened for writing. If so, mprotect can make the mapping
// writable at any time.
func mayWrite(pid int, line string) bool {
	var from, to uint64
	_, _ = fmt.Sscanf(line, "%x-%x", &from, &to) // map_files has the addresses without leading zeros
	link, err := os.Lstat(fmt.Sprintf("/proc/%d/map_files/%x-%x", pid, from, to))
	return err != nil || link.Mode()&0o200 != 0
}

// MountsOf returns the mounts that a process sees, or none if it has exited.
func MountsOf(pid int) []*mountinfo.Info {
	mounts, _ := mountinfo.GetMountsFromReader(strings.NewReader(proc.Text(fmt.Sprintf("/proc/%d/mountinfo", pid))), nil)
	return mounts
}

// InNamespace finds a process of the mount namespace with an inode. It tries this process first, and then likely.
func InNamespace(inode uint32, likely int) (pid int, found bool) {
	isInside := func(pid int) bool {
		link, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid)) // it may have exited
		return link == fmt.Sprintf("mnt:[%d]", inode)
	}
	candidates := []int{os.Getpid(), likely}
	if !slices.ContainsFunc(candidates, isInside) {
		candidates = numbersIn("/proc")
	}
	if i := slices.IndexFunc(candidates, isInside); i >= 0 {
		return candidates[i], true
	}
	return 0, false
}

// HasIOUring reports whether a process has an io_uring open.
func HasIOUring(pid int) bool {
	return slices.ContainsFunc(numbersIn(fmt.Sprintf("/proc/%d/fd", pid)), func(fd int) bool {
		link, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd)) // it may have been closed
		return link == "anon_inode:[io_uring]"
	})
}
