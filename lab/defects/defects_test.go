//go:build lab

// Package defects_test runs the built binary, with its default settings, on a FUSE filesystem that has one rare defect at a time.
// It needs no guests.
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
	return runOn(t, share, filepath.Join(t.TempDir(), "run.json"), args...)
}

func runOn(t *testing.T, share *sharedfs.Share, out string, args ...string) (int, string) {
	t.Helper()
	return execute(t, binary, append(args, "--allow-same-kernel", "--out", out, share.A.Dir, share.B.Dir)...)
}

func execute(t *testing.T, program string, args ...string) (int, string) {
	t.Helper()
	command := exec.Command(program, args...)
	output, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	t.Logf("%s", output)
	return command.ProcessState.ExitCode(), strings.Join(strings.Fields(string(output)), " ")
}

const gap = 200 * time.Microsecond

type defect struct {
	sharedfs.Defects
	// race finds it, and the report then says this.
	race, says string
	// stuck is set if a lock stays in place, which a run waits minutes for.
	stuck bool
}

var defects = map[string]defect{
	"a wrong grant":         {sharedfs.Defects{GrantEvery: 2000}, "*.race-held", "now and then grants a lock that is held", false},
	"a grant among readers": {sharedfs.Defects{GrantBesideReadersEvery: 2000}, "*.race-held", "now and then grants a lock that is held", false},
	"a gap in a grant":      {sharedfs.Defects{GrantGap: gap}, "*.race-free", "a gap between checking a lock and granting it", false},
	"a gap in O_EXCL":       {sharedfs.Defects{CreateGap: gap}, "fs.race-create", "both created the same name", false},
	"a gap in mkdir":        {sharedfs.Defects{MkdirGap: gap}, "fs.race-mkdir", "both created the same name", false},
	"a gap in link":         {sharedfs.Defects{LinkGap: gap}, "fs.race-link", "both created the same name", false},
	"a gap in rename":       {sharedfs.Defects{RenameGap: gap}, "fs.race-rename-noreplace", "both created the same name", false},
	"forgotten files":       {sharedfs.Defects{ForgetBeyondFiles: 1000}, "fcntl.race-many-files", "forgets them instead of refusing", false},
	"forgotten ranges":      {sharedfs.Defects{ForgetBeyondRanges: 1000}, "fcntl.race-many-ranges", "forgets them instead of refusing", false},
	"a lost unlock":         {sharedfs.Defects{LoseUnlockEvery: 500}, "*.race-hand-over", "now and then loses an unlock", true},
	"a lost wake-up":        {sharedfs.Defects{LoseWakeUpEvery: 500}, "*.race-hand-over", "forgets to wake a waiter", true},
	"a hidden write":        {sharedfs.Defects{HideWriteEvery: 200}, "*.race-hand-over", "hidden from the next holder", false},
}

// expectFound expects a run to find the defect, and its script to show it again.
func (d defect) expectFound(t *testing.T, flags ...string) {
	t.Helper()
	share, saved := sharedfs.New(t), filepath.Join(t.TempDir(), "run.json")
	share.Break(d.Defects)
	status, report := runOn(t, share, saved, append([]string{"run", "--bench", "off"}, flags...)...)
	if status != 1 || !strings.Contains(report, d.says) {
		t.Fatalf("got the exit status %d, want 1 and %q", status, d.says)
	}
	expectScriptsToFail(t, share, saved, d.race)
}

// A race has the same time with --only as in a whole run.
func TestARaceFindsItsDefectInItsDefaultTime(t *testing.T) {
	for name, d := range defects {
		t.Run(name, func(t *testing.T) {
			if d.stuck {
				harness.OnlyInFull(t)
			}
			d.expectFound(t, "--only", d.race)
		})
	}
}

func TestADefaultRunFindsEachDefect(t *testing.T) {
	harness.OnlyInFull(t)
	for name, d := range defects {
		t.Run(name, func(t *testing.T) { d.expectFound(t) })
	}
}

func TestAQuotaIsOnlyMeasured(t *testing.T) {
	if status, report := locktrial(t, sharedfs.Defects{Quota: 500}, "run", "--only", "fcntl.race-many-files", "-v"); status != 0 || !strings.Contains(report, "500 files locked at once") {
		t.Errorf("got the exit status %d", status)
	}
}

func TestTwentyRunsWithoutADefectPass(t *testing.T) {
	harness.OnlyInFull(t)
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
	harness.OnlyInFull(t)
	status, report := locktrial(t, sharedfs.Defects{Lapse: 45 * time.Second}, "soak", "--duration", "2m", "--bench", "off")
	if status != 1 || !strings.Contains(report, "a lock lapsed") {
		t.Errorf("got the exit status %d", status)
	}
}
