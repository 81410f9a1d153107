package activity

import (
	"maps"
	"slices"
	"strings"
	"time"

	"locktrial/bpf"
	"locktrial/internal/base/distinct"
	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
)

// Locks follows which locks a host's processes hold. Where it is in doubt it ends a hold, so that no hold is
// longer than the truth: two holds that overlap really did.
type Locks struct {
	held   map[uint64][]*hold // by inode
	onEnd  func(protocol.Hold)
	lastID uint64
	// doubted says when a hold on each file last ended in a way that may have left the lock in place.
	doubted map[string]time.Duration
	// closed has those of them that ended with a close, by inode.
	closed map[uint64]*hold
}

const (
	// doubtLasts is longer than it takes to find such a lock in /proc again.
	doubtLasts = 2 * time.Second
	// These bound the work for each write: the files with locks, and the locks on one of them.
	mostCovering, mostRanges = 32, 256
)

type hold struct {
	protocol.Hold
	// description and descriptor are those of the call that took the lock. One that was found in /proc has neither.
	description uint64
	descriptor  int
	// listed says that /proc/locks has shown it. That leaves out the locks of some filesystems, such as FUSE.
	listed bool
	// heir keeps the lock when its holder closes the file or exits. survivesExec is set once it is the holder.
	heir         bpf.Heir
	survivesExec bool
}

// NewLocks returns a table without locks, which passes each hold that ends to onEnd.
func NewLocks(onEnd func(protocol.Hold)) *Locks {
	return &Locks{held: map[uint64][]*hold{}, onEnd: onEnd, doubted: map[string]time.Duration{}, closed: map[uint64]*hold{}}
}

func (l *Locks) all() []*hold { return slices.Concat(slices.Collect(maps.Values(l.held))...) }

// Held returns the locks that are held.
func (l *Locks) Held() (holds []protocol.Hold) {
	for _, h := range l.all() {
		holds = append(holds, h.Hold)
	}
	return holds
}

// cover returns the locks under which a write is made, if all earlier calls have been applied.
func (l *Locks) cover(at time.Duration) protocol.Cover {
	if len(l.held) > mostCovering || len(l.doubted) > mostCovering {
		return protocol.Cover{Many: true}
	}
	cover := protocol.Cover{Locks: map[string][]proc.Lock{}}
	for _, holds := range l.held {
		if len(holds) > mostRanges {
			return protocol.Cover{Many: true}
		}
		for _, h := range holds {
			cover.Held = distinct.Append(cover.Held, h.File)
			cover.Locks[h.File] = append(cover.Locks[h.File], h.Lock)
		}
	}
	for file, ended := range l.doubted {
		if at-ended < doubtLasts {
			cover.Doubtful = append(cover.Doubtful, file)
		}
	}
	slices.Sort(cover.Held)
	slices.Sort(cover.Doubtful)
	return cover
}

// lastDoubt returns when the latest of the holds ended that only may cover a write.
func (l *Locks) lastDoubt(cover protocol.Cover) (ended time.Duration) {
	for _, file := range cover.Doubtful {
		if !slices.Contains(cover.Held, file) {
			ended = max(ended, l.doubted[file])
		}
	}
	return ended
}

// doubt notes that a hold which has ended may go on unseen.
func (l *Locks) doubt(h *hold, at time.Duration) {
	if len(l.doubted) < mostItems {
		l.doubted[h.File] = at
	}
}

// ChangedBy returns the holds that a call may release or convert.
func (l *Locks) ChangedBy(call bpf.FileCall) (holds []protocol.Hold) {
	for _, h := range l.changedBy(call) {
		holds = append(holds, h.Hold)
	}
	return holds
}

func (l *Locks) changedBy(call bpf.FileCall) []*hold {
	return slices.DeleteFunc(l.reachedBy(call), func(h *hold) bool { return !h.changedBy(call) })
}

// reachedBy returns the holds on the files that a call may be on.
func (l *Locks) reachedBy(call bpf.FileCall) []*hold {
	if call.Operation == bpf.ClosingAll {
		return l.all()
	}
	return slices.Clone(l.held[call.Inode])
}

// changedBy follows fcntl(2) and flock(2): an fcntl lock belongs to its process and goes at any close of the
// file, and the others belong to an open file description.
func (h *hold) changedBy(call bpf.FileCall) bool {
	sameProcess := call.Process.PID == h.PID
	sameOwner := sameProcess
	if h.API != proc.Fcntl && h.description != 0 {
		sameOwner = call.Description == h.description
	}
	if call.Operation != bpf.ClosingAll && call.Device != h.Device {
		return false
	}
	switch call.Operation {
	case bpf.ClosingAll:
		return sameProcess && (!h.survivesExec || !strings.HasPrefix(call.Syscall, "execve"))
	case bpf.Closing:
		return sameProcess && sameOwner
	case bpf.Locking:
		asked := RequestOf(call)
		// Which description has a lock that was found in /proc is not known, so any unlock may be its own.
		sameOwner = sameOwner || h.API != proc.Fcntl && h.description == 0 && asked.Mode == ""
		alreadyHas := asked.Mode == h.Mode && len(asked.Without(h.Lock)) == 0 && h.Lost == 0
		return sameOwner && asked.API == h.API && !asked.Queries && asked.Overlaps(h.Lock) && !alreadyHas
	}
	return false
}

// Apply takes in a call that has returned. A hold starts when its call returns, and ends when the call that
// releases it starts.
func (l *Locks) Apply(call bpf.FileCall) {
	if call.Operation == bpf.Forking {
		l.applyFork(call)
		return
	} else if call.Operation != bpf.Locking {
		l.applyClose(call)
		return
	}
	asked := RequestOf(call)
	// A conversion that fails keeps the old lock, except with flock.
	if asked.Queries || call.Error != "" && asked.Mode != "" && asked.API != proc.Flock {
		return
	}
	for _, h := range l.changedBy(call) {
		l.release(h, call)
		for _, part := range h.Without(asked.Lock) {
			rest := *h
			rest.Lock, rest.Asked, rest.From, rest.Released, rest.Delivered = part, 0, call.Start, false, false
			l.add(&rest)
		}
	}
	taken := &hold{
		Hold: protocol.Hold{
			Process: protocol.Process(call.Process), File: call.File,
			Device: call.Device, Inode: call.Inode, Lock: asked.Lock, From: call.End(),
		},
		description: call.Description, descriptor: int(call.Arguments[0]),
	}
	if asked.Blocks {
		taken.Asked = call.Start
	}
	if asked.API != proc.Fcntl {
		taken.heir = call.Heir
	}
	if asked.Mode != "" && call.Error == "" && !slices.ContainsFunc(l.held[call.Inode], taken.isPartOf) {
		l.add(taken)
	}
}

// applyFork makes a child the heir of its parent's locks, since a daemon forks and its parent exits.
func (l *Locks) applyFork(call bpf.FileCall) {
	for _, h := range l.all() {
		if h.PID == call.Process.PID && h.API != proc.Fcntl && h.description != 0 && h.heir.PID == 0 {
			h.heir = call.Heir
		}
	}
}

// applyClose ends the holds that a call may close, or passes them to their heirs.
func (l *Locks) applyClose(call bpf.FileCall) {
	for _, h := range l.reachedBy(call) {
		if h.heir.PID == call.Process.PID && h.inherited().changedBy(call) {
			h.heir = bpf.Heir{}
		}
		switch {
		case !h.changedBy(call):
		case h.heir.PID != 0:
			*h = *h.inherited()
		default:
			l.release(h, call)
		}
	}
}

// inherited returns the hold as it is once its heir has it.
func (h *hold) inherited() *hold {
	passed := *h
	passed.Process, passed.survivesExec, passed.heir = protocol.Process(h.heir.Process), !h.heir.ClosesOnExec, bpf.Heir{}
	return &passed
}

func (h *hold) isPartOf(other *hold) bool {
	sameOwner := h.PID == other.PID
	if h.API != proc.Fcntl && other.description != 0 {
		sameOwner = h.description == other.description
	}
	return sameOwner && h.Device == other.Device && h.API == other.API && h.Mode == other.Mode &&
		h.Overlaps(other.Lock) && len(h.Without(other.Lock)) == 0
}

func (l *Locks) add(h *hold) {
	l.lastID++
	h.ID, h.Until = l.lastID, h.From
	l.held[h.Inode] = append(l.held[h.Inode], h)
}

func (l *Locks) release(h *hold, by bpf.FileCall) {
	h.Delivered = by.Operation != bpf.ClosingAll && by.Error == "" && by.Duration < slowCall
	// Another descriptor may keep a description's lock, and an exec keeps any.
	if by.Operation != bpf.Locking && (h.API != proc.Fcntl || by.Operation == bpf.ClosingAll && by.Syscall != "exit") {
		if l.doubt(h, by.Start); by.Operation == bpf.Closing && len(l.closed) < mostItems {
			l.closed[h.Inode] = h
		}
	}
	l.end(h, by.Start)
}

func (l *Locks) end(h *hold, at time.Duration) {
	h.Until, h.Released = at, true
	if l.held[h.Inode] = slices.DeleteFunc(l.held[h.Inode], func(other *hold) bool { return other == h }); len(l.held[h.Inode]) == 0 {
		delete(l.held, h.Inode)
	}
	l.onEnd(h.Hold)
}

// lose marks the locks on a file as taken away by the server.
func (l *Locks) lose(lost bpf.LostLock) {
	for _, h := range l.held[lost.Inode] {
		if h.Device == lost.Device && h.Lost == 0 && h.From < lost.At {
			h.Lost = lost.At
		}
	}
}

// confirm extends the holds to the time at which listed, the mount's part of /proc/locks, began to be read. It ends those that
// have gone in some way that was not traced. inProgress must have been read after listed, and all earlier calls applied.
func (l *Locks) confirm(at time.Duration, listed []proc.Entry, inProgress []bpf.FileCall, isOpen func(*hold) bool) {
	maps.DeleteFunc(l.doubted, func(_ string, ended time.Duration) bool { return at-ended > doubtLasts })
	maps.DeleteFunc(l.closed, func(_ uint64, h *hold) bool { return at-h.Until > doubtLasts })
	byInode := map[uint64][]proc.Entry{}
	for _, entry := range listed {
		byInode[entry.File.Inode] = append(byInode[entry.File.Inode], entry)
	}
	for _, h := range l.all() {
		isListed := slices.ContainsFunc(byInode[h.Inode], h.is)
		changing := slices.IndexFunc(inProgress, func(call bpf.FileCall) bool { return call.Inode == h.Inode && h.changedBy(call) })
		switch {
		case h.From > at:
		case changing >= 0: // the server may have freed it already
			h.Until = max(h.Until, min(at, inProgress[changing].Start))
		case isListed || !h.listed && isOpen(h):
			h.Until, h.listed = at, isListed
		default:
			l.doubt(h, at)
			l.end(h, h.Until)
		}
	}
}

// is allows for the kernel's merging of neighbouring ranges.
func (h *hold) is(entry proc.Entry) bool {
	return entry.File.Device == h.Device && entry.API == h.API && entry.Mode == h.Mode &&
		entry.Overlaps(h.Lock) && (h.API != proc.Fcntl || entry.PID == h.PID)
}

func (l *Locks) knows(entry proc.Entry) bool {
	return slices.ContainsFunc(l.held[entry.File.Inode], func(h *hold) bool { return h.is(entry) })
}
