package results

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

func (r *Run) validate() error {
	hosts := map[string]bool{}
	for _, host := range r.Hosts {
		if hosts[host.Name] {
			return fmt.Errorf("host %q is listed twice", host.Name)
		}
		hosts[host.Name] = true
	}
	// Of two results under one id, a reader could pick the pass.
	probes := map[string]bool{}
	for _, probe := range r.Probes {
		if probes[probe.ID] {
			return fmt.Errorf("probe %q is listed twice", probe.ID)
		}
		probes[probe.ID] = true
		if err := probe.validate(); err != nil {
			return fmt.Errorf("probe %q: %w", probe.ID, err)
		}
	}
	benchmarks := map[[2]string]bool{}
	for _, benchmark := range r.Benchmarks {
		key := [2]string{benchmark.ID, benchmark.Host}
		if benchmarks[key] {
			return fmt.Errorf("benchmark %q on %q is listed twice", benchmark.ID, benchmark.Host)
		}
		benchmarks[key] = true
		if err := benchmark.validate(); err != nil {
			return fmt.Errorf("benchmark %q on %q: %w", benchmark.ID, benchmark.Host, err)
		}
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
