//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/testkit/sharedfs"
)

// BenchmarkSpeedLocal times a default run without benchmarks. Growth is its time and the
// coordinator's memory for each host, over those with two hosts.
func BenchmarkSpeedLocal(b *testing.B) {
	var twoTook, twoPeak float64
	for _, agents := range []int{2, 8, 20} {
		b.Run(fmt.Sprint(agents, "-agents"), func(b *testing.B) {
			targets := slices.Repeat([]string{b.TempDir()}, agents)
			var peak float64
			for b.Loop() {
				running := start(b, append([]string{binary, "run", "--bench", "off", "--allow-same-kernel", "--out", "/dev/null"}, targets...)...)
				watched := make(chan float64)
				go func() { watched <- peakMemory(running.Process.Pid) }()
				running.finish().expect(b, 0)
				peak = max(peak, <-watched)
			}
			took := b.Elapsed().Seconds() / float64(b.N)
			if agents == 2 {
				twoTook, twoPeak = took, peak
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took, "s/run")
			b.ReportMetric(peak, "MB")
			b.ReportMetric(took/twoTook*2/float64(agents), "time-growth")
			b.ReportMetric(peak/twoPeak*2/float64(agents), "memory-growth")
		})
	}
}

// peakMemory follows a process's high-water mark until it exits. Its rusage would include its children's.
func peakMemory(pid int) (megabytes float64) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, after, _ := strings.Cut(string(status), "VmHWM:")
		var kibibytes float64
		if _, err := fmt.Sscan(after, &kibibytes); err != nil {
			return megabytes
		}
		megabytes = kibibytes * 1024 / 1e6
	}
}

// timeRaces times a default run without benchmarks, and what the races add to it.
func timeRaces(b *testing.B, v venue) {
	b.Helper()
	timed := func(status int, flags ...string) float64 {
		began := time.Now()
		v.ours(b, 2, append(flags, "--bench", "off", "--allow-same-kernel")...).expect(b, status)
		return time.Since(began).Seconds()
	}
	var with, without float64
	for b.Loop() {
		with, without = with+timed(0), without+timed(3, "--skip", "*.race-*") // without core probes a run is inconclusive
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(with/float64(b.N), "s/run")
	b.ReportMetric((with-without)/float64(b.N), "s/races")
}

// BenchmarkSpeedDelayed stands for servers that are as far away as real ones, with CPUs that are not emulated.
func BenchmarkSpeedDelayed(b *testing.B) {
	for _, delay := range []time.Duration{0, 100 * time.Microsecond, 200 * time.Microsecond, 400 * time.Microsecond, time.Millisecond, 3 * time.Millisecond} {
		b.Run(delay.String(), func(b *testing.B) {
			share := sharedfs.New(b)
			for _, mount := range []*sharedfs.Mount{share.A, share.B} {
				mount.SetHook(func(sharedfs.Request) error {
					_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(delay))), nil) // time.Sleep can be a millisecond late
					return nil
				})
			}
			timeRaces(b, venue{dirs: [2]string{share.A.Dir, share.B.Dir}})
		})
	}
}

func BenchmarkSpeedNFS(b *testing.B) {
	useLab(b, oldKernel, "nfs42")
	run(b, brief(bothHosts("nfs42")...)...) // so that the hosts have the binary
	timeRaces(b, venue{inLab: true})
}
