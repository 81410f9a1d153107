// Package activity follows what a host's processes do to the files of one store: which locks they hold, where they
// write, and which of their calls fail or wait. It never waits long for the mount, so it answers while that hangs.
package activity

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/tracing"
	"locktrial/internal/protocol"
)

const operations = bpf.Locking | bpf.Closing | bpf.ClosingAll | bpf.Writing | bpf.Resizing | bpf.Syncing |
	bpf.Opening | bpf.Mapping | bpf.Truncating | bpf.Renaming | bpf.Unlinking | bpf.RemovingDirectory |
	bpf.Linking | bpf.Symlinking | bpf.MakingDirectory

// Session watches one store. It is safe for concurrent use.
type Session struct {
	mount  *mountinfo.Info
	unseen []string
	// seesIOUring says that the kernel shows the writes of io_uring.
	seesIOUring bool

	mu     sync.Mutex
	tracer *bpf.Tracer // nil once it is closed
	failed error
	locks  *Locks
	tally  tally
	files  *Files
	users  map[int]*user
	// programs is by name, since a second instance is another process.
	programs map[string]*program
	// At the last report, the tracer had lost so many events, and this was the time and the newest hold.
	lost       uint64
	reported   time.Duration
	reportedID uint64
	// unexplained has the entries of /proc/locks that no hold accounted for at the last report. True marks those that
	// were looked for, and are outside the store. It is nil before the first report.
	unexplained map[proc.Entry]bool
}

// Start begins to watch. The first report has the locks that are held already.
func Start(mount *mountinfo.Info, store protocol.Store) (*Session, error) {
	if store.Magic == 0 {
		return nil, fmt.Errorf("statfs of %s failed, so the other mounts of its share cannot be followed", store.Path)
	}
	files, options := NewFiles(mount, store, operations)
	attached, err := tracing.Attach(mount, options, "add --sudo, or log in as root")
	if err != nil {
		return nil, err
	}
	s := &Session{mount: mount, files: files, tracer: attached.Tracer, seesIOUring: attached.NoIOUring == nil}
	s.users, s.programs = map[int]*user{}, map[string]*program{}
	s.locks = NewLocks(s.tally.addHold)
	if attached.NoIOUring != nil {
		s.unseen = append(s.unseen, attached.NoIOUring.Error())
	}
	if attached.NoLostLocks != nil {
		s.unseen = append(s.unseen, "locks that the server takes away: "+attached.NoLostLocks.Error())
	}
	if proc.Confined() {
		s.unseen = append(s.unseen, "processes outside the container")
	}
	s.keepDraining()
	return s, nil
}

func (s *Session) keepDraining() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed == nil {
		s.failed = s.tracer.Drain(s.record)
		time.AfterFunc(bpf.DrainInterval, s.keepDraining)
	}
}

func (s *Session) record(event bpf.Event) {
	switch event := event.(type) {
	case bpf.LostLock:
		s.locks.lose(event)
	case bpf.FileCall:
		if s.files.LocksOutside(event) {
			s.noteLockOutside(event)
		} else if s.files.OnOtherProtocol(event) {
			s.programNamed(event.Process.Name).usesOtherProtocol = true
		}
		if !s.isInStore(&event) {
			return
		}
		if event.Process.PID != 0 { // or it is in another pid namespace
			s.locks.Apply(event)
			s.tally.addCall(event, s.locks)
			s.noteUnseen(event)
		} else if event.File != "" {
			s.tally.lost++
		}
	}
}

// isInStore reports whether a call may bear on the store. It gives a call by path its File.
func (s *Session) isInStore(call *bpf.FileCall) bool {
	if call.Operation == bpf.ClosingAll || call.Operation == bpf.Forking || call.Operation == bpf.NamingInRing {
		return true
	}
	inside, gap := s.files.Place(call)
	if gap != "" {
		s.tally.gap("%s", gap)
	}
	return inside && (call.Path == "" || call.File != ".")
}

// Watches reports whether a locked file is one of the store's.
func (s *Session) Watches(file proc.File) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.locks.held[file.Inode], func(h *hold) bool { return h.Device == file.Device })
}

// Report returns what has happened since the last one.
func (s *Session) Report() (protocol.Activity, error) {
	asked := bpf.Now()
	mounts, err := proc.Mounts()
	if err != nil {
		return protocol.Activity{}, err
	}
	listed, err := s.listedLocks(mounts)
	if err != nil {
		return protocol.Activity{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed != nil {
		return protocol.Activity{}, s.failed
	}
	// Descriptors are looked at before the last drain, so that a close which /proc has shown is in the trace too.
	earlyErr := s.tracer.Drain(s.record)
	wasOpen := s.locks.lookAtDescriptors()
	inProgress, progressErr := s.tracer.FileCallsInProgress()
	drainErr := s.tracer.Drain(s.record)
	lost, lostErr := s.tracer.Lost()
	if err := errors.Join(earlyErr, progressErr, drainErr, lostErr); err != nil {
		return protocol.Activity{}, fmt.Errorf("reading the trace: %w", err)
	}
	if lost > s.lost {
		s.doubtHolds()
	}
	inProgress = slices.DeleteFunc(inProgress, func(call bpf.FileCall) bool { return !s.isInStore(&call) })
	if s.reported == 0 {
		s.findEarlierUses(asked)
	}
	s.files.Forget()
	for _, gap := range s.files.Covered(mounts) {
		s.tally.gap("%s", gap)
	}
	s.locks.confirm(asked, listed, inProgress, wasOpen)
	s.findUntracedHolds(asked, listed)
	s.judgePrograms()
	s.reported, s.reportedID = asked, s.locks.lastID
	report := s.tally.take(s.locks.Held(), inProgress)
	report.Lost, s.lost = report.Lost+lost-s.lost, lost
	report.Asked, report.Answered, report.Unseen = asked, bpf.Now(), s.unseen
	return report, nil
}

// listedLocks returns the locks that /proc/locks shows as held, but those on mounts that cannot be the share's.
func (s *Session) listedLocks(mounts []*mountinfo.Info) ([]proc.Entry, error) {
	device := proc.DeviceOf(s.mount)
	if now := proc.MountByID(mounts, s.mount.ID); now == nil || proc.DeviceOf(now) != device {
		return nil, fmt.Errorf("%s was unmounted", s.mount.Mountpoint)
	}
	// A device that is not among these mounts may be a container's.
	foreign := map[uint64]bool{}
	for _, mount := range mounts {
		foreign[proc.DeviceOf(mount)] = !s.files.share.hasTypeOf(mount)
	}
	listed, err := proc.Locks()
	return slices.DeleteFunc(listed, func(entry proc.Entry) bool {
		return entry.Waiting || foreign[entry.File.Device]
	}), err
}

// doubtHolds ends every hold at the last report, since its release may be among the events that were lost.
func (s *Session) doubtHolds() {
	for _, h := range s.locks.all() {
		s.locks.doubt(h, bpf.Now())
		s.locks.end(h, h.Until)
	}
	// A write that seems to have had no lock may have had one whose call was lost.
	for key, writes := range s.tally.writes {
		writes.Cover = protocol.Cover{Many: true}
		s.tally.writes[key] = writes
	}
	s.tally.holds = slices.DeleteFunc(s.tally.holds, func(h protocol.Hold) bool { return h.ID > s.reportedID })
	for i := range s.tally.holds {
		s.tally.holds[i].Until = min(s.tally.holds[i].Until, s.reported)
	}
}
