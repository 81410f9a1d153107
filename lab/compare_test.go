//go:build lab

package lab_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"locktrial/lab/harness"
)

const comparedMount = "nfs42"

// pace is a saved run, with the hosts' mean fsync p50 and CPU time.
type pace struct {
	file         string
	latency, cpu time.Duration
}

func measurePace(t *testing.T) pace {
	t.Helper()
	saved := run(t, append(bothHosts(comparedMount), "--only", "sync.fsync,sync.fdatasync", "--bench-time", "3s")...)
	saved.expect(t, 0)
	measured := pace{file: saved.file}
	for _, benchmark := range saved.Benchmarks {
		if benchmark.ID == "sync.fsync" {
			measured.latency += benchmark.Latency.P50 / time.Duration(len(saved.Hosts))
			measured.cpu += benchmark.CPUPerOp / time.Duration(len(saved.Hosts))
		}
	}
	return measured
}

// An fsync takes more than one round trip, and the guests' speed drifts. So this searches for two runs
// at a like speed between which the delay adds half. Every such pair must raise the alarm.
func TestCompareFindsASlowerNetwork(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, comparedMount)
	const noDelay = "tc qdisc del dev eth0 root 2>/dev/null || true"
	t.Cleanup(func() { on(t, "server", noDelay) })
	var prompt, delayed []pace
	for attempt, pairs := 0, 0; pairs == 0; attempt++ {
		if attempt == 9 {
			t.Fatal("no delay raised the fsync p50 by about half: is the machine busy?")
		}
		prompt = append(prompt, measurePace(t))
		delay := prompt[attempt].latency * time.Duration([]int{30, 22, 40}[attempt%3]) / 100
		on(t, "server", fmt.Sprintf("tc qdisc add dev eth0 root netem delay %dus", delay.Microseconds()))
		delayed = append(delayed, measurePace(t))
		on(t, "server", noDelay)
		t.Logf("without a delay %v, and with one of %s %v", prompt[attempt], delay, delayed[attempt])
		for _, before := range prompt {
			for _, after := range delayed {
				slowed, drift := float64(after.latency)/float64(before.latency), float64(after.cpu)/float64(before.cpu)
				if slowed >= 1.45 && slowed <= 1.65 && math.Abs(drift-1) <= 0.15 {
					pairs++
					start(t, binary, "compare", before.file, after.file).finish().expect(t, 1, "REGRESSION", "sync.fsync p50")
				}
			}
		}
	}
}
