//go:build lab

package observe_test

import (
	"slices"
	"strings"
	"testing"

	"locktrial/internal/testkit/sharedfs"
)

// mapToRead maps the file f for reading, at the address m, with the C library as c.
const mapToRead = `os.ftruncate(f, 9); c = ctypes.CDLL(None); c.mmap.restype = ctypes.c_void_p
m = ctypes.c_void_p(c.mmap(None, 9, mmap.PROT_READ, mmap.MAP_SHARED, f, ctypes.c_long(0)))
`

func TestCallsWithoutARuleAreLeftOpen(t *testing.T) {
	t.Parallel()
	const socket = "import socket; s = socket.socket(socket.AF_UNIX); "
	for _, c := range []struct{ script, want string }{
		{python("fcntl.fcntl(f, fcntl.F_SETLEASE, fcntl.F_WRLCK)"), "no-rule-for-F_SETLEASE"},
		{python("fcntl.fcntl(os.open('.', 0), fcntl.F_NOTIFY, fcntl.DN_ATTRIB)"), "no-rule-for-F_NOTIFY"},
		{python(socket + "s.bind('socket')"), "socket-or-pipe"},
		{python(socket + "s.connect_ex(os.getcwd() + '/socket')"), "socket-or-pipe"},
		{python(socket + "s.bind('../socket'); os.write(f, b'x')"), ""},
		{`cd "$0"; mkfifo ../pipe; mv ../pipe .; echo 1<>pipe`, "socket-or-pipe"},
		{python(mapToRead + "c.mprotect(m, 9, mmap.PROT_WRITE)"), "shared-memory"},
		{python(mapToRead + "c.mprotect(m, 9, mmap.PROT_READ)"), ""},
		{`cd "$0"; echo >a; chown 1 a`, "no-rule-for-chown"},
		{`cd "$0"; echo >a; mkdir /proc/self/cwd/lock`, "files-not-followed"},
	} {
		if got := strings.Join(openRules(profileIn(t, learn(t, t.TempDir(), c.script))), " "); got != c.want {
			t.Errorf("%s leaves %q open, want %q", c.script, got, c.want)
		}
	}
}

func TestA32BitProgramIsLeftOpen(t *testing.T) {
	t.Parallel()
	profile := profileIn(t, learn(t, t.TempDir(), `"$1" >"$0/a"`, program32Bit(t)))
	if open := openRules(profile); !slices.Equal(open, []string{"32-bit"}) {
		t.Errorf("it leaves %q open", open)
	}
}

func TestLearnSeesTheStoreByAnyWay(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	store := newStore(t, share)
	for script, want := range map[string]string{
		`flock "$1/lock" true`:               "flock.exclusive",
		`mkdir "$1/l"; rmdir "$1/l"`:         "fs.race-mkdir",
		`ln -s "$0" link; mkdir link/linked`: "fs.race-mkdir",
		`mkdir "../../../../../..$0/above"`:  "fs.race-mkdir",
		python("os.utime(f)"):                "fs.prompt-mtime",
	} {
		needs := needsOf(t, learn(t, share.A.Dir+store, `echo >"$0/a"; `+script, share.B.Dir+store))
		if !slices.Contains(needs, want) {
			t.Errorf("%s needs %q, want %s", script, needs, want)
		}
	}
}

func TestReadsThatFollowAnFstatNeedLess(t *testing.T) {
	t.Parallel()
	const lock, unlock = "fcntl.lockf(f, fcntl.LOCK_EX); ", "fcntl.lockf(f, fcntl.LOCK_UN); "
	const stat, read = "os.fstat(f); ", "os.pread(f, 8, 0); "
	const header, field = "os.pread(f, 100, 0); ", "os.pread(f, 4, 24); "
	const strict, afterStat = "fcntl.coherent", "fcntl.coherent-after-stat"
	for code, want := range map[string]string{
		lock + stat + read:                                      afterStat,
		lock + stat:                                             afterStat,
		lock + read:                                             strict,
		stat + lock + read:                                      strict,
		lock + read + stat:                                      strict,
		lock + "os.fstat(l); " + read:                           strict,
		lock + stat + read + unlock + lock + read:               strict,
		header + lock + field + stat + read:                     afterStat,
		header + lock + field:                                   strict,
		header + lock + field + unlock + lock + stat:            strict,
		header + lock + field + "os.write(f, b'x'); " + stat:    strict,
		lock + field + stat:                                     strict,
		"fcntl.flock(f, fcntl.LOCK_EX); " + stat + read:         "flock.coherent",
		lock + "os.lseek(f, 0, os.SEEK_END); os.write(f, b'x')": "fcntl.coherent-append",
		lock + "os.ftruncate(f, 0)":                             "fcntl.coherent-truncate",
		lock + "os.sendfile(os.open('/dev/null', 1), f, 0, 1)":  strict,
	} {
		needs := needsOf(t, learn(t, t.TempDir(), python(code)))
		if !slices.Contains(needs, want) || want == afterStat && slices.Contains(needs, strict) {
			t.Errorf("%s needs %q, want %s", code, needs, want)
		}
	}
}
