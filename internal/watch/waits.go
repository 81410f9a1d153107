package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
)

// This file finds the evidence that locks work: a host that was kept out while another had the lock.

// wait is a lock call, which a holder may have kept waiting or got refused.
type wait struct {
	on   *session
	pid  int
	file string
	// wanted has no mode if the call was found in /proc.
	wanted proc.Lock
	// during includes the call, on the watch's clock.
	during span
	// granted is the hold that it ended with, if any.
	granted *hold
}

func (c *checker) addWait(s *session, call protocol.Call, o offset, now time.Duration) {
	during := span{o.earliest(call.Began), o.latest(call.Began + call.Took)}
	if call.StillBlocked || call.Count > 1 {
		during.to = now
	}
	c.waits = append(c.waits, wait{on: s, pid: call.PID, file: call.File, wanted: call.Lock, during: during})
}

// judgeWaits sets those that ended before a time against the holds, which must still be known.
func (c *checker) judgeWaits(before time.Duration) {
	slices.SortStableFunc(c.waits, func(a, b wait) int { return cmp.Compare(a.during.to, b.during.to) })
	for ; len(c.waits) > 0 && c.waits[0].during.to < before; c.waits = c.waits[1:] {
		w := c.waits[0]
		// Setting each grant of a busy store against every hold would be slow, and show no more.
		if w.granted != nil && w.on.excluded {
			delete(w.on.unexplained, w.file)
			continue
		}
		holders := slices.DeleteFunc(slices.Clone(c.holds[w.file]), func(h *hold) bool { return !c.mayKeepOut(h, w) })
		if len(holders) > 0 || w.granted != nil {
			delete(w.on.unexplained, w.file)
		} else if len(w.on.unexplained) < mostGaps {
			w.on.unexplained[w.file] = true
		}
		// A host's own kernel keeps its processes apart, whatever the storage does.
		if !slices.ContainsFunc(holders, func(h *hold) bool { return h.on == w.on }) {
			for _, h := range holders {
				w.on.excluded, h.on.excluded = true, true
			}
		}
	}
}

func (c *checker) mayKeepOut(h *hold, w wait) bool {
	if h.on == w.on && h.PID == w.pid || w.wanted.Mode != "" && !c.excludes(h.Lock, w.wanted) {
		return false
	} else if w.granted != nil {
		// Any call takes a while, so it must have begun, for certain, before the other's release.
		return w.during.from < h.certain.to && h.certain.from < w.granted.certain.from
	}
	// A hold is known for less than its length, and a release may lag.
	const margin = time.Second
	return (h.Earlier || h.certain.from-margin <= w.during.to) && (!h.Released || w.during.from <= h.certain.to+margin)
}

// requireLocking makes a gap of each host whose locks were not seen to work.
func (r *record) requireLocking(now time.Duration) {
	if len(r.alarms) > 0 {
		return
	}
	for _, h := range r.hosts {
		meets := slices.ContainsFunc(slices.Collect(maps.Keys(h.lockFiles)), func(file string) bool { return r.othersAskFor(h, file) })
		switch {
		case len(h.lockFiles) == 0:
			r.gap(now, h.Host, h.Host+" took no lock in this directory, and asked for none: "+
				"is it the right one, and does the program run?")
		case len(r.hosts) == 1:
		case !meets:
			r.gap(now, h.Host, "no other host asked for a lock on a file that "+h.Host+" locks, "+
				"so its locks were not seen to work")
		case !h.excluded:
			r.gap(now, h.Host, h.Host+" neither kept another host out nor was kept out, so its locks were not seen to work: "+
				"let one host ask for a lock while another has it")
		}
		for _, file := range slices.Sorted(maps.Keys(h.unexplained)) {
			r.gap(now, h.Host, fmt.Sprintf("%s did not get the lock on %s, although no host that is watched had it", h.Host, file))
		}
	}
}

// othersAskFor reports whether any other host than this one has locked a file, or asked to.
func (c *checker) othersAskFor(h *host, file string) bool {
	return slices.ContainsFunc(c.sessions, func(other *session) bool { return other.host != h && other.lockFiles[file] })
}
