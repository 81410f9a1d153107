package sharedfs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"locktrial/internal/testkit/seeded"
)

func open(t *testing.T, dir string) *os.File {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(dir, "file"), os.O_RDWR|os.O_CREATE, 0o600)
	expect(t, err, nil)
	t.Cleanup(func() { file.Close() })
	return file
}

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func tryFlock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// inBackground starts a call, and checks that it does not return at once.
func inBackground(t *testing.T, call func() error) <-chan error {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		t.Fatalf("the call did not wait, and returned %v", err)
	case <-time.After(50 * time.Millisecond):
	}
	return done
}

// The same calls go to the mounts and to a local file. After each, every byte must look the same.
func TestLocksAgreeWithTheKernels(t *testing.T) {
	share, local := New(t), t.TempDir()
	ours := []*os.File{open(t, share.A.Dir), open(t, share.A.Dir), open(t, share.B.Dir)}
	kernels := []*os.File{open(t, local), open(t, local), open(t, local)}
	const size = 6
	seeded.Check(t, func(t *rapid.T) {
		both := func(who int, call func(fd uintptr) (int16, error)) {
			got, err := call(ours[who].Fd())
			if want, wantErr := call(kernels[who].Fd()); got != want || !errors.Is(err, wantErr) {
				t.Fatalf("file %d: got %d and %v, want %d and %v", who, got, err, want, wantErr)
			}
		}
		fcntl := func(who, command int, lock unix.Flock_t) {
			both(who, func(fd uintptr) (int16, error) {
				answer := lock
				err := unix.FcntlFlock(fd, command, &answer)
				return answer.Type, err
			})
		}
		flock := func(who, how int) {
			both(who, func(fd uintptr) (int16, error) { return 0, unix.Flock(int(fd), how|unix.LOCK_NB) })
		}
		for who := range ours {
			fcntl(who, unix.F_OFD_SETLK, unix.Flock_t{Type: unix.F_UNLCK})
			flock(who, unix.LOCK_UN)
		}
		for range 8 {
			who := rapid.IntRange(0, len(ours)-1).Draw(t, "who")
			flock(who, rapid.SampledFrom([]int{unix.LOCK_SH, unix.LOCK_EX, unix.LOCK_UN}).Draw(t, "flock"))
			fcntl(who, unix.F_OFD_SETLK, unix.Flock_t{
				Type:  rapid.SampledFrom([]int16{unix.F_RDLCK, unix.F_WRLCK, unix.F_UNLCK}).Draw(t, "type"),
				Start: rapid.Int64Range(0, size-1).Draw(t, "start"), Len: rapid.Int64Range(0, 3).Draw(t, "length"),
			})
			for at := range int64(size) {
				fcntl((who+1)%len(ours), unix.F_OFD_GETLK, unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1})
			}
		}
	})
}

func TestAHookFailsOrIgnoresRequestsOfItsOwnMount(t *testing.T) {
	share := New(t)
	a, b := open(t, share.A.Dir), open(t, share.B.Dir)
	share.A.SetHook(func(r Request) error {
		return map[Request]error{{Fsync, "/file"}: unix.ENOSPC, {Flock, "/file"}: ErrIgnore, {Write, "/file"}: ErrIgnore}[r]
	})
	expect(t, a.Sync(), unix.ENOSPC)
	expect(t, b.Sync(), nil)
	expect(t, tryFlock(b), nil)
	expect(t, tryFlock(a), nil)
	_, err := a.WriteString("lost")
	expect(t, err, nil)
	if data, err := os.ReadFile(b.Name()); err != nil || len(data) > 0 {
		t.Errorf("read %q, %v", data, err)
	}
	share.A.SetHook(nil)
	expect(t, tryFlock(a), unix.EAGAIN)
}

func TestAHungMountKeepsItsLocksUntilTheyAreDropped(t *testing.T) {
	share := New(t)
	a, b := open(t, share.A.Dir), open(t, share.B.Dir)
	expect(t, tryFlock(a), nil)
	share.A.Hang()
	defer share.A.Resume()
	synced := inBackground(t, a.Sync)
	expect(t, tryFlock(b), unix.EAGAIN)
	share.A.DropLocks()
	expect(t, tryFlock(b), nil)
	share.A.Resume()
	expect(t, <-synced, nil)
}

func TestAKilledMountFailsItsWaitersAndLosesItsLocks(t *testing.T) {
	share := New(t)
	holder, waiter, other := open(t, share.A.Dir), open(t, share.A.Dir), open(t, share.B.Dir)
	expect(t, tryFlock(holder), nil)
	waited := inBackground(t, func() error { return unix.Flock(int(waiter.Fd()), unix.LOCK_EX) })
	share.A.Kill()
	expect(t, <-waited, unix.ENOTCONN)
	expect(t, holder.Sync(), unix.ENOTCONN)
	expect(t, tryFlock(other), nil)
}

func TestLocalLocksStayOnTheirMount(t *testing.T) {
	share := New(t)
	local := share.MountWithLocalLocks()
	expect(t, tryFlock(open(t, share.A.Dir)), nil)
	expect(t, tryFlock(open(t, local.Dir)), nil)
	expect(t, tryFlock(open(t, local.Dir)), unix.EAGAIN)
}
