package live

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/tracing"
)

// waiter is a thread that was already inside a call when tracing began, so that eBPF never saw it enter.
type waiter struct {
	thread string // its directory in /proc
	state  string // its syscall file: the call's number, arguments and stack pointer
	call   bpf.Call
	// mount and path are those of its file, as it sees them.
	mount *mountinfo.Info
	path  string
}

// CheckProcess says why pid cannot be traced, if so.
func CheckProcess(pid int) error {
	process, err := proc.Number(fmt.Sprintf("/proc/%d/status", pid), "Tgid")
	if err != nil {
		return fmt.Errorf("there is no process %d", pid)
	}
	if process != pid {
		return fmt.Errorf("%d is a thread of process %d", pid, process)
	}
	return nil
}

// findWaiters looks in /proc, at the given processes or else at all. It never touches the mount.
func findWaiters(mount *mountinfo.Info, pids []int) []waiter {
	var processes []string
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		processes = append(processes, strconv.Itoa(pid))
	}
	if len(processes) == 0 {
		processes = []string{"[0-9]*"}
	}
	var waiters []waiter
	for _, process := range processes {
		threads, _ := filepath.Glob("/proc/" + process + "/task/*") // the pattern is valid
		for _, thread := range threads {
			if w, ok := readWaiter(thread, mount); ok {
				waiters = append(waiters, w)
			}
		}
	}
	return waiters
}

func readWaiter(thread string, mount *mountinfo.Info) (waiter, bool) {
	w := waiter{thread: thread, state: proc.Text(thread + "/syscall")}
	var number, fd, command, address uint64
	if _, err := fmt.Sscanf(w.state, "%d %v %v %v", &number, &fd, &command, &address); err != nil {
		return w, false // it is running, or gone
	}
	command = uint64(uint32(command))
	switch {
	case number == unix.SYS_FLOCK:
		w.call = bpf.Call{Syscall: "flock", Command: int(command)}
	case number == unix.SYS_FCNTL && tracing.FcntlCommand(int(command)) != "":
		w.call = bpf.Call{Syscall: "fcntl", Command: int(command)}
	case number == unix.SYS_FSYNC:
		w.call = bpf.Call{Syscall: "fsync"}
	case number == unix.SYS_FDATASYNC:
		w.call = bpf.Call{Syscall: "fdatasync"}
	default:
		return w, false
	}
	info := fmt.Sprintf("%s/fdinfo/%d", thread, uint32(fd))
	// This compares devices, as a container has its own id for the same mount.
	if w.mount = mountOf(thread, info); w.mount == nil || proc.DeviceOf(w.mount) != proc.DeviceOf(mount) {
		return w, false
	}
	if w.call.Syscall == "fcntl" {
		w.call.Lock = readLock(thread, address)
	}
	// What cannot be read is left out: the call is blocked all the same.
	w.path, _ = os.Readlink(fmt.Sprintf("%s/fd/%d", thread, uint32(fd)))
	inode, _ := proc.Number(info, "ino")
	pid, _ := proc.Number(thread+"/status", "Tgid")
	w.call.File, w.call.Inode = filepath.Base(w.path), uint64(inode)
	w.call.Process = bpf.Process{PID: pid, Name: proc.Text(thread + "/comm")}
	return w, true
}

func mountOf(thread, fdinfo string) *mountinfo.Info {
	id, err := proc.Number(fdinfo, "mnt_id")
	if err != nil {
		return nil
	}
	mounts, _ := mountinfo.GetMountsFromReader(strings.NewReader(proc.Text(thread+"/mountinfo")), nil)
	return proc.MountByID(mounts, id)
}

func readLock(thread string, address uint64) unix.Flock_t {
	memory, err := os.Open(thread + "/mem")
	if err != nil {
		return unix.Flock_t{Type: -1}
	}
	defer memory.Close()
	var lock unix.Flock_t
	// encoding/binary would leave out the padding.
	if _, err := memory.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(&lock)), unsafe.Sizeof(lock)), int64(address)); err != nil {
		return unix.Flock_t{Type: -1}
	}
	return lock
}

// stillWaiting returns the waiters that are still in the same call. It leaves out one that is also among the
// traced calls: that thread has returned, and has made the call again.
func stillWaiting(waiters []waiter, traced []bpf.Call, start, now time.Duration) []bpf.Call {
	var calls []bpf.Call
	for _, w := range waiters {
		again := slices.ContainsFunc(traced, func(call bpf.Call) bool {
			return call.Process == w.call.Process && call.Syscall == w.call.Syscall && call.Command == w.call.Command &&
				call.Lock == w.call.Lock && strings.HasPrefix(w.call.File, call.File)
		})
		if !again && proc.Text(w.thread+"/syscall") == w.state {
			w.call.Start, w.call.Duration = start, now-start
			calls = append(calls, w.call)
		}
	}
	return calls
}
