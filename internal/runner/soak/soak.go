// Package soak repeats races and faults for hours. Each cycle is a run of its own, with its own connections and
// directory, so a host may crash in one, and nothing grows from one to the next.
package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"locktrial/internal/fault"
	"locktrial/internal/protocol"
	"locktrial/internal/runner"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Options describe a soak. The first cycle runs all of Entries but the faults, and the later ones its races.
type Options struct {
	runner.Options
	Duration time.Duration
	// Interval is the mean time that the races run before each fault.
	Interval time.Duration
	// Save is given the run so far, after each cycle.
	Save func(*results.Run)
}

// In one of so many cycles, generated programs hold a lock and wait for it for two intervals.
const cyclesPerHold = 4

// cycle is races for a time, and then a fault if there are any.
type cycle struct {
	number int
	races  time.Duration
	fault  results.FaultKind
	victim int
}

// schedule returns the same cycles for the same seed. Each host is the victim of each fault in turn.
func (o Options) schedule() func() cycle {
	var kinds []results.FaultKind
	for _, kind := range fault.Kinds() {
		if slices.ContainsFunc(o.Entries, func(entry probes.Entry) bool { return entry.Fault == kind }) {
			kinds = append(kinds, kind)
		}
	}
	dice, number := rand.New(rand.NewPCG(o.Settings.Seed, 0)), 0
	return func() cycle {
		round := len(o.Targets) * len(kinds)
		if round > 0 && number%round == 0 {
			dice.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		next := cycle{number: number + 1, races: o.Interval/2 + time.Duration(dice.Int64N(int64(o.Interval))), victim: number % len(o.Targets)}
		if round > 0 {
			next.fault = kinds[number%round/len(o.Targets)]
		}
		number++
		return next
	}
}

// withFirst returns the options with one target first, which makes it the holder.
func (o Options) withFirst(first int) runner.Options {
	turned := o.Options
	turned.Targets = slices.Concat(o.Targets[first:], o.Targets[:first])
	return turned
}

// choose returns the entries with these ids or of this fault, and what they need.
func choose(ids []string, kinds ...results.FaultKind) []probes.Entry {
	entries, _ := runner.Selection{Needed: append([]string{}, ids...), Faults: kinds, Bench: runner.Quick}.Entries() // only a glob can be wrong
	return entries
}

// Plan says what a soak would do, and changes nothing.
func Plan(ctx context.Context, o Options) (string, error) {
	var plan strings.Builder
	fmt.Fprintf(&plan, "%-11s %s, in cycles; with --seed %d the first are:\n", "soak", ui.Duration(o.Duration), o.Settings.Seed)
	next, faulty := o.schedule(), false
	for range 2 * len(o.Targets) {
		c := next()
		faulty = c.fault != ""
		fmt.Fprintf(&plan, "%-11s %s\n", fmt.Sprint("cycle ", c.number), ui.SafeLine(o.describe(c)))
	}
	for victim := range o.Targets {
		one, err := runner.Plan(ctx, o.withFirst(victim))
		if plan.WriteString("\n" + one); err != nil || !faulty {
			return plan.String(), err
		}
	}
	return plan.String(), nil
}

func (o Options) describe(c cycle) string {
	text := "races for " + ui.Duration(c.races)
	if c.fault != "" {
		text += fmt.Sprintf(", then %s with %s as the holder", c.fault, o.Targets[c.victim].Name)
	}
	return text
}

type soak struct {
	Options
	record   *record
	standing []*standing
	faults   faultClock
}

// Run carries out a soak. If the set-up fails there is only an error. If ctx ends there is a partial run.
func Run(ctx context.Context, o Options) (*results.Run, error) {
	// Every victim's guards and warnings come first, so that no question waits for an answer at night.
	for victim := range o.Targets {
		if err := runner.ConfirmFaults(ctx, o.withFirst(victim)); err != nil {
			return nil, err
		}
	}
	o.Confirmed = true // from now on a victim has its standing locks when its cycle begins
	s := &soak{Options: o, record: newRecord(o), standing: make([]*standing, len(o.Targets))}
	var err error
	for next := o.schedule(); err == nil && ctx.Err() == nil && (s.record.run == nil || s.left() > 0); {
		err = s.play(ctx, next())
	}
	for holder := range s.standing {
		s.stopStanding(holder)
	}
	if s.record.run == nil {
		return nil, err
	} else if err != nil && ctx.Err() == nil {
		s.record.run.Problems = append(s.record.run.Problems, err.Error())
	}
	s.record.run.Complete, s.record.run.Duration = err == nil && ctx.Err() == nil, time.Since(s.record.start)
	return s.record.run, nil
}

func (s *soak) left() time.Duration { return s.Duration - time.Since(s.record.start) }

// play carries out one cycle. An error ends the soak.
func (s *soak) play(ctx context.Context, c cycle) error {
	// The last cycle ends with the soak, but its races still need time for a verdict.
	c.races = min(c.races, max(s.left(), s.Interval/4))
	s.Status.Say(fmt.Sprintf("%s of %s, %s: cycle %d: %s", ui.Duration(time.Since(s.record.start).Round(time.Second)), ui.Duration(s.Duration),
		ui.Count(s.record.failures(), "failure"), c.number, s.describe(c)))
	var ids []string
	for _, entry := range s.Entries {
		if entry.Race || c.number == 1 && entry.Kind != probes.Fault {
			ids = append(ids, entry.ID)
		}
	}
	o := s.withFirst(c.victim)
	if o.Entries, o.Settings.RaceTime = choose(ids, c.fault), c.races; c.number > 1 {
		o.Trace = protocol.TraceOff
	}
	// Each cycle has programs of its own, and a failure's summary gives the seed that repeats them.
	o.Settings.Seed += uint64(c.number - 1)
	if c.number%cyclesPerHold == 0 {
		o.Hold = max(min(2*s.Interval, s.left()-c.races), 0)
	}
	o.OnReady = func() {
		for holder := range s.standing {
			s.keepStanding(ctx, holder)
		}
	}
	// The victim would rightly lose its lock, and a partition refuses a host that holds one.
	o.BeforeFault = func(f fault.Fault) {
		if !f.OnServer {
			s.stopStanding(c.victim)
		}
		s.faults.begin()
	}
	played, err := s.runOnceBack(ctx, o)
	s.faults.end()
	if err != nil {
		return err
	}
	s.record.addCycle(c, played, ctx.Err() != nil)
	s.Save(s.record.run)
	// After a fault that was not undone, or a directory left behind, another cycle could make things worse.
	if !played.Complete || len(played.Problems) > 0 {
		return fmt.Errorf("the soak stopped after cycle %d", c.number)
	}
	return nil
}

// runOnceBack tries a cycle until it can start. A host that has just booted may not have mounted the share yet.
func (s *soak) runOnceBack(ctx context.Context, o runner.Options) (*results.Run, error) {
	for {
		played, err := runner.Run(ctx, o)
		if err == nil || !s.faults.since(time.Now().Add(-s.FaultTimeout)) {
			return played, err
		}
		s.Status.Say("waiting for the hosts after the fault: " + scene.Reason(err))
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(5 * time.Second):
		}
	}
}
