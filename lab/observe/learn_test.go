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
	for _, rule := range profileIn(t, file).Rules {
		needs = append(needs, rule.Needs...)
	}
	return needs
}

func TestLearntProfilesAgreeWithTheBuiltInOnes(t *testing.T) {
	t.Parallel()
	for builtIn, script := range map[string]string{
		"sqlite":     `sqlite3 "$0/db" 'create table t(n); insert into t values(1); select * from t'`,
		"flock-cron": `flock "$0/lock" echo done >"$0/state"`,
	} {
		harness.ExpectSameLockingVerdicts(t, "../../results/reference", learn(t, t.TempDir(), script), builtIn)
	}
}

// python returns a script that runs code in the store, with the file "a" open as f and "lock" as l.
func python(code string) string {
	return `cd "$0"; python3 -ISc "import ctypes, fcntl, mmap, os
f, l = (os.open(name, os.O_RDWR | os.O_CREAT) for name in ('a', 'lock'))
` + code + `"`
}

const mapIt = "os.ftruncate(f, 9); m = mmap.mmap(f, 9); m[0] = 1"

func TestEachHabitGivesItsRule(t *testing.T) {
	t.Parallel()
	program := writer(t)
	for script, c := range map[string]struct{ want, not []string }{
		`cd "$0"; echo >a`: {
			[]string{"fs.close-to-open"}, []string{"fs.exclusive-create", "fs.fenced-after-partition", "sync.fsync"},
		},
		`cd "$0"; set -C; echo >a`: {
			[]string{"fs.exclusive-create"}, nil,
		},
		`cd "$0/.."; d=${0##*/}; echo >"$d/a"; ln "$d/a" "$d/b"`: {
			[]string{"fs.hard-link"}, nil,
		},
		`echo >"$0/a"; mv "$0/a" "$0/b"; ln -s b "$0/c"`: {
			[]string{"fs.atomic-rename", "fs.symlink"}, []string{"fs.hard-link"},
		},
		`echo >"$0/a"; echo >a; ln a b; flock b true; sync b`: {
			nil, []string{"fs.hard-link", "flock.exclusive", "sync.fsync"},
		},
		`flock -n "$0" true`: {
			[]string{"flock.directory"}, []string{"flock.blocks"},
		},
		`cd "$0"; flock -s lock sh -c 'echo >a; sync -d a'`: {
			[]string{"flock.shared", "flock.blocks", "fs.fenced-after-partition", "sync.fdatasync"}, nil,
		},
		`dd if=/dev/zero of="$0/a" count=1 oflag=dsync`: {
			[]string{"sync.o-dsync", "fs.durable-across-host-crash"}, []string{"sync.o-sync"},
		},
		`cd "$0"; "$1" ways`: {
			[]string{"fs.direct-aio", "sync.direct-aio"}, []string{"fs.direct-sectors"},
		},
		`sqlite3 "$0/db" 'pragma journal_mode=wal; create table t(n)'`: {
			[]string{"fcntl.coherent-mmap", "fcntl.query", "fs.shared-mapping"}, nil,
		},
		`cd "$0"; git init -q; echo 1 >f; git add f`: {
			[]string{"fs.read-only-create"}, []string{"fs.rename-over-open"},
		},
		`cd "$0"; echo old >c; exec 9>>c; flock 9; echo 1 >t; mv t c`: {
			[]string{"fs.rename-over-open"}, []string{"fs.read-only-create", "fs.rename-claims"},
		},
		python("os.close(os.open('t', os.O_CREAT)); os.write(f, b'x'); os.rename('t', 'a')"): {
			[]string{"fs.rename-over-open"}, nil,
		},
		`cd "$0"; echo old >c; cat c; echo 1 >t; mv t c`: {nil, []string{"fs.rename-over-open", "fs.rename-loser-reads"}},
		`cd "$0"; test -e k || { mkdir d; echo >d/so; mv d k; }`: {
			[]string{"fs.rename-loser-reads"}, []string{"fs.rename-claims"},
		},
		`echo >>"$0/log"`:                     {[]string{"fs.atomic-append"}, nil},
		`cd "$0"; flock l sh -c 'echo >>log'`: {nil, []string{"fs.atomic-append"}},
		`ln -s 4242 "$0/lock"; rm "$0/lock"`:  {[]string{"fs.symlink-lock"}, nil},
		`cd "$0"; flock l ln -s v2 current`:   {nil, []string{"fs.symlink-lock"}},
		python("os.write(f, b'x'); c = ctypes.CDLL(None); c.inotify_add_watch(c.inotify_init(), b'a', 2)"): {
			[]string{"fs.notifies"}, nil,
		},
		`mkdir "$0/lock"; rmdir "$0/lock"`: {
			[]string{"fs.race-mkdir"}, nil,
		},
		`cd "$0"; flock l sh -c 'test -e done || touch done'`: {
			[]string{"flock.coherent-create"}, nil,
		},
		`cd "$0"; ln -s /etc/passwd done; flock -n l test -e done`: {
			[]string{"flock.coherent-create"}, nil,
		},
		`cd "$0"; (flock -n 9; test -e done || touch done) 9>l`: {
			[]string{"flock.coherent-create"}, nil,
		},
		`cd "$0"; flock l ls`:    {[]string{"fs.prompt-list"}, nil},
		`cd "$0"; flock l cat l`: {[]string{"flock.coherent"}, nil},
		`cd "$0"; truncate -s 9 a; sync a`: {
			[]string{"fs.durable-across-host-crash"}, nil,
		},
		python("os.pwritev(f, [b'x'], 0, os.RWF_DSYNC)"): {
			[]string{"sync.o-dsync", "fs.durable-across-host-crash"}, nil,
		},
		python(mapIt + "; m.flush()"): {
			[]string{"sync.fdatasync", "fs.durable-across-host-crash"}, nil,
		},
		python("os.write(f, b'x'); mmap.mmap(f, 1, prot=mmap.PROT_READ)"): {
			[]string{"fcntl.coherent-mmap"}, nil,
		},
		python(mapIt): {
			[]string{"fcntl.coherent-mmap"}, []string{"fs.durable-across-host-crash"},
		},
		`cd "$0"; echo >a; for i in $(seq 8); do [ -e go ] || sleep 0.5; done`: {
			[]string{"fs.prompt-create"}, []string{"fs.prompt-mtime"},
		},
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
	if open := openRules(profileIn(t, out)); !slices.Equal(open, []string{"start-not-seen"}) {
		t.Errorf("it leaves %q open", open)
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
