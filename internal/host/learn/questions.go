package learn

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
)

// question is something that the program may depend on, and that no probe can settle. It leaves the answer open.
type question struct {
	name, why string
	// settle tells the operator how to settle it.
	settle string
	// onlyLocking is set if it has no bearing on a failover.
	onlyLocking bool
}

var (
	sharedMemory = question{
		name: "shared-memory",
		why: "It writes through a shared mapping while no exclusive lock on a whole file keeps others out, " +
			"as SQLite does in WAL mode. Hosts do not share memory, whatever the storage does.",
		settle: "Turn the shared mapping off, as with SQLite's journal_mode=delete, " +
			"or make sure that one host at a time uses the files.",
	}
	symlinkLock = question{
		name: "symlink-lock", onlyLocking: true,
		why:    "It may use a symbolic link as a lock, and no probe tests that only one host can make it.",
		settle: "If the link is a lock, have the program use mkdir, O_EXCL or flock for it.",
	}
	staleDescriptor = question{
		name: "file-stays-open", onlyLocking: true,
		why: "It keeps a file open from one lock to the next, and reads or appends to it " +
			"under a lock on another file. " +
			"No probe tests that such a lock shows it what another host wrote.",
		settle: "If other hosts write that file, have the program lock the file itself, " +
			"or open it anew under each lock.",
	}
	lostCalls = question{
		name: "calls-lost", why: "The trace lost some of its calls, so rules may be missing.",
		settle: "Learn the profile again, under a lighter load.",
	}
	unseenStart = question{
		name:   "start-not-seen",
		why:    "The trace began after its start, where most programs take their locks and make their lock files.",
		settle: "Learn the profile from a command that starts the program, or add the rules for its start by hand.",
	}
)

func (b *behaviour) leaveOpen(q question, example string) {
	if b.open[q] == nil {
		b.open[q] = &evidence{}
	}
	b.open[q].add(example)
}

// noRuleFor names a call that no rule covers.
func (b *behaviour) noRuleFor(call, example string) {
	b.leaveOpen(question{
		name: "no-rule-for-" + call, why: fmt.Sprintf("It uses %s, for which locktrial learn has no rule.", call),
		settle: fmt.Sprintf("Find out whether it relies on %s across hosts, and if so test that yourself.", call),
	}, example)
}

// recordOther takes in a call on a file that is none of the usual ones. One that failed has had no effect to rely on.
func (b *behaviour) recordOther(call bpf.FileCall, f *file, example func(...string) string) {
	if call.Error != "" {
		return
	}
	switch call.Syscall {
	case "rmdir":
		f.removed = true
	case "truncate":
		b.recordChange(f, example())
	case "getdents64":
		if call.Result == 0 { // the end of one listing
			b.recordListing(call, f, example())
		}
	case "utimensat":
		b.saw(setsTimes, "", example())
	case "ioctl":
		// Runtimes make these on every file, and the kernel answers them without the storage.
		const fionbio, fionread, fionclex, fioclex = 0x5421, unix.TIOCINQ, 0x5450, 0x5451
		request := uint32(call.Arguments[1])
		if !slices.Contains([]uint32{fionbio, fionread, fionclex, fioclex}, request) {
			b.noRuleFor(call.Syscall, example(fmt.Sprintf("%#x", request)))
		}
	case "syncfs":
		b.saw(syncsOtherwise, "", example())
		b.noRuleFor(call.Syscall, example())
	default:
		b.noRuleFor(call.Syscall, example())
	}
}

// recordWithoutFile takes in a call that names no file, and so may be about the store.
func (b *behaviour) recordWithoutFile(call bpf.FileCall) {
	switch call.Syscall {
	case "msync":
		b.recordMsync(call)
	case "munmap", "execve", "execveat", "exit":
		b.unmap(call)
	case "sync":
		if b.has(writes) {
			b.saw(syncsOtherwise, "", "sync()")
			b.noRuleFor(call.Syscall, "sync()")
		}
	case "io_uring_setup": // the trace shows only the writes and syncs of a ring, and those without their flags
		b.noRuleFor("io_uring", "io_uring_setup()")
	}
}
