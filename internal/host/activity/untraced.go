package activity

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/bpf"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/holders"
	"locktrial/internal/protocol"
	"locktrial/internal/protocol/inspection"
)

// This file finds in /proc what no traced call has shown.

// longestScan bounds a reading of /proc, which waits for any process that is stuck in exec.
const longestScan = 2 * time.Second

// isOpen reports whether the descriptor through which a lock was taken still leads to its file.
func isOpen(h *hold) bool {
	// The number stays when the file is renamed. Linux gives it since 5.14.
	if inode := proc.Field(proc.Text(fmt.Sprintf("/proc/%d/fdinfo/%d", h.PID, h.descriptor)), "ino"); inode != "" {
		return inode == strconv.FormatUint(h.Inode, 10)
	}
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", h.PID, h.descriptor)) // if it is closed, there is no path
	return filepath.Base(strings.TrimSuffix(path, " (deleted)")) == filepath.Base(h.File)
}

// lookAtDescriptors returns isOpen as it is now, for the holds that /proc/locks has not shown. One that has since
// passed to another process, or is new, is looked at when it is asked for.
func (l *Locks) lookAtDescriptors() (wasOpen func(*hold) bool) {
	type holder struct {
		id  uint64
		pid int
	}
	seen := map[holder]bool{}
	for _, h := range l.all() {
		if !h.listed {
			seen[holder{h.ID, h.PID}] = isOpen(h)
		}
	}
	return func(h *hold) bool {
		if open, known := seen[holder{h.ID, h.PID}]; known {
			return open
		}
		return isOpen(h)
	}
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
	found, err := proc.WithTimeout(context.Background(), longestScan, func() (map[proc.Entry]holders.Holder, error) {
		return holders.Holding(s.files.share.nameOf)
	})
	if err != nil {
		s.tally.lost++
	}
	for _, entry := range wanted {
		holder, inside := found[entry]
		if h := s.locks.closed[entry.File.Inode]; !inside && h != nil && h.is(entry) && entry.PID == h.PID {
			s.tally.gap("the lock of %s on %s has outlived its descriptors, as through a mapping, so its end is not seen", h.Name, h.File)
		}
		if s.unexplained[entry] = !inside; inside && !s.locks.knows(entry) {
			h := &hold{listed: true, Hold: protocol.Hold{
				Process: protocol.Process{PID: holder.PID, Name: holder.Name}, File: holder.File,
				Device: entry.File.Device, Inode: entry.File.Inode, Lock: entry.Lock, From: bpf.Now(), Earlier: true,
			}}
			if inspection.SillyRenamed(holder.File) {
				s.tally.gap("%s holds a lock on a deleted file, whose name is not known: %s", holder.Name, holder.File)
			}
			s.locks.add(h)
			h.Until = asked // it was held at some moment between the two, until the next report confirms it
		}
	}
}

// findEarlierUses looks, once, for what began before the watch and holds no lock: waits for one, and mappings.
func (s *Session) findEarlierUses(asked time.Duration) {
	type uses struct{ waiting, mapping []holders.Holder }
	found, err := proc.WithTimeout(context.Background(), longestScan, func() (uses, error) {
		return uses{holders.Waiting(s.files.share.nameOf), holders.Mapping(s.files.share.nameOf)}, nil
	})
	if err != nil {
		s.tally.lost++
	}
	for _, waiter := range found.waiting {
		keep(&s.tally, &s.tally.calls, callKey{pid: waiter.PID, file: waiter.File}, protocol.Call{
			Process: protocol.Process{PID: waiter.PID, Name: waiter.Name}, File: waiter.File,
			Lock: proc.Lock{API: waiter.API}, Began: asked, StillBlocked: true,
		})
	}
	for _, mapper := range found.mapping {
		s.tally.gap(mappedGap, mapper.Name, mapper.File)
	}
}
