//go:build lab

// These tests load programs, so they need root. The lab runs them on its kernels too.

package tracing

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/results"
)

func TestKernelCountsEachCallOnce(t *testing.T) {
	file, mount := scratchFile(t)
	fd := int(file.Fd())
	first, second := startOn(t, mount), startOn(t, mount)
	defer first.Close()
	defer second.Close()
	work := func() {
		for _, command := range []int{unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW} {
			check(t, unix.FcntlFlock(file.Fd(), command, &unix.Flock_t{Type: unix.F_RDLCK}))
		}
		_, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
		check(t, err)
		check(t, unix.Flock(fd, unix.LOCK_SH))
		check(t, unix.Flock(fd, unix.LOCK_UN))
		check(t, unix.Fdatasync(fd))
		for range 3 {
			check(t, unix.Fsync(fd))
		}
	}
	work()
	check(t, exec.Command("flock", "-s", file.Name(), "true").Run()) // a child is not followed
	second.Forget(os.Getpid())
	work()
	for s, rounds := range map[*Session]int64{first: 2, second: 1} {
		total := s.Total()
		want := map[string]int64{"fcntl": 6 * rounds, "flock": 2 * rounds, "fsync": 3 * rounds, "fdatasync": rounds}
		if diff := cmp.Diff(want, callCounts(total)); diff != "" || total.LostEvents != 0 || total.Source != results.SourceEBPF {
			t.Errorf("%s%+v", diff, total)
		}
	}
}

func TestKernelTellsWhoSentARequestAndWhen(t *testing.T) {
	file, mount := scratchFile(t)
	s := startOn(t, mount)
	defer s.Close()
	check(t, exec.Command("dd", "if=/dev/zero", "of="+file.Name()+".child", "count=1", "conv=fsync").Run())
	before := bpf.Now()
	_, err := file.WriteString("x")
	check(t, errors.Join(err, file.Sync()))
	after := bpf.Now()

	requests, whole := s.Requests()
	hasRequests := protocolOf(mount) != untraced
	if whole != hasRequests || slices.ContainsFunc(requests, func(r Request) bool { return r.Procedure == "WRITE" }) != hasRequests {
		t.Errorf("on %s, whole is %t with %+v", mount.FSType, whole, requests)
	}
	for _, request := range requests {
		if request.PID != os.Getpid() || request.Start < before || request.Start > after {
			t.Errorf("%+v is not this process's request between %s and %s", request, before, after)
		}
	}
}

func TestKernelTimesABlockedCall(t *testing.T) {
	file, mount := scratchFile(t)
	holder, err := os.OpenFile(file.Name(), os.O_RDWR, 0)
	check(t, err)
	defer holder.Close()
	check(t, unix.Flock(int(holder.Fd()), unix.LOCK_EX))
	s := startOn(t, mount)
	defer s.Close()

	before := bpf.Now()
	granted := make(chan error)
	go func() { granted <- unix.Flock(int(file.Fd()), unix.LOCK_EX) }()
	var blocked []bpf.Call
	for deadline := time.Now().Add(time.Minute); len(blocked) == 0 || blocked[0].Duration < 20*time.Millisecond; time.Sleep(5 * time.Millisecond) {
		s.mu.Lock()
		blocked, err = s.tracer.Blocked()
		s.mu.Unlock()
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("no blocked call: %v", err)
		}
	}
	check(t, unix.Flock(int(holder.Fd()), unix.LOCK_UN))
	check(t, <-granted)
	after := bpf.Now()

	if call := blocked[0]; call.Process.PID != os.Getpid() || call.Start < before || call.Start > after {
		t.Errorf("%+v is not this process's call between %s and %s", call, before, after)
	}
	latency := s.Total().Syscalls[0].Latency
	if latency.Max < blocked[0].Duration || latency.Max > after-before {
		t.Errorf("it took %s, which is not between %s and %s", latency.Max, blocked[0].Duration, after-before)
	}
	if top := time.Duration(latency.Histogram[len(latency.Histogram)-1][0]); top < latency.Max || top > latency.Max+latency.Max/100 {
		t.Errorf("%s is in the bucket that ends at %s", latency.Max, top)
	}
}

// A container has its own process ids, perhaps its own clock, and no tracefs.
func TestInsideAContainer(t *testing.T) {
	output, err := exec.Command("unshare", "--pid", "--fork", "--mount-proc", "--time", "--monotonic", "1000",
		"sh", "-ec", `mount -t tmpfs none /sys/kernel; exec "$0" -test.v -test.run '^TestKernel'`, os.Args[0]).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: TestKernel") {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestAFloodLosesNothing(t *testing.T) { flood(t, 50_000) }
