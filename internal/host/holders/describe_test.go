package holders

import (
	"os/exec"
	"testing"
	"time"
)

func TestDescribeTellsProcessesApartAndMasksPasswords(t *testing.T) {
	child := exec.Command("sh", "-c", "echo; read line", "-Djavax.net.ssl.keyStorePassword=hunter2", "my broker")
	input, _ := child.StdinPipe()
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = input.Close(), child.Wait() }()
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	got := describe(child.Process.Pid)
	if want := "sh -c 'echo; read line' -Djavax.net.ssl.keyStorePassword=REDACTED 'my broker'"; got.CommandLine != want {
		t.Errorf("got %q, want %q", got.CommandLine, want)
	}
	if age := time.Since(got.Started); age < -time.Minute || age > time.Minute {
		t.Errorf("it started at %s", got.Started)
	}
}

func TestServiceOf(t *testing.T) {
	for cgroups, want := range map[string]string{
		"0::/system.slice/activemq.service":                                    "activemq.service",
		"0::/user.slice/user-1000.slice/user@1000.service/app.slice/a.service": "a.service",
		"2:cpu:/\n1:name=systemd:/system.slice/artemis.service\n0::/":          "artemis.service",
		"0::/system.slice/docker-12ab.scope/init":                              "docker-12ab.scope",
		"0::/": "",
	} {
		if got := serviceOf(cgroups); got != want {
			t.Errorf("%q gives %q, want %q", cgroups, got, want)
		}
	}
}
