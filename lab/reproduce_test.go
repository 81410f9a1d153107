//go:build lab

package lab_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

// scriptFor writes the vendor's script for a failure, and returns a function that runs it on a mount.
func scriptFor(t *testing.T, failed trial, id string, args ...string) func(mount string) outcome {
	t.Helper()
	script := filepath.Join(t.TempDir(), "case.py")
	must(t, binary, "reproduce", failed.file, id, "--out", script)
	return func(mount string) outcome {
		return start(t, slices.Concat([]string{"./lab.sh", "exec", "python3", script, "--ssh", sshCommand}, args, bothHosts(mount))...).finish()
	}
}

func TestAVendorsScriptFailsWhereItsProbeDoes(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	for mount, ids := range map[string][]string{
		"nfs3-nolock": {"flock.exclusive", "lockf.exclusive"},
		"nfs3":        {"ofd.query-shared"},
		"smb3":        {"fcntl.split", "fcntl.upgrade", "fcntl.model", "flock.only-owner-releases", "fs.private-directory", "fs.rename-while-open"},
	} {
		useLab(t, oldKernel, mount)
		failed := run(t, append(bothHosts(mount), "--trace", "off", "--only", strings.Join(ids, ","))...)
		for _, id := range ids {
			t.Run(id+" on "+mount, func(t *testing.T) {
				failed.expectStatus(t, results.Fail, id)
				script := scriptFor(t, failed, id)
				script(mount).expect(t, 1, "expected  ", "FAIL")
				script("nfs42").expect(t, 0, "PASS")
			})
		}
	}
	t.Run("a counter on sound storage", func(t *testing.T) {
		scriptFor(t, trial{file: "../results/reference/14-ksmbd-tuned@6.12.json"}, "fcntl.contention")("nfs42").expect(t, 0, "PASS")
	})
	t.Run("a takeover", func(t *testing.T) {
		const id = "fcntl.takeover-after-partition"
		script := scriptFor(t, trial{file: "../results/reference/01-nfs3.json"}, id, "--timeout", "25",
			"--make", `./lab.sh on -n a "`+hangTheServer+`"`, "--undo", "./lab.sh on -n a "+mendTheServer)
		script("nfs3").expect(t, 1, "b to get the lock within 25 s", "EAGAIN")
		script("nfs42").expect(t, 0, "PASS")
	})
	if left := on(t, "server", "ls -d /srv/*/lock-test-* 2>/dev/null; true"); left != "" {
		t.Errorf("the scripts left %s", left)
	}
}
