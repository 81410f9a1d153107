//go:build lab

package kube_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/lab/harness"
	"locktrial/results"
)

const (
	bothNodes = "node1, node2"
	// longRun is busy on the volume for longer than any test waits.
	longRun = " --only flock.handoff --bench-time 5m"
)

func (tr *trial) saved(t *testing.T) (run results.Run) {
	t.Helper()
	text, err := os.ReadFile(tr.runFile)
	if err == nil {
		err = json.Unmarshal(text, &run)
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestAnExistingClaimIsTestedFromBothNodes(t *testing.T) {
	harness.OnlyInFull(t)
	mustLeaveAllAsItWas(t)
	directory := offerVolume(t, "store", bothNodes)
	if err := os.WriteFile(filepath.Join(directory, "journal"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	admin(t, "", "annotate", "persistentvolumeclaim/store", "nudge=1") // or else it binds at the next periodic pass
	tr := start(t, "--pvc store --bench off")
	tr.ends(t, 3, "ONE HOST ONLY")
	run := tr.saved(t)
	if !run.Complete || run.CrossHost || run.Label != "store" {
		t.Errorf("complete %t, cross-host %t, label %q", run.Complete, run.CrossHost, run.Label)
	}
	for _, host := range run.Hosts {
		if host.UID != appUID {
			t.Errorf("host %s ran as uid %d", host.Name, host.UID)
		}
	}
	tr.expectNodes(t, bothNodes)
	if probe := run.Probe("fcntl.exclusive"); probe == nil || probe.Status != results.Pass {
		t.Errorf("fcntl.exclusive is %+v", probe)
	}
	if left := files(t, directory); !slices.Equal(left, []string{"journal"}) {
		t.Errorf("the volume has %q", left)
	}
}

func TestWhatIsInTheWayIsExplained(t *testing.T) {
	harness.OnlyInFull(t)
	mustLeaveAllAsItWas(t)
	offerVolume(t, "one-node", "node1")
	offerVolume(t, "bad-image", bothNodes)
	offerVolume(t, "other-user", bothNodes)
	cases := map[string][]string{
		"--pvc absent":                                {"there is no claim absent"},
		"--pvc single":                                {"not ReadWriteMany", "ReadWriteOnce"},
		"--pvc store --namespace default":             {"you may not create pods/exec, nor delete jobs"},
		"--pvc store --user 0 --start-timeout 3s":     {"violates PodSecurity", "give --user"},
		"--storage-class absent --start-timeout 3s":   {"is Pending", `"absent" not found`, "check that the storage class exists"},
		"--storage-class one-node --start-timeout 8s": {"is Pending: FailedScheduling", "anti-affinity", "two schedulable nodes"},
		"--storage-class bad-image --image NO:NO:NO":  {"InvalidImageName", "give --image"},
		"--storage-class other-user --user 1501":      {"not writable by uid 1501", "give --user the UID:GID"},
		"--pvc store --trace on":                      {"the pods have no privilege"},
	}
	trials := map[string]*trial{}
	for flags := range cases {
		trials[flags] = start(t, flags)
	}
	for flags, phrases := range cases {
		t.Run(flags, func(t *testing.T) { trials[flags].ends(t, 3, phrases...) })
	}
}

func TestCtrlCLeavesNothing(t *testing.T) {
	harness.OnlyInFull(t)
	t.Run("while the pods are Pending", func(t *testing.T) {
		mustLeaveAllAsItWas(t)
		before := objects(t)
		tr := start(t, "--storage-class absent")
		eventually(t, time.Minute, "it makes something", func() bool { return objects(t) != before })
		tr.pressCtrlC(t)
		tr.ends(t, 130, "interrupted")
	})
	t.Run("during the run", func(t *testing.T) {
		mustLeaveAllAsItWas(t)
		directory := offerVolume(t, "interrupted", bothNodes)
		tr := start(t, "--storage-class interrupted"+longRun)
		eventually(t, time.Minute, "the run starts", func() bool { return len(files(t, directory)) > 0 })
		tr.pressCtrlC(t)
		tr.ends(t, 130, "interrupted")
		if tr.saved(t).Complete {
			t.Error("the run is saved as complete")
		}
		if left := files(t, directory); len(left) > 0 {
			t.Errorf("the volume has %q", left)
		}
	})
}

func TestAllGoesByItselfWhenLocktrialAndKubectlAreKilled(t *testing.T) {
	harness.OnlyInFull(t)
	before := objects(t)
	directory := offerVolume(t, "killed", bothNodes)
	tr := start(t, "--storage-class killed --lifetime 45s"+longRun)
	eventually(t, time.Minute, "the run starts", func() bool { return len(files(t, directory)) > 0 })
	pods := strings.Fields(admin(t, "", "get", "pods", "--output=name", "--selector=app.kubernetes.io/instance!=locktrial-bystander"))
	inEachPod := func(holds func(processes string) bool) func() bool {
		return func() bool {
			return len(pods) == 2 && !slices.ContainsFunc(pods, func(pod string) bool { return !holds(admin(t, "", "exec", pod, "--", "ps")) })
		}
	}
	eventually(t, time.Minute, "an agent and workers run", inEachPod(func(ps string) bool {
		return strings.Contains(ps, " agent") && strings.Contains(ps, " worker")
	}))

	// Stopped first, so that it cannot notice and clean up.
	if err := tr.Process.Signal(unix.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	connections, err := harness.Output("", "pgrep", "--parent", strconv.Itoa(tr.Process.Pid))
	if err != nil {
		t.Fatal(err)
	}
	for word := range strings.FieldsSeq(connections) {
		group, err := strconv.Atoi(word)
		if err == nil {
			err = unix.Kill(-group, unix.SIGKILL)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := tr.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	tr.ends(t, -1)
	killed := time.Now()
	eventually(t, 20*time.Second, "the agents and workers end", inEachPod(func(ps string) bool {
		return !strings.Contains(ps, " agent") && !strings.Contains(ps, " worker")
	}))
	t.Logf("the agents and workers ended after %s", time.Since(killed))
	eventually(t, 2*time.Minute, "the job, its pods and the claim expire", func() bool { return objects(t) == before })
}
