//go:build lab

package lab_test

import (
	"fmt"
	"testing"
	"time"
)

const comparedMount = "nfs42"

// runToCompare saves a run, and returns its file and the hosts' mean fsync p50.
func runToCompare(t *testing.T, flags ...string) (string, time.Duration) {
	t.Helper()
	saved := run(t, append(flags, bothHosts(comparedMount)...)...)
	saved.expect(t, 0)
	var median time.Duration
	for _, benchmark := range saved.Benchmarks {
		if benchmark.ID == "sync.fsync" {
			median += benchmark.Latency.P50 / time.Duration(len(saved.Hosts))
		}
	}
	return saved.file, median
}

func TestCompareFindsASlowerNetwork(t *testing.T) {
	onlyInFull(t)
	useLab(t, oldKernel, comparedMount)
	benchmarks := []string{"--only", "sync.fsync,sync.fdatasync"}
	before, base := runToCompare(t, benchmarks...)
	t.Cleanup(func() { on(t, "server", "tc qdisc del dev eth0 root") })
	// An fsync may take more than one round trip, and emulated timers are coarse, so search for the delay that adds half.
	short, long := time.Duration(0), base
	for range 6 {
		delay := (short + long) / 2
		on(t, "server", fmt.Sprintf("tc qdisc replace dev eth0 root netem delay %dus", delay.Microseconds()))
		after, slowed := runToCompare(t, benchmarks...)
		ratio := float64(slowed) / float64(base)
		t.Logf("a delay of %s took the fsync p50 from %s to %s", delay, base, slowed)
		switch {
		case ratio < 1.45:
			short, long = delay, long+base/8
		case ratio > 1.65:
			long = delay
		default:
			start(t, binary, "compare", before, after).finish().expect(t, 1, "REGRESSION", "sync.fsync p50")
			return
		}
	}
	t.Fatal("no delay raised the fsync p50 by about half: is the machine busy?")
}
