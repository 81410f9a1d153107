package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"locktrial/internal/report"
	"locktrial/internal/testkit/sharedfs"
)

// This test is not parallel: a program that another test starts during a mount could inherit its FUSE descriptor.
func TestASecondInterruptSavesTheRunAndLeavesAHungMount(t *testing.T) {
	share, saved := sharedfs.New(t), filepath.Join(t.TempDir(), "run.json")
	hung := make(chan struct{})
	hang := sync.OnceFunc(func() {
		share.A.Hang()
		share.B.Hang()
		close(hung)
	})
	share.A.SetHook(func(r sharedfs.Request) error {
		if r.Op == sharedfs.Lock {
			hang()
		}
		return nil
	})
	// The clean-up would wait for an hour, so the run can end within this limit only by giving it up.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run := exec.CommandContext(ctx, "locktrial", "run", "--only", "fcntl.exclusive", "--trace", "off", "--timeout", "1h", "--out", saved, share.A.Dir, share.B.Dir)
	run.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	pipe, err := run.StderrPipe()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	select {
	case <-hung:
	case <-ctx.Done():
		t.Fatal("the run took no lock")
	}
	stderr := bufio.NewReader(pipe)
	_ = run.Process.Signal(os.Interrupt)
	if said, _ := stderr.ReadString('\n'); !strings.Contains(said, "waiting for the hosts to remove the run's directory") {
		t.Errorf("after the first Ctrl-C: %q", said)
	}
	_ = run.Process.Signal(os.Interrupt)
	said, _ := io.ReadAll(stderr)
	if _ = run.Wait(); run.ProcessState.ExitCode() != int(exitInterrupted) || !strings.Contains(string(said), "remove it with: locktrial clean --id") {
		t.Fatalf("%v:\n%s", run.ProcessState, said)
	}
	if partial, err := report.Load(saved); err != nil || partial.Complete || partial.Probe("fcntl.exclusive") == nil {
		t.Errorf("saved %+v, %v", partial, err)
	}
}
