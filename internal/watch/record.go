package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/protocol"
	"locktrial/internal/ui"
	"locktrial/results"
)

const (
	mostGaps = 50
	// likeLocks is how many of one program's locks on one file a period shows.
	likeLocks = 5
)

// unseenAnywhere are the limits of every watch.
var unseenAnywhere = []string{
	"hosts that were not named", "another program that reaches the share over another protocol and another server name",
}

// record turns the hosts' reports into a timeline and alarms. It reads no clock and reaches no host.
type record struct {
	checker
	timeline     timeline
	hosts        []*host
	gaps, unseen []string
	failover     *results.Failover
	// crashed is the host that a fault takes down, until its loss has been seen.
	crashed string
	// These, if set, are told of each new hold, of writes, and of each lock call that is refused or blocked.
	onHold   func(*hold)
	onWrites func(*writes)
	onWait   func(*session, protocol.Call)
}

func newRecord(show func(results.Event)) *record {
	r := &record{timeline: timeline{show: show, periodEnds: period}, unseen: slices.Clone(unseenAnywhere)}
	r.checker = checker{
		holds: map[string][]*hold{}, takeovers: map[takeoverKey]*takeover{},
		recent: map[string][]*writes{}, unmatched: map[hostPair]bool{},
		onAlarm: r.showAlarm, onTakeover: r.showTakeover, onGap: r.gap,
	}
	return r
}

// connect starts a session. It replaces the host's last one, since the new agent reports the locks that are still held.
func (r *record) connect(name string, now time.Duration) *session {
	i := slices.IndexFunc(r.hosts, func(h *host) bool { return h.Host == name })
	if i < 0 {
		added := &host{Watched: results.Watched{Host: name}, lockFiles: map[string]bool{}, unexplained: map[string]bool{}}
		i, r.hosts = len(r.hosts), append(r.hosts, added)
	}
	r.sessions = slices.DeleteFunc(r.sessions, func(s *session) bool { return s.Host == name })
	r.drop(func(h *hold) bool { return h.on.Host == name })
	maps.DeleteFunc(r.takeovers, func(key takeoverKey, _ *takeover) bool { return key.loser.Host == name })
	s := &session{
		host: r.hosts[i], reported: now, answered: now, held: map[uint64]*hold{}, unsynced: map[string]time.Duration{},
	}
	r.sessions = append(r.sessions, s)
	return s
}

// gap notes a reason why an alarm may be missed.
func (r *record) gap(at time.Duration, host, why string) {
	if !slices.Contains(r.gaps, why) && len(r.gaps) < mostGaps {
		r.gaps = append(r.gaps, why)
		r.timeline.important(results.Event{At: at, Kind: results.EventGap, Host: host, Text: why})
	}
}

// addReport takes in a report that was asked for at sent, and came at received.
func (r *record) addReport(s *session, report protocol.Activity, sent, received time.Duration) {
	o, jump := s.clock.update(roundTrip{sent, report.Asked, report.Answered, received})
	s.reported, s.ClockBound = o.earliest(report.Asked), max(s.ClockBound, o.width())
	if jump > time.Second {
		r.gap(received, s.Host, fmt.Sprintf("the clock of %s jumped, so some of its times are not known", s.Host))
	}
	if report.Lost > 0 {
		r.gap(received, s.Host, fmt.Sprintf("events were lost on %s", s.Host))
	}
	for _, unseen := range report.Unseen {
		r.unseen = distinct.Append(r.unseen, s.Host+": "+unseen)
	}
	for _, why := range report.Gaps {
		r.gap(received, s.Host, "on "+s.Host+", "+why)
	}
	s.noteUnsynced(report.Unsynced, received)
	var events []processEvent
	for _, reported := range report.Holds {
		h, before := r.addHold(s, reported, o)
		if events = append(events, eventsOfHold(h, before)...); before.ID == 0 && r.onHold != nil {
			r.onHold(h)
		}
	}
	for _, reported := range report.Writes {
		w := r.addWrites(s, reported, o)
		if events = append(events, eventOfWrites(w)); r.onWrites != nil {
			r.onWrites(w)
		}
	}
	for _, call := range report.Calls {
		event := eventOfCall(call, o.earliest(call.Began))
		if event.Kind == results.EventWait {
			s.noteLockFile(call.File)
			// The hold tells of a wait that was granted.
			if call.StillBlocked || call.Error != "" {
				r.addWait(s, call, o, received)
			}
		}
		if events = append(events, event); event.Kind == results.EventWait && r.onWait != nil {
			r.onWait(s, call)
		}
	}
	r.showEvents(s, events)
}

func (r *record) showEvents(s *session, all []processEvent) {
	slices.SortStableFunc(all, func(a, b processEvent) int { return cmp.Compare(a.At, b.At) })
	for _, event := range all {
		event.Host = s.Host
		r.timeline.routine(event.Event, likeness{event.Kind, s.Host, event.command, event.File, event.noun}, event.count, event.allowed)
	}
}

// storageAnswered notes that a host's storage has just answered it.
func (r *record) storageAnswered(s *session, now time.Duration) {
	if now-s.answered > stallAfter {
		s.stalls = append(s.stalls[max(0, len(s.stalls)-keptStalls):], span{s.answered, now})
		for key, t := range r.takeovers {
			if key.loser == s && t.by.certain.from >= s.answered {
				// Writes to the locked file itself fail once the lock is lost: see fcntl(2).
				s.atRisk = slices.DeleteFunc(slices.Sorted(maps.Keys(s.unsynced)), func(file string) bool { return file == key.file })
			}
		}
		r.timeline.endPeriod(now)
		r.timeline.important(results.Event{At: now, Kind: results.EventResumed, Host: s.Host,
			Text: fmt.Sprintf("the storage answers %s again, after %s", s.Host, ui.Duration(now-s.answered))})
	}
	s.answered, s.stallShown = now, false
}

// storageEvicted notes that the storage has answered a host by shutting it out. Its locks were gone at some time since
// the answer before, and its unsynced writes are dropped.
func (r *record) storageEvicted(s *session, now time.Duration) {
	for _, h := range s.held {
		if !h.isLost() {
			h.evicted, h.valid = true, min(h.valid, s.answered)
			did := "lost its lock on " + h.File + ", since the storage has evicted its host"
			event := eventOf(results.EventLostLock, now, h.Process, h.File, did)
			r.showEvents(s, []processEvent{event.counting(1, "lost lock")})
		}
	}
	clear(s.unsynced)
	r.storageAnswered(s, now)
}

// advance judges what has been reported so far.
func (r *record) advance(now time.Duration) {
	for _, s := range r.sessions {
		if _, stalled := s.stallAt(now, now); stalled && !s.stallShown {
			text := "the storage has stopped answering " + s.Host
			if now-s.reported > stallAfter/2 {
				text = s.Host + " has fallen silent"
			}
			s.stallShown = true
			r.timeline.endPeriod(now)
			r.timeline.important(results.Event{At: s.answered, Kind: results.EventStall, Host: s.Host, Text: text})
		}
	}
	r.check(now)
	r.timeline.advance(now)
}

// finish judges the last reports, and notes as gaps what they leave open.
func (r *record) finish(now time.Duration) {
	r.advance(now)
	r.judgeWrites(forever)
	r.judgeWaits(forever)
	r.requireLocking(now)
	for _, s := range r.sessions {
		if _, stalled := s.stallAt(now, now); stalled && !s.gone && s.Host != r.crashed {
			r.gap(now, s.Host, fmt.Sprintf("the storage was not answering %s at the end, so what it does afterwards was not seen", s.Host))
		}
		if len(s.atRisk) > 0 && len(r.alarms) == 0 {
			r.gap(now, s.Host, fmt.Sprintf("%s came back from a takeover with unsynced writes to %s, which its kernel has probably sent since", s.Host, ui.Some(s.atRisk, 3)))
		}
	}
	for _, file := range slices.Sorted(maps.Keys(r.holds)) {
		held := slices.DeleteFunc(slices.Clone(r.holds[file]), func(h *hold) bool {
			return h.Released || h.isLost() || h.on.gone || h.on.Host == r.crashed
		})
		for i, a := range held {
			for _, b := range held[i+1:] {
				if len(r.alarms) == 0 && r.conflict(a, b) && (a.takenOver || a.Earlier && b.Earlier) {
					r.gap(now, a.on.Host, fmt.Sprintf("the watch ended too soon to judge: %s and %s both seem to hold %s", a.process(), b.process(), file))
				}
			}
		}
	}
	r.timeline.endPeriod(now)
}

func (r *record) showTakeover(old, by *hold) {
	event := eventOf(results.EventTakeover, by.certain.from, by.Process, by.File,
		fmt.Sprintf("got the lock on %s, which %s had not given up", by.File, old.process()))
	r.showEvents(by.on, []processEvent{event.counting(1, "takeover")})
}

func (r *record) showAlarm(alarm results.Alarm) {
	r.timeline.important(results.Event{
		At: alarm.From, Kind: results.EventViolation, Host: alarm.Old.Host, PID: alarm.Old.PID, File: alarm.File, Text: alarm.Kind.Headline() + ": " + alarm.Summary(),
	})
}

// saved returns a copy of the record so far.
func (r *record) saved() *results.Watch {
	saved := &results.Watch{
		Alarms: slices.Clone(r.alarms), Gaps: slices.Clone(r.gaps), Unseen: slices.Clone(r.unseen),
		Timeline: r.timeline.events(), Omitted: r.timeline.omitted,
	}
	if r.failover != nil {
		saved.Failover = new(*r.failover)
	}
	for _, host := range r.hosts {
		saved.Hosts = append(saved.Hosts, host.Watched)
	}
	return saved
}
