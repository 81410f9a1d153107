//go:build lab

package lab_test

import (
	"fmt"
	"strings"
	"testing"

	"locktrial/internal/ui"
	"locktrial/lab/harness"
	"locktrial/results"
)

// These tests run a real program, and compare what it does with what locktrial says of the same mount.

// sqliteReader keeps a connection open until it is told to go on, and then counts the rows that have changed.
const sqliteReader = `
import os, sqlite3, sys, time
path, signal = sys.argv[1:]
db = sqlite3.connect(path, isolation_level=None, timeout=60)
db.execute("create table t(changed, padding)")
db.execute("with n(i) as (values(1) union all select i+1 from n where i < 400) insert into t select 0, zeroblob(1000) from n")
db.close()
# A new connection reads one row, so the others are not in its own cache.
db = sqlite3.connect(path, isolation_level=None, timeout=60)
db.execute("select changed from t where rowid = 400").fetchall()
open(signal + ".ready", "w")
while not os.path.exists(signal + ".go"):
    time.sleep(0.1)
print("changed", db.execute("select sum(changed) from t").fetchone()[0], flush=True)
`

// sqliteVictim dies in a transaction that is too large for its cache.
const sqliteVictim = `
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=60)
db.execute("pragma cache_size=10")
db.execute("begin")
db.execute("update t set changed = 1 where rowid <= 200")
print("updated", flush=True)
os.kill(os.getpid(), 9)
`

// verdictOn runs what an application's locking needs, and checks that the grade is as wanted.
func verdictOn(t *testing.T, mount, application string, safe bool, args ...string) trial {
	t.Helper()
	got := run(t, append(append(args, "--trace", "off", "--for", application+":locking"), bothHosts(mount)...)...)
	if want := map[bool]int{true: 0, false: 1}[safe]; got.status != want {
		t.Errorf("want exit status %d, got %s", want, got.outcome)
	}
	return got
}

// rowsOfAKilledWriter returns how many rows of a transaction that never committed another host sees.
func rowsOfAKilledWriter(t *testing.T, mount string) (changed int) {
	t.Helper()
	database, log := newStore(t, mount)+"/db", scratchName()
	inBackground(t, "b", log, "test -e "+log+".ready", "python3", "-S", "-c", sqliteReader, database, log)
	outcome{stdout: on(t, "a", ui.ShellQuote("python3", "-S", "-c", sqliteVictim, database)+"; true")}.expect(t, 0, "updated")
	on(t, "b", "touch "+log+".go")
	eventually(t, "b", "test -s "+log)
	said := on(t, "b", "cat "+log)
	if _, err := fmt.Sscanf(said, "changed %d", &changed); err != nil {
		t.Fatalf("the reader says: %s", said)
	}
	return changed
}

func TestSQLiteAndTheJournalOfAKilledWriter(t *testing.T) {
	harness.OnlyInFull(t)
	for mount, atomic := range map[string]bool{"nfs42": false, "nfs42-positive": true} {
		t.Run(mount, func(t *testing.T) {
			useLab(t, oldKernel, mount)
			if changed := rowsOfAKilledWriter(t, mount); (changed == 0) != atomic {
				t.Errorf("after a transaction that never committed, the reader sees %d changed rows", changed)
			}
			if got := verdictOn(t, mount, "sqlite", atomic); !atomic {
				got.expect(t, 1, "lookupcache=positive")
			}
		})
	}
}

func TestQEMUOpensOneImageOnTwoHosts(t *testing.T) {
	harness.OnlyInFull(t)
	for mount, writers := range map[string]int{"nfs3": 2, "nfs42": 1, "smb3": 1} {
		t.Run(mount, func(t *testing.T) {
			useLab(t, oldKernel, mount)
			image, log := newStore(t, mount)+"/disk.qcow2", scratchName()
			on(t, "a", fmt.Sprintf("qemu-img create -q -f qcow2 %[1]s.new 1M && mv %[1]s.new %[2]s", log, image))
			var said string
			for _, guest := range []string{"a", "b"} {
				inBackground(t, guest, log, "grep -E 'wrote|lock' "+log, "stdbuf", "-oL", "qemu-io", "-c", "write 0 512", "-c", "sleep 90000", image)
				said += on(t, guest, "cat "+log)
			}
			if t.Log(said); strings.Count(said, "wrote 512/512") != writers {
				t.Errorf("want %d writers", writers)
			}
			// SMB keeps the second host out here. It fails because another process on the holder's host can free an OFD lock.
			if got := verdictOn(t, mount, "qemu", writers == 1 && mount != "smb3"); strings.Contains(got.stdout, "not affected") {
				t.Error(got.outcome)
			}
		})
	}
}

// asApp runs a shell command as an ordinary account, in a new directory on the mount.
func asApp(t *testing.T, mount, command string) outcome {
	t.Helper()
	result := start(t, "./lab.sh", "on", "-n", "app@a", fmt.Sprintf(`d=$(mktemp -d -p /mnt/%s) && trap 'cd /; rm -rf $d' EXIT && cd $d && %s`, mount, command)).finish()
	t.Log(result)
	return result
}

func TestPostgreSQLNeedsItsOwnDirectory(t *testing.T) {
	harness.OnlyInFull(t)
	for mount, starts := range map[string]bool{"nfs42-all-squash": false, "nfs42": true} {
		t.Run(mount, func(t *testing.T) {
			useLab(t, oldKernel, mount)
			// The server checks its directory first, and then looks for the files that initdb would take minutes to make.
			server := asApp(t, mount, "mkdir -m 700 data && /usr/lib/postgresql/15/bin/postgres -D data --config-file=/dev/null -c data_directory=$PWD/data")
			server.expect(t, 1, map[bool]string{false: "has wrong ownership", true: "is not a valid data directory"}[starts])
			if got := verdictOn(t, mount, "postgresql", starts, "--user", "app"); !starts {
				got.expect(t, 1, "all_squash")
			}
		})
	}
}

func TestGitInitOnSMB(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "smb3-open", "smb3-uid")
	probe := func(mount string) trial {
		return run(t, append(bothHosts(mount), "--user", "app", "--trace", "off", "--strict", "--only", "fcntl.exclusive,fs.chmod,fs.shared-ownership,fs.private-directory")...)
	}
	asApp(t, "smb3-open", "git init -q").expect(t, 128, "chmod", "Operation not permitted")
	got := probe("smb3-open")
	got.expectStatus(t, results.Fail, "fs.chmod")
	if got.expect(t, 1, "uid="); strings.Contains(got.stdout, "no known cause") || strings.Contains(got.stdout, "idmapd") {
		t.Error(got.outcome)
	}
	asApp(t, "smb3-uid", "git init -q").expect(t, 0)
	probe("smb3-uid").expectStatus(t, results.Pass, "fs.chmod", "fs.shared-ownership", "fs.private-directory")
}

func TestLnAndLsAcrossHosts(t *testing.T) {
	harness.OnlyInFull(t)
	for _, mount := range []string{"nfs3", "smb3"} {
		t.Run(mount, func(t *testing.T) {
			useLab(t, oldKernel, mount)
			in := "cd " + newStore(t, mount) + " && "
			on(t, "b", in+"touch b && ls")
			on(t, "a", in+"touch a && ln a lock")
			start(t, "./lab.sh", "on", "-n", "b", in+"sleep 2 && ls && ln b lock").finish().expect(t, 1, "a\nb\nlock\n", "File exists")
			ids := []string{"fs.exclusive-create", "fs.hard-link", "fs.prompt-list"}
			run(t, append(bothHosts(mount), "--trace", "off", "--only", strings.Join(ids, ","))...).expectStatus(t, results.Pass, ids...)
		})
	}
}
