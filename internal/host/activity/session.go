// Package activity follows what a host's processes do to the files of one store: which locks they hold, where they
// write, and which of their calls fail or wait. It never touches the mount, so it answers while that hangs.
package activity

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/holders"
	"locktrial/internal/host/tracing"
	"locktrial/internal/protocol"
)

const operations = bpf.Locking | bpf.Closing | bpf.ClosingAll | bpf.Writing | bpf.Resizing | bpf.Syncing

// Session watches one store. It is safe for concurrent use.
type Session struct {
	mount  *mountinfo.Info
	store  protocol.Store
	unseen []string

	mu     sync.Mutex
	tracer *bpf.Tracer // nil once it is closed
	failed error
	locks  *Locks
	tally  tally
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
	files, err := tracing.Attach(mount, bpf.Options{Operations: operations, Directory: store.Inode}, "add --sudo, or log in as root")
	if err != nil {
		return nil, err
	}
	s := &Session{mount: mount, store: store, tracer: files.Tracer}
	s.locks = NewLocks(s.tally.addHold)
	if files.NoIOUring != nil {
		s.unseen = append(s.unseen, files.NoIOUring.Error())
	}
	if files.NoLostLocks != nil {
		s.unseen = append(s.unseen, "locks that the server takes away: "+files.NoLostLocks.Error())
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
		if event.Process.PID != 0 { // or it is in another pid namespace
			s.locks.Apply(event)
			s.tally.addCall(event)
		} else if event.File != "" {
			s.tally.lost++
		}
	}
}

// Watches reports whether a locked file is one of the store's.
func (s *Session) Watches(file proc.File) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return file.Device == proc.DeviceOf(s.mount) && len(s.locks.held[file.Inode]) > 0
}

// Report returns what has happened since the last one.
func (s *Session) Report() (protocol.Activity, error) {
	asked := bpf.Now()
	listed, err := s.listedLocks()
	if err != nil {
		return protocol.Activity{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed != nil {
		return protocol.Activity{}, s.failed
	}
	inProgress, progressErr := s.tracer.FileCallsInProgress()
	drainErr := s.tracer.Drain(s.record)
	lost, lostErr := s.tracer.Lost()
	if err := errors.Join(progressErr, drainErr, lostErr); err != nil {
		return protocol.Activity{}, fmt.Errorf("reading the trace: %w", err)
	}
	if lost > s.lost {
		s.doubtHolds()
	}
	s.locks.confirm(asked, listed, inProgress, isOpen)
	s.findUntracedHolds(asked, listed)
	s.reported, s.reportedID = asked, s.locks.lastID
	report := s.tally.take(s.locks.Held(), inProgress)
	report.Lost, s.lost = report.Lost+lost-s.lost, lost
	report.Asked, report.Answered, report.Unseen = asked, bpf.Now(), s.unseen
	return report, nil
}

// listedLocks returns the locks that /proc/locks shows as held on the mount.
func (s *Session) listedLocks() ([]proc.Entry, error) {
	mounts, err := proc.Mounts()
	if err != nil {
		return nil, err
	}
	device := proc.DeviceOf(s.mount)
	if now := proc.MountByID(mounts, s.mount.ID); now == nil || proc.DeviceOf(now) != device {
		return nil, fmt.Errorf("%s was unmounted", s.mount.Mountpoint)
	}
	listed, err := proc.Locks()
	return slices.DeleteFunc(listed, func(entry proc.Entry) bool { return entry.Waiting || entry.File.Device != device }), err
}

// doubtHolds ends every hold at the last report, since its release may be among the events that were lost.
func (s *Session) doubtHolds() {
	for _, h := range s.locks.all() {
		s.locks.end(h, h.Until)
	}
	s.tally.holds = slices.DeleteFunc(s.tally.holds, func(h protocol.Hold) bool { return h.ID > s.reportedID })
	for i := range s.tally.holds {
		s.tally.holds[i].Until = min(s.tally.holds[i].Until, s.reported)
	}
}

// isOpen reports whether the descriptor through which a lock was taken still leads to its file.
func isOpen(h *hold) bool {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", h.PID, h.descriptor)) // if it is closed, there is no path
	return filepath.Base(strings.TrimSuffix(path, " (deleted)")) == filepath.Base(h.File)
}

// findUntracedHolds adds the locks whose calls were not seen: they began before the watch, or the lock has passed to
// another process. A lock may be listed a moment before its call returns, or after its release, so it must be listed twice.
func (s *Session) findUntracedHolds(asked time.Duration, listed []proc.Entry) {
	before := s.unexplained
	s.unexplained = map[proc.Entry]bool{}
	var wanted []proc.Entry
	for _, entry := range slices.DeleteFunc(listed, s.locks.knows) {
		outside, listedBefore := before[entry]
		if s.unexplained[entry] = outside; !outside && (listedBefore || before == nil) {
			wanted = append(wanted, entry)
		}
	}
	if len(wanted) == 0 {
		return
	}
	// Reading /proc waits for any process that is stuck in exec.
	found, err := proc.WithTimeout(context.Background(), 2*time.Second, func() (map[proc.Entry]holders.Holder, error) {
		return holders.Under(s.mount, s.store.Path)
	})
	if err != nil {
		s.tally.lost++
	}
	for _, entry := range wanted {
		holder, inside := found[entry]
		if s.unexplained[entry] = !inside; inside && !s.locks.knows(entry) {
			h := &hold{listed: true, Hold: protocol.Hold{
				Process: protocol.Process{PID: holder.PID, Name: holder.Name}, File: holder.File, Inode: entry.File.Inode,
				Lock: entry.Lock, From: bpf.Now(), Earlier: true,
			}}
			s.locks.add(h)
			h.Until = asked // it was held at some moment between the two, until the next report confirms it
		}
	}
}
