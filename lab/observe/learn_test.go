//go:build lab

package observe_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/matrix"
)

// learn returns the file of a profile named "learnt".
func learn(t *testing.T, store, script string, args ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "learnt.toml")
	said := start(t, append([]string{binary, "learn", "--name", "learnt", "--out", out, store, "--", "sh", "-ec", script, store}, args...)...).finish(0, "saved as")
	if strings.Contains(said, "ended with") {
		t.Fatalf("%s: %s", script, said)
	}
	return out
}

func needsOf(t *testing.T, file string) (needs []string) {
	t.Helper()
	profiles, err := matrix.ReadProfiles(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range profiles[0].Rules {
		needs = append(needs, rule.Needs...)
	}
	return needs
}

func TestLearntProfilesAgreeWithTheBuiltInOnes(t *testing.T) {
	t.Parallel()
	for builtIn, script := range map[string]string{
		"sqlite":     `sqlite3 "$0/db" 'create table t(n); insert into t values(1); select * from t'`,
		"flock-cron": `flock "$0/lock" true`,
	} {
		harness.ExpectSameLockingVerdicts(t, "../../results/reference", learn(t, t.TempDir(), script), builtIn)
	}
}

func TestEachHabitGivesItsRule(t *testing.T) {
	t.Parallel()
	program := writer(t)
	for script, c := range map[string]struct{ want, not []string }{
		`cd "$0"; echo >a`:         {[]string{"fs.close-to-open"}, []string{"fs.exclusive-create", "fs.fenced-after-partition", "sync.fsync"}},
		`cd "$0"; set -C; echo >a`: {[]string{"fs.exclusive-create"}, nil},
		`cd "$0/.."; d=${0##*/}; echo >"$d/a"; ln "$d/a" "$d/b"`: {[]string{"fs.hard-link"}, nil},
		`echo >"$0/a"; mv "$0/a" "$0/b"; ln -s b "$0/c"`:         {[]string{"fs.atomic-rename", "fs.symlink"}, []string{"fs.hard-link"}},
		`echo >"$0/a"; echo >a; ln a b; flock b true; sync b`:    {nil, []string{"fs.hard-link", "flock.exclusive", "sync.fsync"}},
		`flock -n "$0" true`: {[]string{"flock.directory"}, []string{"flock.blocks"}},
		`cd "$0"; flock -s lock sh -c 'echo >a; sync -d a'`:                    {[]string{"flock.shared", "flock.blocks", "fs.fenced-after-partition", "sync.fdatasync"}, nil},
		`dd if=/dev/zero of="$0/a" count=1 oflag=dsync`:                        {[]string{"sync.o-dsync", "fs.durable-across-host-crash"}, []string{"sync.o-sync"}},
		`cd "$0"; "$1" ways`:                                                   {[]string{"fs.direct-aio", "sync.direct-aio"}, []string{"fs.direct-sectors"}},
		`sqlite3 "$0/db" 'pragma journal_mode=wal; create table t(n)'`:         {[]string{"fcntl.coherent-mmap", "fcntl.query"}, nil},
		`cd "$0"; echo >a; for i in $(seq 8); do [ -e go ] || sleep 0.5; done`: {[]string{"fs.prompt-create"}, []string{"fs.prompt-mtime"}},
	} {
		needs := needsOf(t, learn(t, t.TempDir(), script, program))
		for _, id := range slices.Concat(c.want, c.not) {
			if slices.Contains(needs, id) != slices.Contains(c.want, id) {
				t.Errorf("%s: wrong about %s: %q", script, id, needs)
			}
		}
	}
}

func TestLearnFromARunningProcess(t *testing.T) {
	t.Parallel()
	store, out := t.TempDir(), filepath.Join(t.TempDir(), "learnt.toml")
	running := master(t, store)
	learning := start(t, binary, "learn", "--name", "learnt", "--out", out, "--pid", fmt.Sprint(running.Process.Pid), store)
	learning.await("tracing flock")
	start(t, "sqlite3", store+"/db", "create table t(n)").finish(0) // not one of its children
	running.run("echo >'a \"b\"\n[c]'; sync a*")
	running.finish(0)
	learning.finish(0)
	if needs := needsOf(t, out); !slices.Contains(needs, "flock.exclusive") || !slices.Contains(needs, "sync.fsync") || slices.Contains(needs, "fcntl.exclusive") {
		t.Errorf("it needs %q", needs)
	}
}

func TestAProgramThatDoesNothingGetsNoProfile(t *testing.T) {
	t.Parallel()
	learning := start(t, binary, "learn", "--name", "idle", "--duration", "200ms", t.TempDir(), "--", "sleep", "600")
	learning.finish(3, "took no lock and wrote no file")
	if left, _ := os.ReadDir(learning.Dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
