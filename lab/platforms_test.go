//go:build lab

package lab_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

func architecture(guest string) string {
	if guest == "arm" {
		return "arm64"
	}
	return "amd64"
}

// coreOnNFS leaves out the one core probe that needs a call which NFS lacks.
func coreOnNFS() []string {
	return slices.DeleteFunc(idsAt(results.Core), func(id string) bool { return id == "fs.race-rename-noreplace" })
}

// expectSoundNFSv4 fails the test unless a whole run on nfs42 agrees with expected.tsv, and every core probe passed.
func expectSoundNFSv4(t *testing.T, got trial) {
	t.Helper()
	t.Log(got.outcome)
	got.expect(t, 0)
	got.expectStatus(t, results.Pass, coreOnNFS()...)
	columns := expectedColumns(t)
	for id, want := range columns[slices.IndexFunc(columns, func(c column) bool { return c.mount == "nfs42" && c.kernel == oldKernel })].want {
		got.expectStatus(t, want, id)
	}
}

func TestAnArm64HostBesideAnAmd64One(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	must(t, "./lab.sh", "boot", "arm")
	t.Cleanup(func() { spoilLab(t) })
	on(t, "arm", "storage start nfs42 && storage mount nfs42")

	// As in a release archive, the agent lies in lib beside the directory of the binary.
	must(t, "env", "GOARCH=arm64", "../scripts/build.sh", filepath.Join(filepath.Dir(binary), "../lib/locktrial/agent-linux-arm64"))
	got := run(t, "--trace", "on", "--bench-time", "200ms", "arm:/mnt/nfs42", "b:/mnt/nfs42")
	expectSoundNFSv4(t, got)
	if host := got.Hosts[0]; !strings.HasSuffix(host.Kernel, "-arm64") || !strings.HasPrefix(host.Machine, "virtual") {
		t.Errorf("the first host runs %s on %s", host.Kernel, host.Machine)
	}
	// A transcript is of one pair, in which the second target is refused.
	refused := run(t, "--trace", "on", "--bench", "off", "--only", "fcntl.exclusive", "b:/mnt/nfs42", "arm:/mnt/nfs42")
	onArm := slices.DeleteFunc(refused.Probe("fcntl.exclusive").Steps, func(step results.Step) bool { return step.Host != "arm" })
	if sent := lockRPCs(onArm); !slices.Contains(sent, "nfs LOCK NFS4ERR_DENIED") {
		t.Errorf("want the refusal traced on arm, got %q", sent)
	}
	outcome{stdout: on(t, "arm", "TMPDIR=/mnt/nfs42 "+installTracingTests(t, "arm")+" -test.v -test.run TestKernel")}.expect(t, 0, "--- PASS: TestKernel")
}

func TestTheOldestKernel(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldestKernel, "nfs42", "nfs41", "nfs3", "nfs3-nolock", "nfs3-local-posix", "smb3")
	install(t, "a")
	t.Run("run", func(t *testing.T) {
		expectSoundNFSv4(t, run(t, append(bothHosts("nfs42"), "--trace", "on", "--bench-time", "200ms")...))
	})
	t.Run("steps", stepsShowTheirLockRPCs)
	t.Run("trace", traceShowsFlock)
	t.Run("blocked", traceShowsBlockedCalls)
	t.Run("expired", traceShowsAnExpiredLock)
	t.Run("partition", func(t *testing.T) {
		got := rehearse(t, "nfs42", results.Partition, "--yes")
		got.expect(t, 1, "TWO WRITERS")
		expectTakeoverInAboutALease(t, got, "takeover-after-partition")
	})
}
