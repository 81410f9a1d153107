// Package fault rehearses failovers. Each fault is one declaration, in a file of its own. While the
// fault is made and undone, workloads run in workers on a holder and a standby, and record a history.
// Checkers then judge the fault's probes from that history alone.
package fault

import (
	"context"
	"slices"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// Fault declares one kind of fault. Flags, hooks, the plan, the catalogue and the manual all come from it.
type Fault struct {
	Kind results.FaultKind
	// Rank is its place in lists.
	Rank int
	// Risk is what a rehearsal may harm.
	Risk string
	// Assumption is what a verdict must take on trust while this fault has not been rehearsed.
	Assumption string
	// LosesHolder says that the standby must take over. Otherwise the holder must keep its lock.
	LosesHolder bool
	// StandsFor is a fault that this one can replace where a profile asks for one of several.
	StandsFor results.FaultKind

	// Make and Undo are its hooks. They act on the holder's host, or with OnServer on the file server.
	Make, Undo Hook
	OnServer   bool
	// Builtin, if set, plans the fault for a user who gives no hook. It needs root on the holder, and
	// changes nothing. It returns an error where the fault would not be safe.
	Builtin func(context.Context, Site) (Injector, error)
	// unfit, if set, returns the reason why the rehearsal could show nothing at a site, with hooks or without.
	unfit func(Site) error
	// KillsHolder says that the run loses the holder's host. Such a fault goes last, and is refused
	// when that host is the coordinator.
	KillsHolder bool
	// NeedsLock skips the rehearsal when no lock API excludes across the hosts.
	NeedsLock bool

	// waits counts the waits that may each last the whole timeout, and journals those written at once.
	waits, journals int
	rehearse        func(*rehearsal)
	Probes          []Probe
}

// Probe declares one claim that a fault tests. Its texts are those of probes.Entry.
type Probe struct {
	// Name is the id, or with PerAPI what follows the name of each lock API.
	Name    string
	PerAPI  bool
	Level   results.Level
	BearsOn topic.Topic
	// Twin names a probe of another fault. A profile's rule that needs the twin needs this probe too,
	// but only in a run that rehearsed this fault. Matters, Causes and Advice are the twin's, if they are empty.
	Twin string

	Claim, Calls, Matters, Causes, Advice string

	// check judges the history of this name.
	history results.HistoryName
	check   checker
}

// APIs lists the lock APIs that rehearsals use. The kernel treats lockf and OFD locks like fcntl's.
func APIs() []call.API { return []call.API{call.Flock, call.Fcntl} }

var declared []Fault

func declare(f Fault) {
	declared = append(declared, f)
	slices.SortFunc(declared, func(a, b Fault) int { return a.Rank - b.Rank })
}

// All returns the faults by rank.
func All() []Fault { return slices.Clone(declared) }

// InOrder returns the faults in the order of their rehearsal: one that kills the holder goes last.
func InOrder() []Fault {
	last := func(f Fault) bool { return f.KillsHolder }
	return append(slices.DeleteFunc(All(), last), slices.DeleteFunc(All(), func(f Fault) bool { return !last(f) })...)
}

// Kinds returns the faults' names by rank.
func Kinds() (kinds []results.FaultKind) {
	for _, f := range declared {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

// Find returns the declaration of a kind. For a kind from a later release it returns the zero Fault.
func Find(kind results.FaultKind) Fault {
	if i := slices.Index(Kinds(), kind); i >= 0 {
		return declared[i]
	}
	return Fault{}
}

// Longest returns how long a rehearsal takes if each of its waits runs out.
func (f Fault) Longest(timeout time.Duration) time.Duration {
	return time.Duration(f.waits)*timeout + time.Minute
}

// MostBytes returns how much a rehearsal can write.
func (f Fault) MostBytes(timeout time.Duration) int64 {
	return int64(f.journals) * recordSize * mostRecords(timeout)
}

// AppliesTo reports whether the fault can happen to these hosts. Those that share a disk have no file server.
func (f Fault) AppliesTo(hosts []results.Host) bool {
	return !f.OnServer || slices.ContainsFunc(hosts, func(host results.Host) bool { return !hostinfo.Cluster(host) })
}
