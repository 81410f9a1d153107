package reproduce

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

// replay returns the body that makes a probe's recorded calls again, and judges the last.
func replay(run *results.Run, probe results.Probe) (body, error) {
	wrong := slices.IndexFunc(probe.Steps, func(step results.Step) bool { return step.Expected != "" })
	if len(probe.Calls) == 0 || wrong < 0 {
		return body{}, ui.WithHint(fmt.Errorf("the run file lacks the calls of %s: an earlier release made it, or the failure was in no one call", probe.ID),
			"make a new one: "+matrix.Again(run, probe.ID))
	}
	b := body{method: "the calls that the probe made, in their order and with their pauses. The last is the one that went wrong."}
	b.hosts = hostsIn(run, probe.Calls)
	var starts, lines []string
	races, subdirectory := killsAWaiter(probe.Calls), ""
	if races {
		subdirectory = ", str(play)"
		b.method += fmt.Sprintf(" The kill races with the next call, so they are played up to %d times.", playsOfARace)
	}
	firstStat := slices.IndexFunc(probe.Calls, func(c results.Call) bool { return c.Name == "statx" })
	for i, c := range probe.Calls {
		host := slices.Index(b.hosts, c.Host)
		if host < 0 || host >= 26 || c.Process < 0 {
			return body{}, fmt.Errorf("a call of %s names the unknown host %q", probe.ID, c.Host)
		}
		process := processOf(b, c)
		starts = distinct.Append(starts, fmt.Sprintf("%s = Process(%[1]q, targets[%d]%s)", process, host, subdirectory))
		if c.Pause > 0 {
			lines = append(lines, fmt.Sprintf("time.sleep(%g)", c.Pause.Seconds()))
		}
		code, err := python(c)
		switch {
		case err != nil:
			return body{}, err
		case i == len(probe.Calls)-1:
			lines = append(lines, judged(process, code, c, probe.Steps[wrong].Expected)...)
		case i == firstStat:
			lines = append(lines, "before = "+leadingUp(process, code, c))
		default:
			lines = append(lines, leadingUp(process, code, c))
		}
	}
	lines = append(starts, lines...)
	if races {
		lines = append(lines, "if not fits(got):", "    break")
		lines = []string{strings.Join(append([]string{fmt.Sprintf("for play in range(%d):", playsOfARace)}, lines...), "\n        ")}
	}
	lines = append(lines, fmt.Sprintf("judge(%+q, got, fits(got))", probe.Steps[wrong].Expected))
	b.main = "\ndef main(targets: List[str]) -> None:\n    " + strings.Join(lines, "\n    ") + "\n"
	return b, nil
}

const playsOfARace = 10

func killsAWaiter(calls []results.Call) bool {
	waits := map[int]bool{}
	for _, c := range calls {
		if c.Name == "kill" && waits[c.Process] {
			return true
		}
		waits[c.Process] = c.Result == "waiting"
	}
	return false
}

var errnoName = regexp.MustCompile(`^E[A-Z]+$`)

// leadingUp returns the line for a call that is not judged.
func leadingUp(process, code string, c results.Call) string {
	switch {
	case c.Name == "kill":
		return process + ".signal(" + code + ")"
	case c.Name == "return" && c.Result == "waiting":
		return process + ".wait(0.5), " + process + ".show()"
	case c.Name == "return":
		return process + ".wait(90), " + process + ".show()"
	case c.Result == "waiting":
		return fmt.Sprintf("%s.start(%+q)", process, code)
	case errnoName.MatchString(c.Result), c.Name == "io_submit" && len(c.Data)%512 != 0: // a disk refuses part of a sector
		return fmt.Sprintf("%s.call(%+q, may_fail=True)", process, code)
	}
	return fmt.Sprintf("%s.call(%+q)", process, code)
}

// judged returns the lines that make the call that went wrong, and that set got and fits.
func judged(process, code string, c results.Call, expected string) []string {
	test, limit := fits(c, expected), 90
	if expected == results.ExpectedWait || expected == results.ExpectedRefusalOrWait {
		limit = 2
	}
	// A call that was tried again and again gets as long here, and a little longer for a slower day.
	patience := c.RepeatedFor + min(c.RepeatedFor, 2*time.Second)
	made := fmt.Sprintf("got = %s.repeat(%+q, fits, %.1f, %d)", process, code, patience.Seconds(), limit)
	if c.Name == "return" {
		made = fmt.Sprintf("got = (%s.wait(%d), %[1]s.show())[1]", process, limit)
	}
	return []string{"fits = lambda got: " + test, made}
}

// fits returns a Python test of got against what a probe expected.
func fits(c results.Call, expected string) string {
	first, rest, _ := strings.Cut(expected, " ")
	switch {
	case expected == "ok":
		return "succeeded(got)"
	case expected == results.ExpectedGrantOrRefusal:
		return `succeeded(got) or got in ("EAGAIN", "EACCES")`
	case expected == "it to return":
		return `got != "waiting"`
	case expected == results.ExpectedWait:
		return `got == "waiting"`
	case expected == results.ExpectedRefusalOrWait:
		return `got in ("waiting", "EAGAIN", "EACCES")`
	case errnoName.MatchString(first):
		return fmt.Sprintf("got in %+q.split()", expected)
	case strings.HasPrefix(expected, "F_"):
		return fmt.Sprintf("got.startswith(%+q)", expected)
	case strings.HasPrefix(expected, `"`):
		return "got == " + pythonBytes(c.Data)
	case expected == "[]":
		return "got == []"
	case first == "mode" || first == "uid":
		return fmt.Sprintf("succeeded(got) and str(got[%q]) == %+q", first, rest)
	case expected == "the same mtime":
		return `succeeded(got) and got["mtime"] == before["mtime"]`
	case first == "birth":
		return `succeeded(got) and got["birth"] == before["birth"]`
	case expected == "a size of 64 KiB":
		return `succeeded(got) and got["size"] == 65536`
	case c.Name == "statx" && !errnoName.MatchString(c.Result):
		return "succeeded(got) and got != before" // another host's change must show
	}
	return fmt.Sprintf("str(got) != %+q", c.Result) // anything but what the run got
}

var openFlags = regexp.MustCompile(`^O_[A-Z]+(\|O_[A-Z]+)*$`)

func checkLocal(path string) error {
	if path != "" && !filepath.IsLocal(path) {
		return fmt.Errorf("a call names %q, which is outside the script's directory", path)
	}
	return nil
}

// python returns a call as the hosts' side takes it.
func python(c results.Call) (string, error) {
	if err := cmp.Or(checkLocal(c.Path), checkLocal(c.To)); err != nil {
		return "", err
	}
	fd, path, to, data := fmt.Sprint("fd", uint(c.File)), pythonText(c.Path), pythonText(c.To), pythonBytes(c.Data)
	if len(c.Data) > 0 && len(c.Data)%512 == 0 && c.Name == "pwrite" {
		data = "aligned(" + data + ")" // the file may be open for direct I/O
	}
	switch c.Name {
	case "return":
		return "", nil
	case "kill":
		if slices.Contains([]string{"SIGKILL", "SIGSTOP", "SIGCONT"}, c.Flags) {
			return strconv.Quote(c.Flags[3:]), nil
		}
	case "open":
		if openFlags.MatchString(c.Flags) {
			return fmt.Sprintf("%s = os.open(%s, %s, %s)", fd, path, strings.NewReplacer("O_", "os.O_", "|", " | ").Replace(c.Flags), pythonMode(c.Mode, 0o666)), nil
		}
	case "lock":
		if code, known := pythonLock(fd, c); known {
			return code, nil
		}
	case "statx":
		if c.Path != "" {
			fd = "-100" // AT_FDCWD
		}
		return fmt.Sprintf("statx(%s, %s, %s)", fd, path, truth(c.Flags != "")), nil
	case "getdents":
		return fmt.Sprintf("os.listdir(%s)", pythonText(cmp.Or(c.Path, "."))), nil
	}
	code, known := map[string]string{
		"close": "os.close(" + fd + ")", "fsync": "os.fsync(" + fd + ")", "fdatasync": "os.fdatasync(" + fd + ")",
		"dup":               fmt.Sprintf("%s = os.dup(fd%d)", fd, uint(c.Source)),
		"pread":             fmt.Sprintf("os.pread(%s, %d, %d)", fd, c.Size, c.Offset),
		"pwrite":            fmt.Sprintf("os.pwrite(%s, %s, %d)", fd, data, c.Offset),
		"write":             fmt.Sprintf("os.write(%s, %s)", fd, data),
		"io_submit":         fmt.Sprintf("io_submit(%s, %s, %d)", fd, data, c.Offset),
		"ftruncate":         fmt.Sprintf("os.ftruncate(%s, %d)", fd, c.Size),
		"fallocate":         fmt.Sprintf("libc('fallocate', %s, 0, ctypes.c_long(0), ctypes.c_long(%d))", fd, c.Size),
		"fill":              fmt.Sprintf("os.pwrite(%s, aligned(os.urandom(%d)), 0)", fd, c.Size),
		"load":              fmt.Sprintf("mapped(%s)[%d:%d]", fd, c.Offset, c.Offset+c.Size),
		"store":             fmt.Sprintf("mapped(%s).__setitem__(slice(%d, %d), %s)", fd, c.Offset, c.Offset+int64(len(c.Data)), data),
		"inotify_add_watch": fmt.Sprintf("%s = watch(%s)", fd, path), "inotify_read": fmt.Sprintf("ignore(os.read(%s, 4096))", fd),
		"fchmod":    fmt.Sprintf("os.fchmod(%s, %s)", fd, pythonMode(c.Mode, 0)),
		"utimensat": fmt.Sprintf("os.utime(%s, (time.time(), time.time()))", path),
		"mkdir":     fmt.Sprintf("os.mkdir(%s, %s)", path, pythonMode(c.Mode, 0o777)),
		"rmdir":     "os.rmdir(" + path + ")", "unlink": "os.unlink(" + path + ")", "readlink": "os.readlink(" + path + ").encode()",
		"rename": "os.rename(" + path + ", " + to + ")", "link": "os.link(" + to + ", " + path + ")", "symlink": "os.symlink(" + to + ", " + path + ")",
		"renameat2": fmt.Sprintf("libc('renameat2', -100, %s.encode(), -100, %s.encode(), 1)", path, to),
	}[c.Name]
	if !known {
		return "", fmt.Errorf("the run file has a call that this release cannot repeat: %q", c.Name+" "+c.Flags+c.Lock)
	}
	return code, nil
}

func pythonLock(fd string, c results.Call) (code string, known bool) {
	words := append(strings.Fields(c.Lock), "", "", "")
	api, action, kind := words[0], words[1], words[2]
	if action == "unlock" {
		kind = "F_UNLCK"
	}
	how, knownKind := map[string]string{"F_RDLCK": "LOCK_SH", "F_WRLCK": "LOCK_EX", "F_UNLCK": "LOCK_UN"}[kind]
	command, knownAction := map[string][2]string{
		"try": {"SETLK", "F_TLOCK"}, "wait": {"SETLKW", "F_LOCK"}, "unlock": {"SETLK", "F_ULOCK"}, "query": {"GETLK", "F_TEST"},
	}[action]
	if action == "try" {
		how += " | LOCK_NB"
	}
	code, known = map[string]string{
		"flock": fmt.Sprintf("fcntl.flock(%s, %s)", fd, how),
		"lockf": fmt.Sprintf("lockf(%s, os.%s, %d, %d)", fd, command[1], c.Offset, c.Size),
		"fcntl": fmt.Sprintf("setlk(%s, F_%s, %s, %d, %d)", fd, command[0], kind, c.Offset, c.Size),
		"ofd":   fmt.Sprintf("setlk(%s, F_OFD_%s, %s, %d, %d)", fd, command[0], kind, c.Offset, c.Size),
	}[api]
	return code, known && knownKind && knownAction
}
