//go:build lab

package lab_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/results"
)

// traceLine is any line of locktrial trace --json.
type traceLine struct {
	Event, Process, Call, File, Command, Result string
	PID                                         int
	Lock, Found                                 *tracedLock
	Duration                                    time.Duration `json:"duration_ns"`
	Earlier                                     bool          `json:"began_earlier"`
	Blocked                                     []traceLine
	results.RPC
	results.Trace
}

type tracedLock struct {
	Type          string
	Start, Length int64
}

// watched is what locktrial trace saw on a.
type watched struct {
	events  []traceLine
	summary traceLine
	printed string // by the scripts
}

// watch runs one script on a, attaches, runs another, and interrupts the trace. Both run in a
// fresh directory of the mount, and the jobs that they start end with them. The whole mount is traced.
func watch(t *testing.T, mount, before, flags, during string) watched {
	t.Helper()
	output := on(t, "a", fmt.Sprintf(`set -e; scratch=$(mktemp -d); cd %s
		trap 'kill $(jobs -p) 2>/dev/null || true; rm -r $scratch' EXIT
		%s
		locktrial trace --json %s .. >$scratch/out 2>$scratch/err & tracer=$!
		until grep -qs '^attached' $scratch/err; do kill -0 $tracer || { cat $scratch/err; exit 1; }; sleep 0.1; done
		%s
		kill -INT $tracer; wait $tracer; echo ---; cat $scratch/out`, traceDir(t, mount), before, flags, during))
	var w watched
	w.printed, output, _ = strings.Cut(output, "---\n")
	for line := range strings.Lines(output) {
		var event traceLine
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		w.events, w.summary = append(w.events, event), event
	}
	if w.summary.Event != "summary" || w.summary.LostEvents != 0 {
		t.Fatalf("want a summary with no event lost, got\n%s", output)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(w.printed, output)
		}
	})
	return w
}

func (w watched) count(matches func(traceLine) bool) (n int) {
	for _, event := range w.events {
		if matches(event) {
			n++
		}
	}
	return n
}

// traceDir returns a test's own directory, in which b has the file "lock" open so that a may cache no lock on it.
func traceDir(t *testing.T, mount string) string {
	t.Helper()
	dir := on(t, "b", "mktemp -d /mnt/"+mount+"/trace-XXXXXX | tr -d '\n'")
	pid := on(t, "b", "exec 9<>"+dir+"/lock; sleep 600 >/dev/null 2>&1 & printf $!")
	t.Cleanup(func() {
		on(t, "b", "kill "+pid+"; for i in $(seq 50); do rm -rf "+dir+" 2>/dev/null && exit; sleep 0.2; done; exit 1")
	})
	return dir
}

func rpcCounts(rpcs []results.RPCStats) map[string]int64 {
	counts := map[string]int64{}
	for _, rpc := range rpcs {
		counts[rpc.Program+" "+rpc.Procedure] = rpc.Latency.Samples
	}
	return counts
}

func syscallCounts(trace results.Trace) map[string]int64 {
	counts := map[string]int64{}
	for _, call := range trace.Syscalls {
		counts[call.Name] = call.Latency.Samples
	}
	return counts
}

// stracedCounts counts the lock and sync calls in strace's output.
func stracedCounts(log string) map[string]int64 {
	counts := map[string]int64{}
	for _, call := range regexp.MustCompile(`\b(flock|fsync|fdatasync)\(|\b(fcntl)\(\S+, F_(?:OFD_)?[GS]ETLK`).FindAllStringSubmatch(log, -1) {
		counts[call[1]+call[2]]++
	}
	return counts
}

// expectMountstats fails the test unless each procedure was traced as often as two readings of mountstats say it was sent.
func expectMountstats(t *testing.T, mount, before, after string, traced []results.RPCStats, procedures ...string) {
	t.Helper()
	for _, procedure := range procedures {
		counter := regexp.MustCompile(`(?s) mounted on /mnt/` + mount + ` .*?\s` + procedure + `: (\d+)`)
		from, _ := strconv.ParseInt(counter.FindStringSubmatch(before)[1], 10, 64) // it matched digits
		to, _ := strconv.ParseInt(counter.FindStringSubmatch(after)[1], 10, 64)
		if got := rpcCounts(traced)["nfs "+procedure]; got != to-from || got == 0 {
			t.Errorf("%s: traced %d, and mountstats counted %d", procedure, got, to-from)
		}
	}
}

func TestTraceCommand(t *testing.T) {
	for _, kernel := range kernels() {
		t.Run(kernel, func(t *testing.T) {
			useLab(t, kernel, "nfs42", "nfs41", "nfs3", "nfs3-local-posix", "smb3")
			install(t, "a")
			t.Run("flock", traceShowsFlock)
			t.Run("blocked", traceShowsBlockedCalls)
			if full {
				t.Run("sqlite3", traceShowsSQLite)
				t.Run("text", tracePrintsText)
				t.Run("unprivileged", traceNeedsRoot)
				t.Run("netem", traceShowsTheNetworksDelay)
				t.Run("expired", traceShowsAnExpiredLock)
				t.Run("recovered", traceIgnoresARecoveredLock)
				t.Run("partition", traceWorksThroughAPartition)
			}
		})
	}
}

func traceNeedsRoot(t *testing.T) {
	start(t, "./lab.sh", "on", "-n", "app@a", "locktrial trace /mnt/nfs42").finish().expect(t, 3, "eBPF needs root", "hint: run it with sudo")
}

// The other mount has the same server, and so shares the NLM channel of nfs3.
func traceShowsFlock(t *testing.T) {
	for mount, want := range map[string]map[string]int64{
		"nfs42": {"nfs LOCK": 1, "nfs LOCKU": 1},
		"nfs3":  {"lockd LOCK": 1, "lockd UNLOCK": 1},
		"smb3":  {"smb LOCK": 2}, // one of them unlocks
	} {
		w := watch(t, mount, "", "", `flock /mnt/nfs3-local-posix/trace-other rm /mnt/nfs3-local-posix/trace-other
			flock -x 9 9<>lock; echo x | dd of=data conv=fsync status=none; sleep 0.2`)
		got := rpcCounts(w.summary.RPCs)
		if mount == "smb3" && got["smb FLUSH"] == 0 || got["nfs WRITE"]+got["smb WRITE"] != 1 {
			t.Errorf("%s: the write and its fsync are not in %v", mount, got)
		}
		for name := range got {
			if strings.Contains(name, "LOCK") && want[name] == 0 {
				t.Errorf("%s: %s belongs to another mount", mount, name)
			}
		}
		for name, count := range want {
			if got[name] != count {
				t.Errorf("%s: %d of %s, want %d", mount, got[name], name, count)
			}
		}
		flocks := w.count(func(e traceLine) bool {
			return e.Process == "flock" && e.Call == "flock" && e.File == "lock" && e.Command == "LOCK_EX" && e.Result == "ok"
		})
		if diff := cmp.Diff(map[string]int64{"flock": 1, "fsync": 1}, syscallCounts(w.summary.Trace)); diff != "" || flocks != 1 {
			t.Errorf("%s: %d of flock(lock, LOCK_EX)\n%s", mount, flocks, diff)
		}
	}
}

func traceShowsSQLite(t *testing.T) {
	w := watch(t, "nfs42", "", "", `cat /proc/self/mountstats; echo +++
		strace -e trace=fcntl,flock,fsync,fdatasync sqlite3 lock 'create table t(a); insert into t values (1)' 2>&1
		cat /proc/self/mountstats`)
	before, after, _ := strings.Cut(w.printed, "+++")
	expectMountstats(t, "nfs42", before, after, w.summary.RPCs, "LOCK", "LOCKU", "WRITE", "OPEN", "REMOVE")
	if diff := cmp.Diff(stracedCounts(w.printed), syscallCounts(w.summary.Trace)); diff != "" {
		t.Errorf("strace and trace differ:\n%s", diff)
	}
	reserved := tracedLock{"F_WRLCK", 1<<30 + 1, 1}
	if n := w.count(func(e traceLine) bool {
		return e.Process == "sqlite3" && e.Command == "F_SETLK" && *e.Lock == reserved && e.Result == "ok"
	}); n != 2 {
		t.Errorf("two transactions took the reserved byte %d times", n)
	}
}

func traceShowsBlockedCalls(t *testing.T) {
	// Syscall 72 is fcntl, and 73 is flock.
	w := watch(t, "nfs42", `waiting() { until grep -qs "^$1 " /proc/$2/syscall; do kill -0 $2; sleep 0.1; done; }
		attached() { until grep -qs '^attached' $scratch/err; do sleep 0.5; done; }
		exec 8<>lock; flock 8
		python3 -c 'import fcntl; fcntl.lockf(open("lock", "r+"), fcntl.LOCK_EX, 5, 3)' 8>&- & early=$!
		flock 9 9<>lock 8>&- & ignored=$!
		(attached; exec flock -s 9) 9<>lock 8>&- & late=$!
		(attached; exec flock -w 0.3 9) 9<>lock 8>&- & slow=$!
		(attached; exec sync .) 8>&- & quick=$!
		waiting 72 $early; waiting 73 $ignored; sleep 0.3`,
		"--pid $early,$late --pid $slow,$quick --slower-than 200ms",
		`wait $slow || true; wait $quick; waiting 73 $late; sync .`)

	var blocked []string
	for _, call := range w.summary.Blocked {
		blocked = append(blocked, fmt.Sprint(call.Process, " ", call.File, " ", call.Command, " ", call.Lock, " ", call.Earlier))
	}
	if diff := cmp.Diff([]string{"python3 lock F_SETLKW &{F_WRLCK 3 5} true", "flock lock LOCK_SH <nil> false"}, blocked); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]int64{"flock": 1, "fsync": 1}, syscallCounts(w.summary.Trace)); diff != "" {
		t.Error(diff)
	}
	if w.count(func(e traceLine) bool { return e.Call == "flock" && e.Result == "ERESTARTSYS" }) != 1 ||
		w.count(func(e traceLine) bool { return e.Event == "call" && e.Duration < 200*time.Millisecond }) != 0 {
		t.Error("want the flock that timed out, and no quick call")
	}
}

func traceShowsTheNetworksDelay(t *testing.T) {
	const delay = 200 * time.Millisecond
	t.Cleanup(func() { on(t, "a", "tc qdisc del dev eth0 root 2>/dev/null || true") })
	w := watch(t, "nfs42", "exec 9<>lock", "", `for i in 1 2 3; do flock 9; flock -u 9; done
		tc qdisc add dev eth0 root netem delay 200ms; flock 9; tc qdisc del dev eth0 root`)
	locks := slices.DeleteFunc(w.events, func(e traceLine) bool { return e.Procedure != "LOCK" })
	if len(locks) != 4 {
		t.Fatalf("%d LOCKs, want 4", len(locks))
	}
	quickest, delayed := min(locks[0].RoundTrip, locks[1].RoundTrip, locks[2].RoundTrip), locks[3].RPC
	if quickest >= delay || delayed.RoundTrip < delay || delayed.Queue >= delay || delayed.Total < delayed.RoundTrip {
		t.Errorf("a round trip took %s without the delay, and with it %+v", quickest, delayed)
	}
}

func tracePrintsText(t *testing.T) {
	output := on(t, "a", `locktrial trace /mnt/nfs3 --duration 2s 2>&1 | { read -r first; echo "$first"; flock /mnt/nfs3/trace-text rm /mnt/nfs3/trace-text; cat; }`)
	outcome{stdout: output}.expect(t, 0, "attached to /mnt/nfs3 (nfs from server:/srv/nfs)", "flock(trace-text, LOCK_EX)  ok",
		"lockd LOCK  (queue ", "flock: count 1", "####", "Still blocked: 0", "Events lost: 0")
}
