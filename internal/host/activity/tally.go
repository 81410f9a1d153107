package activity

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/distinct"
	"locktrial/internal/protocol"
)

const (
	// mostItems bounds each list of a report. What does not fit counts as lost.
	mostItems = 10_000
	mostGaps  = 20
	// slowCall is how long a call takes before it is reported for that alone.
	slowCall = 2 * time.Second
)

// tally gathers the next report.
type tally struct {
	holds  []protocol.Hold // that have ended
	writes map[writesKey]protocol.Writes
	calls  map[callKey]protocol.Call
	// changed becomes the report's Unsynced.
	changed map[string]bool
	lost    uint64
	gaps    []string
	// unsynced has the inodes that were written since their last sync. It outlasts a report.
	unsynced map[uint64]bool
}

type callKey struct {
	pid            int
	file           string
	syscall, errno string
	blocked        bool
}

// gap notes something that a program has done, and that cannot be followed.
func (t *tally) gap(format string, details ...any) {
	if len(t.gaps) < mostGaps {
		t.gaps = distinct.Append(t.gaps, fmt.Sprintf(format, details...))
	}
}

func (t *tally) addHold(h protocol.Hold) {
	if len(t.holds) == mostItems {
		t.lost++
		return
	}
	t.holds = append(t.holds, h)
}

// addCall takes in a call that has returned. locks has those that the host holds.
func (t *tally) addCall(call bpf.FileCall, locks *Locks) {
	if change, changes := changeOf(call); changes && call.Error == "" {
		cover := locks.cover(call.Start)
		t.addWrite(call, change, cover, locks.lastDoubt(cover))
	}
	flushes := call.Operation == bpf.Syncing || call.Operation == bpf.Closing && call.OpenFlags&unix.O_ACCMODE != unix.O_RDONLY
	writes := call.Operation == bpf.Writing || call.Operation == bpf.Resizing
	if !flushes && !writes && call.Operation != bpf.Locking {
		return
	}
	if call.Error != "" || call.Duration >= slowCall {
		t.addNotable(call, false)
	}
	// A sync or a close is when buffered data reaches the storage, so it counts as a write if there was any.
	if call.Error == "" && flushes && t.unsynced[call.Inode] {
		t.addWrite(call, protocol.Flushed, protocol.Cover{}, 0)
	}
	reachesStorage := call.OpenFlags&(unix.O_DSYNC|unix.O_DIRECT) != 0 && call.Syscall != "io_submit"
	switch {
	case flushes && call.Error == "" && t.unsynced[call.Inode]:
		delete(t.unsynced, call.Inode)
		keep(t, &t.changed, call.File, false)
	case call.Operation == bpf.Writing && call.Error == "" && !reachesStorage:
		// Over days, files that are neither synced nor closed must not fill the map.
		if len(t.unsynced) == mostItems {
			clear(t.unsynced)
		}
		keep(t, &t.unsynced, call.Inode, true)
		keep(t, &t.changed, call.File, true)
	}
}

func (t *tally) addNotable(call bpf.FileCall, blocked bool) {
	key := callKey{call.Process.PID, call.File, call.Syscall, call.Error, blocked}
	notable, known := t.calls[key]
	if !known {
		notable = protocol.Call{
			Process: protocol.Process(call.Process), File: call.File, Syscall: call.Syscall, Began: call.Start, Error: call.Error, StillBlocked: blocked,
		}
		if call.Operation == bpf.Locking {
			notable.Lock = RequestOf(call).Lock
		}
	}
	notable.Took, notable.Count = max(notable.Took, call.Duration), notable.Count+1
	keep(t, &t.calls, key, notable)
}

// keep stores an item in one of the tally's maps, unless that is full.
func keep[Key comparable, Item any](t *tally, items *map[Key]Item, key Key, item Item) {
	if *items == nil {
		*items = map[Key]Item{}
	}
	if _, known := (*items)[key]; !known && len(*items) == mostItems {
		t.lost++
		return
	}
	(*items)[key] = item
}

// take returns the report, and starts the next.
func (t *tally) take(held []protocol.Hold, inProgress []bpf.FileCall) protocol.Activity {
	for _, h := range held {
		t.addHold(h)
	}
	for _, call := range inProgress {
		if call.Duration >= slowCall && call.Process.PID != 0 {
			t.addNotable(call, true)
		}
	}
	report := protocol.Activity{
		Holds: t.holds, Writes: slices.Collect(maps.Values(t.writes)), Calls: slices.Collect(maps.Values(t.calls)),
		Unsynced: t.changed, Lost: t.lost, Gaps: t.gaps,
	}
	*t = tally{unsynced: t.unsynced}
	return report
}
