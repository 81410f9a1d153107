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

// description is an open file, which processes can share.
type description struct {
	opener int
	// used says that it has been read or appended to, and turn in which of the program's turns that last was.
	used bool
	turn int
	// soughtEnd says that its last seek was to the end of the file, which was at end.
	soughtEnd bool
	end       int64
}

// lockOn returns the API of a lock that the program has on the call's file, or "".
func (b *behaviour) lockOn(call bpf.FileCall) proc.API {
	for _, h := range b.locks.Held() {
		if h.Inode == call.Inode {
			return h.API
		}
	}
	return ""
}

// latestLock returns the last lock that any of the program's processes took, of those that are still held.
func (b *behaviour) latestLock() (_ protocol.Hold, found bool) {
	held := b.locks.Held()
	if len(held) == 0 {
		return protocol.Hold{}, false
	}
	return slices.MaxFunc(held, func(a, b protocol.Hold) int { return cmp.Compare(a.ID, b.ID) }), true
}

// applyToLocks keeps a lock for as long as a script has it. There flock(1) locks a file that the shell has opened
// and exits, or a process takes a lock and then becomes another program.
func (b *behaviour) applyToLocks(call bpf.FileCall) {
	if call.Operation == bpf.ClosingAll && call.Syscall != "exit" {
		return
	}
	if d := b.descriptions[call.Description]; call.Operation == bpf.Locking && d != nil && d.opener != call.Process.PID {
		if activity.RequestOf(call).API != proc.Fcntl {
			call.Process.PID, b.locksForOthers = d.opener, true
		}
	}
	mayRelease := len(b.mappings) > 0 && call.Operation != bpf.ClosingAll && len(b.locks.ChangedBy(call)) > 0
	if b.locks.Apply(call); mayRelease {
		b.checkMappings()
	}
}

// recordUse takes in a read or an append, which may go by what the host has cached of the file.
func (b *behaviour) recordUse(call bpf.FileCall, f *file, example string) {
	d := b.descriptions[call.Description]
	if d == nil || call.OpenFlags&unix.O_DIRECT != 0 {
		return
	}
	if _, locked := b.latestLock(); locked && d.used && d.turn != b.turn && b.lockOn(call) == "" {
		f.usedAcrossLocks.add(example)
	}
	d.used, d.turn = true, b.turn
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
	f := b.file(name)
	// A holder that adds a lock without waiting has let nobody in since it asked for the size.
	if !asked.Queries && (!takes || asked.Blocks || b.lockOn(call) == "") {
		b.forgetSize(f)
	}
	if takes {
		if call.Error == "" && b.lockOn(call) == "" {
			if f.wasHeld {
				b.turn++
			}
			f.wasHeld = true
		}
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
