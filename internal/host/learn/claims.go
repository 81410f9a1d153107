package learn

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
)

// This file tells which files are an instance's own, and which another instance can reach too.

// recordRemoval leaves open what may be a claim: the removal of a file that another instance may be removing too.
func (b *behaviour) recordRemoval(name, example string) {
	f := b.file(name)
	if f.removed = true; f.created || b.onItsPath(name, func(f *file) bool { return f.renamedHere }) {
		return
	}
	if !slices.ContainsFunc(b.locks.Held(), func(h protocol.Hold) bool { return h.Mode == proc.Write && !b.isPrivate(h) }) {
		b.leaveOpen(claimsByRemoval, example)
	}
}

// onItsPath reports whether something holds of a file, or of a directory above it.
func (b *behaviour) onItsPath(name string, holds func(*file) bool) bool {
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if f := b.files[name]; f != nil && holds(f) {
			return true
		}
	}
	return false
}

var (
	number = regexp.MustCompile(`[0-9]+`)
	// nameless is what the kernel calls a file that was opened with O_TMPFILE.
	nameless = regexp.MustCompile(`(^|/)#[0-9]+$`)
)

// isPrivate reports whether a lock is on a file that another instance would not open: a temporary one, or one that is
// named after a process or the host.
func (b *behaviour) isPrivate(h protocol.Hold) bool {
	isProcess := func(digits string) bool {
		pid, err := strconv.Atoi(digits)
		return err == nil && b.processes[pid]
	}
	host, _ := os.Hostname() // without it, the other signs remain
	host, _, _ = strings.Cut(host, ".")
	hostAsWord := `(^|[^[:alnum:]])` + regexp.QuoteMeta(host) + `($|[^[:alnum:]])`
	return b.onItsPath(h.File, func(f *file) bool { return f.temporary }) || nameless.MatchString(h.File) ||
		slices.ContainsFunc(number.FindAllString(h.File, -1), isProcess) ||
		host != "" && strings.Contains(h.File, host) && regexp.MustCompile(hostAsWord).MatchString(h.File)
}
