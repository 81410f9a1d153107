// Package proc reads what /proc and /sys say about this machine, its mounts, processes and locks.
// It never touches a file on a share, so it answers while a mount hangs.
package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Text returns a file's contents, or "" if it cannot be read, as when its process has gone.
func Text(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

// Field returns the value of the line "name: value", or "".
func Field(text, name string) string {
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, name+":"); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Number reads the line "name: number" of a file.
func Number(path, name string) (int, error) {
	number, err := strconv.Atoi(Field(Text(path), name))
	if err != nil {
		return 0, fmt.Errorf("%s gives no %s", path, name)
	}
	return number, nil
}

// MountID returns the id in mountinfo of the mount that one of our descriptors is on.
func MountID(fd int) (int, error) { return Number(fmt.Sprintf("/proc/self/fdinfo/%d", fd), "mnt_id") }

// PathOf returns the real path of one of our descriptors.
func PathOf(fd int) (string, error) { return os.Readlink(fmt.Sprintf("/proc/self/fd/%d", fd)) }

// Confined reports whether we are outside the initial pid namespace, whose inode is PROC_PID_INIT_INO.
func Confined() bool {
	namespace, err := os.Readlink("/proc/self/ns/pid")
	return err == nil && namespace != "pid:[4026531836]"
}
