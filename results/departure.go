package results

import (
	"cmp"
	"slices"
)

// Departure is one way in which generated programs did not behave as on a local disk.
type Departure struct {
	Harm Harm `json:"harm"`
	// Uses lists the kinds of call that it takes. It counts against the applications that make all of them.
	Uses    []Feature `json:"uses,omitempty"`
	Level   Level     `json:"level"`
	Summary string    `json:"summary"`
	// OneIn is how many plays of the shortest program it took to see it again. It is absent if it was not seen again.
	OneIn int `json:"one_in,omitempty"`
	// Files are the empty files with which that program starts, and Steps and Calls are as in a Probe.
	Files []string `json:"files,omitempty"`
	Steps []Step   `json:"steps,omitempty"`
	Calls []Call   `json:"calls,omitempty"`
}

// ShownBytes is how much of a wrong read a departure has.
const ShownBytes = 14

// Feature is a kind of call, such as "shared locks" or "appends".
type Feature string

// Harm is what a departure does to a program.
type Harm string

// The harms.
const (
	TwoHolders      Harm = "two holders"
	TwoWinners      Harm = "two winners"
	WrongData       Harm = "lost or stale data"
	StuckLock       Harm = "a stuck lock"
	BlockedTry      Harm = "a try that blocks"
	NoWinner        Harm = "no winner"
	WrongAnswer     Harm = "a wrong answer"
	UnexpectedError Harm = "an error"
)

// OfNames reports whether the harm came from a race for a name.
func (h Harm) OfNames() bool { return h == TwoWinners || h == NoWinner }

// Compare is negative if h is worse than other.
func (h Harm) Compare(other Harm) int {
	order := []Harm{TwoHolders, TwoWinners, WrongData, StuckLock, BlockedTry, NoWinner, WrongAnswer, UnexpectedError}
	return slices.Index(order, h) - slices.Index(order, other)
}

// Depart makes the probe a failure with these departures too. It shows the worst, and keeps one of each kind.
func (p *Probe) Depart(more ...Departure) {
	p.Departures = slices.Clone(p.Departures)
	for _, d := range more {
		same := func(known Departure) bool { return known.Harm == d.Harm && slices.Equal(known.Uses, d.Uses) }
		if !slices.ContainsFunc(p.Departures, same) {
			p.Departures = append(p.Departures, d)
		}
	}
	if len(p.Departures) == 0 {
		return
	}
	slices.SortStableFunc(p.Departures, func(a, b Departure) int {
		// "core" sorts before "standard".
		return cmp.Or(cmp.Compare(a.Level, b.Level), a.Harm.Compare(b.Harm), len(a.Uses)-len(b.Uses))
	})
	// A long soak could find one fault in ever new company.
	const most = 16
	p.Departures = p.Departures[:min(len(p.Departures), most)]
	worst := p.Departures[0]
	p.Status, p.Summary, p.Calls = Fail, worst.Summary, nil
	p.Steps, p.StepsLeftOut = worst.Steps, max(len(worst.Calls)-len(worst.Steps), 0)
	if worst.Level == Core {
		p.Level = Core
	}
}
