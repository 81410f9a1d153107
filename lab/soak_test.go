//go:build lab

package lab_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

// soak soaks a mount for 15 minutes, or for LAB_SOAK.
func soak(t *testing.T, mount string, args ...string) trial {
	t.Helper()
	harness.OnlyInFull(t)
	useLab(t, oldKernel, mount)
	file := filepath.Join(t.TempDir(), "run.json")
	flags := []string{"--out", file, "--duration", cmp.Or(os.Getenv("LAB_SOAK"), "15m"), "--interval", "20s", "--bench", "off"}
	got := load(t, startLocktrial(t, "soak", slices.Concat(bothHosts(mount), flags, args)...).finish(), file)
	t.Logf("%s", got.outcome)
	expectNothingLeft(t, mount)
	return got
}

func TestSoakWithPartitionsOnNFSv4(t *testing.T) {
	got := soak(t, "nfs42", "--fault", "partition", "--yes")
	got.expect(t, 1, "TWO WRITERS")
	made := got.Soaks[0].Faults[0]
	if failures := got.Soaks[0].Failures; made.Count < 2 || failures["fs.fenced-after-partition"] != made.Count || len(failures) != 1 || made.Takeover.Samples != int64(made.Count) {
		t.Errorf("got %+v, and the failures %v", made, failures)
	}
	got.expectStatus(t, results.Pass, bothAPIs("held-through-soak")...)
}

func TestSoakWithPartitionsOnNFSv3(t *testing.T) {
	got := soak(t, "nfs3", "--fault", "partition", "--yes", "--fault-timeout", "30s")
	got.expect(t, 1, "not released within 30s")
	if soaked := got.Soaks[0]; soaked.Failures["fcntl.takeover-after-partition"] != soaked.Faults[0].Count {
		t.Errorf("got %+v", soaked)
	}
}

func TestSoakWithoutFaults(t *testing.T) {
	got := soak(t, "nfs42")
	if got.expect(t, 0); len(got.Soaks[0].Failures) > 0 {
		t.Errorf("got %v", got.Soaks[0].Failures)
	}
}
