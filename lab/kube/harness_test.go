//go:build lab

// Package kube_test drives the built binary against the two-node cluster of k8s.sh.
package kube_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/lab/harness"
)

const (
	// rootUID is the cluster's root as seen from outside, and appUID the pods' user inside.
	rootUID = 200000
	appUID  = 1500
)

var (
	labDir = cmp.Or(os.Getenv("LAB_K8S_DIR"), "/var/tmp/locklab-k8s")
	binary string
)

func TestMain(m *testing.M) {
	if !harness.Full() {
		m.Run() // with no cluster, since every test skips itself
		return
	}
	harness.Main("../../scripts/build.sh", labDir, func(built string) error {
		binary = built
		return withCluster(m)
	})
}

func withCluster(m *testing.M) (err error) {
	defer func() {
		_, downErr := harness.Output("", "../k8s.sh", "down")
		err = errors.Join(err, downErr)
	}()
	kubectl, err := harness.Output("", "../k8s.sh", "up")
	if err != nil {
		return err
	}
	if err := os.Setenv("PATH", filepath.Dir(kubectl)+":"+os.Getenv("PATH")); err != nil {
		return err
	}
	if _, err := harness.Output("", "sh", "-ec", `kubectl create -f testdata/namespace.yaml
		kubectl config set-credentials operator --token "$(kubectl -n mq create token operator)"
		kubectl config set-context operator --cluster lab --user operator
		kubectl -n mq wait --for=jsonpath={.status.ready}=1 job/locktrial-bystander --timeout=60s`); err != nil {
		return err
	}
	m.Run()
	return nil
}

// admin runs kubectl as the cluster's administrator.
func admin(t *testing.T, input string, args ...string) string {
	t.Helper()
	out, err := harness.Output(input, append([]string{"kubectl", "--namespace=mq"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// offerVolume makes a volume of a class of its own that the nodes can mount, and returns its
// directory. Only the application's user can write there.
func offerVolume(t *testing.T, class, nodes string) string {
	t.Helper()
	directory := filepath.Join(labDir, "state/volumes", class)
	if err := errors.Join(os.Mkdir(directory, 0o755), os.Chown(directory, rootUID+appUID, rootUID+appUID)); err != nil {
		t.Fatal(err)
	}
	admin(t, fmt.Sprintf(`apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  storageClassName: %[1]s
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  hostPath: {path: %[2]q}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[3]s]}]}]}}
`, class, directory, nodes), "create", "--filename=-")
	return directory
}

// trial is locktrial, run by an account that has rights in one namespace only.
type trial struct {
	*exec.Cmd
	said    bytes.Buffer
	runFile string
}

func start(t *testing.T, flags string) *trial {
	t.Helper()
	return startCommand(t, "kube", flags)
}

func startCommand(t *testing.T, command, flags string) *trial {
	t.Helper()
	tr := &trial{runFile: filepath.Join(t.TempDir(), "run.json")}
	usual := fmt.Sprintf("%s --context operator --namespace mq --image localhost/busybox:local --user %d ", command, appUID)
	tr.Cmd = exec.CommandContext(t.Context(), binary, append(strings.Fields(usual+flags), "--out", tr.runFile)...)
	tr.Stdout, tr.Stderr, tr.SysProcAttr = &tr.said, &tr.said, &unix.SysProcAttr{Setpgid: true}
	if err := tr.Start(); err != nil {
		t.Fatal(err)
	}
	return tr
}

// pressCtrlC signals the whole process group, as a terminal does.
func (tr *trial) pressCtrlC(t *testing.T) {
	t.Helper()
	if err := unix.Kill(-tr.Process.Pid, unix.SIGINT); err != nil {
		t.Fatal(err)
	}
}

func (tr *trial) ends(t *testing.T, status int, phrases ...string) {
	t.Helper()
	_ = tr.Wait() // the status is checked below
	t.Logf("it said:\n%s", &tr.said)
	if got := tr.ProcessState.ExitCode(); got != status {
		t.Errorf("exit status %d, want %d", got, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(tr.said.String(), phrase) {
			t.Errorf("it did not say %q", phrase)
		}
	}
	if strings.Contains(tr.said.String(), "left behind") {
		t.Error("it could not clean up")
	}
}

func eventually(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("not within %s: %s", limit, what)
		}
	}
}

// objects lists what is in the namespace, with the ids that tell an object from a remade one.
func objects(t *testing.T) string {
	t.Helper()
	return admin(t, "", "get", "jobs,daemonsets,pods,persistentvolumeclaims", "--no-headers",
		"--output=custom-columns=:.kind,:.metadata.name,:.metadata.uid,:.metadata.deletionTimestamp")
}

// mustLeaveAllAsItWas checks, when the test ends, that nothing was added or deleted.
func mustLeaveAllAsItWas(t *testing.T) {
	t.Helper()
	before := objects(t)
	t.Cleanup(func() {
		if after := objects(t); after != before {
			t.Errorf("the namespace had\n%s\nand now has\n%s", before, after)
		}
	})
}

func files(t *testing.T, directory string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(directory)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
