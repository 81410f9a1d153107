package rehearsal

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/scene"
)

const (
	recordsPerSecond = 10
	// recordSize is a page, or a later write of the same cached page could put back a record that was lost.
	recordSize = 4096
	// warmUp is how many records are written before a fault.
	warmUp = 8
)

// style is a way to make a record durable.
type style struct {
	name  string
	flags call.OpenFlags
	// separate puts each record in a new file.
	separate bool
}

var (
	withFsync  = style{name: "fsync"}
	withOSync  = style{name: "O_SYNC", flags: call.Sync}
	withDirect = style{name: "O_DIRECT", flags: call.Direct}
	asFiles    = style{name: "new files", separate: true}
)

// journal is a process that writes numbered records, and the coordinator's own list of them.
type journal struct {
	style
	file *scene.File // the directory, if records are separate

	mu      sync.Mutex
	records []record
	lost    error // why the process no longer answers
}

// record is one write, as the coordinator saw it. It was acknowledged if errno is 0.
type record struct {
	began, ended time.Time
	errno        syscall.Errno
	// took is on the holder's own clock, which a stalled control channel does not touch.
	took time.Duration
}

func (j *journal) content(number int) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "record %08d\n", number), recordSize/16)
}

func (j *journal) recordName(number int) string { return fmt.Sprintf("%s/%d", j.file.Name, number) }

func (j *journal) requests(number int) []call.Request {
	data, file := j.content(number), j.file.Handle
	if j.separate {
		own := j.file.Process.NewHandle()
		return []call.Request{
			{Op: call.Open, File: own, Path: j.recordName(number), Flags: call.Create}, {Op: call.Write, File: own, Data: data},
			{Op: call.Fsync, File: own}, {Op: call.Close, File: own}, {Op: call.Fsync, File: file},
		}
	}
	write := call.Request{Op: call.Write, File: file, Data: data, Offset: int64(number * len(data))}
	if j.flags&call.Sync != 0 {
		return []call.Request{write}
	}
	// O_DIRECT alone promises nothing about the device's cache, or about the file's new size.
	return []call.Request{write, {Op: call.Fsync, File: file}}
}

// startJournal starts a writer on the nth host. It returns nil if the storage does not offer the style.
func (r *rehearsal) startJournal(host int, s style) *journal {
	writer, name := r.NewProcess(host), r.FreshName("journal")
	j := &journal{style: s}
	if s.separate {
		writer.OnPath(call.Mkdir, name).OK()
		j.file = writer.Open(name, call.ReadOnly|call.Directory)
		if j.file.Do(call.Request{Op: call.Fsync}).Is(unix.EINVAL) {
			return nil
		}
	} else {
		var opened scene.Call
		if j.file, opened = writer.TryOpen(name, call.Create|s.flags); s.flags != 0 && opened.Is(unix.EINVAL) {
			return nil
		}
		opened.OK()
	}
	ctx := r.working
	r.background.Go(func() {
		for number := 0; ; number++ {
			began := time.Now()
			outcome := batch(ctx, writer, j.requests(number)...)
			j.mu.Lock()
			if j.lost = outcome.Err; outcome.Err == nil {
				j.records = append(j.records, record{began, time.Now(), outcome.Errno, outcome.Took})
			}
			j.mu.Unlock()
			if outcome.Err != nil || !pause(ctx, r.Seconds(1.0/recordsPerSecond)) {
				return
			}
		}
	})
	return j
}

// where returns the records so far that satisfy a condition.
func (j *journal) where(holds func(record) bool) []record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.records), func(r record) bool { return !holds(r) })
}

func (j *journal) acknowledgedSince(t time.Time) []record {
	return j.where(func(r record) bool { return r.errno == 0 && r.began.After(t) })
}

func (j *journal) answeredSince(t time.Time) []record {
	return j.where(func(r record) bool { return r.began.After(t) })
}

// lastAcknowledged is valid once the journal has warmed up.
func (j *journal) lastAcknowledged() time.Time {
	all := j.acknowledgedSince(time.Time{})
	return all[len(all)-1].ended
}

// longestStall returns the longest time without an acknowledgement that lasted beyond since.
func (j *journal) longestStall(since time.Time) (from time.Time, length time.Duration) {
	all := append(j.acknowledgedSince(time.Time{}), record{ended: time.Now()})
	for i := 1; i < len(all); i++ {
		if gap := all[i].ended.Sub(all[i-1].ended); all[i].ended.After(since) && gap > length {
			from, length = all[i-1].ended, gap
		}
	}
	return from, length
}

// feltStall reports whether the holder itself had a write fail, or stall for half the given time. A
// gap in the acknowledgements alone could be the control channel's.
func (j *journal) feltStall(since time.Time, stall time.Duration) bool {
	return len(j.where(func(r record) bool { return r.ended.After(since) && (r.errno != 0 || r.took >= stall/2) })) > 0
}

const onlyTheChannel = "nothing proves the fault: the control channel stalled, and the holder's own writes did not"

func (j *journal) failure() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.lost
}

// warmUp waits for the journals' first records, and returns the shortest pause in them that must be a
// fault rather than this storage's usual pace.
func (r *rehearsal) warmUp(journals ...*journal) time.Duration {
	stall := r.Seconds(1)
	for _, j := range journals {
		r.await("the first records", r.Limits.Call, func() bool { return len(j.answeredSince(time.Time{})) >= warmUp || j.failure() != nil })
		written := j.answeredSince(time.Time{})
		if len(written) < warmUp || slices.ContainsFunc(written, func(w record) bool { return w.errno != 0 }) {
			r.Inconclusive(r.holder + " could not write its records even before the fault")
		}
		for _, w := range written {
			stall = max(stall, 3*w.ended.Sub(w.began))
		}
	}
	r.Forget()
	return stall
}
