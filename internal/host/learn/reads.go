package learn

import (
	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
)

// This file tells whether a program asks for a locked file's size before it reads. Some clients show the growth of
// an open file only then.

// sizeCheck is what the program has done to a file since another host could last have written it.
type sizeCheck struct {
	// askedBy is the process that has called fstat.
	askedBy int
	// header is how many bytes it has ever tried to read from the start in one call.
	header uint64
	// early are its reads of a field in that header, which an fstat has yet to follow.
	early evidence
	// asked are all its calls of fstat under a flock or an OFD lock, for which no probe has one.
	asked evidence
}

func (b *behaviour) recordFstat(call bpf.FileCall, f *file, example string) {
	cached := call.Arguments[2]&unix.AT_STATX_DONT_SYNC != 0 || call.Arguments[3]&unix.STATX_SIZE == 0
	switch api := b.lockOn(call); {
	case call.IsDirectory || call.Syscall == "statx" && cached:
	case api == proc.Fcntl:
		f.size.askedBy, f.size.early = call.Process.PID, evidence{}
		b.saw(readsAfterFstat, api, example)
	case api != "": // the size is itself something that the last holder wrote
		f.size.askedBy = call.Process.PID
		f.size.asked.add(example)
	case f.lockedWith == "":
		f.countLook(call, example)
	}
}

func (b *behaviour) recordRead(call bpf.FileCall, f *file, example string) {
	length, offset, positioned := call.Arguments[2], call.Arguments[3], call.Syscall == "pread"
	switch api := b.lockOn(call); {
	case api == "":
	case api == proc.Fcntl && f.size.askedBy == call.Process.PID:
		b.saw(readsAfterFstat, api, example)
	case api == proc.Fcntl && positioned && offset > 0 && offset+length <= min(f.size.header, longestHeader):
		// SQLite reads its change counter first, and then asks for the size. A header does not grow.
		f.size.early.add(example)
	default:
		b.saw(readsUnderLock, api, example)
	}
	if positioned && offset == 0 {
		f.size.header = max(f.size.header, length)
	}
}

// longestHeader is one sector.
const longestHeader = 512

// settleEarlyReads counts the reads that the program has acted on without asking for the size.
func (b *behaviour) settleEarlyReads(f *file) {
	b.adopt(readsUnderLock, proc.Fcntl, f.size.early)
	f.size.early = evidence{}
}

// forgetSize follows a lock call after which the file may have another size.
func (b *behaviour) forgetSize(f *file) {
	b.settleEarlyReads(f)
	f.size.askedBy = 0
}

// writesAtEnd reports whether a write is at the offset that the last seek to the end returned.
func (d *description) writesAtEnd(call bpf.FileCall) bool {
	return d.soughtEnd && call.Position == d.end && (call.Syscall == "write" || call.Syscall == "writev")
}

func (b *behaviour) recordSeek(call bpf.FileCall, f *file, example string) {
	d := b.descriptions[call.Description]
	if d == nil || call.IsDirectory {
		return
	}
	d.soughtEnd, d.end = uint32(call.Arguments[2]) == unix.SEEK_END, call.Result
	if d.soughtEnd {
		b.recordUse(call, f, example)
	}
}
