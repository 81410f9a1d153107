package learn

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
)

const (
	// mostFiles bounds what is remembered about single files.
	mostFiles = 100_000
	// A program polls a file if it looks at it so many times, over so long, and does not change it.
	pollCount, pollTime = 5, 3 * time.Second
)

// file is what the program has done to one name.
type file struct {
	lockedWith       proc.API
	created, removed bool
	written          evidence
	unsynced         int64
	// missedUnder is the last lock under which the name was looked up and not found.
	missedUnder protocol.Hold
	missedAgain evidence
	// looks are the lookups since it last changed the file, and polls the latest that were enough to be polling.
	looks, polls evidence
	firstLook    time.Duration
}

func (b *behaviour) file(name string) *file {
	f := b.files[name]
	if f == nil {
		if f = (&file{}); len(b.files) < mostFiles {
			b.files[name] = f
		}
	}
	return f
}

// recordLook takes in a lookup by name, whose answer a client may take from its cache the next time.
func (b *behaviour) recordLook(call bpf.FileCall, f *file, example string) {
	if f.looks.count == 0 {
		f.firstLook = call.Start
	}
	if f.looks.add(example); f.looks.count >= pollCount && call.Start-f.firstLook >= pollTime {
		f.polls = f.looks
	}
	if call.Error != "ENOENT" {
		return
	}
	for _, h := range b.locks.Held() {
		if h.PID != call.Process.PID {
			continue
		}
		// Between the two locks, another host could have made the file.
		if before := f.missedUnder; before.File == h.File && !b.stillHeld(before) {
			f.missedAgain.add(example)
		}
		f.missedUnder = h
		return
	}
}

func (b *behaviour) stillHeld(lock protocol.Hold) bool {
	return slices.ContainsFunc(b.locks.Held(), func(h protocol.Hold) bool { return h.ID == lock.ID })
}

// concludeFiles adds the habits that show only in all that was done to a file.
func (b *behaviour) concludeFiles(names []string) {
	adopt := func(h habit, api proc.API, e evidence) {
		for _, example := range e.examples {
			b.saw(h, api, example)
		}
		if len(e.examples) > 0 {
			b.calls[use{h, api}].count += e.count - int64(len(e.examples))
		}
	}
	for _, name := range names {
		f := b.files[name]
		if f.lockedWith == "" {
			adopt(writesOtherFiles, "", f.written)
		} else {
			adopt(writesLockedFile, f.lockedWith, f.written)
		}
		if f.created && f.removed {
			adopt(looksUpUnderLock, f.missedUnder.API, f.missedAgain)
		}
		if f.polls.count == 0 {
			continue
		}
		switch info, err := os.Stat(filepath.Join(b.directory.real, name)); {
		case f.lockedWith != "":
			adopt(pollsLockFile, "", f.polls)
		case f.created || f.written.count > 0:
		case err != nil:
			adopt(pollsForName, "", f.polls)
		case !info.IsDir():
			adopt(pollsForChange, "", f.polls)
		}
	}
}
