package runner

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"locktrial/internal/plain"
	"locktrial/internal/rehearsal"
	"locktrial/internal/remote"
	"locktrial/probes"
	"locktrial/results"
)

const (
	// probeTime is far more than the probes need even if each fails by running out of patience.
	probeTime = 30 * time.Minute
	// A probe's files take a few blocks each, and a benchmark has one file of at most 32 MiB at a time.
	probeBytes     = 2 << 20
	benchmarkBytes = 32 << 20
)

// longest returns the time after which the run is given up.
func (r *runner) longest() time.Duration {
	total := probeTime + 4*r.Reach.Timeout
	if slices.ContainsFunc(r.Entries, func(entry probes.Entry) bool { return entry.Thorough }) {
		for _, host := range r.run.Hosts {
			total = max(total, probeTime+4*r.Reach.Timeout+2*host.Lease)
		}
	}
	for _, entry := range r.entries(probes.Benchmark) {
		total += time.Duration(len(r.hosts)) * (r.length(entry).Most + r.Reach.Timeout)
	}
	for _, kind := range r.faultKinds() {
		total += rehearsal.Longest(kind, r.FaultTimeout)
	}
	return total
}

// bytes returns the most that the run keeps on the share at one time.
func (r *runner) bytes() int64 {
	total := probeBytes * int64(max(len(r.hosts), 2))
	if slices.ContainsFunc(r.entries(probes.Benchmark), func(entry probes.Entry) bool { return len(entry.Needs) == 0 }) {
		total += benchmarkBytes
	}
	for _, kind := range r.faultKinds() {
		total += rehearsal.MostBytes(kind, r.FaultTimeout)
	}
	return total
}

// Plan says what a run would do. It connects to the hosts, and changes nothing but their cache of the binary.
func Plan(ctx context.Context, options Options) (string, error) {
	r := &runner{Options: options, run: &results.Run{Hosts: make([]results.Host, len(options.Targets))}}
	defer r.Status.Clear()
	if err := r.connect(ctx); err != nil {
		return "", err
	}
	defer remote.CloseAll(r.hosts)
	if err := r.lookAround(ctx); err != nil {
		return "", err
	}
	r.Confirm = func(string) error { return nil }
	faults, err := r.prepareFaults(ctx)
	if err != nil {
		return "", err
	}
	var plan strings.Builder
	line := func(label, text string) { fmt.Fprintf(&plan, "%-11s %s\n", label, plain.Line(text)) }
	for _, host := range r.run.Hosts {
		line("host", fmt.Sprintf("%s  %s  %s from %s, as uid %d", host.Name, host.Path, host.FSType, host.Source, host.UID))
	}
	line("directory", path.Join(r.Targets[0].Path, r.space.Name())+", under a new id, removed afterwards")
	line("probes", fmt.Sprint(len(r.entries(probes.Lock, probes.Filesystem))))
	for _, entry := range r.entries(probes.Benchmark) {
		line("benchmark", fmt.Sprintf("%s, at most %s a host", entry.ID, plain.Duration(r.length(entry).Most)))
	}
	for _, f := range faults {
		line("fault", fmt.Sprintf("%s (%s): %s holds the locks, and %s stands by for up to %s",
			f.kind, f.injector.Method, r.Targets[0].Name, r.Targets[f.standby].Name, plain.Duration(r.FaultTimeout)))
	}
	line("space", fmt.Sprintf("at most %d MiB", (r.bytes()+1<<20-1)>>20))
	line("time", "at most "+plain.Duration(r.longest())+", if everything runs into its limit")
	for _, f := range faults {
		if f.cut.Name != "" {
			fmt.Fprintf(&plan, "\n%s\n\nThe rules, renewed while the cut lasts:\n%s", plain.Lines(r.describeCut(f.cut)), f.cut.Rules())
		}
	}
	return plan.String(), nil
}
