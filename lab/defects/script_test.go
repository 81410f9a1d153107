//go:build lab

package defects_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"locktrial/internal/report"
	"locktrial/internal/report/reproduce"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/lab/harness"
	"locktrial/results"
)

func script(t *testing.T, run *results.Run, id string) string {
	t.Helper()
	text, err := reproduce.Script(run, id)
	file := filepath.Join(t.TempDir(), "case.py")
	if err != nil || os.WriteFile(file, []byte(text), 0o600) != nil {
		t.Fatal(err)
	}
	return file
}

// scriptOf returns the script of a failure about which the run says nothing more.
func scriptOf(t *testing.T, id string) string {
	t.Helper()
	return script(t, &results.Run{Probes: []results.Probe{{ID: id, Status: results.Fail}}}, id)
}

func expectFromScript(t *testing.T, share *sharedfs.Share, file string, want int, says string) {
	t.Helper()
	status, said := execute(t, "python3", file, share.A.Dir, share.B.Dir)
	if status != want || !strings.Contains(said, says) {
		t.Errorf("the script ended with %d, want %d and %q", status, want, says)
	}
}

// expectScriptsToFail runs the script of the first failure that matches, or with LAB_FULL of each.
func expectScriptsToFail(t *testing.T, share *sharedfs.Share, saved, pattern string) {
	t.Helper()
	run, err := report.Load(saved)
	if err != nil {
		t.Fatal(err)
	}
	ids := slices.DeleteFunc(reproduce.Failed(run), func(id string) bool {
		matches, _ := path.Match(pattern, id) // the patterns are sound
		return !matches
	})
	if len(ids) == 0 {
		ids = reproduce.Failed(run) // a probe that the race needs has met the defect first
	}
	for i, id := range ids {
		t.Run(id, func(t *testing.T) {
			if i > 0 {
				harness.OnlyInFull(t)
			}
			expectFromScript(t, share, script(t, run, id), 1, "FAIL")
		})
	}
}

func TestEveryDefectIsTried(t *testing.T) {
	// The first four are no faults, and the others have tests of their own.
	elsewhere := []string{"GapsIn", "Quota", "SlowRefusal", "Liberties", "Lapse", "Flaw"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[sharedfs.Defects]()) {
		tried := slices.Contains(elsewhere, field.Name)
		for _, d := range defects {
			tried = tried || !reflect.ValueOf(d.Defects).FieldByIndex(field.Index).IsZero()
		}
		if !tried {
			t.Errorf("no run and no script meets %s", field.Name)
		}
	}
}

func TestTheScriptMakesEachCallThatMayDropALock(t *testing.T) {
	// The script's utimensat is its first SetAttr, and its ftruncate the second.
	for name, c := range map[string]struct {
		op  sharedfs.Op
		nth int32
	}{
		"os.close": {sharedfs.Flush, 1}, "os.pread": {sharedfs.Read, 1}, "os.pwrite": {sharedfs.Write, 1},
		"os.fsync": {sharedfs.Fsync, 1}, "os.utime": {sharedfs.SetAttr, 1}, "os.ftruncate": {sharedfs.SetAttr, 2},
		"query": {sharedfs.QueryLock, 1}, "unlock": {sharedfs.Unlock, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			var calls atomic.Int32
			share.B.SetHook(func(r sharedfs.Request) error {
				if r.Op == c.op && calls.Add(1) == c.nth {
					share.A.DropLocks()
				}
				return nil
			})
			expectFromScript(t, share, scriptOf(t, "ofd.race-held"), 1, "b got a held lock after "+name)
		})
	}
}

func TestTheScriptFindsALockThatLapses(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	share.Break(sharedfs.Defects{Lapse: 2 * time.Second})
	expectFromScript(t, share, scriptOf(t, "fcntl.held-through-soak"), 1, "got a held lock")
}

func TestTheScriptFindsARecordThatIsLost(t *testing.T) {
	harness.OnlyInFull(t)
	t.Parallel()
	share := sharedfs.New(t)
	share.Break(sharedfs.Defects{HideWriteEvery: 200})
	expectFromScript(t, share, scriptOf(t, "fs.journal-through-soak"), 1, "of the last 64")
}

func TestTheScriptsPassWithoutADefect(t *testing.T) {
	harness.OnlyInFull(t)
	for _, id := range []string{
		"flock.race-held", "fcntl.race-held", "lockf.race-held", "ofd.race-held", "flock.race-free", "lockf.race-free",
		"flock.race-hand-over", "fcntl.race-hand-over", "fcntl.race-many-files", "fs.race-link", "fs.race-rename-over",
		"fs.journal-through-soak",
	} {
		t.Run(id, func(t *testing.T) { expectFromScript(t, sharedfs.New(t), scriptOf(t, id), 0, "PASS") })
	}
}

func TestAScriptThatIsStoppedLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"fcntl.held-through-soak", "fcntl.takeover-after-partition"} {
		store, flag := t.TempDir(), filepath.Join(t.TempDir(), "fault")
		python := exec.CommandContext(t.Context(), "python3", scriptOf(t, id), store, store,
			"--make", "touch "+flag+"; echo wins", "--undo", "rm "+flag)
		output, err := python.StdoutPipe()
		if err != nil || python.Start() != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(output); lines.Scan() && !strings.Contains(lines.Text(), "wins"); {
			t.Log(lines.Text())
		}
		if err := python.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		rest, _ := io.ReadAll(output)
		_ = python.Wait() // the status says it
		left, _ := os.ReadDir(store)
		if _, err := os.Stat(flag); python.ProcessState.ExitCode() != 3 || len(left) > 0 || err == nil {
			t.Errorf("%s ended with %s, and left %v; its fault: %v\n%s", id, python.ProcessState, left, err, rest)
		}
	}
}
