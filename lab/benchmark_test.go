//go:build lab

package lab_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

// Each pattern is matched against the calls on the benchmark's file, as strace saw them.
func TestStraceConfirmsEachPattern(t *testing.T) {
	harness.OnlyInFull(t)
	patterns := map[string]struct {
		flags, before, write string
		size                 int
		sync                 string
	}{
		"sync.fsync":      {write: "pwrite64", size: 4096, sync: "fsync"},
		"sync.fdatasync":  {write: "pwrite64", size: 4096, sync: "fdatasync"},
		"sync.concurrent": {write: "pwrite64", size: 4096, sync: "fdatasync"},
		"sync.etcd":       {write: "pwrite64", size: 2300, sync: "fdatasync"},
		"sync.overwrite":  {before: "8192, 16769024", write: "pwrite64", size: 8192, sync: "fdatasync"},
		"sync.kahadb":     {before: `ftruncate\(.*, 33554432`, write: "pwrite64", size: 1332, sync: "fsync"},
		"sync.o-sync":     {flags: "O_SYNC", write: "pwrite64", size: 4096},
		"sync.o-dsync":    {flags: "O_DSYNC", write: "pwrite64", size: 4096},
		"sync.direct-aio": {flags: "O_DIRECT", before: "8192, 10477568", write: "io_submit", size: 4096, sync: "fdatasync"},
	}
	for _, kernel := range kernels() {
		useLab(t, kernel, "nfs42")
		strace := "strace -f --seccomp-bpf -qq -y -s 1 -o /tmp/calls -e signal=none -e trace=openat,pwrite64,io_submit,fsync,fdatasync,ftruncate"
		got := run(t, "--via", "a="+sshCommand+" a "+strace, "--only", "sync.*", "--bench-time", "300ms", "--trace", "off", "--allow-same-kernel", "a:/mnt/nfs42")
		got.expect(t, 0)
		// A call that strace prints in two parts has its arguments in the first.
		all := on(t, "a", "grep 'sync[.].*journal' /tmp/calls | grep -v resumed")
		for _, b := range got.Benchmarks {
			t.Run(kernel+"/"+b.ID, func(t *testing.T) {
				want := patterns[b.ID]
				calls := strings.Join(regexp.MustCompile(`.*`+regexp.QuoteMeta(b.ID)+`\.0-0.*`).FindAllString(all, -1), "\n")
				last := max(strings.LastIndex(calls, "openat("), 0)
				before := calls[:last]
				opened, measured, _ := strings.Cut(calls[last:], "\n")
				flags := strings.Join(regexp.MustCompile(`O_D?SYNC|O_DIRECT\b`).FindAllString(opened, -1), "|")
				if flags != want.flags || !regexp.MustCompile(want.before).MatchString(before) {
					t.Errorf("opened as %s, after\n%s", opened, before[max(0, len(before)-600):])
				}
				var expected []string
				for n := range int(b.Latency.Samples) {
					expected = append(expected, want.write+".*[ =]"+strconv.Itoa(want.size)+", (aio_offset=)?"+strconv.Itoa(n*want.size)+`\b`)
					if want.sync != "" {
						expected = append(expected, " "+want.sync+`\(`)
					}
				}
				lines := strings.Split(measured, "\n")
				if b.Status != results.Pass || len(expected) == 0 || len(lines) != len(expected) {
					t.Fatalf("%s with %d samples, and strace saw\n%s", b.Status, b.Latency.Samples, measured)
				}
				for i, line := range lines {
					if !regexp.MustCompile(expected[i]).MatchString(line) {
						t.Fatalf("call %d is %s, want %s", i, line, expected[i])
					}
				}
			})
		}
		if len(got.Benchmarks) != len(patterns) {
			t.Errorf("%d benchmarks ran, and %d have a pattern", len(got.Benchmarks), len(patterns))
		}
	}
}

func TestLockBenchmarksReachTheServer(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	got := run(t, append(bothHosts("nfs42"), "--only", "flock.lock-unlock,fcntl.lock-unlock,*k.handoff,fcntl.ping-pong", "--bench-time", "300ms")...)
	got.expect(t, 0)
	for _, b := range got.Benchmarks {
		var locks int64
		for _, rpc := range b.RPCs {
			if rpc.Procedure == "LOCK" {
				locks = rpc.Latency.Samples
			}
		}
		if b.Status != results.Pass || b.Latency.Samples == 0 || locks < b.Latency.Samples || b.Note != "" {
			t.Errorf("%s on %s is %s, with %d samples, %d LOCK RPCs and the note %q", b.ID, b.Host, b.Status, b.Latency.Samples, locks, b.Note)
		}
	}
	// Locks that stay on one host still exclude there, and the benchmark must say what it measured.
	useLab(t, oldKernel, "nfs3-nolock")
	run(t, "--only", "fcntl.lock-unlock", "--bench-time", "300ms", "-v", "a:/mnt/nfs3-nolock").expect(t, 3, "made them local")
}
