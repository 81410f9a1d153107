package holders

import (
	"context"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol/inspection"
	"locktrial/internal/ui"
)

// describe leaves out what it cannot read, as when the process has exited.
func describe(pid int) inspection.Process {
	if pid <= 0 {
		return inspection.Process{}
	}
	status := proc.Text(fmt.Sprintf("/proc/%d/status", pid))
	process := inspection.Process{PID: pid, Command: proc.Field(status, "Name"), Service: serviceOf(proc.Text(fmt.Sprintf("/proc/%d/cgroup", pid)))}
	_, state, _ := strings.Cut(proc.Field(status, "State"), "(")
	process.State = strings.TrimSuffix(state, ")")
	uid, _, _ := strings.Cut(proc.Field(status, "Uid"), "\t")
	process.User = userName(uid)
	entry, err := procfs.NewProc(pid)
	if err != nil {
		return process
	}
	if stat, err := entry.Stat(); err == nil {
		if seconds, err := stat.StartTime(); err == nil {
			process.Started = time.Unix(int64(seconds), 0).UTC()
		}
	}
	// Reading it takes the process's mmap lock, which a page fault on a hung mount can hold.
	words, _ := proc.WithTimeout(context.Background(), 200*time.Millisecond, entry.CmdLine)
	process.CommandLine = ui.MaskCommand(ui.ShellQuote(words...))
	return process
}

// serviceOf finds the innermost service or scope in the text of /proc/PID/cgroup: see systemd.resource-control(5).
func serviceOf(cgroups string) string {
	for _, name := range slices.Backward(strings.FieldsFunc(cgroups, func(r rune) bool { return r == '/' || r == '\n' })) {
		if strings.HasSuffix(name, ".service") || strings.HasSuffix(name, ".scope") {
			return name
		}
	}
	return ""
}

func userName(uid string) string {
	if account, err := user.LookupId(uid); err == nil {
		return account.Username
	}
	return uid
}

func groupName(gid string) string {
	if group, err := user.LookupGroupId(gid); err == nil {
		return group.Name
	}
	return gid
}
