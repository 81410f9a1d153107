package proc

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// GlusterClient returns the process that serves a GlusterFS mount, with its arguments, or 0. Before Linux 6.16 nothing
// but its command line ties a FUSE daemon to its mount.
func GlusterClient(mount *mountinfo.Info) (pid int, args []string) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is well formed
	for _, line := range lines {
		words := strings.Split(strings.TrimSuffix(Text(line), "\x00"), "\x00")
		if filepath.Base(words[0]) == "glusterfs" && filepath.Clean(words[len(words)-1]) == mount.Mountpoint {
			pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(line))) // only a process has a cmdline
			return pid, words[1:]
		}
	}
	return 0, nil
}
