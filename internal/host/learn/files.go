package learn

import (
	"os"
	"path/filepath"
	"time"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
)

const (
	// mostFiles bounds what is remembered about single files.
	mostFiles = 100_000
	// A program polls a file if it looks at it so many times, over so long, and does not change it.
	pollCount, pollTime = 5, 3 * time.Second
)

// file is what the program has done to one name.
type file struct {
	lockedWith                        proc.API
	wasHeld, opened, created, removed bool
	written                           evidence
	unsynced                          int64
	// temporary says that it was made as mkstemp(3) or mkdtemp(3) do, and renamedHere that a rename gave it this name.
	temporary, renamedHere bool
	// symlinked are the tries to make it a symbolic link, and contested says that one found the name taken.
	symlinked evidence
	contested bool
	// published are the renames to this name after wasMissing was set.
	published  evidence
	wasMissing bool
	// missed and found are its lookups under a lock, and listed its listings. underLock has more about those.
	missed, found, listed evidence
	underLock             lookups
	usedAcrossLocks       evidence
	mappedToRead          evidence
	isListed              bool
	size                  sizeCheck
	// looks are the lookups since it last changed the file, and polls the latest that were enough to be polling.
	looks, polls evidence
	firstLook    time.Duration
}

// lookups sums up under which locks a name was looked for.
type lookups struct {
	api      proc.API
	lastTurn int
	// repeated is set if that was in more than one turn, and byChild if it was by another process than the holder.
	repeated, byChild bool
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
	f.countLook(call, example)
	f.wasMissing = f.wasMissing || call.Error == "ENOENT"
	if call.Error == "ENOENT" && b.looksUnderLock(call, f) {
		f.missed.add(example)
	} else if call.Error == "" && b.looksUnderLock(call, f) {
		f.found.add(example)
	}
}

func (b *behaviour) recordListing(call bpf.FileCall, f *file, example string) {
	f.isListed = true
	if f.countLook(call, example); b.looksUnderLock(call, f) {
		f.listed.add(example)
	}
}

func (f *file) countLook(call bpf.FileCall, example string) {
	if f.looks.count == 0 {
		f.firstLook = call.Start
	}
	if f.looks.add(example); f.looks.count >= pollCount && call.Start-f.firstLook >= pollTime {
		f.polls = f.looks
	}
}

// looksUnderLock reports whether the program has a lock, and if so notes it for the file.
func (b *behaviour) looksUnderLock(call bpf.FileCall, f *file) bool {
	lock, locked := b.latestLock()
	if l := &f.underLock; locked {
		l.repeated = l.repeated || l.api != "" && l.lastTurn != b.turn
		l.api, l.lastTurn, l.byChild = lock.API, b.turn, l.byChild || lock.PID != call.Process.PID
	}
	return locked
}

func (b *behaviour) adopt(h habit, api proc.API, e evidence) {
	for _, example := range e.examples {
		b.saw(h, api, example)
	}
	if len(e.examples) > 0 {
		b.calls[use{h, api}].count += e.count - int64(len(e.examples))
	}
}

// conclude adds what shows only in all that was done to a file.
func (b *behaviour) conclude(name string, f *file) {
	if f.lockedWith == "" {
		b.adopt(writesOtherFiles, "", f.written)
	} else {
		b.adopt(writesLockedFile, f.lockedWith, f.written)
	}
	b.settleEarlyReads(f)
	if f.written.count > 0 || f.lockedWith != "" {
		b.adopt(readsMapping, "", f.mappedToRead)
	}
	if f.written.count > 0 {
		b.adopt(asksSize, f.lockedWith, f.size.asked)
		for _, example := range f.usedAcrossLocks.examples {
			b.leaveOpen(staleDescriptor, example)
		}
	}
	if f.removed || f.contested || !b.has(locks) {
		b.adopt(locksWithSymlink, "", f.symlinked)
	}
	if f.polls.count == 0 && f.underLock.api == "" && f.published.count == 0 {
		return
	}
	info, err := os.Stat(filepath.Join(b.directory.real, name))
	isDirectory := err == nil && info.IsDir()
	if isDirectory {
		b.adopt(publishesDirectory, "", f.published)
	}
	b.concludeLookups(f, isDirectory)
	switch {
	case f.isListed:
		b.adopt(listsForNews, "", f.polls)
	case f.lockedWith != "":
		b.adopt(pollsLockFile, "", f.polls)
	case f.created || f.written.count > 0:
	case err != nil:
		b.adopt(pollsForName, "", f.polls)
	case !isDirectory:
		b.adopt(pollsForChange, "", f.polls)
	}
}

// concludeLookups finds the names by which one holder of a lock may tell the next something. A server that takes its
// lock once has looked for no name before, so its host has cached none. A job that hosts run in turn has.
func (b *behaviour) concludeLookups(f *file, isDirectory bool) {
	inTurns := f.underLock.repeated || f.underLock.byChild || b.locksForOthers || b.has(blocks)
	if !inTurns && !b.endedByItself {
		return
	}
	b.adopt(listsForNews, "", f.listed)
	habit := looksUpUnderLock
	if !inTurns {
		habit = looksUpUnderOneLock
	}
	b.adopt(habit, f.underLock.api, f.missed)
	// A file that it only tests for is a marker, which was missing on an earlier day.
	if !f.opened && !isDirectory && f.lockedWith == "" {
		b.adopt(habit, f.underLock.api, f.found)
	}
}
