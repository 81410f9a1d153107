package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"locktrial/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"locktrial": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[testKey{}] = env.T()
			here, err := os.Getwd()
			env.Setenv("REFERENCE", filepath.Join(here, "../../results/reference"))
			env.Setenv("FORMAT1", filepath.Join(here, "testdata/format1"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "empty": expectEmpty, "needs-fuse": needFUSE},
	})
}

// testKey finds a script's own test among its values.
type testKey struct{}

// needFUSE is the script command "needs-fuse".
func needFUSE(ts *testscript.TestScript, _ bool, _ []string) {
	needs.FUSE(ts.Value(testKey{}).(testing.TB))
}

// expectStatus is the script command "status N PROGRAM ARG...", which pins an exit status.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// expectEmpty is the script command "empty DIR".
func expectEmpty(ts *testscript.TestScript, _ bool, args []string) {
	entries, err := os.ReadDir(ts.MkAbs(args[0]))
	if ts.Check(err); len(entries) > 0 {
		ts.Fatalf("%s has %v", args[0], entries)
	}
}
