package runner

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"locktrial/internal/fault"
	"locktrial/internal/generated"
	"locktrial/internal/remote"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

const (
	// probeTime is far more than the probes need even if each waits in vain for a release.
	probeTime = 30 * time.Minute
	// A probe's files take a few blocks each, and a benchmark has one file of at most 32 MiB at a time.
	probeBytes     = 2 << 20
	benchmarkBytes = 32 << 20
)

// longest returns the time after which the run is given up.
func (r *runner) longest() time.Duration {
	total := probeTime + 4*r.Dialer.Timeout
	if slices.ContainsFunc(r.Entries, func(entry probes.Entry) bool { return entry.Thorough }) {
		for _, host := range r.run.Hosts {
			total = max(total, probeTime+4*r.Dialer.Timeout+2*host.Lease)
		}
	}
	// A stage takes about as long again to check what it has done, and to clear up.
	_, races := r.totalRaceTime()
	total += 2*(races+r.Hold) + r.SoakTime
	for _, entry := range r.entries(probes.Benchmark) {
		total += time.Duration(len(r.hosts)) * (r.Length(entry).Most + r.Dialer.Timeout)
	}
	for _, f := range r.faults() {
		total += f.Longest(r.FaultTimeout)
	}
	return total
}

// bytes returns the most that the run keeps on the share at one time.
func (r *runner) bytes() int64 {
	total := probeBytes * int64(max(len(r.hosts), 2))
	if slices.ContainsFunc(r.entries(probes.Benchmark), func(entry probes.Entry) bool { return len(entry.Needs) == 0 }) {
		total += benchmarkBytes
	}
	for _, entry := range r.Entries {
		if entry.Behaviour == probes.Generated && len(r.run.Hosts) > 0 {
			total += generated.MostBytes(r.run.Hosts[0])
		}
	}
	for _, f := range r.faults() {
		total += f.MostBytes(r.FaultTimeout)
	}
	return total
}

// Survey is what is known of a run before it changes anything.
type Survey struct {
	Hosts []results.Host
	// Injectors has the faults that can be made, and Refusals the others.
	Injectors map[results.FaultKind]fault.Injector
	Refusals  map[results.FaultKind]error
}

// survey connects to the hosts, and calls look once their facts are known. It changes nothing but their cache of the binary.
func survey(ctx context.Context, options Options, look func(*runner) error) error {
	r := &runner{Options: options, run: &results.Run{Hosts: make([]results.Host, len(options.Targets))}}
	defer r.Status.Clear()
	if err := r.connect(ctx); err != nil {
		return err
	}
	defer remote.CloseAll(r.hosts)
	if err := r.gatherFacts(ctx); err != nil {
		return err
	}
	return look(r)
}

// Look surveys the hosts, and applies the guards of the faults.
func Look(ctx context.Context, options Options) (found Survey, err error) {
	err = survey(ctx, options, func(r *runner) error {
		found = Survey{r.run.Hosts, map[results.FaultKind]fault.Injector{}, map[results.FaultKind]error{}}
		for _, f := range r.faults() {
			if injector, err := f.Prepare(ctx, r.site()); err != nil {
				found.Refusals[f.Kind] = err
			} else {
				found.Injectors[f.Kind] = injector
			}
		}
		return ctx.Err()
	})
	return found, err
}

// ConfirmFaults applies the guards of the faults, and asks the user where that is needed. It changes nothing.
func ConfirmFaults(ctx context.Context, options Options) error {
	if len(options.entries(probes.Fault)) == 0 {
		return nil
	}
	return survey(ctx, options, func(r *runner) error { return r.confirmFaults(ctx) })
}

// Plan says what a run would do.
func Plan(ctx context.Context, options Options) (plan string, err error) {
	err = survey(ctx, options, func(r *runner) (err error) { plan, err = r.plan(ctx); return err })
	return plan, err
}

func (r *runner) plan(ctx context.Context) (string, error) {
	var plan strings.Builder
	line := func(label, text string) { fmt.Fprintf(&plan, "%-11s %s\n", label, ui.SafeLine(text)) }
	for _, host := range r.run.Hosts {
		line("host", fmt.Sprintf("%s  %s  %s from %s, as uid %d", host.Name, host.Path, host.FSType, host.Source, host.UID))
	}
	line("directory", path.Join(r.Targets[0].Path, r.space.Name())+", under a new id, removed afterwards")
	line("probes", fmt.Sprint(len(r.entries(probes.Lock, probes.Filesystem))))
	if races := len(stages(r.Entries)); races > 0 {
		usual, longest := r.totalRaceTime()
		line("races", fmt.Sprintf("%s in %s, or on slow storage in up to %s", ui.Count(races, "stage"), ui.Duration(usual), ui.Duration(longest)))
		if !r.onLocalDisk() {
			line("rate", fmt.Sprintf("at most %s calls a second from all hosts, where a race keeps many under way", ui.Thousands(mostCallsPerSecond)))
		}
	}
	for _, entry := range r.entries(probes.Benchmark) {
		line("benchmark", fmt.Sprintf("%s, at most %s a host", entry.ID, ui.Duration(r.Length(entry).Most)))
	}
	var warnings strings.Builder
	for _, f := range r.faults() {
		injector, err := f.Prepare(ctx, r.site())
		if err != nil {
			return "", err
		}
		line("fault", fmt.Sprintf("%s (%s): %s holds the locks, and %s stands by for up to %s",
			f.Kind, injector.Method, r.Targets[0].Name, r.Targets[r.standby()].Name, ui.Duration(r.FaultTimeout)))
		if injector.Fence != nil {
			line("fence", fmt.Sprintf("%s, on %s: once for the takeover, and once more if that leaves it running", injector.Fence.Name, r.Targets[0].Name))
		}
		if injector.Warning != "" {
			fmt.Fprintf(&warnings, "\n%s\n\n%s", ui.SafeLines(injector.Warning), injector.Rules)
		}
	}
	line("space", fmt.Sprintf("at most %d MiB", (r.bytes()+1<<20-1)>>20))
	line("time", "at most "+ui.Duration(r.longest())+", if everything runs into its limit")
	return plan.String() + warnings.String(), nil
}
