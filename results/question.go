package results

import "time"

// Question is everything besides the evidence that decides a run's answer.
type Question struct {
	// For holds the values of --for, each APP or APP:ASPECT.
	For []string `json:"for,omitempty"`
	// Profiles are those that came from files. One replaces a built-in profile of the same name.
	Profiles []Profile `json:"profiles,omitempty"`
	Limits   Limits    `json:"limits,omitzero"`
	// Assumed lists the faults that are taken on trust instead of being rehearsed.
	Assumed []FaultKind `json:"assumed,omitempty"`
	// Accepted is what AcceptFile listed.
	Accepted   []Acceptance `json:"accepted,omitempty"`
	AcceptFile string       `json:"accept_file,omitempty"`
	// Strict counts standard probes, and allows no condition.
	Strict bool `json:"strict,omitempty"`
	// AllowSameKernel lets the probes of one host pass. It lets no application pass.
	AllowSameKernel bool `json:"allow_same_kernel,omitempty"`
	// ExternalFencing declares that something outside the storage stops the old master before the standby starts.
	ExternalFencing bool `json:"external_fencing,omitempty"`
}

// Limits are the operator's own. Zero is no limit.
type Limits struct {
	Takeover time.Duration `json:"takeover_ns,omitempty"`
	Stall    time.Duration `json:"stall_ns,omitempty"`
	SyncP50  time.Duration `json:"sync_p50_ns,omitempty"`
	SyncP99  time.Duration `json:"sync_p99_ns,omitempty"`
}

// Acceptance is a failure that a team lives with.
type Acceptance struct {
	// Probes lists the ids of probes and benchmarks.
	Probes []string `json:"probes"`
	Reason string   `json:"reason"`
	Owner  string   `json:"owner"`
	// NoTakeover accepts a standby that never takes over. Without it, only a slow one is accepted.
	NoTakeover bool `json:"no_takeover,omitempty"`
	// Expires is the last day on which it holds, if it has one. Expired says that it had passed when it was asked.
	Expires string `json:"expires,omitempty"`
	Expired bool   `json:"expired,omitempty"`
}

// On returns the acceptance as it stands on a later day.
func (a Acceptance) On(day time.Time) Acceptance {
	a.Expired = a.Expired || a.Expires != "" && a.Expires < day.Format(time.DateOnly)
	return a
}
