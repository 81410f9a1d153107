package results

import "time"

// FaultKind is a failure that a run rehearses.
type FaultKind string

// The faults.
const (
	Partition   FaultKind = "partition"
	HostCrash   FaultKind = "host-crash"
	ServerCrash FaultKind = "server-crash"

	Freeze         FaultKind = "freeze"
	Flap           FaultKind = "flap"
	Loss           FaultKind = "loss"
	LongPartition  FaultKind = "long-partition"
	RollingRestart FaultKind = "rolling-restart"
)

// Fault is the record of one rehearsal. What it proved is in the run's probes.
type Fault struct {
	Kind    FaultKind `json:"kind"`
	Holder  string    `json:"holder"`
	Standby string    `json:"standby"`
	// Method is "nftables", "hook" or "guided".
	Method string `json:"method"`
	// Fence is the command of the fence hook, if there was one, with a mask for whatever could be a secret.
	Fence string `json:"fence,omitempty"`
	// FreedLocks says that the hook free-locks followed it, before the takeover.
	FreedLocks bool `json:"freed_locks,omitempty"`
	// Note says what the evidence cannot show, or how to bring the old holder back.
	Note     string  `json:"note,omitempty"`
	Timeline []Event `json:"timeline"`
	Overlap  Overlap `json:"overlap,omitzero"`
	// Histories has one for each time that the fault was made. Older run files have none.
	Histories []History `json:"histories,omitempty"`
}

// Unmade is a fault that was not allowed, not possible or no longer needed.
type Unmade struct {
	Kind   FaultKind `json:"kind"`
	Reason string    `json:"reason"`
}

// Event is a moment of a rehearsal, in the order in which the coordinator learned of it.
type Event struct {
	// At is the time since the fault or the watch began, on the coordinator's monotonic clock. It may be negative.
	At   time.Duration `json:"at_ns"`
	Kind EventKind     `json:"kind"`
	Host string        `json:"host,omitempty"`
	// PID and File are set in a watch, where the event has them.
	PID  int    `json:"pid,omitempty"`
	File string `json:"file,omitempty"`
	Text string `json:"text"`
}

// EventKind classifies an Event.
type EventKind string

// The kinds of event.
const (
	EventFault     EventKind = "fault"      // the cut or the crash
	EventLastWrite EventKind = "last-write" // the holder's last write to be acknowledged before it
	EventTakeover  EventKind = "takeover"
	EventFence     EventKind = "fence"      // a hook fenced the holder, or it stopped itself
	EventHeal      EventKind = "heal"       // the heal or the restore
	EventResumed   EventKind = "resumed"    // the holder reached the storage again
	EventLateWrite EventKind = "late-write" // the old holder wrote after the takeover
	EventNoticed   EventKind = "noticed"    // the old holder could know of its loss
	EventCall      EventKind = "call"       // a call before a violation
	EventViolation EventKind = "violation"
	EventNote      EventKind = "note"

	EventLock     EventKind = "lock"
	EventUnlock   EventKind = "unlock"
	EventWait     EventKind = "wait"
	EventWrite    EventKind = "write"
	EventLostLock EventKind = "lost-lock"
	EventStall    EventKind = "stall"
	EventError    EventKind = "error"
	EventGap      EventKind = "gap"
)

// Overlap is the span, on the timeline's clock, in which two hosts wrote to the store.
type Overlap struct {
	From   time.Duration `json:"from_ns"`
	To     time.Duration `json:"to_ns"`
	Writes int64         `json:"writes"` // the old holder's, acknowledged or landed after the takeover
}
