package inspect

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"locktrial/internal/base/proc"
	"locktrial/internal/host/holders"
	"locktrial/internal/protocol/inspection"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lockInChild locks a file and leaves the lock to a child, as a shell does, so that the kernel's
// table does not name the holder. With no API the child only has the file open.
func lockInChild(t *testing.T, path string, lock proc.Lock) int {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	check(t, err)
	defer file.Close()
	switch lock.API {
	case proc.Flock:
		check(t, unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB))
	case proc.OFD:
		kind := map[proc.Mode]int16{proc.Read: unix.F_RDLCK, proc.Write: unix.F_WRLCK}[lock.Mode]
		check(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: lock.Start, Len: lock.Length}))
	}
	return inChild(t, file)
}

func inChild(t *testing.T, file *os.File) int {
	t.Helper()
	child := exec.Command("sleep", "600")
	child.ExtraFiles = []*os.File{file}
	check(t, child.Start())
	t.Cleanup(func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	})
	return child.Process.Pid
}

func inspectHere(t *testing.T, path string, query bool, want Conclusion, uses ...string) Report {
	t.Helper()
	view := holders.Snapshot(inspection.Request{Path: path, Query: query, MountTimeout: time.Minute})
	report := conclude([]inspection.View{view}, query, "")
	var got []string
	for _, use := range view.Uses {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%d %s %s, %s %s", use.PID, use.Role, use.File, use.Describe(), use.Removal)))
	}
	slices.Sort(got)
	slices.Sort(uses)
	if diff := cmp.Diff(uses, got); diff != "" || report.Conclusion != want {
		t.Errorf("want %s, got %s: %s\n%s", want, report.Conclusion, report.Summary, diff)
	}
	return report
}

func TestFollowsALockFileThroughItsReplacement(t *testing.T) {
	store := t.TempDir()
	path, whole := filepath.Join(store, "lock"), proc.Lock{API: proc.Flock, Mode: proc.Write}
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(store, link))
	first := fmt.Sprint(lockInChild(t, path, whole), " holds lock, flock write, whole file")
	for _, target := range []string{path, store, link, link + "/lock"} {
		inspectHere(t, target, true, Held, first) // F_GETLK does not see this flock, which changes nothing
	}
	check(t, os.Remove(path))
	for _, target := range []string{path, store} {
		inspectHere(t, target, true, Unknown, first+" deleted")
	}
	second := fmt.Sprint(lockInChild(t, path, whole), " holds lock, flock write, whole file")
	for _, target := range []string{path, store} {
		inspectHere(t, target, false, TwoHolders, first+" replaced", second)
	}
}

func TestNamesEachReaderAndFindsUnusualNames(t *testing.T) {
	store := t.TempDir()
	path, shared := filepath.Join(store, "my data.db"), proc.Lock{API: proc.OFD, Mode: proc.Read, Start: 1 << 30, Length: 510}
	var uses []string
	for range 2 {
		uses = append(uses, fmt.Sprint(lockInChild(t, path, shared), " holds my data.db, ofd read, 1073741824+510"))
	}
	uses = append(uses, fmt.Sprint(lockInChild(t, path, proc.Lock{}), " opens my data.db, no lock"))
	lockInChild(t, filepath.Join(store, "journal"), proc.Lock{})
	inspectHere(t, store, true, Held, uses...)
}

func TestShowsWhoInheritedALock(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "lock"))
	check(t, err)
	check(t, unix.Flock(int(file.Fd()), unix.LOCK_EX))
	first, second := inChild(t, file), inChild(t, file)
	check(t, file.Close())
	view := holders.Snapshot(inspection.Request{Path: file.Name(), MountTimeout: time.Minute})
	if uses := view.Uses; len(uses) != 2 || uses[0].Role != inspection.Holds || uses[1].Role != inspection.Shares || uses[0].PID+uses[1].PID != first+second {
		t.Errorf("got %+v", uses)
	}
}

func TestMentionsALockFileThatWasRenamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	lockInChild(t, path, proc.Lock{API: proc.OFD, Mode: proc.Write})
	check(t, os.Rename(path, path+".old"))
	if nearby := inspectHere(t, path, true, Unknown).Hosts[0].Nearby; !slices.Equal(nearby, []string{"lock.old"}) {
		t.Errorf("got %q", nearby)
	}
}
