//go:build lab

package lab_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

// The cluster of lab/kube has one kernel. Only here does kube meet shared storage, and faults.
func TestKubeWithTheGuestsAsNodes(t *testing.T) {
	harness.OnlyInFull(t)
	spoilLab(t)
	useLab(t, oldKernel, "nfs42")
	t.Cleanup(func() { must(t, "./k8s.sh", "down"); spoilLab(t) })
	kubectl := strings.TrimSpace(must(t, "./k8s.sh", "up-guests"))
	t.Setenv("PATH", filepath.Dir(kubectl)+":"+os.Getenv("PATH"))
	must(t, "kubectl", "create", "--filename=testdata/claims.yaml")
	kube := func(t *testing.T, claim string, flags ...string) trial {
		t.Helper()
		file := filepath.Join(t.TempDir(), "run.json")
		got := load(t, start(t, slices.Concat([]string{binary, "kube", "--namespace", "mq", "--pvc", claim, "--bench", "off", "--out", file}, flags)...).finish(), file)
		t.Log(got.outcome)
		if left := must(t, "kubectl", "--namespace=mq", "get", "jobs", "--output=name"); left != "" || !got.CrossHost {
			t.Errorf("cross_host is %t, and the namespace still has %q", got.CrossHost, left)
		}
		return got
	}

	t.Run("a sound volume", func(t *testing.T) {
		got := kube(t, "nfs42")
		got.expect(t, 0)
		got.expectStatus(t, results.Pass, coreOnNFS()...)
	})
	t.Run("nolock", func(t *testing.T) {
		got := kube(t, "nfs3-nolock", "--only", "*.exclusive")
		got.expect(t, 1, "nolock")
		got.expectStatus(t, results.Fail, bothAPIs("exclusive")...)
	})
	t.Run("check names the odd node", func(t *testing.T) {
		mountScratch(t, "a", "b")
		got := start(t, binary, "check", "--namespace", "mq", "--pvc", "scratch", "--all-nodes", "--out", os.DevNull).finish()
		t.Log(got)
		got.expect(t, 1, "b, with", "nolock")
	})
	t.Run("qualify", func(t *testing.T) {
		got := start(t, binary, "qualify", "--for", "flock-cron", "--namespace", "mq", "--pvc", "nfs42", "--node", "b,a", "--out", os.DevNull).finish()
		t.Log(got)
		got.expect(t, 3, "UNDECIDED", "--hook", "--pvc nfs42")
	})
	t.Run("partition", func(t *testing.T) {
		got := kube(t, "nfs42", "--fault", "partition", "--only", "*-partition",
			"--hook", `cut=./lab.sh on -n "$LOCKTRIAL_HOST" "`+hangTheServer+`"`, "--hook", `heal=./lab.sh on -n "$LOCKTRIAL_HOST" `+mendTheServer)
		got.expect(t, 1, "TWO WRITERS")
		expectTakeoverInAboutALease(t, got, "takeover-after-partition")
		got.expectStatus(t, results.Pass, bothAPIs("fenced-after-partition")...)
	})
	t.Run("host crash", func(t *testing.T) {
		// The kubelet and CNI do not sync their files, and cannot start again with those that a crash has left empty.
		got := kube(t, "nfs42", "--fault", "host-crash", "--only", "*-host-crash",
			"--hook", `crash-host=./lab.sh on -n "$LOCKTRIAL_HOST" sync -f / && ./lab.sh crash "$LOCKTRIAL_HOST"`,
			"--hook", `restore-host=./lab.sh boot "$LOCKTRIAL_HOST" && ./lab.sh mount nfs42 && ./k8s.sh join "$LOCKTRIAL_HOST"`)
		got.expect(t, 0)
		expectTakeoverInAboutALease(t, got, "takeover-after-host-crash")
		got.expectStatus(t, results.Pass, "fs.durable-across-host-crash")
	})
}
