//go:build lab

// Package packaging_test tries what a user gets: the packages, a fresh clone and the shells' completions.
package packaging_test

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// shell runs a script in a directory, and returns what it printed.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", append([]string{"-euc", script, "sh"}, args...)...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, output, &stderr)
	}
	return string(output)
}

func says(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("want %q in:\n%s", phrase, output)
		}
	}
}

// clone checks out what is committed, so that a file which git lacks is missed here.
func clone(t *testing.T, umask string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a clone")
	shell(t, "..", `umask "$1"; git clone -q "file://$PWD" "$2"`, umask, dir)
	return dir
}

func tryDemo(t *testing.T, binary string) {
	t.Helper()
	elsewhere := t.TempDir()
	says(t, shell(t, elsewhere, `"$1" demo`, binary), "ONE HOST ONLY", "exclusive")
	if left, _ := os.ReadDir(elsewhere); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}

func TestPackages(t *testing.T) {
	source := clone(t, "022")
	sums := shell(t, source, "scripts/dist.sh")
	dist := filepath.Join(source, "dist")

	t.Run("checksums cover nine packages", func(t *testing.T) {
		if checked := shell(t, dist, "sha256sum -c SHA256SUMS"); strings.Count(checked, ": OK") != 9 {
			t.Error(checked)
		}
	})
	t.Run("another place, time and umask give the same bytes", func(t *testing.T) {
		if again := shell(t, clone(t, "077"), "umask 077; TZ=Asia/Tokyo scripts/dist.sh"); again != sums {
			t.Errorf("first:\n%s\nthen:\n%s", sums, again)
		}
	})
	t.Run("each tarball has a static binary for each kind of host", func(t *testing.T) {
		const own, amd64, arm64 = "bin/locktrial", "lib/locktrial/agent-linux-amd64", "lib/locktrial/agent-linux-arm64"
		for platform, paths := range map[string][]string{"linux_amd64": {own, arm64}, "linux_arm64": {amd64, own}, "darwin_amd64": {amd64, arm64}, "darwin_arm64": {amd64, arm64}} {
			root := t.TempDir()
			shell(t, dist, `tar -xzf locktrial_*_"$1".tar.gz --strip-components=1 -C "$2"`, platform, root)
			for i, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
				binary, err := elf.Open(filepath.Join(root, paths[i]))
				if err != nil {
					t.Fatal(err)
				}
				if binary.Machine != machine || binary.Section(".interp") != nil {
					t.Errorf("%s of %s: machine %s, interpreter %v", paths[i], platform, binary.Machine, binary.Section(".interp"))
				}
				binary.Close()
			}
		}
		says(t, shell(t, dist, "tar -tzf locktrial_*_windows_amd64.tar.gz"), "/bin/locktrial.exe\n")
	})
	t.Run("the deb works outside the checkout", func(t *testing.T) {
		root := t.TempDir()
		shell(t, dist, `dpkg-deb -x locktrial_*_"$1".deb "$2"`, runtime.GOARCH, root)
		commit := strings.TrimSpace(shell(t, source, "git rev-parse --short=12 HEAD"))
		says(t, shell(t, root, "usr/bin/locktrial version"), "(commit "+commit+")")
		shell(t, root, "cd usr/share; test -s bash-completion/completions/locktrial -a -s zsh/vendor-completions/_locktrial -a -s fish/vendor_completions.d/locktrial.fish")
		manual := shell(t, root, "LC_ALL=C.UTF-8 man --warnings -l usr/share/man/man1/locktrial.1.gz 2>&1")
		says(t, manual, "--allow-same-kernel", "Exit statuses")
		if strings.Contains(manual, "troff:") {
			t.Errorf("the man page has warnings:\n%s", manual)
		}
		tryDemo(t, filepath.Join(root, "usr/bin/locktrial"))
	})
	t.Run("rpm reads the rpm", func(t *testing.T) {
		says(t, shell(t, dist, `rpm --dbpath "$1" -qpl locktrial-*.x86_64.rpm`, t.TempDir()), "/usr/bin/locktrial\n", "/usr/lib/locktrial/agent-linux-arm64\n", "/zsh/site-functions/_locktrial\n")
	})
}

func TestInstallFromAClone(t *testing.T) {
	source, root := clone(t, "022"), filepath.Join(t.TempDir(), "a root")
	shell(t, source, `DESTDIR=$1 PREFIX=/opt/lt scripts/install.sh`, root)
	shell(t, root, `rm -rf "$1"; test "$(ls)" = opt -a -s opt/lt/share/man/man1/locktrial.1`, source)
	tryDemo(t, filepath.Join(root, "opt/lt/bin/locktrial"))
}
