package worker

import (
	"bytes"
	"compress/flate"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

func TestATimedOperationAllocatesNothing(t *testing.T) {
	w, _ := inTempDir(t)
	must(t, w, call.Request{Op: call.Open, File: 1, Path: "file", Flags: call.Create, Mode: 0o600})
	operations := map[string]operation{}
	for name, aio := range map[string]bool{"pwrite": false, "io_submit": true} {
		op, err := w.newWriter(call.WritePattern{File: 1, Size: 2300, Span: 10000, Grow: true, AIO: aio, Sync: call.Fdatasync})
		if err != nil {
			t.Fatal(err)
		}
		operations[name] = op
	}
	for _, api := range []call.API{call.Flock, call.Fcntl, call.Lockf, call.OFD} {
		operations[string(api)] = w.newLockLoop(call.LockPattern{API: api, Targets: []call.LockTarget{{File: 1}}})
	}
	for name, op := range operations {
		record, at := newRecorder(time.Second), time.Duration(0)
		allocations := testing.AllocsPerRun(20, func() {
			if _, err := op.prepare(); err != nil || op.run() != nil {
				t.Fatalf("%s failed", name)
			}
			at = 2*at + time.Millisecond // so that the slots must widen too
			record.add(at, time.Millisecond)
		})
		if allocations > 0 {
			t.Errorf("%s allocates %g times", name, allocations)
		}
		w.Do(lockRequest(1, call.Fcntl, call.Unlock, "", call.Range{}))
	}
}

func TestALoopWritesIncompressibleDataInBoundedSpace(t *testing.T) {
	w, dir := inTempDir(t)
	must(t, w, call.Request{Op: call.Open, File: 1, Path: "file", Flags: call.Create, Mode: 0o600})
	loop := call.Loop{Length: call.Length{Most: time.Hour, Samples: 25}, Writes: &call.WritePattern{File: 1, Size: 1332, Span: 10*1332 + 5, Grow: true, Sync: call.Fsync}}
	measured := must(t, w, call.Request{Op: call.Measure, Loop: &loop}).Measured
	written, err := os.ReadFile(filepath.Join(dir, "file"))
	if err != nil || len(written) != 5*1332 || measured.Latency.Samples != 25 || measured.SyncLatency.Samples != 25 {
		t.Fatalf("%d samples left %d bytes: %v", measured.Latency.Samples, len(written), err)
	}
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestCompression)
	if _, err := packer.Write(written); err != nil || packer.Close() != nil || packed.Len() < len(written) {
		t.Errorf("%d bytes were packed into %d", len(written), packed.Len())
	}
}

// sleeper is an operation that waits as slow storage makes one wait.
type sleeper struct{}

func (sleeper) prepare() (bool, error) { return false, nil }
func (sleeper) run() error {
	return retryEINTR(func() error { return unix.Nanosleep(&unix.Timespec{Nsec: 20e6}, nil) })
}

func TestWaitingIsNotCountedAsCPUTime(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Enough samples to spread what the thread pays only once, such as the first touch of the histogram's pages.
	measured, err := New(0).repeat(sleeper{}, call.Length{Most: time.Hour, Samples: 50}, 1)
	if err != nil || measured.CPUPerOp <= 0 || measured.CPUPerOp > measured.Latency.P50/2 {
		t.Errorf("%s of CPU for a sleep of %s: %v", measured.CPUPerOp, measured.Latency.P50, err)
	}
}

func TestALoopStopsAtAnError(t *testing.T) {
	w, _ := inTempDir(t)
	must(t, w, call.Request{Op: call.Open, File: 1, Path: "/dev/full"})
	must(t, w, call.Request{Op: call.Open, File: 2, Path: "/dev/null"})
	for file, want := range map[call.Handle]syscall.Errno{1: syscall.ENOSPC, 2: syscall.EINVAL} {
		loop := call.Loop{Length: call.Length{Least: time.Hour}, Writes: &call.WritePattern{File: file, Size: 8, Span: 80, Sync: call.Fsync}}
		if got := w.Do(call.Request{Op: call.Measure, Loop: &loop}).Errno; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestASoakKeepsItsStallInConstantMemory(t *testing.T) {
	record := newRecorder(time.Second)
	var count int64
	for at := time.Second; at <= time.Hour; at += time.Second {
		took := time.Millisecond
		if at == 20*time.Minute {
			took, at = 5*time.Minute, at+5*time.Minute
		}
		record.add(at, took)
		count++
	}
	measured := record.finish(time.Hour)
	var inSeries, idle int64
	var longest time.Duration
	for _, p := range measured.Series.Points {
		if inSeries, longest = inSeries+p.Ops, max(longest, p.Max); p.Ops == 0 {
			idle++
		}
	}
	if points := len(measured.Series.Points); points < leastPoints || points > 2*leastPoints || inSeries != count || idle == 0 || longest != 5*time.Minute {
		t.Errorf("%d points hold %d of %d operations; %d are idle, and the longest took %s", points, inSeries, count, idle, longest)
	}
	if repeats := len(measured.Repeats); repeats < leastRepeats-1 || repeats > 2*leastRepeats || measured.Latency.Samples != count {
		t.Errorf("%d repeats, and %d of %d samples", repeats, measured.Latency.Samples, count)
	}
}
