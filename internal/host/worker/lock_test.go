package worker

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"locktrial/internal/protocol/call"
	"locktrial/internal/testkit/seeded"
)

func must(t rapid.TB, w *Worker, request call.Request) call.Reply {
	t.Helper()
	reply := w.Do(request)
	if reply.Errno != 0 {
		t.Fatalf("%+v: %v", request, reply.Errno)
	}
	return reply
}

// inTempDir returns a worker in a new directory.
func inTempDir(t *testing.T) (*Worker, string) {
	t.Helper()
	w, dir := New(0), t.TempDir()
	must(t, w, call.Request{Op: call.Enter, Path: dir})
	t.Cleanup(w.reset)
	return w, dir
}

func lockRequest(file call.Handle, api call.API, action call.Action, kind call.LockType, span call.Range) call.Request {
	return call.Request{Op: call.Locking, File: file, Lock: call.Lock{API: api, Action: action, Type: kind, Range: span}}
}

func ranges() *rapid.Generator[call.Range] {
	return rapid.Custom(func(t *rapid.T) call.Range {
		start := rapid.Int64Range(0, 8-1).Draw(t, "start")
		return call.Range{Start: start, Len: rapid.Int64Range(0, 8-start).Draw(t, "length")}
	})
}

// Our lockf and libc's each work on a file of their own, beside a rival that does the same to both.
// They must give the same answers, and leave the same locks.
func TestLockfDoesWhatLibcDoes(t *testing.T) {
	w, dir := inTempDir(t)
	program := filepath.Join(dir, "lockf")
	if output, err := exec.Command("gcc", "-Wall", "-Werror", "-o", program, "testdata/lockf.c").CombinedOutput(); err != nil {
		t.Fatalf("this test needs gcc and libc's headers: %v\n%s", err, output)
	}
	const ours, rivalOfOurs, rivalOfLibc = 1, 2, 3
	must(t, w, call.Request{Op: call.Open, File: ours, Path: "ours", Flags: call.Create, Mode: 0o600})
	must(t, w, call.Request{Op: call.Open, File: rivalOfOurs, Path: "ours"})
	must(t, w, call.Request{Op: call.Open, File: rivalOfLibc, Path: "libc", Flags: call.Create, Mode: 0o600})
	process := exec.CommandContext(t.Context(), program, filepath.Join(dir, "libc"))
	commands, _ := process.StdinPipe()
	answers, _ := process.StdoutPipe()
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() })

	seen := map[string]bool{}
	both := func(t *rapid.T, action call.Action, span call.Range) syscall.Errno {
		var libc syscall.Errno
		fmt.Fprintln(commands, action, span.Start, span.Len)
		if _, err := fmt.Fscan(answers, &libc); err != nil {
			t.Fatal(err)
		}
		if got := w.Do(lockRequest(ours, call.Lockf, action, call.Exclusive, span)).Errno; got != libc {
			t.Fatalf("%s %s gave %d, and libc's %d", action, span, got, libc)
		}
		seen[fmt.Sprint(action, " ", int(libc))] = true
		return libc
	}
	seeded.Check(t, func(t *rapid.T) {
		t.Repeat(map[string]func(*rapid.T){
			"lockf": func(t *rapid.T) {
				action, span := rapid.SampledFrom([]call.Action{call.Try, call.Unlock, call.Query}).Draw(t, "action"), ranges().Draw(t, "range")
				if both(t, action, span) == 0 && action == call.Try {
					_ = both(t, call.Unlock, span)
					_ = both(t, call.Wait, span) // known not to block
				}
			},
			"rival": func(t *rapid.T) {
				action, span := rapid.SampledFrom([]call.Action{call.Try, call.Unlock}).Draw(t, "action"), ranges().Draw(t, "range")
				kind := rapid.SampledFrom([]call.LockType{call.Shared, call.Exclusive}).Draw(t, "type")
				if a, b := w.Do(lockRequest(rivalOfOurs, call.OFD, action, kind, span)), w.Do(lockRequest(rivalOfLibc, call.OFD, action, kind, span)); a.Errno != b.Errno {
					t.Fatalf("the rival's %s %s %s gave %d beside ours, and %d beside libc's", action, kind, span, a.Errno, b.Errno)
				}
			},
		})
	})
	for _, outcome := range []string{"try 0", "try 11", "wait 0", "unlock 0", "query 0", "query 13"} {
		if !seen[outcome] {
			t.Errorf("the outcome %q never came up", outcome)
		}
	}
}
