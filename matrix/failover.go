package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/results"
)

// takeoverOf returns what the narrowest family that knows says of a host that dies.
func takeoverOf(run *results.Run) Takeover {
	for _, family := range familiesOf(run.Hosts...) {
		if family.Takeover.Then != "" {
			return family.Takeover
		}
	}
	if !slices.ContainsFunc(run.Hosts, not(hostinfo.Local)) {
		return Takeover{}
	}
	return Takeover{Then: "nothing is known about what this filesystem does with the lock of a host that dies"}
}

// Unrehearsed is for a pass in which no holder was lost. It says what such storage is known to do then.
func (a Answer) Unrehearsed() []string {
	rehearsed := slices.ContainsFunc(holderFaults(), func(kind results.FaultKind) bool { return attempted(a.Run, kind) })
	known := takeoverOf(a.Run).Then
	if rehearsed || known == "" || a.Status != results.Pass || !a.Run.CrossHost || !a.lockTested() {
		return nil
	}
	return []string{known}
}

// Timeout names what the run's takeover waited for, as in "the lease of 10s (default 90s)".
func Timeout(run *results.Run) string {
	f, took, lease := takeoverOf(run), SlowestTakeover(run, Everything), longestLease(run)
	switch {
	case f.Default == 0:
		return f.WaitsFor
	case lease > 0:
		return fmt.Sprintf("%s of %s (default %s)", f.WaitsFor, ui.Duration(lease), ui.Duration(f.Default))
	// The run does not have the setting, but a takeover never comes long before it.
	case took > 0 && took < f.Default/3:
		return fmt.Sprintf("%s, cut to %s or less (default %s)", f.WaitsFor, ui.Duration(took.Truncate(time.Second)+time.Second), ui.Duration(f.Default))
	}
	return fmt.Sprintf("%s (default %s)", f.WaitsFor, ui.Duration(f.Default))
}

// quickerTakeover names the setting that decides a takeover, its value now, and the one that would meet the limit.
func (a Answer) quickerTakeover() string {
	const otherwise = ", or allow a longer takeover."
	f, took := takeoverOf(a.Run), slowestTakeover(where(a.Run.Probes, func(p results.Probe) bool { return a.DependsOn(p.ID) }))
	limit := took
	for _, rule := range a.Demands.rules() {
		limit = min(limit, cmp.Or(rule.Takeover, limit))
	}
	if f.Setting == "" {
		return "Shorten the time for which the storage waits for a silent host" + otherwise
	}
	// Only the lease can be read from a client. Another timeout is about as long as the takeover that it gave.
	now, known := longestLease(a.Run), "It is %s now."
	if now == 0 {
		now, known = took.Round(time.Second), "By the takeover, it is about %s now."
	}
	// A tenth is kept in hand, since no two takeovers are quite alike.
	wanted := ((limit - max(took-now, 0)) * 9 / 10).Truncate(time.Second)
	if wanted < max(f.Least, time.Second) {
		return fmt.Sprintf("Allow a longer takeover, or make the fence quicker: %s cannot be set low enough for %s. "+known,
			f.Setting, ui.Duration(limit), ui.Duration(now))
	}
	return fmt.Sprintf("Lower %s to %s"+otherwise+" "+known, f.Setting, ui.Duration(wanted), ui.Duration(now))
}
