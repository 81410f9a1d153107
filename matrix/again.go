package matrix

import (
	"slices"
	"strconv"
	"strings"

	"locktrial/internal/distinct"
	"locktrial/internal/fskind"
	"locktrial/internal/plain"
	"locktrial/internal/target"
	"locktrial/probes"
	"locktrial/results"
)

// command returns the shell command that runs on the same storage again, with further flags.
func command(run *results.Run, flags ...string) string {
	words := reach(run)
	return plain.Shell(slices.Concat([]string{"locktrial", words[0]}, flags, words[1:])...)
}

func reach(run *results.Run) []string {
	if len(run.Settings.Reach) > 0 {
		return run.Settings.Reach
	}
	words := []string{"run"}
	for _, host := range run.Hosts {
		name, _, _ := strings.Cut(host.Name, "#") // the second target on a host is host#2
		if name == "local" {
			name = ""
		}
		words = append(words, target.Target{Host: name, Path: host.Path}.String())
	}
	return words
}

func inPods(run *results.Run) bool { return reach(run)[0] == "kube" }

// again returns the command that repeats some probes or benchmarks as the run had them.
func again(run *results.Run, ids ...string) string {
	flags := []string{"--only", strings.Join(ids, ",")}
	var faults []results.FaultKind
	seeded := false
	for _, id := range ids {
		entry, _ := probes.Find(id)
		if entry.Fault != "" {
			faults = distinct.Append(faults, entry.Fault)
		}
		seeded = seeded || behaviour(id) == "model"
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
	// The built-in partition needs root on the holder. With --user, the agent has it already.
	privileged := len(run.Hosts) == 0 || run.Hosts[0].UID == 0 ||
		slices.ContainsFunc(reach(run), func(word string) bool { return word == "--sudo" || strings.HasPrefix(word, "--user") })
	if slices.Contains(kinds, results.Partition) && !privileged {
		flags = append(flags, "--sudo")
	}
	return flags
}

// suitable picks the fault to suggest among those of which one is enough. A partition needs no
// hook, but locktrial can cut off only an NFS or SMB server, and a cluster would reboot the node.
func suitable(run *results.Run, kinds []results.FaultKind) results.FaultKind {
	canCut := slices.ContainsFunc(run.Hosts, fskind.Served)
	for _, kind := range kinds {
		if kind != results.Partition || canCut {
			return kind
		}
	}
	return kinds[0]
}
