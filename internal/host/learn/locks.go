package learn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/activity"
	"locktrial/internal/host/holders"
	"locktrial/internal/host/tracing"
	"locktrial/internal/protocol"
)

func (b *behaviour) addEarlierLocks(mount *mountinfo.Info, pids []int) error {
	held, err := holders.Under(mount, b.directory.real)
	for entry, holder := range held {
		if slices.Contains(pids, holder.PID) {
			b.sawLock(activity.Request{Lock: entry.Lock}, holder.File, fmt.Sprintf("/proc/locks: %s (%s)", holder.File, entry.Describe()))
		}
	}
	return err
}

// lockOn returns the API of a lock that the calling process has on the call's file, or "".
func (b *behaviour) lockOn(call bpf.FileCall) proc.API {
	for _, h := range b.locks.Held() {
		if h.PID == call.Process.PID && h.Inode == call.Inode {
			return h.API
		}
	}
	return ""
}

func (b *behaviour) recordLock(call bpf.FileCall, name string, example func(...string) string) {
	asked, text := activity.RequestOf(call), example(tracing.FlockOperation(call.Flags))
	if asked.API != proc.Flock {
		kind := cmp.Or(map[proc.Mode]string{proc.Read: "F_RDLCK", proc.Write: "F_WRLCK"}[asked.Mode], "F_UNLCK")
		text = example(tracing.FcntlCommand(call.Flags), kind, fmt.Sprintf("%d+%d", asked.Start, asked.Length))
	}
	changed, readOnly := b.locks.ChangedBy(call), call.OpenFlags&unix.O_ACCMODE == unix.O_RDONLY
	has := func(mode proc.Mode) bool {
		return slices.ContainsFunc(changed, func(h protocol.Hold) bool { return h.Mode == mode })
	}
	takes := asked.Mode != "" && !asked.Queries
	if takes {
		b.sawLock(asked, name, text)
	}
	for habit, shown := range map[habit]bool{
		queries:          asked.Queries,
		upgrades:         asked.Mode == proc.Write && has(proc.Read),
		downgrades:       asked.Mode == proc.Read && has(proc.Write),
		unlocksSeveral:   asked.Mode == "" && len(changed) > 1,
		unlocksPart:      asked.Mode == "" && slices.ContainsFunc(changed, func(h protocol.Hold) bool { return len(h.Without(asked.Lock)) > 0 }),
		locksDirectory:   takes && call.IsDirectory,
		locksReadOnly:    takes && asked.Mode == proc.Write && readOnly && !call.IsDirectory,
		opensLockToWrite: takes && !readOnly,
	} {
		if shown {
			b.saw(habit, asked.API, text)
		}
	}
}

func (b *behaviour) sawLock(asked activity.Request, name, example string) {
	b.file(name).lockedWith = asked.API
	for habit, shown := range map[habit]bool{locks: true, shares: asked.Mode == proc.Read, blocks: asked.Blocks, locksRanges: asked.Start != 0 || asked.Length != 0} {
		if shown {
			b.saw(habit, asked.API, example)
		}
	}
}
