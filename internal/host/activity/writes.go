package activity

import (
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/protocol"
)

// mostExtents bounds what one item of a report says of the bytes that were written.
const mostExtents = 16

type writesKey struct {
	pid         int
	file, cover string
	change      protocol.Change
	// lastDoubt parts the writes that follow different inherited locks, since another host may have had a turn between.
	lastDoubt time.Duration
}

// changeOf says what a call does to a file if it succeeds. A sync or a close depends on earlier calls.
func changeOf(call bpf.FileCall) (change protocol.Change, changes bool) {
	switch call.Operation {
	case bpf.Writing, bpf.Resizing, bpf.Truncating:
		return protocol.Wrote, true
	case bpf.Renaming, bpf.Unlinking, bpf.RemovingDirectory:
		return protocol.Removed, true
	case bpf.Linking, bpf.Symlinking, bpf.MakingDirectory:
		return protocol.Created, true
	case bpf.Opening:
		if call.Created {
			return protocol.Created, true
		}
		return protocol.Emptied, call.Truncated
	}
	return change, false
}

func (t *tally) addWrite(call bpf.FileCall, change protocol.Change, cover protocol.Cover, lastDoubt time.Duration) {
	key := writesKey{call.Process.PID, call.File, fmt.Sprint(cover), change, lastDoubt}
	writes, known := t.writes[key]
	if !known {
		writes = protocol.Writes{
			Process: protocol.Process(call.Process), File: call.File, First: call.End(), Change: change, Cover: cover,
		}
	}
	writes.Last, writes.Count = call.End(), writes.Count+1
	writes.Renamed = writes.Renamed || call.Operation == bpf.Renaming && !call.Created
	if change == protocol.Wrote || change == protocol.Emptied {
		addBytes(&writes, call)
	}
	keep(t, &t.writes, key, writes)
}

func addBytes(writes *protocol.Writes, call bpf.FileCall) {
	extent, known := extentOf(call)
	last := len(writes.Extents) - 1
	switch {
	case call.Operation == bpf.Writing && call.OpenFlags&unix.O_APPEND != 0:
		writes.Appended = true
	case known && last >= 0 && extent.From <= writes.Extents[last].To && writes.Extents[last].From <= extent.To:
		before := writes.Extents[last]
		writes.Extents[last] = protocol.Extent{From: min(before.From, extent.From), To: max(before.To, extent.To)}
	case known && len(writes.Extents) < mostExtents:
		writes.Extents = append(writes.Extents, extent)
	default:
		writes.Elsewhere = true
	}
}

// extentOf returns the bytes that a call has changed, if its arguments say.
func extentOf(call bpf.FileCall) (extent protocol.Extent, known bool) {
	if call.Truncated {
		return protocol.Extent{To: math.MaxInt64}, true
	}
	from := call.Position
	switch call.Syscall {
	case "truncate", "ftruncate":
		// Only a file that is emptied is sure to lose bytes. Any other size may be the one that it had.
		return protocol.Extent{To: math.MaxInt64}, call.Arguments[1] == 0
	case "pwrite", "pwritev", "pwritev2":
		if offset := int64(call.Arguments[3]); offset >= 0 {
			from = offset
		}
	case "write", "writev":
	default:
		return extent, false
	}
	appends := call.Syscall == "pwritev2" && call.Arguments[5]&unix.RWF_APPEND != 0
	return protocol.Extent{From: from, To: from + call.Result}, !appends
}
