package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"locktrial/internal/testkit/sharedfs"
)

// BenchmarkCheck holds a thousand local agents against a hundred. One of them keeps its locks to itself.
func BenchmarkCheck(b *testing.B) {
	binary := releaseBinary(b)
	for b.Loop() {
		hundred, _, _ := timeCheck(b, binary, 100)
		thousand, coordinator, host := timeCheck(b, binary, 1000)
		b.ReportMetric(thousand.Seconds(), "s/thousand")
		b.ReportMetric(float64(thousand)/float64(hundred), "thousand/hundred")
		b.ReportMetric(float64(coordinator)/1e6, "MB/coordinator")
		b.ReportMetric(float64(host)/1e6, "MB/host")
	}
}

// timeCheck also returns the most memory that the coordinator held, and that any agent held with its workers.
func timeCheck(b *testing.B, binary string, hosts int) (took time.Duration, coordinator, host int) {
	b.Helper()
	share := sharedfs.New(b)
	targets := slices.Repeat([]string{share.Mount().Dir}, hosts)
	targets[hosts/2] = share.MountWithLocalLocks().Dir
	check := exec.CommandContext(b.Context(), binary, append([]string{"check", "--out", filepath.Join(b.TempDir(), "check.json")}, targets...)...)
	var output strings.Builder
	check.Stdout = &output
	began, ended := time.Now(), make(chan struct{})
	if err := check.Start(); err != nil {
		b.Fatal(err)
	}
	go func() { _ = check.Wait(); close(ended) }() // its state has the status
	for pid := strconv.Itoa(check.Process.Pid); ; {
		select {
		case <-ended:
			odd := "local#" + strconv.Itoa(hosts/2+1)
			if check.ProcessState.ExitCode() != 1 || !strings.Contains(output.String(), "1 host: flock") || !strings.Contains(output.String(), odd+"\n") {
				b.Fatalf("%s:\n%s", check.ProcessState, &output)
			}
			return time.Since(began), coordinator, host
		case <-time.After(2 * time.Second):
			coordinator = max(coordinator, ownMemory(pid))
			for _, agent := range children(pid) {
				host = max(host, treeMemory(agent))
			}
		}
	}
}
