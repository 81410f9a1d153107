package fault

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/results"
)

const (
	recordsPerSecond = 10
	// recordSize is a whole page. Otherwise a later write of the same cached page could put back a lost record.
	recordSize = 4096
	// warmUpRecords is how many records are written before a fault.
	warmUpRecords = 8
)

// The actions on a journal.
const (
	writeRecord    results.Action = "write-record"
	readRecord     results.Action = "read-record" // by the standby, after the fault
	readBeforeHeal results.Action = "read-record-before-heal"
	writesStopped  results.Action = "stop-writing"
	notOffered     results.Action = "not-offered" // the storage refuses the journal's style
)

// style is a way to make a record durable. It is also the journal's name in a history.
type style struct {
	name  results.Subject
	flags call.OpenFlags
	// separate puts each record in a new file.
	separate bool
	// aio trusts a completed io_submit in a preallocated file, and never syncs.
	aio bool
}

var (
	withFsync   = style{name: "fsync"}
	withOSync   = style{name: "O_SYNC", flags: call.Sync}
	withDirect  = style{name: "O_DIRECT", flags: call.Direct}
	asFiles     = style{name: "new files", separate: true}
	directAlone = style{name: "O_DIRECT and no sync", flags: call.Direct, aio: true}
)

// What the probes of directAlone say.
const (
	directCalls   = "A writes records of 512 bytes (or 4 KiB, if it must) in a preallocated file, with O_DIRECT and io_submit,"
	directMatters = "Qpid, whose stores never sync."
	directAdvice  = "Keep programs that trust O_DIRECT alone off this storage, or turn off the volatile cache."
)

// journal is the workload of a master: one process writes numbered records, and makes each durable.
type journal struct {
	style
	file *scene.File // the directory, if records are separate
	size int         // of a record
}

func (j *journal) data(number int) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "record %08d\n", number), j.size/16)
}

func (j *journal) recordName(number int) string { return fmt.Sprintf("%s/%d", j.file.Name, number) }

func (j *journal) write(number int) task {
	p, write, sync := j.file.Process, j.file.Writing(j.data(number), int64(number*j.size)), j.file.Request(call.Fsync)
	switch {
	case j.separate:
		own, create := p.NewFile(j.recordName(number), call.Create)
		return newTask(writeRecord, j.name, p, create, own.Writing(j.data(number), 0), own.Request(call.Fsync), own.Request(call.Close), sync)
	case j.aio:
		write.Op = call.WriteAIO
		fallthrough
	case j.flags&call.Sync != 0:
		return newTask(writeRecord, j.name, p, write)
	}
	// O_DIRECT needs the fsync too: it promises nothing about the device's cache or the file's size (open(2)).
	return newTask(writeRecord, j.name, p, write, sync)
}

// startJournals starts a writer on a host for each style that the storage offers.
func (r *rehearsal) startJournals(host int, styles ...style) (journals []*journal) {
	for _, s := range styles {
		j := &journal{style: s, size: recordSize}
		if !r.create(j, r.NewProcess(host)) {
			r.markNotOffered(s.name)
			continue
		}
		number := 0
		r.repeat(r.Seconds(1.0/recordsPerSecond), func(ctx context.Context) bool {
			op, err := r.attempt(ctx, j.write(number))
			if op.Record, number = number, number+1; err == nil {
				r.record(op)
			}
			return err == nil
		})
		journals = append(journals, j)
	}
	return journals
}

// create makes a journal's file, and reports whether the storage offers its style.
func (r *rehearsal) create(j *journal, writer *scene.Process) bool {
	name := r.FreshName("journal")
	if j.separate {
		writer.OnPath(call.Mkdir, name).OK()
		j.file = writer.Open(name, call.ReadOnly|call.Directory)
		return !j.file.Do(call.Request{Op: call.Fsync}).Is(linux.EINVAL)
	}
	var opened scene.Call
	if j.file, opened = writer.TryOpen(name, call.Create|j.flags); j.flags != 0 && opened.Is(linux.EINVAL) {
		return false
	}
	if opened.OK(); !j.aio {
		return true
	}
	// Qpid's legacy store writes sectors, and its linear store pages. Both fill the file first, so
	// that no write changes its size.
	for _, j.size = range []int{512, recordSize} {
		if j.file.Do(call.Request{Op: call.WriteAIO, Data: make([]byte, j.size)}).Errno == 0 {
			buffered := writer.Open(name, 0)
			writer.Must(call.Request{Op: call.Fill, File: buffered.Handle, Size: int64(j.size) * mostRecords(r.Timeout)},
				buffered.Request(call.Fsync), buffered.Request(call.Close))
			return true
		}
	}
	return false
}

// mostRecords bounds a journal's length. It grows only while the storage answers.
func mostRecords(timeout time.Duration) int64 {
	return recordsPerSecond * int64((2*timeout + time.Minute).Seconds())
}

// warmUp waits for the journals' first records, and sets MinStall from their speed, times a margin.
func (r *rehearsal) warmUp(margin int, journals ...*journal) {
	stall := r.Seconds(1)
	for _, j := range journals {
		var written []results.Operation
		r.await("the first records", r.Limits.Call, func() bool {
			written = r.sofar().all(writeRecord, j.name)
			return len(written) >= warmUpRecords || exited(j.file.Process)
		})
		if len(written) < warmUpRecords || len(where(written, succeeded)) < len(written) {
			r.Inconclusive(r.holder + " could not write its records even before the fault")
		}
		for _, op := range written {
			stall = max(stall, 3*(op.Ended-op.Began))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.MinStall = time.Duration(margin) * stall
}

// stopWriting ends the workloads, and records that a pause in the writes is no stall from now on.
func (r *rehearsal) stopWriting() {
	r.stopWorkloads()
	r.mark(writesStopped, r.now())
}

// readBack reads the first records of a journal. It opens the file anew for each, as a new master would.
func (r *rehearsal) readBack(action results.Action, reader *scene.Process, j *journal, count int) {
	const perRoundTrip = 32
	// ESTALE means that a record is lost only if the directory under test is not stale too.
	shareIsThere := sync.OnceValue(func() bool {
		ctx, cancel := context.WithTimeout(r.Context(), r.Timeout)
		defer cancel()
		_, err := r.Standby.Do(ctx, call.Request{Op: call.Stat, Path: ".", Fresh: true})
		return err == nil
	})
	for first := 0; first < count; first += perRoundTrip {
		var requests []call.Request
		for number := first; number < min(first+perRoundTrip, count); number++ {
			name, offset := j.file.Name, int64(number*j.size)
			if j.separate {
				name, offset = j.recordName(number), 0
			}
			file, open := reader.NewFile(name, call.ReadOnly)
			requests = append(requests, open, file.Reading(offset, j.size), file.Request(call.Close))
		}
		began, calls := r.now(), reader.DoAll(requests...)
		for i := 0; i < len(calls); i += 3 {
			op := newTask(action, j.name, reader, requests[i:]...).operation([]call.Reply{calls[i].Reply, calls[i+1].Reply})
			op.Record, op.Began, op.Ended = first+i/3, began, r.now()
			gone := gave(op, linux.ENOENT) || gave(op, linux.ESTALE) && shareIsThere()
			if gone || succeeded(op) && !bytes.Equal(calls[i+1].Data, j.data(op.Record)) {
				op.Outcome = results.OutcomeWrongData
			}
			r.record(op)
		}
	}
}

// readAcknowledged reads back the journals for the checker of durability.
func (r *rehearsal) readAcknowledged(reader *scene.Process, journals ...*journal) {
	for _, j := range journals {
		r.readBack(readRecord, reader, j, len(r.sofar().all(writeRecord, j.name)))
	}
}

func exited(p *scene.Process) bool {
	select {
	case <-p.Exited():
		return true
	default:
		return false
	}
}
