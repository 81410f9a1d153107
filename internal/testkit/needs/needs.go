// Package needs skips a test that this machine cannot run. Only tests import it.
//
// With TEST_NO_SKIP=1 the test fails instead. CI sets that, so that it cannot pass by skipping.
package needs

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// FUSE skips the test unless this user may mount FUSE filesystems.
func FUSE(tb testing.TB) {
	tb.Helper()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		lacking(tb, "FUSE", err)
	}
	device.Close()
	if _, err := exec.LookPath("fusermount3"); err != nil && !mayMount() {
		lacking(tb, "root or fusermount3", err)
	}
}

// Root skips the test unless it runs as a root that may mount. Root in a container often may not.
func Root(tb testing.TB) {
	tb.Helper()
	if os.Geteuid() != 0 || !mayMount() {
		lacking(tb, "root", errors.New("this process lacks CAP_SYS_ADMIN"))
	}
}

func mayMount() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0
}

func lacking(tb testing.TB, what string, why error) {
	tb.Helper()
	if os.Getenv("TEST_NO_SKIP") != "" {
		tb.Fatalf("TEST_NO_SKIP is set, and this test needs %s: %v", what, why)
	}
	tb.Skipf("needs %s: %v", what, why)
}
