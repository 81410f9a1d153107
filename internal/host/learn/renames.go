package learn

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/protocol"
)

// recordRename takes in one of the two names of a rename.
func (b *behaviour) recordRename(call bpf.FileCall, name string, example func(...string) string) {
	f, worked := b.file(name), call.Error == ""
	switch isNewName := call.Created; {
	case isNewName && f.wasMissing:
		f.published.add(example())
	case !isNewName && worked && !f.created:
		b.saw(claimsByRename, "", example())
	}
	if call.Created && worked && b.hasOpen(name) {
		b.saw(renamesOverOpenFile, "", example())
	}
	if call.Created && worked {
		f.created, f.renamedHere = true, true
	}
	if call.Flags&unix.RENAME_NOREPLACE != 0 {
		b.saw(renamesWithoutReplacing, "", example("RENAME_NOREPLACE"))
	} else if worked && call.Flags&unix.RENAME_EXCHANGE != 0 {
		b.noRuleFor("RENAME_EXCHANGE", example("RENAME_EXCHANGE"))
	}
}

// hasOpen reports whether the program has a file open. The trace does not follow a dup, but a lock shows the file to be open.
func (b *behaviour) hasOpen(name string) bool {
	for _, open := range b.stillOpen {
		if open.name == name {
			return true
		}
	}
	return slices.ContainsFunc(b.locks.Held(), func(held protocol.Hold) bool { return held.File == name })
}

// openFile is a file that a process has opened, and not closed.
type openFile struct {
	name string
	pid  int
}

func (b *behaviour) closeAllOf(pid int) {
	maps.DeleteFunc(b.stillOpen, func(_ uint64, open openFile) bool { return open.pid == pid })
}
