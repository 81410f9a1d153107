//go:build lab

package observe_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"locktrial/internal/testkit/sharedfs"
)

func TestChangesThroughAnySymlinkAreSeen(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	store := newStore(t, share)
	// The names are in no other test's store, whose watch would take this share's end for a path that it cannot follow.
	const links = `cd "$0"; touch store/segment store/index; ln -s store current; ln -s store/index latest`
	start(t, "sh", "-ec", links, share.Dir).finish(0)
	watch, _ := startWatch(t, share.A.Dir+store, share.B.Dir+store)
	start(t, "rm", share.A.Dir+"/current/segment").finish(0)
	start(t, "python3", "-c", "import os, sys; os.truncate(sys.argv[1], 0)", share.A.Dir+"/latest").finish(0)
	watch.interrupt(3, "removed or renamed segment", "wrote to index")
}

// This test runs alone, since what it does is a gap to every watch on this kernel.
func TestAChangeWhosePathIsGoneIsAGap(t *testing.T) {
	for script, says := range map[string]string{
		`unshare --mount sh -ec 'mkdir volume; mount --bind "$0" volume; rm "$PWD/volume/journal"' "$0"`: "in a container",
		`ln -s "$0" link; rm link/journal; rm link`:                                                      "through a symlink",
	} {
		share := sharedfs.New(t)
		start(t, "touch", share.Dir+"/journal").finish(0)
		watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
		// The agents are held up, so that the path is sure to be gone when they look. kill returns before their threads have stopped.
		const unwatched = `agents=$(cat /proc/$1/task/*/children); kill -STOP $agents
			for agent in $agents; do while grep -q '^State:.[RSD]' /proc/$agent/task/*/status; do sleep 0.01; done; done
			(eval "$2"); kill -CONT $agents`
		start(t, "sh", "-c", unwatched, share.A.Dir, fmt.Sprint(watch.Process.Pid), script).finish(0)
		watch.interrupt(3, says)
	}
}

func TestAnEarlierMappingIsAGapIfItCanBecomeWritable(t *testing.T) {
	t.Parallel()
	for access, isGap := range map[string]bool{"os.O_RDWR": true, "os.O_RDONLY": false} {
		share := sharedfs.New(t)
		code := strings.Replace(mapToRead, ";", "; f = os.open('a', "+access+");", 1) + "print('mapped', flush=True); input()"
		mapper := start(t, "sh", "-c", python(code), share.A.Dir)
		mapper.await("mapped")
		watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
		if said := watch.interrupt(3); strings.Contains(said, "through a shared mapping") != isGap {
			t.Errorf("with %s, want a gap to be %t: %s", access, isGap, said)
		}
		mapper.finish(1)
	}
}

func TestTheServerOverAnotherProtocolIsAGap(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	if err := unix.Mount("filer:/export", store, "tmpfs", 0, ""); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Unmount(store, unix.MNT_DETACH) }()
	mount := func(source string) string {
		point := t.TempDir()
		root, _ := fs.NewLoopbackRoot(t.TempDir()) // the directory exists
		// Mounting opens a file there, which a child that another test forks meanwhile must not get.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		options := fuse.MountOptions{FsName: source, DirectMountStrict: true}
		server, err := fs.Mount(point, root, &fs.Options{MountOptions: options})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Unmount() })
		return point
	}
	same, other := mount("//filer/export"), mount("//other/export")
	for script, isGap := range map[string]bool{
		`flock "$0/lock" true`: true, `mkdir "$0/l"`: true, `ls "$0"; flock "$1/lock" mkdir "$1/l"`: false,
		// Under another name it may be the same server, if the store's program goes there.
		`echo >"$1/log"; flock "$1/lock" true; flock "$2/lock" true`: true, `flock "$1/lock" true; echo >"$2/file"`: false,
	} {
		watch := start(t, binary, "watch", store)
		watch.await("watching")
		start(t, "sh", "-ec", script, same, other, store).finish(0)
		if said := watch.interrupt(3); strings.Contains(said, "over another protocol: name") != isGap {
			t.Errorf("%s: want a gap to be %t: %s", script, isGap, said)
		}
	}
}

func TestInheritedLocksThatOverlapAreTwoHolders(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	a, b := share.MountWithLocalLocks().Dir, share.MountWithLocalLocks().Dir
	watch, _ := startWatch(t, a, b)
	// Neither lasts long enough to be found in /proc, and neither host writes.
	const script = `sleep 0.5; ( flock 9; ( flock 8; exec sleep 0.15 ) 8>"$1/lock"; true ) 9>"$0/lock"`
	start(t, "sh", "-ec", script, a, b).finish(0)
	watch.interrupt(1, "TWO HOLDERS")
}

func TestAWriteIsCoveredOnlyByTheLocksOfItsMoment(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
	under := func(start string) string {
		return "fcntl.lockf(l, fcntl.LOCK_EX, 1, " + start + "); os.pwrite(f, b'x', 0); fcntl.lockf(l, fcntl.LOCK_UN); "
	}
	start(t, "sh", "-c", python(under("1")+under("2")+under("1")), share.A.Dir).finish(0)
	start(t, "sh", "-c", python(under("1")), share.B.Dir).finish(0)
	watch.interrupt(3, "no lock was seen to keep them apart")
}

func TestADaemonKeepsTheLockOfItsParent(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.B.SetHook(func(request sharedfs.Request) error {
		return map[sharedfs.Op]error{sharedfs.Flock: sharedfs.ErrIgnore}[request.Op]
	})
	watch, _ := startWatch(t, share.A.Dir, share.B.Dir)
	daemon := python(`fcntl.flock(l, fcntl.LOCK_EX | fcntl.LOCK_NB)
if os.fork() or os.fork(): os._exit(0)
import time; time.sleep(0.3); print('active', flush=True); os.read(0, 1)`)
	for _, store := range []string{share.A.Dir, share.B.Dir} {
		start(t, "sh", "-c", daemon, store).await("active")
	}
	watch.interrupt(1, "TWO HOLDERS")
}

func TestAnotherFilesystemInTheStoreIsNotPassedOver(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	start(t, "sh", "-ec", `mkdir "$0/journal"; mount -t tmpfs journal "$0/journal"`, store).finish(0)
	defer func() { _ = unix.Unmount(store+"/journal", unix.MNT_DETACH) }()
	profile := profileIn(t, learn(t, store, `cd "$0"; echo >a; flock journal/lock true`))
	if open := strings.Join(openRules(profile), " "); open != "files-not-followed" {
		t.Errorf("it leaves %q open", open)
	}
	start(t, binary, "watch", "--duration", "300ms", store).finish(3, "journal has a mount of its own")
}

func TestALockThatCannotBeFollowedIsAGap(t *testing.T) {
	t.Parallel()
	const lock = "l = os.open(%q, os.O_RDWR | os.O_CREAT); fcntl.flock(l, fcntl.LOCK_EX); "
	for code, says := range map[string]string{
		fmt.Sprintf(lock, "../outer") + "open('data', 'w')": "outer, which is outside this directory",
		fmt.Sprintf(lock, "mapped") + "os.write(l, b'x'); import ctypes, time; " +
			"ctypes.CDLL(None).mmap(None, 1, 1, 2, l, 0); os.close(l); time.sleep(1.5)": "has outlived its descriptors",
	} {
		share := sharedfs.New(t)
		store, local := newStore(t, share), share.MountWithLocalLocks().Dir
		watch, _ := startWatch(t, local+store, share.B.Dir+store)
		start(t, "env", "-C", local+store, "python3", "-c", "import fcntl, os; "+code).finish(0)
		watch.interrupt(3, says)
	}
}
