package results

import "time"

// Soak sums up a run that repeated its races and faults for a long time. The run's probes have the worst of all cycles.
type Soak struct {
	// Planned is the --duration, and Interval the mean time between faults. With the seed they repeat the schedule.
	Planned  time.Duration `json:"planned_ns"`
	Interval time.Duration `json:"interval_ns"`
	Seed     uint64        `json:"seed"`
	Cycles   int           `json:"cycles"`
	Faults   []SoakedFault `json:"faults,omitempty"`
	// Violations has the first few of each probe. Failures counts them all, by probe id.
	Violations []Violation    `json:"violations,omitempty"`
	Failures   map[string]int `json:"failures,omitempty"`
}

// SoakedFault sums up the rehearsals of one kind.
type SoakedFault struct {
	Kind  FaultKind `json:"kind"`
	Count int       `json:"count"`
	// Takeover has a sample for each rehearsal in which the standby got every lock: the time until it had the last.
	Takeover Latency `json:"takeover,omitzero"`
	Stall    Latency `json:"stall,omitzero"`
}

// Violation is one failure in a soak, with the events around it.
type Violation struct {
	Cycle int `json:"cycle"`
	// At is when its cycle ended, since the soak began.
	At time.Duration `json:"at_ns"`
	// ID is the first of the probes that failed together.
	ID       string  `json:"id"`
	Summary  string  `json:"summary"`
	Timeline []Event `json:"timeline"`
	Overlap  Overlap `json:"overlap,omitzero"`
}
