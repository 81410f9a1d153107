package watch

import (
	"maps"
	"math"
	"slices"
	"time"

	"locktrial/internal/protocol"
	"locktrial/results"
)

const (
	// stallAfter is how long a host's storage may be silent before the host counts as cut off from it.
	stallAfter = 3 * time.Second
	// recovery is how long after a stall an NFSv4 client may take to find that it has lost a lock.
	recovery = 5 * time.Second
	// writeBack is how long data may stay in the page cache: vm.dirty_expire_centisecs, and one period of the flusher.
	writeBack = 35 * time.Second
	forever   = time.Duration(math.MaxInt64 / 2)
	// keptStalls is more than can begin while a hold is still compared with others.
	keptStalls = 8
)

// host is what is known of one host through all its connections.
type host struct {
	results.Watched
	// lockFiles has the files that it has locked, or asked to.
	lockFiles map[string]bool
	// removes says that it has removed or renamed a file, as a program does that locks by making one.
	removes bool
	// excluded says that it has kept another host out, or been kept out by one.
	excluded bool
	// unexplained has the files whose lock it did not get at its last try, though no holder was seen.
	unexplained map[string]bool
}

func (h *host) noteLockFile(file string) {
	if len(h.lockFiles) < mostWrites {
		h.lockFiles[file] = true
	}
}

// session is what is known of one host through one connection. Its times are on the watch's clock.
type session struct {
	*host
	clock clock
	// reported is the time up to which its reports are complete, and answered is when its storage last answered.
	reported, answered time.Duration
	stalls             []span
	// stallShown says that the timeline has the stall that is going on.
	stallShown bool
	gone       bool
	held       map[uint64]*hold
	// unsynced says when files were last written, if that may not have reached the storage. atRisk has those that
	// were so when the host came back from a takeover.
	unsynced map[string]time.Duration
	atRisk   []string
}

type span struct{ from, to time.Duration }

// stallAt returns the stall that includes a time, if it is known by now.
func (s *session) stallAt(at, now time.Duration) (span, bool) {
	if now-s.answered > stallAfter && at >= s.answered {
		return span{s.answered, forever}, true
	}
	for _, stall := range s.stalls {
		if stall.from <= at && at <= stall.to {
			return stall, true
		}
	}
	return span{}, false
}

// inTouch narrows a span to the part in which the host's storage is known to have answered.
func (s *session) inTouch(during span) span {
	for _, stall := range s.stalls {
		if stall.from <= during.from && during.from < stall.to+recovery {
			during.from = stall.to + recovery
		}
	}
	during.to = min(during.to, s.answered)
	return during
}

func (s *session) noteUnsynced(changes map[string]bool, now time.Duration) {
	for file, unsynced := range changes {
		if s.unsynced[file] = now; !unsynced {
			delete(s.unsynced, file)
			s.atRisk = slices.DeleteFunc(s.atRisk, func(other string) bool { return other == file })
		}
	}
	maps.DeleteFunc(s.unsynced, func(_ string, written time.Duration) bool { return written < s.answered-writeBack })
}

// hold is a time during which a process had a lock.
type hold struct {
	protocol.Hold
	on *session
	// certain is a span of the watch's clock that the hold includes, whatever the offset. A brief hold's ends before it starts.
	certain span
	// valid is where certain ends, or earlier if the server took the lock away.
	valid time.Duration
	// takenOver says that another host has got the lock without its being released to it.
	takenOver bool
	// evicted says that the storage has shut its host out, which ends the lock.
	evicted bool
	// renamed says that its own process has given the file another name.
	renamed bool
	// onOldFile says that another file of its name had been locked when it began, and its own before that.
	onOldFile bool
	// doubled is when another file of its name was locked too, since one had replaced the other. Its keys are the
	// starts of the older holds.
	doubled map[time.Duration]span
}

func (h *hold) isLost() bool { return h.Lost != 0 || h.evicted }

func (h *hold) process() results.Process { return h.on.process(h.Process) }

func (s *session) process(p protocol.Process) results.Process {
	return results.Process{Host: s.Host, PID: p.PID, Command: p.Name}
}

// writes are one process's writes to one file in one report.
type writes struct {
	protocol.Writes
	on *session
	// first and last are the earliest that those can have returned, on the watch's clock.
	first, last time.Duration
	// slack is how much later that can have been.
	slack time.Duration
	// counted says that a takeover's alarm has them, and judged that they have been held against the locks.
	counted, judged bool
	// despite is a lock that another host held while these were made without one.
	despite *hold
	// locks are those that they were made under. doubled has the keys of those holds' doubled that they fell in.
	locks   map[fileLock]bool
	doubled []time.Duration
}
