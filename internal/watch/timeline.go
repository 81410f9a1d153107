package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/ui"
	"locktrial/results"
)

const (
	// A busy store would flood the timeline. So in each period it takes only the first few of like events, of so
	// many kinds, and then counts the rest.
	period    = time.Minute
	mostKinds = 50
	// The saved timeline keeps the latest events, and with each of the first important ones those that led to it.
	keptLatest, keptBefore, mostKept = 1500, 40, 3000
)

// timeline passes events on as they come, and keeps a bounded number.
type timeline struct {
	show         func(results.Event)
	kept, latest []results.Event
	omitted      int64

	periodEnds time.Duration
	repeats    []*repeat
}

// likeness is what like events have in common. It leaves out the pid, which each run of a job changes.
type likeness struct {
	kind                      results.EventKind
	host, command, file, noun string
}

// repeat counts the like events of a period that were not shown.
type repeat struct {
	likeness
	shown  int
	hidden int64
	last   time.Duration
}

// important adds an event that is always shown.
func (t *timeline) important(event results.Event) {
	t.add(event)
	if len(t.kept) < mostKept {
		before := max(0, len(t.latest)-keptBefore)
		t.kept, t.latest = append(t.kept, t.latest[before:]...), t.latest[:before]
	}
}

// routine adds an event that stands for count things, unless the period has had the allowed number of its like.
func (t *timeline) routine(event results.Event, like likeness, count int64, allowed int) {
	find := func() int { return slices.IndexFunc(t.repeats, func(r *repeat) bool { return r.likeness == like }) }
	if find() < 0 && len(t.repeats) >= mostKinds {
		like.command, like.file, allowed = "", "", 0
	}
	if find() < 0 {
		t.repeats = append(t.repeats, &repeat{likeness: like})
	}
	if r := t.repeats[find()]; r.shown < allowed {
		r.shown++
		t.add(event)
	} else {
		r.hidden, r.last = r.hidden+count, max(r.last, event.At)
	}
}

func (t *timeline) add(event results.Event) {
	t.show(event)
	if t.latest = append(t.latest, event); len(t.latest) > keptLatest {
		t.latest = t.latest[1:]
		t.omitted++
	}
}

// advance ends the period if its time has come.
func (t *timeline) advance(now time.Duration) {
	if now >= t.periodEnds {
		t.endPeriod(now)
	}
}

// endPeriod shows the counts of what was held back. The next events of every kind are then shown again.
func (t *timeline) endPeriod(now time.Duration) {
	for _, r := range t.repeats {
		if r.hidden > 0 {
			text := fmt.Sprintf("%s by %s on %s", ui.Count(r.hidden, "more "+r.noun), cmp.Or(r.command, "other programs"), cmp.Or(r.file, "other files"))
			t.add(results.Event{At: r.last, Kind: r.kind, Host: r.host, File: r.file, Text: text})
		}
	}
	t.repeats, t.periodEnds = nil, now+period
}

func (t *timeline) events() []results.Event {
	events := append(append([]results.Event{}, t.kept...), t.latest...)
	slices.SortStableFunc(events, func(a, b results.Event) int { return cmp.Compare(a.At, b.At) })
	return events
}
