package learn

import (
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
)

// mapping is memory through which the program can write to a file, or can after an mprotect.
type mapping struct {
	pid           int
	start, length uint64
	name, example string
	writable      bool
}

// overlaps is for the calls whose first arguments are an address and a length.
func (m mapping) overlaps(call bpf.FileCall) bool {
	return call.Arguments[0] < m.start+m.length && m.start < call.Arguments[0]+call.Arguments[1]
}

func (b *behaviour) recordMapping(call bpf.FileCall, name string, example func(...string) string) {
	if call.Flags&unix.MAP_SHARED != 0 {
		b.saw(mapsAFile, "", example("MAP_SHARED"))
	}
	switch {
	case call.Flags&unix.MAP_SHARED == 0:
		b.recordRead(call, b.file(name), example("MAP_PRIVATE"))
	case call.Arguments[2]&unix.PROT_WRITE != 0:
		b.keepMapping(call, name, example("PROT_WRITE", "MAP_SHARED"))
		b.recordWritable(name, example("PROT_WRITE", "MAP_SHARED"))
	default:
		b.file(name).mappedToRead.add(example("MAP_SHARED"))
		b.keepMapping(call, name, example("MAP_SHARED")+", and then mprotect(PROT_WRITE)")
	}
}

func (b *behaviour) keepMapping(call bpf.FileCall, name, example string) {
	switch {
	case call.OpenFlags&unix.O_ACCMODE != unix.O_RDWR: // it can never be written
	case len(b.mappings) == mostFiles:
		b.leaveOpen(sharedMemory, example)
	default:
		b.mappings = append(b.mappings, mapping{
			pid: call.Process.PID, start: uint64(call.Result), length: call.Arguments[1],
			name: name, example: example, writable: call.Arguments[2]&unix.PROT_WRITE != 0,
		})
	}
}

// recordMprotect takes the mappings of all processes, since a child has those of its parent.
func (b *behaviour) recordMprotect(call bpf.FileCall) {
	for i, m := range b.mappings {
		if !m.writable && m.overlaps(call) && call.Arguments[2]&unix.PROT_WRITE != 0 {
			b.mappings[i].writable = true
			b.recordWritable(m.name, m.example)
		}
	}
}

// recordMremap lets a mapping be anywhere from now on, since the trace does not show where it went.
func (b *behaviour) recordMremap(call bpf.FileCall) {
	for i, m := range b.mappings {
		if m.pid == call.Process.PID && m.overlaps(call) {
			b.mappings[i].start, b.mappings[i].length = 0, math.MaxUint64
		}
	}
}

func (b *behaviour) recordWritable(name, example string) {
	b.saw(mapsShared, "", example)
	b.recordChange(b.file(name), example)
	if !b.keepsOthersOut() {
		b.leaveOpen(sharedMemory, example)
	}
}

func (b *behaviour) keepsOthersOut() bool {
	return slices.ContainsFunc(b.locks.Held(), func(h protocol.Hold) bool {
		return h.Mode == proc.Write && h.Start == 0 && h.Length == 0 && !b.isPrivate(h)
	})
}

// checkMappings follows a call that may have given up the lock under which the mappings were made.
func (b *behaviour) checkMappings() {
	at := slices.IndexFunc(b.mappings, func(m mapping) bool { return m.writable })
	if at >= 0 && b.open[sharedMemory] == nil && !b.keepsOthersOut() {
		b.leaveOpen(sharedMemory, b.mappings[at].example+", which outlasts the lock")
	}
}

// recordMsync takes the mappings of all processes, since a child has those of its parent.
func (b *behaviour) recordMsync(call bpf.FileCall) {
	at := slices.IndexFunc(b.mappings, func(m mapping) bool { return m.overlaps(call) })
	if at >= 0 && call.Arguments[2]&unix.MS_SYNC != 0 {
		b.saw(callsMsync, "", "msync("+b.mappings[at].name+", MS_SYNC)")
	}
}

// unmap forgets the mappings that end with a munmap, an exec or an exit.
func (b *behaviour) unmap(call bpf.FileCall) {
	b.mappings = slices.DeleteFunc(b.mappings, func(m mapping) bool {
		whole := call.Arguments[0] <= m.start && m.start+m.length <= call.Arguments[0]+call.Arguments[1]
		return m.pid == call.Process.PID && (whole || call.Syscall != "munmap")
	})
}
