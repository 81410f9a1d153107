package matrix

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// Demand asks that an application's verdict decide the outcome.
type Demand struct {
	Application string
	// Aspect is empty for every aspect that is not n/a.
	Aspect results.Aspect
}

// String returns the demand as it follows --for.
func (d Demand) String() string {
	if d.Aspect == "" {
		return d.Application
	}
	return d.Application + ":" + string(d.Aspect)
}

// Demands reads the values of --for, each APP or APP:ASPECT.
func (p *Profiles) Demands(specs []string) ([]Demand, error) {
	var demands []Demand
	for _, spec := range specs {
		name, aspect, narrowed := strings.Cut(strings.ToLower(spec), ":")
		demand := Demand{name, results.Aspect(aspect)}
		profile := p.find(name)
		switch {
		case profile == nil:
			var names []string
			for _, profile := range p.all {
				names = append(names, profile.Name)
			}
			return nil, ui.WithHint(fmt.Errorf("unknown application %q", name),
				fmt.Sprintf("did you mean %s? locktrial list profiles shows them all", ui.Nearest(name, names)))
		case narrowed && !slices.Contains(results.Aspects(), demand.Aspect):
			return nil, ui.WithHint(fmt.Errorf("unknown aspect %q in %q", aspect, spec), "the aspects are "+ui.List(results.Aspects()))
		case len(profile.demanded(demand)) == 0:
			return nil, ui.WithHint(fmt.Errorf("%s has no %s rules, so there is nothing to judge", name, aspect),
				fmt.Sprintf("it has %s", ui.List(profile.demanded(Demand{Application: name}))))
		}
		demands = distinct.Append(demands, demand)
	}
	return demands, nil
}

// demanded returns the aspects that the demand covers and the profile has rules for.
func (p *Profile) demanded(demand Demand) []results.Aspect {
	if p == nil {
		return nil
	}
	return slices.DeleteFunc(results.Aspects(), func(aspect results.Aspect) bool {
		return len(p.rules(aspect)) == 0 || demand.Aspect != "" && demand.Aspect != aspect
	})
}

// Needs is what a run must include to answer some demands.
type Needs struct {
	IDs []string // harmless probes and benchmarks
	// OptionalIDs are harmless and count if they run, but no verdict waits for them: a thorough run adds them.
	OptionalIDs []string
	// MinSamples and MinTime say, by benchmark id, how long the limits need it to last.
	MinSamples map[string]int64
	MinTime    map[string]time.Duration
}

// Needs returns what the demands need.
func (p *Profiles) Needs(demands []Demand) Needs {
	needs := Needs{MinSamples: map[string]int64{}, MinTime: map[string]time.Duration{}}
	for _, demand := range demands {
		profile := p.find(demand.Application)
		for _, aspect := range profile.demanded(demand) {
			for _, rule := range profile.rules(aspect) {
				for _, id := range rule.Needs {
					needs.add(rule, id)
				}
				for _, api := range profile.reliedOn(rule) {
					needs.IDs = distinct.Append(needs.IDs, exclusionProbes()[api]...)
				}
			}
		}
	}
	return needs
}

func (n *Needs) add(rule Rule, id string) {
	entry, _ := probes.Find(id)
	switch {
	case entry.Kind == probes.Fault, entry.Kind == probes.Soak:
		return
	case rule.Optional:
		n.OptionalIDs = distinct.Append(n.OptionalIDs, id)
	default:
		n.IDs = distinct.Append(n.IDs, id)
	}
	if rule.P50 != 0 {
		n.MinSamples[id] = max(n.MinSamples[id], samplesForP50)
	}
	if rule.P99 != 0 {
		n.MinSamples[id] = results.SamplesForP99
	}
	if rule.Max != 0 {
		n.MinTime[id] = timeForMax
	}
}

// Faults returns the rehearsals that the demands need, by rank.
func (p *Profiles) Faults(demands []Demand) []results.FaultKind {
	return slices.DeleteFunc(fault.Kinds(), func(kind results.FaultKind) bool {
		return !slices.ContainsFunc(demands, func(demand Demand) bool {
			profile := p.find(demand.Application)
			return slices.Contains(profile.demanded(demand), results.AspectFailover) && slices.Contains(profile.faults(), kind)
		})
	})
}

// BearsOn returns a test for the probes and benchmarks that can change a verdict which the demands ask for.
// Without demands, all can.
func (p *Profiles) BearsOn(demands []Demand) func(id string) bool {
	ids := map[string]bool{probes.Responsive: true}
	for _, demand := range demands {
		profile := p.find(demand.Application)
		for _, aspect := range profile.demanded(demand) {
			for _, rule := range profile.rules(aspect) {
				needs := slices.Clone(rule.Needs)
				for _, api := range profile.reliedOn(rule) {
					needs = append(append(needs, exclusionProbes()[api]...), api+".held-through-soak", "fs.journal-through-soak")
				}
				if aspect == results.AspectFailover {
					needs = append(needs, journalFenced) // two writers count in every profile
				}
				for _, id := range needs {
					for _, alike := range append([]string{id}, twins()[id]...) {
						ids[alike] = true
					}
				}
			}
		}
	}
	return func(id string) bool { return len(demands) == 0 || ids[id] }
}
