package matrix

import (
	"slices"
	"strconv"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/fault"
	"locktrial/internal/remote/target"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// command returns the shell command that runs on the same storage again, with further flags.
func command(run *results.Run, flags ...string) string {
	words := commandWords(run)
	return ui.ShellQuote(slices.Concat([]string{"locktrial", words[0]}, flags, words[1:])...)
}

func commandWords(run *results.Run) []string {
	if len(run.Settings.Reach) > 0 {
		return run.Settings.Reach
	}
	words := []string{"run"}
	for _, host := range run.Hosts {
		words = append(words, targetOf(host))
	}
	return words
}

func targetOf(host results.Host) string {
	name, _, _ := strings.Cut(host.Name, "#") // the second target on a host is host#2
	if name == "local" {
		name = ""
	}
	return target.Target{Host: name, Path: host.Path}.String()
}

func inPods(run *results.Run) bool {
	return slices.ContainsFunc(run.Settings.Reach, among([]string{"--pvc", "--storage-class"}))
}

// volumeFlags returns those that named a run's volume and shaped its pods, without those that chose the nodes.
func volumeFlags(run *results.Run) []string {
	flags := where(run.Settings.Reach[1:], not(among([]string{"--all-nodes"})))
	for _, chooses := range []string{"--node", "--zone"} {
		if at := slices.Index(flags, chooses); at >= 0 {
			flags = slices.Delete(flags, at, min(at+2, len(flags)))
		}
	}
	return flags
}

// Again returns the command that repeats some probes or benchmarks as the run had them.
func Again(run *results.Run, ids ...string) string {
	if run.Check != nil {
		return command(run)
	}
	flags := []string{"--only", strings.Join(ids, ",")}
	var faults []results.FaultKind
	seeded := false
	for _, id := range ids {
		entry := probes.Find(id)
		if entry.Fault != "" {
			faults = distinct.Append(faults, entry.Fault)
		}
		if entry.Kind == probes.Soak && len(run.Soaks) > 0 {
			soak := run.Soaks[0]
			flags = []string{"locktrial", "soak", "--duration", soak.Planned.String(), "--interval", soak.Interval.String(), "--seed", strconv.FormatUint(soak.Seed, 10)}
			for _, made := range soak.Faults {
				faults = distinct.Append(faults, made.Kind)
			}
			return ui.ShellQuote(slices.Concat(flags, faultFlags(run, faults), commandWords(run)[1:])...)
		}
		seeded = seeded || entry.Seeded
	}
	if seeded {
		flags = append(flags, "--seed", strconv.FormatUint(run.Settings.Seed, 10))
	}
	// A thorough run waits longer for caches and releases, so a quick one might not show the same.
	if run.Settings.Thorough {
		flags = append(flags, "--thorough")
	}
	return command(run, append(flags, faultFlags(run, faults)...)...)
}

func faultFlags(run *results.Run, kinds []results.FaultKind) []string {
	var flags []string
	for _, kind := range kinds {
		flags = append(flags, "--fault", string(kind))
	}
	if slices.ContainsFunc(kinds, among(holderFaults())) {
		flags = append(flags, fenceFlags(run)...)
	}
	if inPods(run) {
		return append(flags, hookFlags(kinds...)...) // the pods have no privilege
	}
	if slices.ContainsFunc(kinds, builtin) {
		return append(flags, sudoFlag(run)...)
	}
	return flags
}

// sudoFlag gives root on the holder to a run that lacked it. With --user, the agent has it already.
func sudoFlag(run *results.Run) []string {
	hadRoot := func(word string) bool { return word == "--sudo" || strings.HasPrefix(word, "--user") }
	if len(run.Hosts) == 0 || run.Hosts[0].UID == 0 || slices.ContainsFunc(commandWords(run), hadRoot) {
		return nil
	}
	return []string{"--sudo"}
}

func hookFlags(kinds ...results.FaultKind) (flags []string) {
	for _, kind := range kinds {
		f := fault.Find(kind)
		flags = append(flags, "--hook", f.Make.Name+"=COMMAND", "--hook", f.Undo.Name+"=COMMAND")
	}
	return flags
}

func builtin(kind results.FaultKind) bool { return fault.Find(kind).Builtin != nil }

// suitable picks the fault to suggest among those of which one is enough. A built-in one needs no
// hook, but works only where the hosts know the addresses of their servers.
func suitable(run *results.Run, kinds []results.FaultKind) results.FaultKind {
	for _, kind := range kinds {
		if fault.Find(kind).AppliesTo(run.Hosts) && (!builtin(kind) || canCut(run)) {
			return kind
		}
	}
	return kinds[0]
}

func canCut(run *results.Run) bool { return slices.ContainsFunc(run.Hosts, hostinfo.KnowsServers) }

// qualifyCommand asks the same question again, with what it takes to make the faults.
func (in inquiry) qualifyCommand(kinds ...results.FaultKind) string {
	// A fault that is assumed would not be made.
	in.Question.Assumed = where(in.Question.Assumed, not(among(kinds)))
	reach := commandWords(in.Run)
	words := []string{"locktrial", "qualify"}
	// New pods are other hosts, so there is nothing to go on with.
	if !inPods(in.Run) {
		words = append(words, "--resume")
	}
	for _, flag := range flagsOf(in.Question) {
		for _, value := range flag.values {
			if words = append(words, flag.name); value != "" {
				words = append(words, value)
			}
		}
	}
	for _, kind := range kinds {
		if builtin(kind) && canCut(in.Run) && !inPods(in.Run) {
			words = slices.Concat(words, []string{"--yes"}, sudoFlag(in.Run))
		} else {
			words = slices.Concat(words, []string{"--yes"}, hookFlags(kind))
		}
	}
	return ui.ShellQuote(slices.Concat(words, fenceFlags(in.Run), reach[1:])...)
}
