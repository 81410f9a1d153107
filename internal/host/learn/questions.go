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
	staleDescriptor = question{
		name: "file-stays-open", onlyLocking: true,
		why: "It keeps a file open from one lock to the next, and reads or appends to it " +
			"under a lock on another file. " +
			"No probe tests that such a lock shows it what another host wrote.",
		settle: "If other hosts write that file, have the program lock the file itself, " +
			"or open it anew under each lock.",
	}
	claimsByRemoval = question{
		name: "claims-by-removal", onlyLocking: true,
		why: "With no exclusive lock, it removes a file that it did not make, as programs do that claim a job in that way. " +
			"On SMB two hosts can both succeed in removing one name.",
		settle: "Make sure that it does no harm if two hosts both believe that they removed the file.",
	}
	socketOrPipe = question{
		name:   "socket-or-pipe",
		why:    "It uses a Unix socket or a named pipe in its directory. Each host has its own under that name.",
		settle: "Make sure that it does not use that to find a running instance, or to reach one on another host.",
	}
	is32Bit = question{
		name: "32-bit", why: "It runs a 32-bit program, whose calls the trace cannot read.",
		settle: "Learn the profile from a 64-bit build, or add the rules for that program by hand.",
	}
	unplacedFiles = question{
		name: "files-not-followed", why: "It may have used its files through a mount or a path that the trace cannot follow.",
		settle: "Learn the profile again, with all its files on one mount, and under the path that you name.",
	}
	lockOutside = question{
		name: "lock-outside", why: "It locks a file outside the directory, and that lock has no rules here.",
		settle: "Learn the profile again, from a directory that holds that file too, unless each host has its own.",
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

// recordOther takes in a call on a file that is none of the usual ones. Most have no effect to rely on if they fail.
func (b *behaviour) recordOther(call bpf.FileCall, name string, example func(...string) string) {
	f := b.file(name)
	switch {
	case slices.Contains([]string{"bind", "connect", "sendto"}, call.Syscall): // a refusal says that no instance runs
		b.leaveOpen(socketOrPipe, example())
		return
	case call.Error != "" && call.Syscall != "F_SETLEASE":
		return
	}
	switch call.Syscall {
	case "lseek":
		b.recordSeek(call, f, example())
	case "rmdir":
		b.recordRemoval(name, example())
	case "truncate":
		b.recordChange(f, example())
	case "getdents", "getdents64":
		if call.Result == 0 { // the end of one listing
			b.recordListing(call, f, example())
		}
	case "utimensat", "utime", "utimes", "futimesat":
		b.saw(setsTimes, "", example())
	case "chown", "lchown", "fchown", "fchownat":
		ids := call.Arguments[1:3]
		if call.Syscall == "fchownat" {
			ids = call.Arguments[2:4]
		}
		// As root, SQLite gives root's journal to root. An id of -1 changes nothing either.
		if slices.ContainsFunc(ids, func(id uint64) bool { return int32(id) != 0 && int32(id) != -1 }) {
			b.noRuleFor("chown", example())
		}
	case "ioctl":
		// Runtimes make these on every file, and the kernel answers them without the storage.
		const fionbio, fionread, fionclex, fioclex = 0x5421, unix.TIOCINQ, 0x5450, 0x5451
		request := uint32(call.Arguments[1])
		if !slices.Contains([]uint32{fionbio, fionread, fionclex, fioclex}, request) {
			b.noRuleFor(call.Syscall, example(fmt.Sprintf("%#x", request)))
		}
	case "inotify_add_watch":
		b.saw(watches, "", example())
	case "syncfs":
		b.saw(syncsOtherwise, "", example())
		b.noRuleFor(call.Syscall, example())
	default:
		b.noRuleFor(call.Syscall, example())
	}
}

// recordWithoutFile takes in a call that names no file, and so may be about the store.
func (b *behaviour) recordWithoutFile(call bpf.FileCall) {
	if call.Operation == bpf.Calling32Bit {
		b.leaveOpen(is32Bit, call.Process.Name)
	}
	switch call.Syscall {
	case "mprotect":
		b.recordMprotect(call)
	case "mremap":
		b.recordMremap(call)
	case "msync":
		b.recordMsync(call)
	case "munmap", "execve", "execveat", "exit":
		if b.unmap(call); call.Syscall == "exit" {
			b.closeAllOf(call.Process.PID)
		}
	case "sync":
		if b.has(writes) {
			b.saw(syncsOtherwise, "", "sync()")
			b.noRuleFor(call.Syscall, "sync()")
		}
	case "io_uring_setup": // the trace shows only the writes and syncs of a ring, and those without their flags
		b.noRuleFor("io_uring", "io_uring_setup()")
	}
}
