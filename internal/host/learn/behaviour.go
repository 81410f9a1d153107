package learn

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/distinct"
	"locktrial/internal/base/histogram"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/activity"
	"locktrial/internal/host/tracing"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
)

const mostExamples = 4

// behaviour sums up a program's calls.
type behaviour struct {
	directory directory
	store     *activity.Files
	program   string
	// endedByItself is false for a program that had to be stopped, as a server has.
	endedByItself bool

	calls    map[use]*evidence
	open     map[question]*evidence
	locks    *activity.Locks
	files    map[string]*file
	synced   map[habit]*histogram.Histogram // the bytes written before each sync
	mappings []mapping
	// descriptions has the open files, by bpf.FileCall.Description.
	descriptions map[uint64]*description
	stillOpen    map[uint64]openFile
	// processes has the ids of those that it has been seen to have.
	processes map[int]bool
	// turn counts the times that it locked a file again. Another host could have had the lock in between.
	turn int
	// locksForOthers is set once a process has taken a lock on a file that another opened, as flock(1) does in a script.
	locksForOthers bool
}

// use is a habit, with the lock API that it is about, if any.
type use struct {
	habit habit
	api   proc.API
}

// evidence counts the calls that show a habit, and keeps the first few that differ.
type evidence struct {
	count    int64
	examples []string
}

func (e *evidence) add(example string) {
	if e.count++; len(e.examples) < mostExamples {
		e.examples = distinct.Append(e.examples, example)
	}
}

func newBehaviour(d directory, store *activity.Files) *behaviour {
	return &behaviour{
		directory: d, store: store,
		calls: map[use]*evidence{}, locks: activity.NewLocks(func(protocol.Hold) {}),
		files: map[string]*file{}, synced: map[habit]*histogram.Histogram{},
		open: map[question]*evidence{}, descriptions: map[uint64]*description{}, stillOpen: map[uint64]openFile{},
		processes: map[int]bool{},
	}
}

func (b *behaviour) saw(h habit, api proc.API, example string) {
	if b.calls[use{h, api}] == nil {
		b.calls[use{h, api}] = &evidence{}
	}
	b.calls[use{h, api}].add(example)
}

func (b *behaviour) record(event bpf.Event) {
	call, is := event.(bpf.FileCall)
	if !is || call.Process.PID == os.Getpid() {
		return
	}
	if len(b.processes) < mostFiles {
		b.processes[call.Process.PID] = true
	}
	if b.store.LocksOutside(call) {
		b.leaveOpen(lockOutside, call.Process.Name+" locked "+call.Base)
	}
	switch inside, gap := b.store.Place(&call); {
	case inside:
		b.recordCall(call, call.File)
	case gap != "":
		b.leaveOpen(unplacedFiles, gap)
		return
	case call.File != "": // it is on another filesystem, under a directory with the same inode number
		return
	default:
		b.recordWithoutFile(call)
	}
	b.applyToLocks(call)
}

func (b *behaviour) recordCall(call bpf.FileCall, name string) {
	f, worked := b.file(name), call.Error == ""
	example := func(arguments ...string) string {
		return strings.TrimSpace(fmt.Sprintf("%s(%s) %s", call.Syscall, strings.Join(append([]string{name}, arguments...), ", "), call.Error))
	}
	// To be refused a name is as much a use of it as a lock as to get it.
	if habit, plain := plainHabits[call.Operation]; plain && (worked || call.Error == "EEXIST" && name != ".") {
		b.saw(habit, "", example())
	}
	switch call.Operation {
	case bpf.ChangingMode:
	case bpf.Closing:
		delete(b.stillOpen, call.Description)
	case bpf.MakingDirectory:
		mode := call.Arguments[map[string]int{"mkdir": 1, "mkdirat": 2}[call.Syscall]]
		f.created, f.temporary = f.created || worked, f.temporary || worked && mode&0o777 == 0o700
	case bpf.Linking:
		f.created = f.created || worked
	case bpf.Locking:
		b.recordLock(call, name, example)
	case bpf.Opening:
		b.recordOpen(call, f, example(tracing.OpenFlags(call.Flags)))
	case bpf.Stating:
		if call.Path != "" {
			b.recordLook(call, f, example())
		} else if worked {
			b.recordFstat(call, f, example())
		}
	case bpf.Unlinking:
		if worked {
			b.recordRemoval(name, example())
		}
	case bpf.Symlinking:
		if worked || call.Error == "EEXIST" {
			f.symlinked.add(example())
			f.contested, f.created = f.contested || !worked, f.created || worked
		}
	case bpf.Renaming:
		b.recordRename(call, name, example)
	case bpf.Mapping:
		if worked {
			b.recordMapping(call, name, example)
		}
	case bpf.Reading:
		if worked { // a read that finds the end of the file depends on a fresh size
			b.recordRead(call, f, example())
		}
		b.recordUse(call, f, example())
	case bpf.Writing:
		if worked {
			b.recordWrite(call, f, example)
		}
	case bpf.Resizing:
		if worked {
			b.recordResize(call, f, example)
		}
	case bpf.Syncing:
		switch {
		case call.IsDirectory:
			b.saw(syncsDirectory, "", example())
		case worked && f.unsynced > 0:
			b.recordSync(map[bool]habit{true: callsFdatasync, false: callsFsync}[call.Syscall == "fdatasync"], f, example())
		case worked: // it may have written through a mapping, or under another name
			b.saw(syncsOtherwise, "", example())
		}
	default:
		b.recordOther(call, name, example)
	}
}

// plainHabits are shown by any call of their kind.
var plainHabits = map[bpf.Operation]habit{
	bpf.Linking: links, bpf.Symlinking: symlinks, bpf.Renaming: renames, bpf.ChangingMode: changesMode,
	bpf.MakingDirectory: makesDirectories,
}

func (b *behaviour) recordOpen(call bpf.FileCall, f *file, example string) {
	if exclusive := unix.O_CREAT | unix.O_EXCL; call.Flags&exclusive == exclusive {
		f.temporary = f.temporary || call.Error == "" && call.Mode&0o777 == 0o600
		b.saw(createsExclusively, "", example)
	}
	if call.Error == "ENOENT" {
		b.recordLook(call, f, example)
	}
	if call.Error != "" {
		return
	}
	if call.IsPipe {
		b.leaveOpen(socketOrPipe, example)
	}
	f.opened, f.created = true, f.created || call.Created || call.Flags&unix.O_TRUNC != 0 || call.Syscall == "creat"
	b.descriptions[call.Description] = &description{opener: call.Process.PID}
	b.stillOpen[call.Description] = openFile{call.File, call.Process.PID}
	if call.Syscall == "openat2" && call.OpenFlags&unix.O_ACCMODE != unix.O_RDONLY {
		b.noRuleFor(call.Syscall, example) // the trace lacks its flags, such as O_EXCL
	}
}

// recordChange takes in any change of a file's contents.
func (b *behaviour) recordChange(f *file, example string) {
	f.written.add(example)
	f.looks = evidence{}
	b.settleEarlyReads(f)
	b.saw(writes, "", example)
}

func (b *behaviour) recordResize(call bpf.FileCall, f *file, example func(...string) string) {
	b.recordChange(f, example())
	if api := b.lockOn(call); api != "" && call.Syscall == "ftruncate" && f.size.askedBy != call.Process.PID {
		b.saw(truncatesWithoutFstat, api, example())
	}
	if mode := call.Arguments[1]; call.Syscall == "fallocate" && mode&^unix.FALLOC_FL_KEEP_SIZE != 0 {
		b.noRuleFor(call.Syscall, example(fmt.Sprintf("mode %#x", mode)))
	}
}

func (b *behaviour) recordWrite(call bpf.FileCall, f *file, example func(...string) string) {
	size := ui.Count(call.Result, "byte")
	b.recordChange(f, example(size))
	f.unsynced += call.Result
	flags, flagged := call.OpenFlags, example(size, "opened with "+tracing.OpenFlags(call.OpenFlags))
	if own := flagsOfWrite(call); own != 0 {
		flags, flagged = flags|own, example(size, "as with "+tracing.OpenFlags(flags|own))
	}
	if d := b.descriptions[call.Description]; flags&unix.O_APPEND != 0 || d != nil && d.writesAtEnd(call) {
		b.saw(appends, b.lockOn(call), flagged)
		b.recordUse(call, f, flagged)
		if _, locked := b.latestLock(); !locked && flags&unix.O_APPEND != 0 {
			b.saw(appendsUnlocked, "", flagged)
		}
	}
	if call.Mode != 0 && call.Mode&unix.S_IWUSR == 0 {
		b.saw(writesReadOnlyFile, "", example(size, fmt.Sprintf("mode %o", call.Mode)))
	}
	if flags&unix.O_DIRECT != 0 {
		if b.saw(writesDirectly, "", flagged); call.Result%4096 != 0 {
			b.saw(writesSectors, "", flagged)
		}
	}
	switch {
	case flags&unix.O_SYNC == unix.O_SYNC:
		b.recordSync(opensWithSync, f, flagged)
	case flags&unix.O_DSYNC != 0:
		b.recordSync(opensWithDataSync, f, flagged)
	case call.Syscall == "io_submit": // the trace does not show whether a request has RWF_DSYNC
		b.saw(submitsWrites, "", flagged)
	}
}

// flagsOfWrite returns the flags of open(2) that pwritev2 turns on for one write.
func flagsOfWrite(call bpf.FileCall) (flags int) {
	same := map[uint64]int{unix.RWF_DSYNC: unix.O_DSYNC, unix.RWF_SYNC: unix.O_SYNC, unix.RWF_APPEND: unix.O_APPEND}
	for own, asOpened := range same {
		if call.Syscall == "pwritev2" && call.Arguments[5]&own != 0 {
			flags |= asOpened
		}
	}
	return flags
}

func (b *behaviour) recordSync(how habit, f *file, example string) {
	if b.synced[how] == nil {
		b.synced[how] = histogram.New()
	}
	b.synced[how].Record(time.Duration(f.unsynced))
	f.unsynced = 0
	b.saw(how, "", example)
}
