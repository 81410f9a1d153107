//go:build lab

package lab_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"locktrial/internal/ui"
	"locktrial/lab/outcomes"
	"locktrial/results"
)

// deployment runs a broker on both clients under one recipe.
type deployment struct {
	recipe   string
	lease    time.Duration
	settings []string
	store    string
	// hotStandby says that the standby's broker runs, and waits for the store's own lock.
	hotStandby bool
	// join starts a host's services.
	join func(t *testing.T, guest string)
	// bringBack makes the old master's host fit to join again, as docs/fencing.md says.
	bringBack func(t *testing.T, old, master string)
}

const runBroker = "setsid %s /usr/local/bin/broker >/tmp/broker.log 2>&1 </dev/null &"

func deployments() []deployment {
	startFenced := func(t *testing.T, guest string) { t.Helper(); on(t, guest, fmt.Sprintf(runBroker, "start-fenced")) }
	switchOn := func(t *testing.T, old, master string) {
		t.Helper()
		if poweredOn(old) {
			t.Fatalf("%s was not switched off", old)
		}
		on(t, master, "fence-power unfence "+old)
		must(t, "./lab.sh", "await", old)
	}
	return []deployment{{
		recipe: "start-fenced, by the export", lease: lease, settings: []string{"FENCE=fence-export"}, store: fencedStore, join: startFenced,
		bringBack: func(t *testing.T, old, master string) {
			t.Helper()
			must(t, "sh", "-c", fmt.Sprintf("./lab.sh crash %[1]s && ./lab.sh boot %[1]s", old))
			on(t, master, "fence-export unfence "+old)
		},
	}, {
		recipe: "start-fenced, by power", lease: lease, store: fencedStore, join: startFenced, bringBack: switchOn,
	}, {
		recipe: "Pacemaker", lease: lease, settings: []string{"STORE=" + pacemakerStore}, store: pacemakerStore,
		join: func(*testing.T, string) {},
		bringBack: func(t *testing.T, old, master string) {
			t.Helper()
			switchOn(t, old, master)
			on(t, old, "storage pacemaker")
			awaitCluster(t, master)
		},
	}, {
		recipe: "watchdog", lease: defaultLease, store: fencedStore, hotStandby: true,
		join: func(t *testing.T, guest string) {
			t.Helper()
			on(t, guest, startWatchdog+"; "+fmt.Sprintf(runBroker, ""))
		},
		bringBack: func(t *testing.T, old, _ string) { t.Helper(); must(t, "./lab.sh", "await", old) },
	}}
}

const partitions = 5

func TestOutcomesOfFencedBrokers(t *testing.T) {
	onlyForOutcomes(t)
	for _, d := range deployments() {
		for _, kind := range brokerKinds()[:2] {
			t.Run(d.recipe+"/"+kind.program, func(t *testing.T) {
				trial := outcomes.Trial{Profile: kind.profile, Program: kind.program, Storage: "nfs42", Fault: results.Partition, Fence: d.recipe}
				safe, did := d.partitionRepeatedly(t, kind)
				keepOutcome(t, trial, safe, did)
			})
		}
	}
}

// partitionRepeatedly cuts off each master in turn, and heals it as soon as the other host acknowledges a message.
func (d deployment) partitionRepeatedly(t *testing.T, kind brokerKind) (safe bool, did string) {
	t.Helper()
	useRecipes(t, d.lease, "nfs42", d.settings...)
	command := kind.install(t)
	install := func(guest string, as role) {
		if !d.hotStandby {
			as = asMaster
		}
		putText(t, guest, "/usr/local/bin/broker", "#!/bin/sh\nexec "+ui.ShellQuote(command(guest, scratchName(), d.store+"/broker", as)...)+"\n")
	}
	to := map[string]sender{"a": startSender(t, "a"), "b": startSender(t, "b")}
	install("a", asMaster)
	install("b", asSlave)
	if d.join(t, "a"); d.store == pacemakerStore {
		startPacemaker(t)
	}
	master, standby := "a", "b"
	to[master].expectAnswers(t, broker{guest: master, log: "/tmp/broker.log"})
	var takeovers []time.Duration
	twoMasters := 0
	for range partitions {
		if d.join(t, standby); d.hotStandby {
			awaitLog(t, standby, "/tmp/broker.log", "1", kind.settled)
		}
		to[master].expectAnswers(t, broker{guest: master, log: "/tmp/broker.log"})
		on(t, master, hangTheServer)
		cut := time.Now()
		if !to[standby].answered(1, 2*d.lease+brokerStart) {
			t.Fatalf("%s did not take over:\n%s", standby, on(t, standby, "tail -n 40 /tmp/broker.log; crm_mon -1; true"))
		}
		takeovers = append(takeovers, time.Since(cut).Round(time.Second))
		if poweredOn(master) {
			must(t, "./lab.sh", "await", master)
			on(t, master, mendTheServer+" 2>/dev/null; true") // a reset has removed the cut
			// TCP's back-off can keep the old master away for as long again as the cut lasted.
			if to[master].answered(1, min(time.Since(cut), 30*time.Second)) {
				twoMasters++
			}
		}
		t.Logf("%s took over from %s after %s", standby, master, takeovers[len(takeovers)-1])
		d.bringBack(t, master, standby)
		if master, standby = standby, master; d.hotStandby {
			install(standby, asSlave)
		}
	}
	// The last master loses its power too, so that the cold broker has only what reached the server.
	must(t, "sh", "-c", "./lab.sh crash a && ./lab.sh crash b && ./lab.sh boot b")
	on(t, "b", "mkdir -p "+d.store+" && { mountpoint -q "+d.store+" || mount --bind "+fencedStore+" "+d.store+"; }")
	kept, lost := lookForMessages(t, command, d.store+"/broker", to["a"], to["b"])
	masters := "one master"
	if twoMasters > 0 {
		masters = "two masters after " + ui.Count(twoMasters, "heal")
	}
	return kept && twoMasters == 0, fmt.Sprintf("%d takeovers, after %s to %s; %s; %s", partitions, slices.Min(takeovers), slices.Max(takeovers), masters, lost)
}
