package live

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/results"
)

var broker = bpf.Process{PID: 1 << 30, Name: "broker"}

// shown returns what a view prints, on a clock that starts at noon.
func shown(t *testing.T, options Options, feed func(*view)) string {
	t.Helper()
	var out strings.Builder
	v := newView(&out, options)
	v.started, v.monotonic = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC), 0
	feed(v)
	if err := v.out.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEachEventIsOneLine(t *testing.T) {
	fcntl := func(command int, lock, found unix.Flock_t, errno string) bpf.Call {
		return bpf.Call{Process: broker, Syscall: "fcntl", File: "db", Command: command, Lock: lock, Found: found, Error: errno}
	}
	write, none := unix.Flock_t{Type: unix.F_WRLCK, Start: 4, Len: 2}, unix.Flock_t{}
	for _, c := range []struct {
		event bpf.Event
		want  string
	}{
		{bpf.Call{Process: broker, Start: 1500 * time.Millisecond, Duration: 2 * time.Millisecond, Syscall: "fsync", File: "db"},
			"12:00:01.500 1073741824 broker               2ms  fsync(db)  ok"},
		{bpf.Call{Syscall: "flock", File: "db", Command: unix.LOCK_EX | unix.LOCK_NB, Error: "EAGAIN"}, "flock(db, LOCK_EX|LOCK_NB)  EAGAIN"},
		{bpf.Call{Syscall: "flock", File: "db", Command: 99, Error: "EINVAL"}, "flock(db, 0x63)  EINVAL"},
		{bpf.Call{Process: bpf.Process{Name: "a\x1b[2J"}, Syscall: "fsync", File: "b\nc"}, `- a\x1b[2J             0ns  fsync(b\nc)  ok`},
		{fcntl(unix.F_SETLKW, write, none, "ERESTARTSYS"), "fcntl(db, F_SETLKW, F_WRLCK, 4+2)  interrupted by a signal"},
		{fcntl(unix.F_OFD_SETLK, unix.Flock_t{Whence: unix.SEEK_CUR, Len: -3}, none, ""), "fcntl(db, F_OFD_SETLK, F_RDLCK, SEEK_CUR+0-3)  ok"},
		{fcntl(unix.F_SETLK, unix.Flock_t{Type: -1}, none, "EFAULT"), "fcntl(db, F_SETLK)  EFAULT"},
		{fcntl(unix.F_GETLK, write, unix.Flock_t{Type: unix.F_UNLCK}, ""), "F_WRLCK, 4+2)  free"},
		{fcntl(unix.F_GETLK, write, unix.Flock_t{Len: 9, Pid: 5}, ""), "F_WRLCK, 4+2)  held: F_RDLCK, 0+9, pid 5"},
		{fcntl(unix.F_GETLK, write, write, "ENOLCK"), "F_WRLCK, 4+2)  ENOLCK"},
		{bpf.Request{RPC: results.RPC{Program: "nfs", Procedure: "LOCK", Status: "NFS4ERR_DENIED", Queue: 1000, RoundTrip: 2000, Total: 4000}},
			"4µs    nfs LOCK  NFS4ERR_DENIED  (queue 1µs, round trip 2µs)"},
		{bpf.LostLock{Inode: 12}, "LOCK LOST: the server took away a lock on inode 12"},
	} {
		if got := shown(t, Options{}, func(v *view) { v.show(c.event) }); !strings.HasSuffix(got, c.want+"\n") || strings.Count(got, "\n") != 1 {
			t.Errorf("got %q, want it to end in %q", got, c.want)
		}
	}
}

func TestJSONFields(t *testing.T) {
	got := shown(t, Options{JSON: true}, func(v *view) {
		v.show(bpf.Call{Process: broker, Duration: 7, Syscall: "fcntl", File: "db", Inode: 12, Command: unix.F_SETLK, Lock: unix.Flock_t{Len: 1}})
		v.show(bpf.Request{Process: broker, RPC: results.RPC{Program: "lockd", Procedure: "LOCK", Queue: 1, RoundTrip: 2, Total: 4}})
		v.show(bpf.LostLock{At: time.Second, Inode: 12})
	})
	want := `{"event":"call","time":"2026-01-02T12:00:00Z","pid":1073741824,"process":"broker","call":"fcntl","file":"db","inode":12,"command":"F_SETLK","lock":{"type":"F_RDLCK","start":0,"length":1},"result":"ok","duration_ns":7}
{"event":"rpc","time":"2026-01-02T12:00:00Z","pid":1073741824,"process":"broker","program":"lockd","procedure":"LOCK","queue_ns":1,"rtt_ns":2,"total_ns":4}
{"event":"lost_lock","time":"2026-01-02T12:00:01Z","file":"db","inode":12}
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestQuickRequestsAreCountedButNotShown(t *testing.T) {
	got := shown(t, Options{SlowerThan: time.Second}, func(v *view) {
		v.show(bpf.Request{Process: broker, RPC: results.RPC{Procedure: "WRITE", Total: time.Second - 1}})
		v.show(bpf.Request{Process: broker, RPC: results.RPC{Procedure: "WRITE", Total: time.Second}})
		v.show(bpf.Request{Process: bpf.Process{PID: os.Getpid()}, RPC: results.RPC{Procedure: "STATFS", Total: time.Hour}})
		if stats := v.requests.Stats(); len(stats) != 1 || stats[0].Latency.Samples != 2 {
			t.Errorf("counted %+v", stats)
		}
	})
	if strings.Count(got, "\n") != 1 || !strings.Contains(got, "WRITE") {
		t.Errorf("got %q", got)
	}
}

func TestEachGapIsShownOnce(t *testing.T) {
	got := shown(t, Options{}, func(v *view) {
		for _, total := range []uint64{0, 5, 5, 7} {
			v.showLost(total)
		}
	})
	if strings.Count(got, "\n") != 2 || !strings.Contains(got, "events lost: 5\n") || !strings.Contains(got, "events lost: 2\n") {
		t.Errorf("got %q", got)
	}
}

func TestSummary(t *testing.T) {
	latency := results.Latency{Samples: 81, P50: 1100, Max: 70000, Histogram: []results.Bucket{{1103, 50}, {2047, 30}, {70143, 1}}}
	summary := summaryRecord{
		Trace: results.Trace{
			Syscalls:  []results.SyscallStats{{Name: "flock", Latency: latency}},
			RPCs:      []results.RPCStats{{Program: "nfs", Procedure: "OPEN", Errors: 2, Queue: 10, RoundTrip: 900, Latency: latency}},
			LostLocks: 1, LostEvents: 3,
		},
		Blocked: []callRecord{
			{process: process{7, "old"}, Call: "fsync", File: "db", Duration: time.Second, Earlier: true},
			{process: process{8, "new"}, Call: "flock", File: "db", Command: "LOCK_EX", Duration: time.Second},
		},
	}
	want := `
flock: count 81, p50 1.1µs, max 70µs
   1.02µs to 2.05µs         80  ########################################
   65.5µs to 131µs           1  #

REQUEST   COUNT  ERRORS  MEAN QUEUE  MEAN ROUND TRIP  P50    P99  MAX
nfs OPEN  81     2       10ns        900ns            1.1µs  -    70µs

Still blocked: 2
00:00:00.000       7 old                  >1s  fsync(db)  blocked since before the trace
00:00:00.000       8 new                   1s  flock(db, LOCK_EX)  blocked
Locks lost: 1
Events lost: 3
`
	if diff := cmp.Diff(want, summary.text()); diff != "" {
		t.Error(diff)
	}
}
