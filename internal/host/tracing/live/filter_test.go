package live

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/results"
)

// whatWasShown returns the last column of the lines.
func whatWasShown(t *testing.T, options Options, file *fileFilter, events ...bpf.Event) (lines []string) {
	t.Helper()
	for line := range strings.Lines(shown(t, options, func(v *view) {
		v.file = file
		for _, event := range events {
			v.show(event)
		}
	})) {
		lines = append(lines, strings.Join(strings.Fields(line)[4:], " "))
	}
	return lines
}

func TestAFileIsShownAloneWithItsOpensAndRequests(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var stat unix.Stat_t
	if err := os.WriteFile(path, nil, 0o600); err != nil || unix.Stat(path, &stat) != nil {
		t.Fatal(err)
	}
	if findFile(t.Context(), nil, filepath.Dir(path)) != nil {
		t.Error("a directory is no file")
	}
	other, replacement := stat.Ino+1, stat.Ino+2
	open := func(call bpf.FileCall) bpf.FileCall {
		call.Process, call.Operation, call.Flags = broker, bpf.Opening, unix.O_RDWR|unix.O_CREAT
		return call
	}
	events := []bpf.Event{
		bpf.Request{Process: broker, Start: 5, RPC: results.RPC{Program: "smb", Procedure: "FLUSH"}},
		bpf.Request{Process: broker, Start: 25, RPC: results.RPC{Program: "smb", Procedure: "LOCK", Status: "STATUS_LOCK_NOT_GRANTED"}},
		bpf.Call{Process: broker, Duration: 10, Syscall: "fsync", File: "lock", Inode: other},
		bpf.Call{Process: broker, Start: 20, Duration: 10, Syscall: "flock", Command: unix.LOCK_EX, File: "lock", Inode: stat.Ino, Error: "EACCES"},
		open(bpf.FileCall{File: "tmp/lock", Inode: other, Start: 40}),
		open(bpf.FileCall{Path: "/elsewhere/lock", Error: "ENOENT", Start: 40}),
		open(bpf.FileCall{Path: "lock", File: "tmp", Error: "ENOENT", Start: 40}),
		open(bpf.FileCall{Path: path, Error: "EACCES", Start: 40}),
		open(bpf.FileCall{Path: "../lock", File: "tmp", Error: "ESTALE", Start: 40}),
		open(bpf.FileCall{File: "lock", Inode: replacement, Start: 40}),
		bpf.Call{Process: broker, Start: 50, Syscall: "flock", Command: unix.LOCK_EX, File: "lock", Inode: replacement},
		bpf.LostLock{Inode: other},
	}
	failures := []string{"smb LOCK STATUS_LOCK_NOT_GRANTED", "flock(lock, LOCK_EX) EACCES", "open(lock, O_RDWR|O_CREAT) EACCES", "open(lock, O_RDWR|O_CREAT) ESTALE"}
	for only, want := range map[bool][]string{true: failures, false: slices.Concat(failures, []string{"open(lock, O_RDWR|O_CREAT) ok", "flock(lock, LOCK_EX) ok"})} {
		if diff := cmp.Diff(want, whatWasShown(t, Options{Failures: only}, findFile(t.Context(), nil, path), events...)); diff != "" {
			t.Errorf("with failures only %t:\n%s", only, diff)
		}
	}
}
