//go:build lab

package observe_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/matrix"
	"locktrial/results"
)

func profileIn(t *testing.T, file string) results.Profile {
	t.Helper()
	profiles, err := matrix.ReadProfiles(file)
	if err != nil {
		t.Fatal(err)
	}
	return profiles[0]
}

func openRules(profile results.Profile) (names []string) {
	for _, rule := range profile.Rules {
		if rule.Open != "" && rule.Aspect == results.AspectLocking {
			names = append(names, rule.Name)
		}
	}
	return names
}

const walMode = `sqlite3 "$0/db" 'pragma journal_mode=wal; create table t(n)'`

func TestWhatNoProbeTestsIsLeftOpen(t *testing.T) {
	t.Parallel()
	const lock, unlock = "fcntl.flock(l, fcntl.LOCK_EX); ", "; fcntl.flock(l, fcntl.LOCK_UN)"
	const update = lock + "os.pread(f, 1, 0); os.pwrite(f, b'x', 0)" + unlock
	for _, c := range []struct{ script, want string }{
		{walMode, "shared-memory"},
		{python(lock + mapIt + unlock), "shared-memory"},
		{python(lock + mapIt + "; m.close()" + unlock), ""},
		{python("fcntl.flock(os.open('own.%d' % os.getpid(), os.O_CREAT), fcntl.LOCK_EX); " + mapIt + "; m.close()"), "shared-memory"},
		{python("fcntl.flock(os.open('own', os.O_CREAT | os.O_EXCL, 0o600), fcntl.LOCK_EX); " + mapIt + "; m.close()"), "shared-memory"},
		{python("fcntl.flock(os.open('new', os.O_CREAT | os.O_EXCL), fcntl.LOCK_EX); " + mapIt + "; m.close()"), ""},
		{python("fcntl.flock(os.open('.', os.O_TMPFILE | os.O_RDWR), fcntl.LOCK_EX); " + mapIt + "; m.close()"), "shared-memory"},
		{`ln -s 4242 "$0/lock"; rm "$0/lock"`, ""},
		{`cd "$0"; echo >a; ln a b; rm a b`, ""},
		{python(update + "; " + update), "file-stays-open"},
		{python(update), ""},
		{`cd "$0"; flock ../lock sh -c 'echo >a'`, "lock-outside"},
		{`cd "$0"; ln -s ../lock link; flock own flock link true`, "lock-outside"},
		{`cd "$0"; echo >a; mkfifo b`, "no-rule-for-mknodat"},
		{`cd "$0"; echo >a; sync -f a`, "no-rule-for-syncfs"},
		{`sqlite3 "$0/db" 'create table t(n); insert into t values(1)'`, ""},
	} {
		if got := strings.Join(openRules(profileIn(t, learn(t, t.TempDir(), c.script))), " "); got != c.want {
			t.Errorf("%s leaves %q open, want %q", c.script, got, c.want)
		}
	}
}

func TestAClaimByRemovalIsLeftOpen(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		`cd "$0"; rm job && echo >done`:                "claims-by-removal",
		`cd "$0"; rmdir turn && echo >done`:            "claims-by-removal",
		`cd "$0"; flock l rm job`:                      "",
		`cd "$0"; flock -s l rm job`:                   "claims-by-removal",
		`cd "$0"; flock own.$$ rm job`:                 "claims-by-removal",
		`cd "$0"; exec 9>own$$; flock 9; rm job`:       "claims-by-removal",
		`cd "$0"; flock "$(mktemp -d -p .)/l" rm job`:  "claims-by-removal",
		`cd "$0"; echo taken >>job; rm job`:            "claims-by-removal",
		`cd "$0"; mkdir t; echo >t/a; mv t u; rm -r u`: "",
		`cd "$0"; mv job mine; rm mine`:                "",
	} {
		spool := t.TempDir()
		start(t, "sh", "-ec", `cd "$0"; echo >job; mkdir turn`, spool).finish(0)
		if got := strings.Join(openRules(profileIn(t, learn(t, spool, script))), " "); got != want {
			t.Errorf("%s leaves %q open, want %q", script, got, want)
		}
	}
}

func TestSQLiteInWALModeIsUndecidedOnGFS2(t *testing.T) {
	t.Parallel()
	run, _ := filepath.Abs("../../results/reference/09-gfs2.json")
	start(t, binary, "report", "--profile-file", learn(t, t.TempDir(), walMode), "--for", "learnt:locking", run).
		finish(3, "UNDECIDED", "Hosts do not share memory", "journal_mode=delete")
}

func TestANameCanBeALock(t *testing.T) {
	t.Parallel()
	for script, takesNoLock := range map[string]bool{
		`cd "$0"; mkdir l; echo >a; rmdir l`: false,
		`cd "$0"; ln -s 1 l; echo >a; rm l`:  false,
		`cd "$0"; echo >a`:                   true,
	} {
		if profileIn(t, learn(t, t.TempDir(), script)).TakesNoLock != takesNoLock {
			t.Errorf("%s: want takes_no_lock = %t", script, takesNoLock)
		}
	}
}

func TestAServerThatLocksOnceNeedsNoFreshNames(t *testing.T) {
	t.Parallel()
	store, out := t.TempDir(), filepath.Join(t.TempDir(), "learnt.toml")
	server := python("fcntl.lockf(l, fcntl.LOCK_EX | fcntl.LOCK_NB); " +
		"os.access('b', 0); os.listdir(); print('up', flush=True); input()")
	learning := start(t, binary, "learn", "--name", "learnt", "--out", out, store, "--", "sh", "-c", server, store)
	learning.await("up")
	if err := learning.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	learning.await("saved as")
	needs := needsOf(t, out)
	if slices.Contains(needs, "fcntl.coherent-create") || slices.Contains(needs, "fs.prompt-list") {
		t.Errorf("it needs %q", needs)
	}
}

func TestLearnStopsAllThatItsCommandStarted(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`flock "$0/lock" sleep 30; true`, `setsid flock "$0/lock" sleep 30 &`} {
		store := t.TempDir()
		learning := start(t, binary, "learn", "--name", "learnt", "--duration", "1s", store, "--",
			"sh", "-c", script, store)
		learning.await("saved as")
		start(t, "flock", "-n", store+"/lock", "true").finish(0)
	}
}

func TestLearnSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	learning := start(t, binary, "learn", "--name", "learnt", store, "--",
		"sh", "-c", `trap '' TERM; exec flock -F "$0/lock" sh -c 'echo up; exec sleep 100'`, store)
	learning.await("up")
	if err := learning.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	learning.await("for sleep (pid ")
	learning.interrupt(0, "sending SIGKILL to sleep", "saved as")
	start(t, "flock", "-n", store+"/lock", "true").finish(0)
}

func TestTheProfileReplacesNoFileOfTheProgram(t *testing.T) {
	t.Parallel()
	store, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	db := filepath.Join(store, "db")
	if err := os.Symlink(db, link); err != nil {
		t.Fatal(err)
	}
	learnTo := func(out, sql string) *process {
		return start(t, binary, "learn", "--name", "learnt", "--out", out, store, "--", "sqlite3", db, sql)
	}
	// The first file is new, and the second is gone again at the end. The profile is not lost either.
	learnTo(db, "create table t(n)").finish(2, "the program uses", `name = "learnt"`)
	learnTo(db+"-journal", "insert into t values(1)").finish(2, "the program uses", `name = "learnt"`)
	for _, out := range []string{db, link} {
		learnTo(out, "insert into t values(2)").finish(2, "would overwrite")
	}
	for range 2 {
		learnTo(filepath.Join(store, "learnt.toml"), "select 1 from t").finish(0, "saved as")
	}
	start(t, "sqlite3", db, "select 'sum', sum(n) from t").finish(0, "sum|1")
}
