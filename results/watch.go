package results

import (
	"fmt"
	"strings"
	"time"
)

// Watch records what the users' own programs did in a store. Its times count from the run's start, and its files
// are relative to the store.
type Watch struct {
	Alarms []Alarm `json:"alarms,omitempty"`
	// Gaps are the reasons why an alarm may have been missed. With any, the watch cannot say that there was none.
	Gaps []string `json:"gaps,omitempty"`
	// Unseen says what no watch on these hosts can show.
	Unseen   []string  `json:"unseen,omitempty"`
	Failover *Failover `json:"failover,omitempty"`
	Hosts    []Watched `json:"hosts"`
	Timeline []Event   `json:"timeline,omitempty"`
	// Omitted counts the events that a long watch has dropped from the timeline.
	Omitted int64 `json:"omitted,omitempty"`
}

// Watched sums up what one host did.
type Watched struct {
	Host   string `json:"host"`
	Locks  int64  `json:"locks"`
	Writes int64  `json:"writes"`
	// ClockBound is the widest range within which the offset of its clock was known.
	ClockBound time.Duration `json:"clock_bound_ns"`
}

// AlarmKind is something that must not happen.
type AlarmKind string

// The alarms.
const (
	AlarmTwoHolders    AlarmKind = "two-holders"
	AlarmTwoWriters    AlarmKind = "two-writers"
	AlarmUnlockedWrite AlarmKind = "unlocked-write"
	AlarmNoTakeover    AlarmKind = "no-takeover"
)

// Alarm is raised once for one lock file and one pair of hosts, and grows if it happens again.
type Alarm struct {
	Kind AlarmKind     `json:"kind"`
	From time.Duration `json:"from_ns"`
	To   time.Duration `json:"to_ns"`
	// File is the lock file, and Old had its lock first. For an unlocked write, New wrote to File without a lock, and
	// Old wrote to it too.
	File string  `json:"file"`
	Old  Process `json:"old"`
	New  Process `json:"new"`
	// Writes is the least number that the old holder's host made after the takeover, and Written has the first of their files.
	Writes  int64    `json:"writes,omitempty"`
	Written []string `json:"written,omitempty"`
}

// Headline is the kind as a report's first word, such as "TWO HOLDERS".
func (k AlarmKind) Headline() string { return strings.ToUpper(strings.ReplaceAll(string(k), "-", " ")) }

// Summary says what happened, without its times.
func (a Alarm) Summary() string {
	switch a.Kind {
	case AlarmTwoHolders:
		return fmt.Sprintf("%s and %s both held the lock on %s", a.Old, a.New, a.File)
	case AlarmTwoWriters:
		return fmt.Sprintf("%s lost the lock on %s to %s, and %s went on writing, to %s", a.Old, a.File, a.New, a.Old.Host, strings.Join(a.Written, ", "))
	case AlarmUnlockedWrite:
		return fmt.Sprintf("%s wrote to %s without a lock, and %s wrote to it too", a.New, a.File, a.Old)
	case AlarmNoTakeover:
		return fmt.Sprintf("%s did not get the lock on %s after %s was lost", a.New, a.File, a.Old)
	}
	return fmt.Sprintf("%s and %s, on %s", a.Old, a.New, a.File)
}

// Process is a process on one of the run's hosts.
type Process struct {
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Command string `json:"command"`
}

func (p Process) String() string { return fmt.Sprintf("%s (pid %d) on %s", p.Command, p.PID, p.Host) }

// Failover is a fault that was made on the holder of a watched lock.
type Failover struct {
	Kind   FaultKind `json:"kind"`
	Method string    `json:"method"`
	File   string    `json:"file"`
	Holder Process   `json:"holder"`
	// Standby is the process that took over, or else the one that waited.
	Standby Process       `json:"standby"`
	At      time.Duration `json:"at_ns"`
	// Takeover is how long the standby took. It is absent if it did not take over.
	Takeover time.Duration `json:"takeover_ns,omitempty"`
	// Fence says how the old master was fenced in time, if a hook did that or its host stopped.
	Fence string `json:"fence,omitempty"`
}
