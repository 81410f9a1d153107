//go:build lab

// Package harness is what the tests of the QEMU lab and of the Kubernetes cluster share.
package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Full reports whether the long tests are wanted.
func Full() bool { return os.Getenv("LAB_FULL") != "" }

// OnlyInFull leaves a long test to make test-lab-full.
func OnlyInFull(tb testing.TB) {
	tb.Helper()
	if !Full() {
		tb.Skip("runs in make test-lab-full")
	}
}

// Main builds locktrial with the script, waits until nobody else uses the lab in the directory, and
// gives the binary to the tests. If any of that fails, it exits.
func Main(buildScript, labDir string, tests func(binary string) error) {
	if err := takeTurn(buildScript, labDir, tests); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func takeTurn(buildScript, labDir string, tests func(binary string) error) error {
	scratch, err := os.MkdirTemp("", "locktrial-lab-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "bin", "locktrial")
	if _, err := Output("", buildScript, binary); err != nil {
		return err
	}
	turn, err := os.Create(labDir + ".lock")
	if err != nil {
		return err
	}
	defer turn.Close()
	if err := unix.Flock(int(turn.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	return tests(binary)
}

// Output runs a command on some input, and returns what it printed.
func Output(input string, words ...string) (string, error) {
	command := exec.Command(words[0], words[1:]...)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", words, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
