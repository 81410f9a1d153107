package generated

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// serverTick is longer than a tick of a Linux server's clock, by which NFSv3 tells a file's versions apart.
const serverTick = 12 * time.Millisecond

// lockDescriptor returns the descriptor through which a step locks. The flags of its slot are for the file with the data.
func (s step) lockDescriptor() descriptor {
	if s.inDataFile && s.slot > secondSlot {
		return descriptor{s.process, s.file, firstSlot}
	}
	return s.descriptor
}

// access reads or changes data under its lock. A data file is open only meanwhile, since a lock refreshes no other file,
// and NFS promises no more than that an open sees what came before a close.
func (p *play) access(s step, index int) action {
	file, wanted := p.contentsOf(s), p.lockOf(s, index)
	calls := p.reading(s, file)
	if s.kind == change {
		calls = p.changing(s)
	}
	for i := range calls {
		calls[i].File = p.handle(s.descriptor)
	}
	if s.inDataFile {
		flags := s.slot.flags() | map[call.Op]call.OpenFlags{call.Read: call.ReadOnly}[s.op]
		calls = p.visit(descriptor{s.process, s.file, slots}, dataName(s.file), flags, calls...)
		if s.kind == change && len(file.changes) > 0 {
			p.scene.Sleep(serverTick - time.Since(last(file.changes).at))
		}
	}
	requests, locks := calls, p.api != "" && !p.covered(wanted)
	if locks {
		requests = slices.Concat([]call.Request{p.locking(s, call.Try)}, calls, []call.Request{p.locking(s, call.Unlock)})
	}
	var made []*event
	return action{requests: requests, judge: func(events []*event) { made = events }, recheck: func() {
		if locks {
			if made = p.insist(wanted, requests, made); p.failure == nil {
				p.granted(wanted, made[0], results.ExpectedRefusal)
				p.unlock(wanted)
			}
		}
		if p.failure != nil {
			return
		} else if p.isNotOffered(last(made), usedByData(s)&(directIO|mappings|allocation)) {
			p.cutShort = true
		} else if p.mustSucceed(made); p.failure == nil {
			p.judgeData(s, index, made, calls)
		}
	}}
}

// reading returns the calls of a read. Under a lock on the whole file it reads all of it, and so finds its end.
func (p *play) reading(s step, file *contents) []call.Request {
	request := call.Request{Op: s.op, Offset: s.bytes.Start, Size: s.bytes.Len, Fresh: s.op == call.Load}
	if s.span == (call.Range{}) && s.op == call.Read {
		request.Offset, request.Size = 0, (file.size()/directAlignment+2)*directAlignment
	}
	if s.withoutStat && s.op == call.Read {
		return []call.Request{request}
	}
	return []call.Request{{Op: call.Stat}, request}
}

func (p *play) changing(s step) (calls []call.Request) {
	switch s.op {
	case call.Truncate:
		if !s.withoutStat {
			calls = []call.Request{{Op: call.Stat}}
		}
		calls = append(calls, call.Request{Op: s.op, Size: s.bytes.Start})
	case call.Fallocate:
		calls = []call.Request{{Op: s.op, Size: s.bytes.Start + s.bytes.Len}}
	default:
		size := (s.bytes.Len + int64(s.pieces) - 1) / int64(s.pieces)
		if s.slot == directSlot || s.op != call.Write || s.bytes.Len > smallFile {
			size = s.bytes.Len
		}
		if s.op == call.Store {
			calls = []call.Request{{Op: call.Stat}} // a store beyond the size that the host knows raises SIGBUS
		}
		for done := int64(0); done < s.bytes.Len; done += size {
			p.writes++
			data := pattern(p.writes, min(size, s.bytes.Len-done))
			if s.zeros {
				clear(data)
			}
			calls = append(calls, call.Request{Op: s.op, Offset: s.bytes.Start + done, Data: data, Fresh: s.op == call.Store})
		}
	}
	if s.sync != "" {
		calls = append(calls, call.Request{Op: s.sync})
	}
	return calls
}

// judgeData brings the model up to date with calls that have succeeded, and checks what they read.
func (p *play) judgeData(s step, index int, made []*event, calls []call.Request) {
	file := p.contentsOf(s)
	note := func(start, end int64) {
		file.changes = append(file.changes, changed{extent{start, end}, index, s.process, time.Now()})
	}
	for _, e := range made {
		switch r := e.request; r.Op {
		case call.Append:
			r.Offset = file.size()
			fallthrough
		case call.Write, call.Store:
			file.write(r.Offset, r.Data)
			note(r.Offset, r.Offset+int64(len(r.Data)))
		case call.Truncate:
			note(min(r.Size, file.size()), everything.end)
			file.resize(r.Size)
		case call.Fallocate:
			note(file.size(), r.Size)
			file.resize(max(r.Size, file.size()))
		case call.Read, call.Load:
			p.judgeRead(s, index, e, calls)
		}
	}
}

func (p *play) judgeRead(s step, index int, e *event, calls []call.Request) {
	file := p.contentsOf(s)
	want := file.read(e.request.Offset, e.request.Size)
	differs := func(e *event) int { return firstDifference(e.Data, want, s.span == call.Range{}) }
	at := differs(e)
	if at >= 0 && p.api == "" {
		// An SMB server lets a write go ahead before a reader has dropped its cache. Only a lock waits for that.
		p.scene.Sleep(p.scene.Stretch(p.scene.Seconds(0.1)))
		p.record(&event{process: s.process, request: call.Request{Op: opPause}, lasted: p.scene.Seconds(0.1)})
		again := p.do(s.process, calls...)
		if p.mustSucceed(again); p.failure != nil {
			return
		}
		e = again[len(again)-2]
		at = differs(e)
	}
	if at < 0 {
		e.Data = nil // a history of large reads would take much memory
		return
	}
	excerpt := func(data []byte) []byte {
		return slices.Clone(data[min(at, len(data)):min(at+results.ShownBytes, len(data))])
	}
	e.at, e.want, e.Data = at, excerpt(want), excerpt(e.Data)
	offset := e.request.Offset + int64(at)
	v := violation{harm: results.WrongData, wrong: e, expected: fmt.Sprintf("%q", e.want), suspects: []int{index}}
	v.what = fmt.Sprintf("at byte %d, %s read what nobody had written", offset, p.hostOf(s.process))
	if change, found := file.lastChange(offset); found {
		v.suspects = []int{change.step, index}
		how := map[bool]string{true: "under the lock", false: "at its close"}[p.api != ""]
		writer := p.other(change.process, s.process)
		v.what = fmt.Sprintf("at byte %d, %s did not read what %s had left %s", offset, p.hostOf(s.process), writer, how)
	}
	p.fail(v)
}
