package tracing

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
	"locktrial/results"
)

func lockRequest(status string, total time.Duration) bpf.Request {
	return bpf.Request{Process: bpf.Process{PID: 7}, Start: 9,
		RPC: results.RPC{Program: "nfs", Procedure: "LOCK", Status: status, Queue: total / 10, RoundTrip: total / 2, Total: total}}
}

func TestOffTracesNothing(t *testing.T) {
	s, err := Start(protocol.TraceOff, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(s.Follow(1), s.Close()); err != nil {
		t.Error(err)
	}
	if _, whole := s.Requests(); whole {
		t.Error("it claims to have seen every request")
	}
	if diff := cmp.Diff(results.Trace{Source: results.SourceNone, Reason: "tracing is off"}, s.Total()); diff != "" {
		t.Error(diff)
	}
}

func TestWindowsPartTheTotal(t *testing.T) {
	s := newSession()
	s.record(lockRequest("", 100))
	s.record(lockRequest("NFS4ERR_DENIED", 200))
	want := []results.RPCStats{{Program: "nfs", Procedure: "LOCK", Errors: 1, Queue: 15, RoundTrip: 75,
		Latency: results.Latency{Samples: 2, Mean: 150, P50: 100, Max: 200, Histogram: []results.Bucket{{100, 1}, {200, 1}}}}}
	if diff := cmp.Diff(want, s.Window()); diff != "" {
		t.Error(diff)
	}
	s.record(lockRequest("", 100))
	s.record(bpf.LostLock{})
	if got := s.Window()[0].Latency.Samples; got != 1 {
		t.Errorf("the second window has %d requests", got)
	}
	if total := s.Total(); total.RPCs[0].Latency.Samples != 3 || total.LostLocks != 1 {
		t.Errorf("total: %+v", total)
	}
}

func TestRequestsAreWholeOnlyIfAllWereKept(t *testing.T) {
	s := newSession()
	s.whole = true
	expect := func(count int, wantWhole bool) {
		t.Helper()
		if requests, whole := s.Requests(); len(requests) != count || whole != wantWhole {
			t.Fatalf("got %d requests, whole %t; want %d, %t", len(requests), whole, count, wantWhole)
		}
	}
	s.record(lockRequest("", 100))
	expect(1, true)
	expect(0, true)

	s.KeepRequests(false)
	s.record(lockRequest("", 100))
	expect(0, false)
	s.KeepRequests(true)
	expect(0, true)

	for range maxRequests + 1 {
		s.record(lockRequest("", 100))
	}
	expect(maxRequests, false)
	expect(0, false)
	if total := s.Total(); total.RPCs[0].Latency.Samples != maxRequests+3 || !strings.Contains(total.Reason, "too many requests") {
		t.Errorf("%d requests, reason %q", total.RPCs[0].Latency.Samples, total.Reason)
	}
}

func TestProtocols(t *testing.T) {
	for mount, want := range map[mountinfo.Info]rpcProtocol{
		{FSType: "nfs"}: nfs3, {FSType: "nfs4"}: nfs4, {FSType: "nfsd"}: untraced, {FSType: "gfs2"}: untraced, {FSType: "smb3"}: smb2,
		{FSType: "cifs", VFSOptions: "rw,vers=3.1.1"}: smb2, {FSType: "cifs", VFSOptions: "rw,vers=1.0,soft"}: smb1,
	} {
		if got := protocolOf(&mount); got != want {
			t.Errorf("%s %s: got %d, want %d", mount.FSType, mount.VFSOptions, got, want)
		}
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	for _, c := range []struct {
		err         error
		root        bool
		cause, hint string
	}{
		{unix.EPERM, false, "eBPF needs root", "use sudo"},
		{unix.EACCES, true, "even to root", "CAP_BPF"},
		{fmt.Errorf("%w: %w", bpf.ErrNoTracefs, unix.EPERM), true, "tracefs is not mounted", "mount -t tracefs"},
		{unix.ENOSYS, true, "function not implemented", "Linux 5.8"},
	} {
		err := explainTo(c.root, "eBPF", c.err, "use sudo")
		if !strings.Contains(err.Error(), c.cause) || !strings.Contains(ui.Hint(err), c.hint) {
			t.Errorf("%v: got %q, hint %q", c.err, err, ui.Hint(err))
		}
	}
}

// Close detaches from the kernel. An agent needs no such call, since it detaches by exiting.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tracer := s.tracer
	if tracer == nil {
		return nil
	}
	s.tracer, s.whole = nil, false
	return tracer.Close()
}
