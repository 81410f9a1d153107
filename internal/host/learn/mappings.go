package learn

import (
	"slices"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
)

// mapping is memory through which the program can write to a file.
type mapping struct {
	pid           int
	start, length uint64
	name, example string
}

// overlaps is for msync and munmap, whose first arguments are an address and a length.
func (m mapping) overlaps(call bpf.FileCall) bool {
	return call.Arguments[0] < m.start+m.length && m.start < call.Arguments[0]+call.Arguments[1]
}

func (b *behaviour) recordMapping(call bpf.FileCall, name, example string) {
	b.saw(mapsShared, "", example)
	b.recordChange(b.file(name), example)
	if len(b.mappings) < mostFiles {
		b.mappings = append(b.mappings, mapping{call.Process.PID, uint64(call.Result), call.Arguments[1], name, example})
	}
	if !b.keepsOthersOut() {
		b.leaveOpen(sharedMemory, example)
	}
}

func (b *behaviour) keepsOthersOut() bool {
	return slices.ContainsFunc(b.locks.Held(), func(h protocol.Hold) bool {
		return h.Mode == proc.Write && h.Start == 0 && h.Length == 0
	})
}

// checkMappings follows a call that may have given up the lock under which the mappings were made.
func (b *behaviour) checkMappings() {
	if len(b.mappings) > 0 && b.open[sharedMemory] == nil && !b.keepsOthersOut() {
		b.leaveOpen(sharedMemory, b.mappings[0].example+", which outlasts the lock")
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
