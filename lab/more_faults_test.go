//go:build lab

package lab_test

import (
	"slices"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

func TestFreeze(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	got := rehearse(t, "nfs42", results.Freeze, "--yes")
	got.expect(t, 1, "TWO WRITERS", "was thawed")
	expectTakeoverInAboutALease(t, got, "takeover-after-freeze")
	got.expectStatus(t, results.Pass, bothAPIs("fenced-after-freeze")...)
	got.expectStatus(t, results.Fail, "fs.fenced-after-freeze")
	expectNothingLeft(t, "nfs42")
}

func TestFlapAndLoss(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	got := rehearse(t, "nfs42", results.Flap, "--fault", "loss", "--yes")
	got.expect(t, 0, "4 of 4", "dropped packets")
	got.expectStatus(t, results.Pass, slices.Concat(bothAPIs("kept-across-flap"), bothAPIs("kept-across-loss"), []string{"fs.durable-across-loss"})...)
	expectNothingLeft(t, "nfs42")
}

// The mount gives up after 3 to 6 minutes.
func TestLongPartitionOfASoftMount(t *testing.T) {
	harness.OnlyInFull(t)
	spoilLab(t) // the first mount of a server decides the connection's timeout
	useLab(t, oldKernel, "nfs42-artemis")
	got := rehearse(t, "nfs42-artemis", results.LongPartition, "--yes", "--fault-timeout", "7m")
	got.expect(t, 1, "TWO WRITERS")
	expectTakeoverInAboutALease(t, got, "takeover-after-long-partition")
	got.expectStatus(t, results.Pass, append(bothAPIs("fenced-after-long-partition"), "fs.durable-across-long-partition")...)
	got.expectStatus(t, results.Fail, "fs.fenced-after-long-partition", "fs.writes-wait-in-long-partition")
	expectNothingLeft(t, "nfs42-artemis")
}

// The lab has one server, so it stands for two nodes by restarting twice. The sleep outlasts the grace period.
func TestRollingRestart(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	defer spoilLab(t)
	const restart = "./lab.sh on -n server sync && ./lab.sh crash server && ./lab.sh boot server && ./lab.sh on -n server storage serve"
	got := rehearse(t, "nfs42", results.RollingRestart, "--hook", "restart-nodes="+restart+" && sleep 45 && "+restart, "--hook", "restore-nodes=true")
	got.expect(t, 0)
	got.expectStatus(t, results.Pass, append(bothAPIs("kept-across-rolling-restart"), "fs.durable-across-rolling-restart", "fs.stable-across-rolling-restart")...)
}
