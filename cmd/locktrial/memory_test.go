package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// ownMemory is the proportional set size of a process, in bytes. One that has just ended counts as none.
func ownMemory(pid string) (bytes int) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	_, pss, _ := strings.Cut(string(rollup), "\nPss:")
	_, _ = fmt.Sscan(pss, &bytes)
	return bytes * 1024
}

// treeMemory adds that of all its descendants.
func treeMemory(pid string) int {
	bytes := ownMemory(pid)
	for _, child := range children(pid) {
		bytes += treeMemory(child)
	}
	return bytes
}

func children(pid string) (pids []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids
}

// releaseBinary builds locktrial. The test binary would make each worker twice as large as it is in a release.
func releaseBinary(b *testing.B) string {
	b.Helper()
	binary := filepath.Join(b.TempDir(), "locktrial")
	if output, err := exec.CommandContext(b.Context(), "../../scripts/build.sh", binary).CombinedOutput(); err != nil {
		b.Fatalf("%v:\n%s", err, output)
	}
	return binary
}
