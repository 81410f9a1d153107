package holders

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/base/proc"
)

// Holder is a process that has a lock.
type Holder struct {
	PID  int
	Name string
	// File is relative to the directory.
	File string
}

// Under returns the locks that are held on files under a directory of the mount, with their holders.
// It reads only /proc, and also finds processes that see the directory under another path.
func Under(mount *mountinfo.Info, directory string) (map[proc.Entry]Holder, error) {
	mounts, err := proc.Mounts()
	if err != nil {
		return nil, err
	}
	found := map[proc.Entry]Holder{}
	for _, open := range descriptors(mounts) {
		if len(open.locks) == 0 || open.file.Device != proc.DeviceOf(mount) {
			continue
		}
		theirs := proc.MountByID(mounts, open.mountID)
		if theirs == nil {
			inContainer, _ := mountinfo.GetMountsFromReader(strings.NewReader(proc.Text(fmt.Sprintf("/proc/%d/mountinfo", open.pid))), nil)
			if theirs = proc.MountByID(inContainer, open.mountID); theirs == nil {
				continue // it has exited
			}
		}
		name, err := filepath.Rel(onStorage(mount, directory), onStorage(theirs, open.path))
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		for _, lock := range open.locks {
			// Children share a flock or an OFD lock. The process that took it goes before them.
			if _, known := found[lock]; !known || lock.PID == open.pid {
				found[lock] = Holder{open.pid, proc.Text(fmt.Sprintf("/proc/%d/comm", open.pid)), name}
			}
		}
	}
	return found, nil
}

// onStorage names a path in a way that does not depend on its mount point. A bind mount shows its directory
// as its root, except on NFS, where it shows it in its source.
func onStorage(mount *mountinfo.Info, path string) string {
	return filepath.Join("/", mount.Source, mount.Root, strings.TrimPrefix(path, mount.Mountpoint))
}
