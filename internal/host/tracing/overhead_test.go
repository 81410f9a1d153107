package tracing

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"locktrial/internal/protocol"
	"locktrial/results"
)

// BenchmarkTracedCall has the target of 1500 added-ns/call. other-call is what tracing costs each
// call that it ignores, in any process.
func BenchmarkTracedCall(b *testing.B) {
	file, mount := scratchFile(b)
	for name, call := range map[string]func(){
		"flock":      func() { lockAndUnlock(b, file) },
		"other-call": func() { unix.Getppid(); unix.Getppid() },
	} {
		b.Run(name, func(b *testing.B) {
			const pairs = 10_000
			plain, traced := inTurns(b, mount, func() time.Duration {
				start := time.Now()
				for range pairs {
					call()
				}
				return time.Since(start)
			})
			b.ReportMetric(quantile(plain, 0.5)/(2*pairs), "untraced-ns/call")
			reportSpread(b, "added-ns/call", plain, traced, func(plain, traced float64) float64 { return (traced - plain) / (2 * pairs) })
		})
	}
}

// BenchmarkTracedFsync appends 4 KiB and syncs it. The lab runs it on NFS, where the target is 3 added-%.
func BenchmarkTracedFsync(b *testing.B) {
	file, mount := scratchFile(b)
	block := make([]byte, 4096)
	plain, traced := inTurns(b, mount, func() time.Duration {
		took := make([]float64, 100)
		for i := range took {
			_, err := file.Write(block)
			check(b, err)
			start := time.Now()
			check(b, unix.Fsync(int(file.Fd())))
			took[i] = float64(time.Since(start))
		}
		return time.Duration(quantile(took, 0.5))
	})
	b.ReportMetric(quantile(plain, 0.5), "untraced-ns/fsync")
	reportSpread(b, "added-%", plain, traced, func(plain, traced float64) float64 { return 100 * (traced/plain - 1) })
}

// BenchmarkMillionCalls fails unless every call is counted.
func BenchmarkMillionCalls(b *testing.B) {
	for b.Loop() {
		flood(b, 1_000_000)
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	_, mount := scratchFile(b)
	for b.Loop() {
		check(b, startOn(b, mount).Close())
	}
}

func flood(tb testing.TB, calls int64) {
	tb.Helper()
	file, mount := scratchFile(tb)
	s := startOn(tb, mount)
	defer s.Close()
	s.KeepRequests(false)
	for range calls / 2 {
		lockAndUnlock(tb, file)
	}
	if total := s.Total(); callCounts(total)["flock"] != calls || total.LostEvents != 0 {
		tb.Fatalf("counted %v of %d calls, and lost %d events", callCounts(total), calls, total.LostEvents)
	}
}

// inTurns measures with nothing attached and with a session, and swaps their order each time.
func inTurns(b *testing.B, mount *mountinfo.Info, measure func() time.Duration) (plain, traced []float64) {
	b.Helper()
	for turn := 0; b.Loop(); turn++ {
		for _, tracing := range []bool{turn%2 == 0, turn%2 != 0} {
			if !tracing {
				measure() // each side warms up, as attaching and detaching patch the kernel's code
				plain = append(plain, float64(measure()))
				continue
			}
			s := startOn(b, mount)
			s.KeepRequests(false)
			measure()
			traced = append(traced, float64(measure()))
			check(b, s.Close())
		}
	}
	return plain, traced
}

// reportSpread reports the median and the quartiles of a comparison of each turn's two sides.
func reportSpread(b *testing.B, unit string, plain, traced []float64, compare func(plain, traced float64) float64) {
	b.Helper()
	values := make([]float64, len(plain))
	for i := range values {
		values[i] = compare(plain[i], traced[i])
	}
	b.ReportMetric(0, "ns/op") // a turn's length means nothing
	b.ReportMetric(quantile(values, 0.5), unit)
	b.ReportMetric(quantile(values, 0.25), "q1-"+unit)
	b.ReportMetric(quantile(values, 0.75), "q3-"+unit)
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func lockAndUnlock(tb testing.TB, file *os.File) { //nolint:thelper // Helper costs more than the calls that are timed
	for _, operation := range [...]int{unix.LOCK_EX, unix.LOCK_UN} {
		if err := unix.Flock(int(file.Fd()), operation); err != nil {
			tb.Fatal(err)
		}
	}
}

// startOn traces this process. A benchmark is skipped where it may not.
func startOn(tb testing.TB, mount *mountinfo.Info) *Session {
	tb.Helper()
	s, err := Start(protocol.TraceOn, mount)
	if _, isBenchmark := tb.(*testing.B); err != nil && isBenchmark {
		tb.Skip(err)
	}
	check(tb, err)
	check(tb, s.Follow(os.Getpid()))
	return s
}

// scratchFile makes a file under TMPDIR, which so chooses the mount.
func scratchFile(tb testing.TB) (*os.File, *mountinfo.Info) {
	tb.Helper()
	file, err := os.Create(filepath.Join(tb.TempDir(), "file"))
	check(tb, err)
	tb.Cleanup(func() { file.Close() })
	mounts, err := mountinfo.GetMounts(mountinfo.ParentsFilter(file.Name()))
	check(tb, err)
	return file, slices.MaxFunc(mounts, func(a, b *mountinfo.Info) int { return len(a.Mountpoint) - len(b.Mountpoint) })
}

func callCounts(trace results.Trace) map[string]int64 {
	counts := map[string]int64{}
	for _, call := range trace.Syscalls {
		counts[call.Name] = call.Latency.Samples
	}
	return counts
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
