//go:build lab

package defects_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/report"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/matrix"
	"locktrial/probes"
)

// BenchmarkDefaultRunOverANetwork adds 1 ms to every request, and sets the contended tries of a default run against a C loop's.
func BenchmarkDefaultRunOverANetwork(b *testing.B) {
	share, scratch := sharedfs.New(b), b.TempDir()
	for _, mount := range []*sharedfs.Mount{share.A, share.B} {
		mount.SetHook(func(sharedfs.Request) error {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(time.Millisecond))), nil) // time.Sleep can take twice as long
			return nil
		})
	}
	loop, saved := filepath.Join(scratch, "tries"), filepath.Join(scratch, "run.json")
	output := func(program string, args ...string) string {
		said, err := exec.Command(program, args...).CombinedOutput()
		if err != nil {
			b.Fatalf("%s: %v\n%s", program, err, said)
		}
		return strings.TrimSpace(string(said))
	}
	output("gcc", "-O2", "-o", loop, "testdata/tries.c")
	plain, err := strconv.ParseFloat(output(loop, share.A.Dir+"/lock", share.B.Dir+"/lock"), 64)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		output(binary, "run", "--allow-same-kernel", "--out", saved, share.A.Dir, share.B.Dir)
	}
	run, err := report.Load(saved)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(run.Duration.Seconds(), "s/run")
	b.ReportMetric(float64(matrix.Trials(run, "race-held")), "tries/API")

	// A run does not save how long a race took, so the rate is from a race of a fixed time.
	const stage = 6 * time.Second
	output(binary, "run", "--allow-same-kernel", "--only", "*.race-held", "--race-time", stage.String(), "--bench", "off", "--out", saved, share.A.Dir, share.B.Dir)
	if run, err = report.Load(saved); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(matrix.Trials(run, "race-held"))*float64(len(probes.APIs()))/stage.Seconds()/plain, "x-C-loop")
}
