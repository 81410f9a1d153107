package holders

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
)

// descriptor is a file that a process has open. Nothing here touches the file itself.
type descriptor struct {
	pid, fd int
	mountID int    // in the process's own namespace
	device  uint64 // of that mount, if it is in our namespace
	path    string
	deleted bool
	// stale is true when the server no longer has the file, whose inode number another may have taken.
	stale bool
	file  proc.File // zero if fdinfo has neither an ino field nor a lock
	locks []proc.Entry
}

// descriptors returns the open files of the processes that we may look into.
func descriptors(mounts []*mountinfo.Info) []descriptor {
	devices := map[string]uint64{}
	for _, mount := range mounts {
		devices[strconv.Itoa(mount.ID)] = proc.DeviceOf(mount)
	}
	var all []descriptor
	for _, pid := range numbersIn("/proc") {
		for _, fd := range numbersIn(fmt.Sprintf("/proc/%d/fd", pid)) {
			link, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
			if err != nil || !filepath.IsAbs(link) || pid == os.Getpid() {
				continue
			}
			info := proc.Text(fmt.Sprintf("/proc/%d/fdinfo/%d", pid, fd))
			open := descriptor{pid: pid, fd: fd, device: devices[proc.Field(info, "mnt_id")], locks: proc.ParseLocks(info)}
			open.mountID, _ = strconv.Atoi(proc.Field(info, "mnt_id")) // no mount has the id 0
			open.path, open.deleted = strings.CutSuffix(link, " (deleted)")
			if len(open.locks) > 0 {
				open.file = open.locks[0].File
			} else if inode, err := strconv.ParseUint(proc.Field(info, "ino"), 10, 64); err == nil {
				open.file = proc.File{Device: open.device, Inode: inode}
			}
			all = append(all, open)
		}
	}
	return all
}

// blockedIn returns the lock call in which a thread waits on the descriptor. /proc/locks lacks such
// a waiter when the holder is on another host.
func (d descriptor) blockedIn() (proc.API, bool) {
	for _, thread := range numbersIn(fmt.Sprintf("/proc/%d/task", d.pid)) {
		var call, fd, command int64
		if _, err := fmt.Sscanf(proc.Text(fmt.Sprintf("/proc/%d/task/%d/syscall", d.pid, thread)), "%d %v %v", &call, &fd, &command); err != nil || fd != int64(d.fd) {
			continue
		}
		switch {
		case call == unix.SYS_FLOCK && command&(unix.LOCK_NB|unix.LOCK_UN) == 0:
			return proc.Flock, true
		case call == unix.SYS_FCNTL && command == unix.F_SETLKW:
			return proc.Fcntl, true
		case call == unix.SYS_FCNTL && command == unix.F_OFD_SETLKW:
			return proc.OFD, true
		}
	}
	return "", false
}

func numbersIn(directory string) []int {
	entries, _ := os.ReadDir(directory)
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
