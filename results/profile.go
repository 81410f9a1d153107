package results

import "time"

// Profile says what one application needs from its storage.
type Profile struct {
	Name     string `json:"name" toml:"name"`
	Product  string `json:"product" toml:"product"`
	Versions string `json:"versions,omitempty" toml:"versions"`
	// TakesNoLock says that only fencing keeps the application to one host.
	TakesNoLock bool `json:"takes_no_lock,omitempty" toml:"takes_no_lock"`
	// NFSOptions are the mount options that the vendor asks for.
	NFSOptions []string `json:"nfs_options,omitempty" toml:"nfs_options"`
	// RehearseOneOf lists the faults of which one must be made, whatever is taken on trust.
	RehearseOneOf []FaultKind `json:"rehearse_one_of,omitempty" toml:"rehearse_one_of"`

	Rules []Rule `json:"rules" toml:"-"`
	Notes []Note `json:"notes,omitempty" toml:"-"`
	// File is where a user's profile came from. It is empty for one that is built in.
	File string `json:"file,omitempty" toml:"-"`
	// Failures is all that is known of a profile whose rules the release that made the run did not save.
	Failures []Reason `json:"failures,omitempty" toml:"-"`
}

// Rule is one requirement of an application.
type Rule struct {
	Aspect Aspect `json:"aspect" toml:"-"`
	Name   string `json:"name" toml:"-"`
	// Needs lists the probes and benchmarks that must pass.
	Needs []string `json:"needs,omitempty" toml:"needs"`
	// Optional rules count only in a run that tested them.
	Optional bool `json:"optional,omitempty" toml:"optional"`
	// Condition makes a broken rule conditional instead of failed. With no Needs it always applies.
	Condition string `json:"condition,omitempty" toml:"condition"`
	// Open is for a rule that no probe can test, and says how to settle it. Such a rule leaves its aspect untested.
	Open string `json:"open,omitempty" toml:"open"`

	// P50, P99 and Max limit a benchmark's operations, or with SyncOnly its sync calls.
	// Max also limits the stall that a fault probe records.
	P50      time.Duration `json:"p50_ns,omitempty" toml:"p50"`
	P99      time.Duration `json:"p99_ns,omitempty" toml:"p99"`
	Max      time.Duration `json:"max_ns,omitempty" toml:"max"`
	SyncOnly bool          `json:"sync_only,omitempty" toml:"sync_only"`
	// Takeover limits the time from a fault to the standby's grant.
	Takeover time.Duration `json:"takeover_ns,omitempty" toml:"takeover"`
	LimitBy  Author        `json:"limit_by,omitempty" toml:"limit_by"`

	Why     string `json:"why" toml:"why"`
	Source  string `json:"source,omitempty" toml:"source"`
	Checked Check  `json:"checked,omitempty" toml:"checked"`
}

// Limited reports whether the rule sets a limit.
func (r Rule) Limited() bool { return r.P50 != 0 || r.P99 != 0 || r.Max != 0 || r.Takeover != 0 }

// Author says who chose a limit.
type Author string

// The authors of limits.
const (
	ByVendor   Author = "vendor"
	ByProfile  Author = "profile"
	ByOperator Author = "operator"
)

// Check says how a rule was established.
type Check string

// The checks, strongest first.
const (
	CheckedRun    Check = "run"    // the real program on two hosts did what the rule predicts
	CheckedTraced Check = "traced" // the real program was seen to make these calls
	CheckedRead   Check = "read"   // from its source or its documents
)

// Note stands beside an application's grades, and changes none.
type Note struct {
	// On lists the filesystem types that it is about. If it is empty, it is about all.
	On   []string `json:"on,omitempty" toml:"on"`
	Text string   `json:"text" toml:"text"`
	// RulesOut says that the vendor forbids those filesystems, so that every aspect fails on them.
	RulesOut bool `json:"rules_out,omitempty" toml:"rules_out"`
}
