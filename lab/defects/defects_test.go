//go:build lab

// Package defects_test runs the built binary, with its default settings, on a FUSE filesystem that has one rare defect at a time.
// It needs no guests, but it takes minutes.
package defects_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"locktrial/internal/testkit/sharedfs"
	"locktrial/lab/harness"
)

var binary string

func TestMain(m *testing.M) {
	if !harness.Full() {
		return
	}
	harness.Main("../../scripts/build.sh", filepath.Join(os.TempDir(), "locktrial-defects"), func(built string) error {
		binary = built
		m.Run()
		return nil
	})
}

// locktrial returns the exit status, and the report with its lines joined.
func locktrial(t *testing.T, defects sharedfs.Defects, args ...string) (int, string) {
	t.Helper()
	share := sharedfs.New(t)
	share.Break(defects)
	command := exec.Command(binary, append(args, "--allow-same-kernel", "--out", filepath.Join(t.TempDir(), "run.json"), share.A.Dir, share.B.Dir)...)
	output, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	t.Logf("%s", output)
	return command.ProcessState.ExitCode(), strings.Join(strings.Fields(string(output)), " ")
}

func TestADefaultRunFindsEachDefect(t *testing.T) {
	const gap = 200 * time.Microsecond
	for name, c := range map[string]struct {
		sharedfs.Defects
		says string
	}{
		"a wrong grant":         {sharedfs.Defects{GrantEvery: 2000}, "now and then grants a lock that is held"},
		"a grant among readers": {sharedfs.Defects{GrantBesideReadersEvery: 2000}, "now and then grants a lock that is held"},
		"a gap in a grant":      {sharedfs.Defects{GrantGap: gap}, "a gap between checking a lock and granting it"},
		"a gap in O_EXCL":       {sharedfs.Defects{CreateGap: gap}, "both created the same name"},
		"a gap in mkdir":        {sharedfs.Defects{MkdirGap: gap}, "both created the same name"},
		"a gap in link":         {sharedfs.Defects{LinkGap: gap}, "both created the same name"},
		"forgotten files":       {sharedfs.Defects{ForgetBeyondFiles: 1000}, "forgets them instead of refusing"},
		"forgotten ranges":      {sharedfs.Defects{ForgetBeyondRanges: 1000}, "forgets them instead of refusing"},
		"a lost unlock":         {sharedfs.Defects{LoseUnlockEvery: 500}, "now and then loses an unlock"},
		"a lost wake-up":        {sharedfs.Defects{LoseWakeUpEvery: 500}, "forgets to wake a waiter"},
		"a hidden write":        {sharedfs.Defects{HideWriteEvery: 200}, "hidden from the next holder"},
	} {
		t.Run(name, func(t *testing.T) {
			if status, report := locktrial(t, c.Defects, "run", "--bench", "off"); status != 1 || !strings.Contains(report, c.says) {
				t.Errorf("got the exit status %d, want 1 and %q", status, c.says)
			}
		})
	}
}

func TestAQuotaIsOnlyMeasured(t *testing.T) {
	if status, report := locktrial(t, sharedfs.Defects{Quota: 500}, "run", "--bench", "off", "-v"); status != 0 || !strings.Contains(report, "500 files locked at once") {
		t.Errorf("got the exit status %d", status)
	}
}

func TestTwentyRunsWithoutADefectPass(t *testing.T) {
	for range 20 {
		// A subtest unmounts its share, which has thousands of this process's descriptors.
		t.Run("", func(t *testing.T) {
			if status, _ := locktrial(t, sharedfs.Defects{}, "run", "--bench", "off", "--strict"); status != 0 {
				t.Errorf("got the exit status %d", status)
			}
		})
	}
}

func TestATwoMinuteSoakFindsALockThatLapses(t *testing.T) {
	status, report := locktrial(t, sharedfs.Defects{Lapse: 45 * time.Second}, "soak", "--duration", "2m", "--bench", "off")
	if status != 1 || !strings.Contains(report, "a lock lapsed") {
		t.Errorf("got the exit status %d", status)
	}
}
