// Package topic names what a probe or a benchmark bears on. Its declaration gives one, and whatever judges or shows
// a result goes by that.
package topic

// Topic is what a result bears on. Those that do the most harm come first.
type Topic int

// The topics.
const (
	// Exclusion is broken by any failure: two may hold one lock, or win one name.
	Exclusion Topic = iota + 1
	// Locking is for the other probes that try a held lock. Only their transcript can show two holders.
	Locking
	// Durability is that acknowledged data is kept.
	Durability
	// Fencing is that the old holder cannot write after a takeover: to the lock file if the probe has an API, and
	// otherwise to its other files.
	Fencing
	// Takeover is that the standby gets the lock of a holder that is lost.
	Takeover
	// Coherence is that hosts see each other's changes.
	Coherence
	// Accounts is what an ordinary account may do. Root passes every such check (capabilities(7)).
	Accounts
	// Features is everything else that a program may need of a filesystem.
	Features
	// SyncSpeed and LockSpeed are for benchmarks.
	SyncSpeed
	LockSpeed
)
