//go:build lab

package lab_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"locktrial/internal/ui"
	"locktrial/lab/outcomes"
)

// counter is a program with which both hosts increment one number. Its shell commands run in the store.
type counter struct {
	profile, program        string
	mounts                  []string
	create, increment, read string
}

var sqliteCounter = counter{
	"sqlite", "SQLite 3.40", []string{"gfs2", "nfs3-nolock", "cephfs"},
	"sqlite3 counter.db 'create table counter(n); insert into counter values(0)'",
	"sqlite3 -cmd '.timeout 60000' counter.db 'update counter set n = n + 1'",
	"sqlite3 counter.db 'select n from counter'",
}

func counters() []counter {
	mounts := []string{"nfs42", "nfs3-nolock", "cephfs"}
	const create, read = "echo 0 >counter", "cat counter"
	return []counter{
		{"flock-cron", "flock(1) 2.38", mounts, create, `flock lock sh -c 'n=$(cat counter) && sleep 0.1 && echo $((n + 1)) >counter'`, read},
		{"filelock", "Python's filelock 3.9", mounts, create, ui.ShellQuote("python3", "-c", `import filelock, pathlib, time
with filelock.FileLock("lock"):
    counter = pathlib.Path("counter"); n = int(counter.read_text()); time.sleep(0.5); counter.write_text(str(n + 1))`), read},
		// A commit that loses the race for the branch is refused, and made again.
		{"git", "git 2.39", []string{"nfs42", "gluster", "cephfs"}, "git init -q --bare . && git config user.name lab && git config user.email lab@example.org && " +
			"git update-ref refs/heads/main $(git commit-tree -m start $(git mktree </dev/null))",
			`(for try in $(seq 20); do old=$(git rev-parse main) && new=$(git commit-tree -m "$(hostname) $i" -p $old "$old^{tree}") &&
			git update-ref refs/heads/main $new $old && exit; done; false)`,
			"git rev-list --count --min-parents=1 main"},
		sqliteCounter,
	}
}

// count is how a race for a counter ended.
type count struct {
	// cannotCreate is the error that kept it from starting.
	cannotCreate           string
	tried, committed, kept int
}

// sound is false if an update ended in an error too: with a minute to wait for the lock, none has cause to.
func (c count) sound() bool {
	return c.cannotCreate == "" && c.committed == c.tried && c.kept == c.tried
}

func (c count) String() string {
	if c.cannotCreate != "" {
		return "did not start: " + c.cannotCreate
	}
	return fmt.Sprintf("%d of %d updates were acknowledged, and %d kept", c.committed, c.tried, c.kept)
}

func (c counter) race(t *testing.T, store string) count {
	t.Helper()
	const each = 20
	in := "cd " + store + " && "
	if created := start(t, "./lab.sh", "on", "-n", "a", in+c.create).finish(); created.status != 0 {
		return count{cannotCreate: strings.TrimSpace(created.stderr)}
	}
	// The writers meet through the share before they start, so that a slow login cannot keep them apart.
	var writers []*process
	for _, guest := range []string{"a", "b"} {
		writers = append(writers, start(t, "./lab.sh", "on", "-n", guest, in+fmt.Sprintf(
			`touch ready-%s && until [ "$(touch . && ls | grep -c ready-)" = 2 ]; do sleep 0.1; done && for i in $(seq %d); do %s && echo committed; done`, guest, each, c.increment)))
	}
	result := count{tried: 2 * each}
	for _, writer := range writers {
		ended := writer.finish()
		result.committed += strings.Count(ended.stdout, "committed")
		t.Logf("a writer's errors: %.1000s", ended.stderr)
	}
	read := start(t, "./lab.sh", "on", "-n", "b", in+"sleep 2 && "+c.read).finish()
	result.kept, _ = strconv.Atoi(strings.TrimSpace(read.stdout)) // a corrupt store keeps none
	t.Log(result, read.stderr)
	return result
}

func TestOutcomesOfCounters(t *testing.T) {
	onlyForOutcomes(t)
	t.Cleanup(func() { spoilLab(t) }) // a later test's fault would get a node of the cluster fenced
	for _, c := range counters() {
		for _, mount := range c.mounts {
			t.Run(c.profile+" on "+mount, func(t *testing.T) {
				useLab(t, oldKernel, mount)
				result := c.race(t, newStore(t, mount))
				keepOutcome(t, outcomes.Trial{Profile: c.profile, Program: c.program, Storage: mount}, result.sound(), result.String())
			})
		}
	}
}

// Connections that stay open while the database grows are what a client that misses the growth of a file could harm.
func TestOutcomesOfAGrowingSQLiteDatabase(t *testing.T) {
	onlyForOutcomes(t)
	useLab(t, oldKernel, "cephfs")
	growing := counter{
		profile: "sqlite", program: "SQLite 3.40, growing under open connections",
		create: "sqlite3 rows.db 'create table rows(data)'",
		// The race runs this 20 times. The first time makes all 20 updates, through one connection.
		increment: `{ [ $i != 1 ] || for n in $(seq 20); do echo 'insert into rows values(randomblob(9000));'; sleep 0.3; done |
			sqlite3 -bail -cmd '.timeout 60000' rows.db; }`,
		read: "sqlite3 rows.db 'pragma integrity_check' | grep -qx ok && sqlite3 rows.db 'select count(*) from rows'",
	}
	result := growing.race(t, newStore(t, "cephfs"))
	keepOutcome(t, outcomes.Trial{Profile: growing.profile, Program: growing.program, Storage: "cephfs"}, result.sound(), result.String())
}

func TestOutcomesOfAKilledSQLiteWriter(t *testing.T) {
	onlyForOutcomes(t)
	useLab(t, oldKernel, "nfs42")
	changed := rowsOfAKilledWriter(t, "nfs42")
	keepOutcome(t, outcomes.Trial{Profile: "sqlite", Program: "SQLite 3.40, with a killed writer", Storage: "nfs42"}, changed == 0,
		fmt.Sprintf("the other host read %d rows of a transaction that never committed", changed))
}
