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
	program   string
	unseen    []string
	lost      uint64

	calls  map[use]*evidence
	locks  *activity.Locks
	files  map[string]*file
	synced map[habit]*histogram.Histogram // the bytes written before each sync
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

func newBehaviour(d directory) *behaviour {
	return &behaviour{
		directory: d, calls: map[use]*evidence{}, locks: activity.NewLocks(func(protocol.Hold) {}),
		files: map[string]*file{}, synced: map[habit]*histogram.Histogram{},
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
	if name := b.directory.nameOf(call); name != "" {
		b.recordCall(call, name)
	}
	b.locks.Apply(call)
}

func (b *behaviour) recordCall(call bpf.FileCall, name string) {
	f, worked := b.file(name), call.Error == ""
	example := func(arguments ...string) string {
		return strings.TrimSpace(fmt.Sprintf("%s(%s) %s", call.Syscall, strings.Join(append([]string{name}, arguments...), ", "), call.Error))
	}
	if habit, plain := plainHabits[call.Operation]; plain && worked {
		b.saw(habit, "", example())
	}
	switch call.Operation {
	case bpf.Locking:
		b.recordLock(call, name, example)
	case bpf.Opening:
		if exclusive := unix.O_CREAT | unix.O_EXCL; call.Flags&exclusive == exclusive {
			b.saw(createsExclusively, "", example(tracing.OpenFlags(call.Flags)))
		}
		if f.created = f.created || worked && call.Flags&unix.O_CREAT != 0; call.Error == "ENOENT" {
			b.recordLook(call, f, example(tracing.OpenFlags(call.Flags)))
		}
	case bpf.Stating:
		b.recordLook(call, f, example())
	case bpf.Unlinking:
		f.removed = f.removed || worked
	case bpf.Renaming:
		if f.created = f.created || worked; call.Flags&unix.RENAME_NOREPLACE != 0 {
			b.saw(renamesWithoutReplacing, "", example("RENAME_NOREPLACE"))
		}
	case bpf.Mapping:
		if worked && call.Flags&unix.MAP_SHARED != 0 && call.Arguments[2]&unix.PROT_WRITE != 0 {
			b.saw(mapsShared, "", example("PROT_WRITE", "MAP_SHARED"))
			f.written.add(example("PROT_WRITE", "MAP_SHARED"))
		}
	case bpf.Reading:
		if api := b.lockOn(call); api != "" && call.Result > 0 {
			b.saw(readsUnderLock, api, example())
		}
	case bpf.Writing:
		if worked {
			b.recordWrite(call, f, example)
		}
	case bpf.Syncing:
		if call.IsDirectory {
			b.saw(syncsDirectory, "", example())
		} else if worked && f.unsynced > 0 {
			b.recordSync(map[bool]habit{true: callsFdatasync, false: callsFsync}[call.Syscall == "fdatasync"], f, example())
		}
	}
}

// plainHabits are shown by any call of their kind that works.
var plainHabits = map[bpf.Operation]habit{
	bpf.Linking: links, bpf.Symlinking: symlinks, bpf.Renaming: renames, bpf.ChangingMode: changesMode,
}

func (b *behaviour) recordWrite(call bpf.FileCall, f *file, example func(...string) string) {
	text := example(ui.Count(call.Result, "byte"))
	f.written.add(text)
	f.unsynced, f.looks = f.unsynced+call.Result, evidence{}
	b.saw(writes, "", text)
	flagged := example(ui.Count(call.Result, "byte"), "opened with "+tracing.OpenFlags(call.OpenFlags))
	if call.OpenFlags&unix.O_APPEND != 0 {
		b.saw(appends, b.lockOn(call), flagged)
	}
	if call.OpenFlags&unix.O_DIRECT != 0 {
		if b.saw(writesDirectly, "", flagged); call.Result%4096 != 0 {
			b.saw(writesSectors, "", flagged)
		}
	}
	if call.OpenFlags&unix.O_SYNC == unix.O_SYNC {
		b.recordSync(opensWithSync, f, flagged)
	} else if call.OpenFlags&unix.O_DSYNC != 0 {
		b.recordSync(opensWithDataSync, f, flagged)
	}
}

func (b *behaviour) recordSync(how habit, f *file, example string) {
	if b.synced[how] == nil {
		b.synced[how] = histogram.New()
	}
	b.synced[how].Record(time.Duration(f.unsynced))
	f.unsynced = 0
	b.saw(how, "", example)
}
