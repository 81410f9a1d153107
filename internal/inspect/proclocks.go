package inspect

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// inodeID names a file on one kernel. The device is its superblock's.
type inodeID struct{ device, inode uint64 }

// kernelLock is a line of /proc/locks, or a "lock:" line of a descriptor's fdinfo.
type kernelLock struct {
	Lock
	file inodeID
	// pid is -1 for an OFD lock. For flock it is the process that took it, which may have exited.
	pid     int
	waiting bool
}

// parseLocks reads lines such as "2: -> POSIX ADVISORY WRITE 512 00:2c:1234 0 EOF". It leaves out
// leases and delegations, and whatever else is no lock.
func parseLocks(text string) []kernelLock {
	var locks []kernelLock
	for line := range strings.Lines(text) {
		if lock, ok := parseLock(strings.Fields(strings.TrimPrefix(line, "lock:"))); ok {
			locks = append(locks, lock)
		}
	}
	return locks
}

func parseLock(fields []string) (lock kernelLock, ok bool) {
	if lock.waiting = len(fields) > 1 && fields[1] == "->"; lock.waiting {
		fields = fields[1:]
	}
	if len(fields) != 8 {
		return lock, false
	}
	lock.API = map[string]API{"POSIX": Fcntl, "FLOCK": Flock, "OFDLCK": OFD}[fields[1]]
	lock.Mode = map[string]Mode{"READ": Read, "WRITE": Write}[fields[3]]
	var major, minor uint32
	if _, err := fmt.Sscanf(strings.Join(fields[4:7], " "), "%d %x:%x:%d %d", &lock.pid, &major, &minor, &lock.file.inode, &lock.Start); err != nil {
		return lock, false
	}
	lock.file.device = unix.Mkdev(major, minor)
	if last, err := strconv.ParseInt(fields[7], 10, 64); err == nil {
		lock.Length = last - lock.Start + 1
	}
	return lock, lock.API != "" && lock.Mode != ""
}
