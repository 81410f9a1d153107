package results

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

func (r *Run) validate() error {
	// A name must be unique: of two results under one id, a reader could pick the pass.
	seen := map[string]bool{}
	check := func(name string, invalid error) error {
		if seen[name] {
			return fmt.Errorf("%s is listed twice", name)
		}
		seen[name] = true
		if invalid != nil {
			return fmt.Errorf("%s: %w", name, invalid)
		}
		return nil
	}
	var errs []error
	for _, host := range r.Hosts {
		errs = append(errs, check(fmt.Sprintf("host %q", host.Name), nil))
	}
	for _, probe := range r.Probes {
		errs = append(errs, check(fmt.Sprintf("probe %q", probe.ID), probe.validate()))
	}
	for _, benchmark := range r.Benchmarks {
		errs = append(errs, check(fmt.Sprintf("benchmark %q on %q", benchmark.ID, benchmark.Host), benchmark.validate()))
	}
	for _, profile := range r.Settings.Question.Profiles {
		errs = append(errs, check(fmt.Sprintf("profile %q", profile.Name), profile.validate()))
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	for _, fault := range r.Faults {
		if fault.Overlap.Writes < 0 {
			return fmt.Errorf("fault %q: the count of late writes is negative", fault.Kind)
		}
	}
	return nil
}

func (p Probe) validate() error {
	if p.ID == "" {
		return errors.New("it has no id")
	}
	if !slices.Contains([]Level{Core, Standard, Trait}, p.Level) {
		return fmt.Errorf("unknown level %q: want core, standard or trait", p.Level)
	}
	for _, pair := range p.Pairs {
		if err := pair.Status.validate(); err != nil {
			return err
		}
		if p.Status == Pass && pair.Status == Fail {
			return fmt.Errorf("it is marked as passed, but failed between %q and %q", pair.Holder, pair.Contender)
		}
	}
	return p.Status.validate()
}

func (b Benchmark) validate() error {
	if b.ID == "" {
		return errors.New("it has no id")
	}
	return cmp.Or(b.Status.validate(), b.Latency.validate(), b.SyncLatency.validate())
}

func (s Status) validate() error {
	if !slices.Contains([]Status{Pass, Fail, Skipped, Inconclusive}, s) {
		return fmt.Errorf("unknown status %q: want pass, fail, skipped or inconclusive", s)
	}
	return nil
}

// validate refuses negative figures, which would be under every limit.
func (l Latency) validate() error {
	negative := func(b Bucket) bool { return min(b[0], b[1]) < 0 }
	if l.Samples < 0 || min(l.Mean, l.P50, l.P90, l.P99, l.P999, l.Max) < 0 || slices.ContainsFunc(l.Histogram, negative) {
		return errors.New("a latency or a count is negative")
	}
	return nil
}

// validate refuses a rule that no aspect would judge.
func (p Profile) validate() error {
	for _, rule := range p.Rules {
		if !slices.Contains(Aspects(), rule.Aspect) {
			return fmt.Errorf("unknown aspect %q: want locking, failover or latency", rule.Aspect)
		}
	}
	return nil
}
