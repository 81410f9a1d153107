package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkFleet holds fifty shares against the ideal: the time of one, for each turn that the parallelism leaves.
// Benchmarks are off, since they never run side by side.
func BenchmarkFleet(b *testing.B) {
	const shares, parallel = 50, 2
	binary := releaseBinary(b)
	for b.Loop() {
		one, _ := timeFleet(b, binary, 1, parallel)
		all, memory := timeFleet(b, binary, shares, parallel)
		b.ReportMetric(one.Seconds(), "s/one")
		b.ReportMetric(all.Seconds(), "s/fifty")
		b.ReportMetric(float64(all)/float64(one*shares/parallel), "fifty/ideal")
		b.ReportMetric(float64(memory)/1e6, "MB")
	}
}

// timeFleet returns how long a fleet of local directories takes, and the most memory that all its processes held.
func timeFleet(b *testing.B, binary string, shares, parallel int) (took time.Duration, memory int) {
	b.Helper()
	config := []string{`bench = "off"`, "allow-same-kernel = true"}
	for i := range shares {
		config = append(config, fmt.Sprintf("[share.s%d]\ntargets = [%q]", i, b.TempDir()))
	}
	fleet := exec.CommandContext(b.Context(), binary, "fleet", "--parallel", strconv.Itoa(parallel), "shares.toml")
	fleet.Dir = b.TempDir()
	if err := os.WriteFile(filepath.Join(fleet.Dir, "shares.toml"), []byte(strings.Join(config, "\n")), 0o600); err != nil {
		b.Fatal(err)
	}
	var output strings.Builder
	fleet.Stdout, fleet.Stderr = &output, &output
	began, ended := time.Now(), make(chan error)
	if err := fleet.Start(); err != nil {
		b.Fatal(err)
	}
	go func() { ended <- fleet.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				b.Fatalf("%v:\n%s", err, &output)
			}
			return time.Since(began), memory
		case <-time.After(time.Second / 2):
			memory = max(memory, treeMemory(strconv.Itoa(fleet.Process.Pid)))
		}
	}
}
