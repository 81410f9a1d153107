package results

import "time"

// History is what the hosts did while a fault was made and undone once. The fault's probes are
// judged from it alone.
type History struct {
	// Name tells apart the histories of a rehearsal that makes its fault more than once.
	Name HistoryName `json:"name,omitempty"`
	// Timeout is how long the rehearsal waited for a takeover, and Lease the holder's NFSv4 lease.
	Timeout time.Duration `json:"timeout_ns"`
	Lease   time.Duration `json:"lease_ns,omitempty"`
	// Length is how long the fault was meant to last, if that was fixed beforehand.
	Length time.Duration `json:"length_ns,omitempty"`
	// MinStall is the shortest pause in the holder's writes that its usual speed cannot explain.
	MinStall time.Duration `json:"min_stall_ns,omitempty"`
	// MinTakeover is the least time that the storage needs to notice a dead host.
	MinTakeover time.Duration `json:"min_takeover_ns,omitempty"`
	Operations  []Operation   `json:"operations"`
	// Stopped says why the history ends early, as when the fault could not be shown to be in effect.
	Stopped string `json:"stopped,omitempty"`
}

// HistoryName names one history of a rehearsal.
type HistoryName string

// Operation is something that a host did, or that was done to it.
type Operation struct {
	Action  Action  `json:"action"`
	Subject Subject `json:"subject,omitempty"`
	// Record is the number of the journal record that was written or read.
	Record int `json:"record,omitempty"`
	// Began and Ended are on the timeline's clock, and Took on the host's own, which a stall of the
	// control channel does not affect.
	Began   time.Duration `json:"began_ns"`
	Ended   time.Duration `json:"ended_ns"`
	Took    time.Duration `json:"took_ns,omitempty"`
	Outcome Outcome       `json:"outcome"`
	// Steps are its calls, up to the first that failed. A record that was written or read well has none.
	Steps []Step `json:"steps,omitempty"`
}

// Action says what an operation was for, such as "write-record".
type Action string

// Subject is the lock file or the journal that an operation worked on.
type Subject string

// Outcome is how an operation ended.
type Outcome string

// The outcomes.
const (
	OutcomeOK          Outcome = "ok"
	OutcomeRefused     Outcome = "refused"     // another process holds the lock
	OutcomeFailed      Outcome = "failed"      // the storage gave an error
	OutcomeWrongData   Outcome = "wrong-data"  // a read did not return the record
	OutcomeSetUp       Outcome = "set-up"      // an error of the set-up, such as a full disk
	OutcomeUnreachable Outcome = "unreachable" // the server did not answer in time
)
