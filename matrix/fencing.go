package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/fault"
	"locktrial/internal/ui"
	"locktrial/probes"
	"locktrial/results"
)

// fenceProbes returns the results that say whether the old master could write, and have a status.
func fenceProbes(run *results.Run, status results.Status) []results.Probe {
	return where(run.Probes, func(p results.Probe) bool { return p.Status == status && findsTwoWriters(probes.Find(p.ID)) })
}

// unfenced reports whether the old master wrote after a takeover, or its fence failed in another way.
func unfenced(run *results.Run) bool {
	return run.TwoWriters() || len(fenceProbes(run, results.Fail)) > 0
}

func byHook(probe results.Probe) bool   { _, has := probe.Measures[results.FenceHook]; return has }
func byItself(probe results.Probe) bool { _, has := probe.Measures[results.SelfFence]; return has }

// ownFenceProbes is fenceProbes for the user's own fences, and not the storage's.
func ownFenceProbes(run *results.Run, status results.Status) []results.Probe {
	return where(fenceProbes(run, status), func(p results.Probe) bool { return byHook(p) || byItself(p) })
}

// failedFence returns the probe in which the user's own fence was tried, and did not hold.
func failedFence(run *results.Run) (failed results.Probe, found bool) {
	tried := ownFenceProbes(run, results.Fail)
	if len(tried) == 0 {
		return failed, false
	}
	return tried[0], true
}

// provenFence names the user's fences that passed their rehearsals, and returns the first such probe. The name is empty
// if there was none, as where the storage fences by itself.
func provenFence(run *results.Run) (name string, first results.Probe) {
	proofs := ownFenceProbes(run, results.Pass)
	if len(proofs) == 0 || unfenced(run) {
		return "", first
	}
	var names []string
	for _, proof := range proofs {
		if byHook(proof) {
			names = distinct.Append(names, cmp.Or(hooksOf(madeFor(run, proof)), "the fence hook"))
		}
		if byItself(proof) {
			names = distinct.Append(names, "the old master's own watchdog")
		}
	}
	return ui.List(names), proofs[0]
}

func madeFor(run *results.Run, probe results.Probe) []results.Fault {
	return where(run.Faults, func(made results.Fault) bool { return made.Kind == probes.Find(probe.ID).Fault })
}

// hooksOf names the fence hooks of some rehearsals. It is empty if they had none.
func hooksOf(made []results.Fault) string {
	var commands []string
	for _, one := range where(made, func(one results.Fault) bool { return one.Fence != "" }) {
		commands = distinct.Append(commands, one.Fence)
	}
	if len(commands) == 0 {
		return ""
	} else if freedLocks(made) {
		return "the fence hook (" + ui.List(commands) + ") followed by " + fault.FreeLocksHook
	}
	return "the fence hook (" + ui.List(commands) + ")"
}

func freedLocks(made []results.Fault) bool {
	return slices.ContainsFunc(made, func(one results.Fault) bool { return one.FreedLocks })
}

// fenceRestedOn names the fence without which the answer does not hold, if there is one.
func fenceRestedOn(run *results.Run) string {
	if proven, _ := provenFence(run); proven != "" || unfenced(run) {
		return proven
	}
	return hooksOf(run.Faults)
}

// fenceBasis says which fence an answer rests on, what its proof leaves out, and how the old master comes back.
func fenceBasis(run *results.Run) (basis []hostinfo.Setting) {
	add := func(name, text string) { basis = append(basis, hostinfo.Setting{Name: name, Value: text}) }
	name, proof := provenFence(run)
	if hook := fenceRestedOn(run); name == "" && hook != "" {
		add("fence", "the takeover had "+hook+", which only a partition can prove")
	} else if name != "" {
		var holders []string
		for _, made := range madeFor(run, proof) {
			if holders = distinct.Append(holders, made.Holder); made.Note != "" {
				add("afterwards", made.Note)
			}
		}
		text := fmt.Sprintf("%s was proven: %s. Production must run this same fence", name, proof.Summary)
		if len(holders) < len(run.Hosts) {
			text += ". It was tried on " + ui.List(holders) + " only: name each other host first in a run of its own"
		}
		basis = slices.Insert(basis, 0, hostinfo.Setting{Name: "fence", Value: text})
	}
	if byItself(proof) {
		add("watchdog", "it does not stop a host that is paused, and an outage of the server sets it off too")
	}
	if freedLocks(run.Faults) {
		add("detection", "the hooks ran as soon as the master stalled. Something in production must notice that and run them, which takes longer")
	}
	return basis
}

// fenceFlags returns the hooks with which a run rehearses its fence again.
func fenceFlags(run *results.Run) (flags []string) {
	if hooksOf(run.Faults) != "" {
		flags = []string{"--hook", fault.FenceHook + "=COMMAND", "--hook", fault.UnfenceHook + "=COMMAND"}
	}
	if freedLocks(run.Faults) {
		flags = append(flags, "--hook", fault.FreeLocksHook+"=COMMAND")
	}
	return flags
}

// Recipe is one way to fence, with its files in the folder fencing.
type Recipe struct {
	// When says for whom it is, and How what it does.
	When, How string
	// Files ends with the one that names the recipe.
	Files []string
}

// usualLease is that of Linux's NFS server. With a shorter one a watchdog has no time between a brief cut and a takeover.
const usualLease = 90 * time.Second

func longestLease(run *results.Run) (lease time.Duration) {
	for _, host := range run.Hosts {
		lease = max(lease, host.Lease)
	}
	return lease
}

// Recipes returns the ways to fence that fit a run's storage, the first choice first. For a run with no hosts they are all.
func Recipes(run *results.Run) []Recipe {
	var fitting []string
	for _, family := range familiesOf(run.Hosts...) {
		fitting = append(fitting, family.Recipes...)
	}
	return where(allRecipes(cmp.Or(longestLease(run), usualLease)), func(recipe Recipe) bool {
		return len(run.Hosts) == 0 || slices.Contains(fitting, recipe.name())
	})
}

func allRecipes(lease time.Duration) []Recipe {
	waits := "The standby gets the lock after the lease of " + ui.Duration(lease)
	return []Recipe{{
		"If you run the Linux NFS server", waits + ", has the export made read-only for the old master, and then starts.",
		[]string{"start-fenced", "fence-export"},
	}, {
		"If you can switch the hosts' power", waits + ", switches the old master off, and then starts.",
		[]string{"start-fenced", "fence-power"},
	}, {
		"If you run Pacemaker", "It notices a silent share, switches that host off, and then starts the application on the other.",
		[]string{"pacemaker-setup"},
	}, {
		"If you control neither the server nor the power", watchdogFor(lease), []string{"share-answers", "reset-host", "watchdog.conf"},
	}, {
		"On NFSv3 and SMB, which keep a dead host's lock", "Fence the host, and then have the server free its locks.", []string{"free-locks"},
	}}
}

func (r Recipe) name() string { return r.Files[len(r.Files)-1] }

func watchdogFor(lease time.Duration) string {
	earliest := fault.EarliestTakeover(lease).Truncate(time.Second)
	race := fmt.Sprintf("A watchdog must reset the old master within %s of a cut, a third of the lease of %s", ui.Duration(earliest), ui.Duration(lease))
	if lease < usualLease {
		return fmt.Sprintf("%s. A brief cut would set that off too, so first raise the lease to %s.", race, ui.Duration(usualLease))
	}
	return fmt.Sprintf("%s: set test-timeout and watchdog-timeout to %d.", race, int((earliest - 10*time.Second).Seconds()))
}

// buildFence is what to change where the old master can write.
func (a Answer) buildFence(r reason) Item {
	if failed, found := failedFence(a.Run); found {
		what := "Mend the fence, and rehearse it again."
		if byItself(failed) && longestLease(a.Run) > 0 {
			what = watchdogFor(longestLease(a.Run))
		}
		return Item{what, sentence(failed.Summary), explainFencing}
	}
	what := r.Condition
	for _, recipe := range Recipes(a.Run) {
		what += fmt.Sprintf(" %s, use %s.", recipe.When, recipe.name())
	}
	if lease := longestLease(a.Run); lease > 0 {
		what += " " + watchdogFor(lease)
	}
	return Item{what + " Then prove the fence in a rehearsal.", whyFence, explainFencing}
}

const explainFencing = "locktrial explain fencing"
