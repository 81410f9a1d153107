package tracing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/results"
)

func nfsSection(mountpoint, lock string) string {
	return fmt.Sprintf("device server:/srv mounted on %s with fstype nfs4 statvers=1.1\n\topts:\trw,vers=4.2\n"+
		"\tper-op statistics\n\t        NULL: 1 1 0 44 24 15 9 26 0\n\t        LOCK: %s\n\n", mountpoint, lock)
}

func TestCountersAreThoseOfTheMount(t *testing.T) {
	text := nfsSection(`/mnt/my\040store`, "1 1 0 0 0 0 0 0 0") + // hidden by the next
		nfsSection(`/mnt/my\040store`, "4 5 0 600 700 8 12 20 3") +
		"device //server/share mounted on /mnt/smb with fstype cifs unknown=field\n" +
		nfsSection(`/mnt/my\040store/old`, "2 2 0 0 0 2 4 6")
	for mountpoint, want := range map[string]counter{
		"/mnt/my store":     {4, 3, 8 * time.Millisecond, 12 * time.Millisecond, 20 * time.Millisecond},
		"/mnt/my store/old": {2, 0, 2 * time.Millisecond, 4 * time.Millisecond, 6 * time.Millisecond},
	} {
		if got, err := parseCounters(text, mountpoint); err != nil || got["LOCK"] != want || len(got) != 2 {
			t.Errorf("%s: got %v, %v", mountpoint, got, err)
		}
	}
}

func TestBadCountersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		nfsSection("/mnt/other", "1 1 0 0 0 0 0 0 0"): "no NFS mount at /mnt",
		nfsSection("/mnt", "1 1 0"):                   "unknown line",
		nfsSection("/mnt", "1 1 0 0 0 0 0 x 0"):       "unknown line",
		"device s:/ mounted on /mnt with fstype nfs\n" + nfsSection("/mnt/next", "1 1 0 0 0 0 0 0 0"): "no counters",
	} {
		if _, err := parseCounters(text, "/mnt"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestFallbackGivesWindowsAndATotal(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mountstats")
	set := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	locks := func(count, errors int64, queue, roundTrip, total time.Duration) []results.RPCStats {
		return []results.RPCStats{{Program: "nfs", Procedure: "LOCK", Errors: errors, Queue: queue * time.Millisecond,
			RoundTrip: roundTrip * time.Millisecond, Latency: results.Latency{Samples: count, Mean: total * time.Millisecond}}}
	}
	set(nfsSection("/mnt", "10 10 0 0 0 10 10 10 1"))
	s := newSession()
	s.fallBack(path, "/mnt")
	set(nfsSection("/mnt", "12 12 0 0 0 12 14 18 2"))
	if diff := cmp.Diff(locks(2, 1, 1, 2, 4), s.Window()); diff != "" {
		t.Error(diff)
	}
	set(nfsSection("/mnt", "14 14 0 0 0 14 22 34 2"))
	if diff := cmp.Diff(locks(2, 0, 1, 4, 8), s.Window()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(results.Trace{Source: results.SourceMountstats, RPCs: locks(4, 1, 1, 3, 6)}, s.Total()); diff != "" {
		t.Error(diff)
	}
	if _, whole := s.Requests(); whole {
		t.Error("counters cannot show that a call sent nothing")
	}
	set("")
	if total := s.Total(); total.RPCs != nil || !strings.Contains(total.Reason, "no NFS mount") {
		t.Errorf("after the unmount: %+v", total)
	}
}
