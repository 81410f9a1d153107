//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"locktrial/internal/ui"
	"locktrial/lab/outcomes"
)

// The tests named TestOutcomes run real programs on two hosts, and save what they did. They fail only if they cannot
// tell. The test in lab/outcomes then holds the profiles against what was saved.

func onlyForOutcomes(t *testing.T) {
	t.Helper()
	if os.Getenv("LAB_PROGRAMS") == "" {
		t.Skip("runs in make programs")
	}
}

func keepOutcome(t *testing.T, trial outcomes.Trial, safe bool, did string) {
	t.Helper()
	t.Logf("%+v: %s", trial, did)
	if err := outcomes.Save("../"+outcomes.File, outcomes.Observed{Trial: trial, Safe: safe, Did: did}); err != nil {
		t.Fatal(err)
	}
}

// awaitLog waits until a program's log matches, and returns the log.
func awaitLog(t *testing.T, guest, log, pid, pattern string) string {
	t.Helper()
	text := on(t, guest, fmt.Sprintf("for i in $(seq 240); do grep -qE %s %s || ! kill -0 %s && break; sleep 1; done; cat %[2]s", ui.ShellQuote(pattern), log, pid))
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("the program on %s did not say %q:\n%s", guest, pattern, text)
	}
	return text
}
