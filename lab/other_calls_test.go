//go:build lab

package lab_test

import (
	"fmt"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

// These tests show a fault that has nothing to do with locks, first with a plain program and then with its probe.

func probeOn(t *testing.T, mount string, ids ...string) trial {
	t.Helper()
	return run(t, append(bothHosts(mount), "--trace", "off", "-v", "--only", strings.Join(ids, ","))...)
}

func useMergerFS(t *testing.T) {
	t.Helper()
	harness.OnlyInFull(t)
	must(t, "env", "LAB_SERVERS=1", "./lab.sh", "build")
	t.Cleanup(func() { spoilLab(t) })
	useLab(t, oldKernel, "nfs3")
}

func TestGitCannotAddOnAnExportOfMergerFS(t *testing.T) {
	useMergerFS(t)
	for n, c := range []struct {
		mount, option string
		works         bool
	}{{"merged", "off", false}, {"merged-tuned", "all", true}} {
		path := "/srv/" + c.mount
		on(t, "server", fmt.Sprintf("modprobe fuse && install -d -m 1777 %[1]s %[1]s.branch && "+
			"mergerfs -o allow_other,use_ino,noforget,minfreespace=1M,nfsopenhack=%[2]s %[1]s.branch %[1]s && "+
			"exportfs -o rw,no_root_squash,fsid=%[3]d 192.0.2.0/24:%[1]s", path, c.option, 70+n))
		for _, guest := range []string{"a", "b"} {
			on(t, guest, fmt.Sprintf("mkdir /mnt/%s && mount -t nfs -o vers=3 server:%s /mnt/%[1]s", c.mount, path))
		}
		if added := asApp(t, c.mount, "git init -q && echo 1 >f && git add f"); (added.status == 0) != c.works {
			t.Errorf("with nfsopenhack=%s, git gave %s", c.option, added)
		}
		if c.works {
			got := run(t, append(bothHosts(c.mount), "--trace", "off", "--user", "app", "--only", "fs.read-only-create")...)
			got.expectStatus(t, results.Pass, "fs.read-only-create")
		} else {
			verdictOn(t, c.mount, "git", false, "--user", "app").expect(t, 1, "fs.read-only-create", "nfsopenhack")
		}
	}
}

func TestSQLiteCannotStartItsWALUnderDirectIO(t *testing.T) {
	useMergerFS(t)
	for _, guest := range []string{"a", "b"} {
		on(t, guest, "modprobe fuse && mkdir /mnt/direct && mergerfs -o allow_other,minfreespace=1M,cache.files=off /mnt/nfs3 /mnt/direct")
	}
	if wal := asApp(t, "direct", "sqlite3 db 'pragma journal_mode=wal; create table t(a)'"); !strings.Contains(wal.stderr, "disk I/O error") {
		t.Errorf("SQLite gave %s", wal)
	}
	got := probeOn(t, "direct", "fs.shared-mapping")
	got.expectStatus(t, results.Fail, "fs.shared-mapping")
	got.expect(t, got.status, "ENODEV")
}

func TestARenameOverAnOpenFileDeletesItOnSMB(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "smb3")
	const script = " && echo old >c && exec 9>>c && echo new >t && ! mv t c && exec 9>&- && ! cat c"
	on(t, "a", "cd "+newStore(t, "smb3")+script)
	got := probeOn(t, "smb3", "fs.rename-over-open")
	got.expectStatus(t, results.Fail, "fs.rename-over-open")
	got.expect(t, got.status, "deleted that file")
}

func TestWhatNFSDoesNotCarryBetweenHosts(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42", "nfs42-positive")
	ids := []string{"fs.atomic-append", "fs.notifies", "fs.rename-loser-reads"}
	failed := probeOn(t, "nfs42", ids...)
	failed.expectStatus(t, results.Fail, ids...)
	for _, id := range ids {
		scriptFor(t, failed, id)("nfs42").expect(t, 1, "FAIL")
	}
	probeOn(t, "nfs42-positive", "fs.rename-loser-reads").expectStatus(t, results.Pass, "fs.rename-loser-reads")
}
