//go:build lab

// Package lab_test drives the built binary over real ssh against the QEMU guests of lab.sh.
package lab_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/lab/harness"
)

const (
	// oldestKernel is Debian 11's, the nearest to RHEL 8's. Only the tests that name it boot it.
	oldestKernel = "5.10"
	oldKernel    = "6.1"
	newKernel    = "6.12"
)

// These shell commands cut a guest off from the server, and undo that.
const (
	hangTheServer = "nft 'add table ip hang; add chain ip hang out { type filter hook output priority 0; }; add rule ip hang out ip daddr 192.0.2.10 drop'"
	mendTheServer = "nft delete table ip hang"
)

var (
	labDir     = cmp.Or(os.Getenv("LAB_DIR"), "/var/tmp/locklab")
	sshCommand = "ssh -F " + filepath.Join(labDir, "ssh_config")
	// full adds the long tests. keep uses a lab that is already up, and leaves it up.
	full = harness.Full()
	keep = os.Getenv("LAB_KEEP") != ""
	// binary is the locktrial under test.
	binary string
)

func TestMain(m *testing.M) {
	harness.Main("../scripts/build.sh", labDir, func(built string) error {
		if binary = built; !keep {
			if _, err := harness.Output("", "sh", "-c", "./lab.sh down && ./lab.sh build"); err != nil {
				return err
			}
			defer func() { _, _ = harness.Output("", "./lab.sh", "down") }()
		}
		m.Run()
		return nil
	})
}

// kernels returns the kernels to test on: both in a full run, unless LAB_KERNEL picks one.
func kernels() []string {
	if picked := os.Getenv("LAB_KERNEL"); picked != "" {
		return []string{picked}
	}
	if full {
		return []string{oldKernel, newKernel}
	}
	return []string{oldKernel}
}

// useLab makes sure that the lab runs the kernel, with each mount at /mnt/NAME on a and b.
func useLab(tb testing.TB, kernel string, mounts ...string) {
	tb.Helper()
	if series, _ := os.ReadFile(filepath.Join(labDir, "series")); strings.TrimSpace(string(series)) != kernel {
		must(tb, "env", "LAB_KERNEL="+kernel, "./lab.sh", "up")
	}
	must(tb, append([]string{"./lab.sh", "mount"}, mounts...)...)
}

// spoilLab makes the next useLab boot fresh guests.
func spoilLab(tb testing.TB) {
	tb.Helper()
	must(tb, "./lab.sh", "down")
}

// on runs a shell command in a guest, and returns what it printed.
func on(tb testing.TB, guest, command string) string {
	tb.Helper()
	return must(tb, "./lab.sh", "on", "-n", guest, command)
}

// install puts the binary under test on the guests' PATH.
func install(tb testing.TB, guests ...string) {
	tb.Helper()
	for _, guest := range guests {
		on(tb, guest, "rm -f /usr/local/bin/locktrial")
		must(tb, "./lab.sh", "put", guest, binary, "/usr/local/bin/locktrial")
	}
}

// outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	status         int
	took           time.Duration
}

func (o outcome) String() string {
	return fmt.Sprintf("exit status %d after %s\n%s%s", o.status, o.took.Round(time.Millisecond), o.stdout, o.stderr)
}

// expect fails the test unless the command had this status and printed each of the phrases.
func (o outcome) expect(tb testing.TB, status int, phrases ...string) {
	tb.Helper()
	if o.status != status {
		tb.Fatalf("want exit status %d, got %s", status, o)
	}
	for _, phrase := range phrases {
		// A report wraps its lines.
		if output := o.stdout + o.stderr; !strings.Contains(output, phrase) && !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			tb.Errorf("want %q in the output, got %s", phrase, o)
		}
	}
}

// process is a command in the background, which ends with the test at the latest.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	started        time.Time
}

func start(tb testing.TB, args ...string) *process {
	tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 25*time.Minute)
	p := &process{Cmd: exec.CommandContext(ctx, args[0], args[1:]...), started: time.Now()}
	p.Stdout, p.Stderr, p.WaitDelay = &p.stdout, &p.stderr, time.Second
	p.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	p.Cancel = func() error { return unix.Kill(-p.Process.Pid, unix.SIGKILL) }
	if err := p.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		cancel()
		_ = p.Wait()
	})
	return p
}

func (p *process) finish() outcome {
	_ = p.Wait() // the status says it
	return outcome{p.stdout.String(), p.stderr.String(), p.ProcessState.ExitCode(), time.Since(p.started)}
}

func must(tb testing.TB, args ...string) string {
	tb.Helper()
	result := start(tb, args...).finish()
	if result.status != 0 {
		tb.Fatalf("%s: %s", strings.Join(args, " "), result)
	}
	return result.stdout
}

// startLocktrial runs a command that reaches hosts, from inside the lab's network.
func startLocktrial(tb testing.TB, command string, args ...string) *process {
	tb.Helper()
	return start(tb, append([]string{"./lab.sh", "exec", binary, command, "--ssh", sshCommand}, args...)...)
}

// bothHosts returns the targets for a mount on a and b.
func bothHosts(mount string) []string { return []string{"a:/mnt/" + mount, "b:/mnt/" + mount} }

// eventually waits for a shell condition to hold in a guest.
func eventually(tb testing.TB, guest, condition string) {
	tb.Helper()
	on(tb, guest, "for i in $(seq 600); do { "+condition+"; } >/dev/null 2>&1 && exit; sleep 0.2; done; exit 1")
}
