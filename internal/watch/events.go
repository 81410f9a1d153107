package watch

import (
	"cmp"
	"fmt"
	"time"

	"locktrial/internal/protocol"
	"locktrial/internal/ui"
	"locktrial/results"
)

// processEvent is something that a process did, with what the timeline needs to count its like.
type processEvent struct {
	results.Event
	command, noun string
	count         int64
	allowed       int
}

func eventOf(kind results.EventKind, at time.Duration, who protocol.Process, file, did string) processEvent {
	event := results.Event{At: at, Kind: kind, PID: who.PID, File: file, Text: fmt.Sprintf("%s (pid %d) %s", who.Name, who.PID, did)}
	return processEvent{Event: event, command: who.Name, count: 1, allowed: 1}
}

// counting says how many things the event stands for, and what they are called.
func (e processEvent) counting(count int64, noun string) processEvent {
	e.count, e.noun = count, noun
	return e
}

// eventsOfHold returns what has happened to a hold since its state before, which is empty for a new one.
func eventsOfHold(h *hold, before protocol.Hold) (events []processEvent) {
	add := func(kind results.EventKind, at time.Duration, did, noun string) {
		event := eventOf(kind, at, h.Process, h.File, fmt.Sprintf("%s %s (%s)", did, h.File, h.Describe())).counting(1, noun)
		event.allowed = likeLocks
		events = append(events, event)
	}
	if before.ID == 0 && h.Earlier {
		add(results.EventLock, h.certain.from, "holds", "lock")
	} else if before.ID == 0 {
		add(results.EventLock, h.certain.from, "locked", "lock")
	}
	if h.Lost != 0 && before.Lost == 0 {
		add(results.EventLostLock, h.valid, "was not told that the server took away its lock on", "lost lock")
	}
	if h.Released {
		add(results.EventUnlock, max(h.certain.from, h.certain.to), "released", "release")
	}
	return events
}

// verbs says what each change does to a file.
var verbs = map[protocol.Change]string{
	protocol.Wrote: "wrote to", protocol.Flushed: "wrote to",
	protocol.Emptied: "emptied", protocol.Created: "created", protocol.Removed: "removed or renamed",
}

func eventOfWrites(w *writes) processEvent {
	noun := map[protocol.Change]string{
		protocol.Emptied: "truncation", protocol.Created: "creation", protocol.Removed: "removal",
	}
	event := eventOf(results.EventWrite, w.first, w.Process, w.File, verbs[w.Change]+" "+w.File)
	return event.counting(w.Count, cmp.Or(noun[w.Change], "write"))
}

func eventOfCall(call protocol.Call, began time.Duration) processEvent {
	event := func(kind results.EventKind, noun, format string, details ...any) processEvent {
		return eventOf(kind, began, call.Process, call.File, fmt.Sprintf(format, details...)).counting(call.Count, noun)
	}
	// A wait that was found in /proc has neither a mode nor a Syscall.
	// Each report repeats a call that is still blocked, so those are not counted.
	switch wantsLock := call.Lock.Mode != "" || call.Lock.API != "" && call.Syscall == ""; {
	case wantsLock && call.StillBlocked:
		return event(results.EventWait, "wait", "waits for %s (%s)", call.File, call.Lock.Describe()).counting(0, "wait")
	case wantsLock && (call.Error == "EAGAIN" || call.Error == "EACCES"):
		return event(results.EventWait, "refusal", "was refused %s (%s)", call.File, call.Lock.Describe())
	case wantsLock && (call.Error == "" || call.Error == "ERESTARTSYS" || call.Error == "EINTR"):
		return event(results.EventWait, "ended wait", "waited %s for %s (%s)", ui.Duration(call.Took), call.File, call.Lock.Describe())
	case call.StillBlocked:
		return event(results.EventStall, "stall", "is stuck in %s on %s", call.Syscall, call.File).counting(0, "stall")
	case call.Error != "":
		return event(results.EventError, call.Error+" error", "got %s from %s on %s", call.Error, call.Syscall, call.File)
	}
	return event(results.EventStall, "slow call", "took %s for %s on %s", ui.Duration(call.Took), call.Syscall, call.File)
}
