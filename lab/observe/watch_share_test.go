//go:build lab

package observe_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"locktrial/internal/testkit/sharedfs"
)

// newStore makes a directory on a share, and returns its path from a mount point.
func newStore(t *testing.T, share *sharedfs.Share) string {
	t.Helper()
	start(t, "mkdir", share.Dir+"/store").finish(0)
	return "/store"
}

func TestSecondMountsOfTheShareAreFollowed(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	store := newStore(t, share)
	master(t, share.MountWithLocalLocks().Dir+store)
	watch, _ := startWatch(t, share.A.Dir+store, share.B.Dir+store)
	watch.await("holds lock")
	later := share.MountWithLocalLocks().Dir
	// As in a container, the store is under a path that no other namespace has.
	inside := start(t, "unshare", "--mount", "sh", "-ec", `mkdir volume; mount --bind "$0" volume; umount -l "$1"
		flock volume/lock sh -c 'echo active; exec sh'`, later+store, later)
	inside.await("active")
	inside.run(`echo x >>volume/journal; rm "$PWD/volume/journal"`)
	watch.interrupt(1, "TWO HOLDERS", "wrote to journal", "removed or renamed journal")
}

func TestTwoDirectoriesHaveNoTwoHolders(t *testing.T) {
	t.Parallel()
	a, b := sharedfs.New(t).A.Dir, sharedfs.New(t).B.Dir
	watch, _ := startWatch(t, a, b)
	master(t, a)
	master(t, b)
	watch.await("there is an alarm on lock")
	watch.interrupt(3, "COULD NOT TELL", "nothing shows that a and b have the same directory")
}

func TestAHeldLockFileThatIsMadeAnewHasTwoHolders(t *testing.T) {
	t.Parallel()
	for _, removal := range []string{"rm lock", "mv lock lock.old"} {
		t.Run(removal, func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
			master(t, share.A.Dir).run(removal)
			master(t, share.B.Dir)
			watch.await("TWO HOLDERS")
			watch.interrupt(1, "removed or renamed lock")
		})
	}
}

func TestALockFileThatIsMadeAnewOnOneHostHasTwoHolders(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
	master(t, share.A.Dir).run("rm lock")
	master(t, share.A.Dir)
	watch.await("TWO HOLDERS")
	watch.interrupt(1)
}

func TestADeletionThroughASymlinkOnTheShareIsSeen(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	start(t, "sh", "-ec", `cd "$0"; mkdir store; touch store/segment; ln -s store current`, share.Dir).finish(0)
	watch, _ := startWatch(t, share.A.Dir+"/current", share.B.Dir+"/current")
	start(t, "rm", share.A.Dir+"/current/segment").finish(0)
	watch.interrupt(3, "removed or renamed segment")
}

func TestADeletionThroughIOUringIsAGap(t *testing.T) {
	t.Parallel()
	share, writer := sharedfs.New(t), writer(t)
	watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
	master(t, share.A.Dir).run(writer + " unlinks")
	watch.interrupt(3, "writer uses io_uring")
}

func TestEveryChangeByAnOldMasterIsAWrite(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	a, b := share.MountWithLocalLocks().Dir, share.MountWithLocalLocks().Dir
	old := master(t, a)
	old.run("mkdir gone; touch emptied truncated moved absolute linked above")
	watch, _ := startWatch(t, a, b)
	watch.await("holds lock")
	master(t, b)
	watch.await("TWO HOLDERS")
	link := t.TempDir() + "/link"
	old.run(`: >emptied; : >created; python3 -c 'import os; os.truncate("truncated", 0)'; ` +
		`mv moved arrived; rmdir gone; ` +
		`rm "$PWD/absolute"; ln -s "$PWD" ` + link + `; rm ` + link + `/linked; (cd ..; rm "${OLDPWD##*/}/above")`)
	watch.interrupt(1, "TWO WRITERS", "emptied emptied", "created created", "wrote to truncated", "renamed moved",
		"renamed arrived", "renamed gone", "renamed absolute", "renamed linked", "renamed above")
}

func TestWritesThatNoLockKeepsApart(t *testing.T) {
	t.Parallel()
	const (
		overwrite = "echo x 1<>data"
		inTurn    = `for i in $(seq 20); do ( flock 9; echo x >data; echo x >>journal ) 9>lock; done`
		inRange   = `python3 -c 'import fcntl, os, sys; n = int(sys.argv[1]); f = os.open("data", os.O_RDWR | os.O_CREAT)
fcntl.lockf(f, fcntl.LOCK_EX, 8, n); os.pwrite(f, b"12345678", n); print("active", flush=True); sys.stdin.read()' `
		holding  = `flock lock sh -c 'echo x >>journal; echo x 1<>data; echo active; cat'`
		standby  = "flock -n lock true; "
		mapping  = `python3 -c 'import mmap; f = open("data", "r+b"); mmap.mmap(f.fileno(), 1)'`
		perFile  = `flock one sh -c 'echo x >>one'; flock two sh -c 'echo x >>two'; flock one sh -c 'echo active; cat'`
		inMkdir  = "mkdir l; " + overwrite + "; rmdir l"
		unlocked = "UNLOCKED WRITE"
		// These show that a lock works.
		keepsOut, keptOut = "exec 8>other; flock 8; ", "flock -n other true; "
	)
	for name, c := range map[string]struct {
		a, b   string
		status int
		says   string
	}{
		"no lock at all":         {overwrite, overwrite, 1, unlocked},
		"the holder's journal":   {holding, "echo x >>journal", 1, unlocked},
		"the journal is emptied": {holding, standby + ": >data", 1, unlocked},
		"a standby's own log":    {holding, standby + "echo x >>standby.log", 3, "changed standby.log without a lock"},
		"the lock is removed":    {holding, standby + "rm lock", 3, "changed lock without a lock"},
		"two different locks":    {holding, standby + "flock other sh -c '" + overwrite + "'", 1, unlocked},
		"mkdir as a lock":        {inMkdir, inMkdir, 3, "no lock was seen"},
		"a shared mapping":       {holding, standby + mapping, 3, "can write to data through a shared mapping"},
		"a standby that polls":   {holding, "exec 9>lock; flock -n 9", 0, "NO ALARM"},
		"a shell's descriptor":   {keepsOut + inTurn + "; echo active; cat", keptOut + inTurn, 0, "NO ALARM"},
		"hosts that never meet":  {inTurn, inTurn, 3, "neither kept another host out"},
		"range locks":            {keepsOut + inRange + "0", keptOut + inRange + "8", 0, "NO ALARM"},
		"a lock for each file":   {perFile, "flock -n one true; flock two sh -c 'echo x >>two'", 0, "NO ALARM"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
			for _, job := range [][2]string{{share.A.Dir, c.a}, {share.B.Dir, c.b}} {
				// Each step is further from the last than the clocks are apart.
				start(t, "sh", "-c", `cd "$0"; sleep 0.5; `+job[1]+"; echo active", job[0]).await("active")
			}
			start(t, "sleep", "0.5").finish(0)
			watch.interrupt(c.status, c.says)
		})
	}
}

func TestWhatBeganBeforeTheWatchCounts(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	master(t, share.A.Dir).run("echo x >data")
	waiter := start(t, "flock", share.B.Dir+"/lock", "true")
	blocked := fmt.Sprintf("until grep -q '^%d ' /proc/%d/syscall; do sleep 0.05; done",
		unix.SYS_FLOCK, waiter.Process.Pid)
	start(t, "sh", "-c", blocked).finish(0)
	start(t, "python3", "-c", `import mmap, sys; f = open(sys.argv[1], "r+b"); m = mmap.mmap(f.fileno(), 1)
print("mapped", flush=True); sys.stdin.read()`, share.A.Dir+"/data").await("mapped")
	watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
	watch.interrupt(3, "waits for lock (flock)", "can write to data through a shared mapping")
}

// program32Bit builds a program that writes one byte to its output, and exits.
func program32Bit(t *testing.T) string {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the program is for i386")
	}
	const source = `void _start(void) { __asm__ volatile("int $0x80; mov $1, %%eax; xor %%ebx, %%ebx; int $0x80"
		: : "a"(4), "b"(1), "c"("x"), "d"(1)); }`
	program := t.TempDir() + "/old"
	start(t, "sh", "-c", `echo "$1" | gcc -m32 -fno-pic -static -nostdlib -o "$0" -xc -`, program, source).finish(0)
	if err := exec.Command(program).Run(); err != nil {
		t.Skip("this kernel runs no 32-bit programs:", err)
	}
	return program
}

func TestA32BitProgramIsAGap(t *testing.T) {
	t.Parallel()
	program, share := program32Bit(t), sharedfs.New(t)
	watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
	master(t, share.A.Dir).run(program + " >journal")
	watch.interrupt(3, "old is a 32-bit program")
}
