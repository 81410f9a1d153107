//go:build lab

package lab_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"locktrial/internal/ui"
	"locktrial/lab/harness"
)

// lockerScript waits for a lock, says so in a file, and keeps it.
const lockerScript = `
import fcntl, os, sys, time
api, path, done = sys.argv[1:]
fd = os.open(path, os.O_RDWR | os.O_CREAT)
fcntl.flock(fd, fcntl.LOCK_EX) if api == "flock" else fcntl.lockf(fd, fcntl.LOCK_EX, 8)
open(done, "w")
time.sleep(600)
`

// inBackground runs a program in a guest until the test ends, and returns its pid once a shell
// condition holds, in which $! is that pid.
func inBackground(t *testing.T, guest, log, until string, words ...string) string {
	t.Helper()
	started := start(t, "./lab.sh", "on", "-n", guest, fmt.Sprintf(
		"%s >%s 2>&1 </dev/null & echo $!; for i in $(seq 600); do { %s; } >/dev/null 2>&1 && exit; sleep 0.2; done; cat %[2]s >&2; exit 1",
		ui.ShellQuote(words...), log, until)).finish()
	pid := strings.TrimSpace(started.stdout)
	t.Cleanup(func() { endProgram(t, guest, log, pid) })
	started.expect(t, 0)
	return pid
}

// endProgram kills what inBackground started, and removes its log and the files that are named after it.
func endProgram(t *testing.T, guest, log, pid string) {
	t.Helper()
	// The guest may have been crashed, and its pids used again.
	start(t, "./lab.sh", "on", "-n", guest, fmt.Sprintf(
		`[ "$(readlink /proc/%[1]s/fd/1)" = %[2]s ] && kill -9 %[1]s && timeout 20 tail -s 0.1 --pid %[1]s -f /dev/null; rm -rf %[2]s %[2]s.*`, pid, log)).finish()
}

func scratchName() string { return fmt.Sprintf("/tmp/lab-%d", time.Now().UnixNano()) }

// holdLock returns the pid of a process that has the lock.
func holdLock(t *testing.T, guest, api, path string) string {
	t.Helper()
	log := scratchName()
	return inBackground(t, guest, log, "test -e "+log+".held", "python3", "-S", "-c", lockerScript, api, path, log+".held")
}

// newStore makes an empty directory on a mount.
func newStore(t *testing.T, mount string) string {
	t.Helper()
	store := strings.TrimSpace(on(t, "b", "mktemp -d -p /mnt/"+mount))
	t.Cleanup(func() { start(t, "./lab.sh", "on", "-n", "b", "rm -rf "+store).finish() })
	return store
}

func inspect(t *testing.T, args ...string) outcome {
	t.Helper()
	result := startLocktrial(t, "inspect", args...).finish()
	t.Logf("inspect %s: %s", strings.Join(args, " "), result)
	return result
}

func TestInspectFindsHolderAndWaiter(t *testing.T) {
	useLab(t, oldKernel, "nfs42")
	store := newStore(t, "nfs42")
	lock := store + "/lock"
	on(t, "b", "touch "+lock)
	inspect(t, "b:"+lock).expect(t, 3, "UNKNOWN", "locktrial inspect --query")
	inspect(t, "--query", "b:"+store).expect(t, 0, "FREE", "not seen")

	holder := holdLock(t, "a", "fcntl", lock)
	inspect(t, "--query", "b:"+lock).expect(t, 1, "HELD ELSEWHERE", "lease of 10s", "do not delete")
	log := scratchName()
	const inSetLockWait = "grep '^72 0x3 0x7 ' /proc/$!/syscall"
	waiter := inBackground(t, "b", log, inSetLockWait, "python3", "-S", "-c", lockerScript, "fcntl", lock, log+".held")
	inspect(t, "a:"+store, "b:"+store).expect(t, 0, "HELD", "(pid "+holder+`) on a holds "lock"`, "fcntl write, 0+8", "waits    python3 (pid "+waiter+")", "vers=4.2")
}

func TestInspectFindsTwoHoldersWithoutLocking(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs3-nolock")
	lock := newStore(t, "nfs3-nolock") + "/lock"
	holdLock(t, "a", "fcntl", lock)
	inspect(t, "--query", "b:"+lock).expect(t, 3, "does not show every lock of other hosts")
	inspect(t, "--query", "a:"+lock, "b:"+lock).expect(t, 3, "a second master can start", "nolock keeps fcntl locks on a")
	holdLock(t, "b", "fcntl", lock)
	inspect(t, "a:"+lock, "b:"+lock).expect(t, 1, "TWO HOLDERS", "nolock keeps fcntl locks on a")
}

// A file that another host deletes keeps its name in the holder's /proc. One that the holder's own
// host deletes is renamed to .nfsXXXX. On NFSv3 the new file may get the old one's inode number.
func TestInspectFindsTwoHoldersOfAReplacedFile(t *testing.T) {
	harness.OnlyInFull(t)
	for _, test := range []struct{ mount, remover string }{{"nfs42", "b"}, {"nfs42", "a"}, {"nfs3", "b"}, {"nfs3-nolock", "b"}} {
		t.Run(test.mount+" deleted on "+test.remover, func(t *testing.T) {
			useLab(t, oldKernel, test.mount)
			store := newStore(t, test.mount)
			lock := store + "/lock"
			holdLock(t, "a", "fcntl", lock)
			on(t, test.remover, "rm "+lock)
			inspect(t, "a:"+lock).expect(t, 3, "DELETED", "a second master can start")
			holdLock(t, "b", "fcntl", lock)
			inspect(t, "a:"+store, "b:"+store).expect(t, 1, "TWO HOLDERS", "on a locked was replaced")
			if test.mount != "nfs3-nolock" {
				inspect(t, "--query", "a:"+lock).expect(t, 1, "TWO HOLDERS", "not inspected holds the new one")
			}
		})
	}
}

func TestInspectSurvivesAHungMount(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs3")
	lock := newStore(t, "nfs3") + "/lock"
	holder := holdLock(t, "a", "flock", lock)
	on(t, "a", hangTheServer)
	t.Cleanup(func() { on(t, "a", mendTheServer+"; stat -f /mnt/nfs3") })
	inspect(t, "--timeout", "8s", "a:"+lock).expect(t, 3, "the mount did not answer within 8s", "(pid "+holder+`) on a holds "lock"`, "vers=3")
}

// An operator's shell is often in the store when it hangs. Making a file there empties the cache of its attributes.
func TestInspectAndTraceStartInADirectoryThatHangs(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs3")
	install(t, "a")
	store := newStore(t, "nfs3")
	// The shell could not exit with its lock while the mount hangs.
	start(t, "./lab.sh", "on", "-n", "a", "trap '"+mendTheServer+"' EXIT; cd "+store+" && exec 9>lock && flock 9 && "+hangTheServer+`
		timeout -s KILL 40 locktrial trace --duration 1s . || exit 9
		timeout -s KILL 40 locktrial inspect --timeout 4s lock`).finish().expect(t, 3, "attached to /mnt/nfs3", "the mount did not answer within 4s", `holds "lock"`)
}

func TestInspectLeavesTheFilesAlone(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "smb3")
	install(t, "b")
	store := newStore(t, "smb3")
	holdLock(t, "a", "fcntl", store+"/lock")
	calls := func(flags string) string {
		return on(t, "b", fmt.Sprintf("strace -fqqy -e signal=none -e trace=%%file,flock,fcntl locktrial inspect %s %s 2>&1 >/dev/null |"+
			` grep -F %[2]s | grep -Eo '^(\[pid +[0-9]+\] )?[a-z0-9]+\(' | sed 's/.* //' | sort -u | tr -d '\n'`, flags, store))
	}
	if got := calls(""); got != "execve(newfstatat(statx(" {
		t.Errorf("without --query, the calls that name the store are %s", got)
	}
	if got := calls("--query"); got != "execve(fcntl(newfstatat(openat(statx(" {
		t.Errorf("with --query, the calls that name the store are %s", got)
	}
	inspect(t, "--query", "b:"+store).expect(t, 1, "HELD ELSEWHERE", "smbstatus")
}

func TestInspectFindsADeadNFSv3ClientsLock(t *testing.T) {
	harness.OnlyInFull(t)
	spoilLab(t) // a cluster filesystem that is still mounted would not survive the crash
	useLab(t, oldKernel, "nfs3")
	lock := newStore(t, "nfs3") + "/lock"
	holdLock(t, "a", "fcntl", lock)
	t.Cleanup(func() { must(t, "./lab.sh", "boot", "a") })
	must(t, "./lab.sh", "crash", "a")
	inspect(t, "b:"+lock).expect(t, 3, "UNKNOWN", "--query")
	inspect(t, "--query", "a:"+lock, "b:"+lock).expect(t, 1, "HELD ELSEWHERE", "NFSv3 keeps a dead host's lock", "cannot connect", "do not delete")
}

func TestInspectAndTraceAStoreThatIsClosedToRoot(t *testing.T) {
	harness.OnlyInFull(t)
	for _, kernel := range append(kernels(), oldestKernel) {
		t.Run(kernel, func(t *testing.T) {
			useLab(t, kernel, "nfs42-squash")
			install(t, "b")
			store := strings.TrimSpace(on(t, "app@a", "mktemp -d -p /mnt/nfs42-squash"))
			t.Cleanup(func() { on(t, "app@a", "rm -rf "+store) })
			holder := holdLock(t, "app@a", "fcntl", store+"/lock")
			standby := inBackground(t, "app@b", scratchName(), "ls -l /proc/$!/fd/3", "sh", "-c", "exec sleep 600 3<"+store+"/lock")
			targets := []string{"a:" + store + "/lock", "b:" + store + "/lock"}
			inspect(t, targets...).expect(t, 3, "permission denied", "root_squash", "--user")
			inspect(t, append(targets, "--user", "app", "--query")...).expect(t, 0, "(pid "+holder+") on a holds", "sleep (pid "+standby+")", "F_GETLK says locked")
			trace := func(flags string) outcome {
				return start(t, "./lab.sh", "on", "-n", "b", "locktrial trace --duration 1s "+flags+" "+store+"/lock").finish()
			}
			trace("").expect(t, 2, "root_squash", "--user")
			trace("--user app").expect(t, 0, "showing only lock")
		})
	}
}
