package bpf

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/cilium/ebpf/btf"
	"github.com/google/go-cmp/cmp"

	"locktrial/internal/base/histogram"
	"locktrial/results"
)

func TestDecodeNamesRequests(t *testing.T) {
	denied := tracerRequest{Kind: tracerKindKIND_RPC, Sender: tracerSender{Start: 5, Pid: 7, Status: -10010}, Queue: 1, RoundTrip: 2, Total: 4}
	copy(denied.Program[:], "nfs")
	copy(denied.Procedure[:], "LOCK\x00stale")
	notGranted := uint32(0xC0000055)
	for given, want := range map[tracerRequest]Request{
		denied: {Process{PID: 7}, 5, results.RPC{Program: "nfs", Procedure: "LOCK", Status: "NFS4ERR_DENIED", Queue: 1, RoundTrip: 2, Total: 4}},
		{Kind: tracerKindKIND_SMB, Command: 10, Sender: tracerSender{Status: int32(notGranted)}}: {
			RPC: results.RPC{Program: "smb", Procedure: "LOCK", Status: "STATUS_LOCK_NOT_GRANTED"}},
		{Kind: tracerKindKIND_SMB, Command: 7}: {RPC: results.RPC{Program: "smb", Procedure: "FLUSH"}},
		{Kind: tracerKindKIND_SMB, Command: 19, Sender: tracerSender{Status: 0x103}}: {
			RPC: results.RPC{Program: "smb", Procedure: "command 19", Status: "status 0x00000103"}},
	} {
		sample, err := binary.Append(nil, binary.NativeEndian, given)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(Event(want), decode(sample)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestErrorNames(t *testing.T) {
	for result, want := range map[int]string{0: "", 4096: "", -11: "EAGAIN", -37: "ENOLCK", -512: "ERESTARTSYS", -10999: "error 10999"} {
		if got := errorName(result); got != want {
			t.Errorf("%d: got %q, want %q", result, got, want)
		}
	}
}

// The kernel's buckets are those of the benchmarks' histograms, so that the two can be compared.
func TestBucketsAreThoseOfTheHistogram(t *testing.T) {
	all := histogram.New()
	var want []results.Bucket
	for bucket := 0; largestIn(bucket) < 20*time.Hour; bucket++ {
		all.Record(largestIn(bucket))
		want = append(want, results.Bucket{int64(largestIn(bucket)), 1})
	}
	if diff := cmp.Diff(want, all.Latency().Histogram); diff != "" {
		t.Error(diff)
	}
}

func TestLatencyKeepsTheExactMeanAndMax(t *testing.T) {
	counts := make([]uint64, tracerHistogramHISTOGRAM_BUCKETS)
	counts[100], counts[506] = 2, 1 // 100 ns, and 1000 to 1003 ns
	got := latencyOf(counts, []tracerTotals{{Sum: 1101, Max: 1001}, {Sum: 100, Max: 100}})
	want := results.Latency{Samples: 3, Mean: 400, P50: 100, Max: 1001, Histogram: []results.Bucket{{100, 2}, {1003, 1}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A run must load without BTF. The programs that look at other processes' files need vmlinux's.
func TestARunNeedsNoKernelTypes(t *testing.T) {
	spec, err := loadTracer()
	if err != nil {
		t.Fatal(err)
	}
	onFiles := []string{tracerProgEnterMount, tracerProgEnterFile, tracerProgExitFile, tracerProgFollowChild, tracerProgExitProcess, tracerProgCompleteIoUring}
	for name, program := range spec.Programs {
		relocated := false
		for i := range program.Instructions {
			relocated = relocated || btf.CORERelocationMetadata(&program.Instructions[i]) != nil
		}
		if relocated != slices.Contains(onFiles, name) {
			t.Errorf("%s: has relocations: %t", name, relocated)
		}
	}
}
