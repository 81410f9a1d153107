//go:build lab

package lab_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"locktrial/internal/ui"
	"locktrial/lab/outcomes"
	"locktrial/results"
)

// brokerKind is a broker with a standby.
type brokerKind struct {
	profile, program string
	install          func(*testing.T) brokerCommand
	// settled matches what a second broker logs once it has asked for the lock.
	settled string
}

func brokerKinds() []brokerKind {
	artemis := func(version string) func(*testing.T) brokerCommand {
		return func(t *testing.T) brokerCommand { t.Helper(); return installArtemis(t, version) }
	}
	const backupStarted = "AMQ221109|AMQ221010"
	return []brokerKind{
		{"activemq", "ActiveMQ Classic 5.17", installActiveMQ, brokerWaiting + "|" + brokerActive},
		{"artemis", "Artemis 2.21", artemis("2.21.0"), backupStarted},
		{"artemis", "Artemis 2.40", artemis("2.40.0"), backupStarted},
		{"artemis-legacy", "Artemis 2.9", installLegacyArtemis, backupStarted},
	}
}

// pair is a master on a and a standby on b, each with a sender.
type pair struct {
	command             brokerCommand
	mount, store        string
	master, standby     broker
	toMaster, toStandby sender
}

func startPair(t *testing.T, kind brokerKind, mount string) pair {
	t.Helper()
	useLab(t, oldKernel, mount)
	p := pair{command: kind.install(t), mount: mount, store: newStore(t, mount), toMaster: startSender(t, "a"), toStandby: startSender(t, "b")}
	p.master = p.command.start(t, "a", p.store, asMaster)
	p.toMaster.expectAnswers(t, p.master)
	p.standby = p.command.start(t, "b", p.store, asSlave)
	awaitLog(t, "b", p.standby.log, p.standby.pid, kind.settled)
	return p
}

// takeoverLimit is four leases of the lab's NFSv4, and time for a standby to load its store.
const takeoverLimit = 60 * time.Second

// bothAnswer reports whether the master acknowledges messages beside the standby.
func (p pair) bothAnswer() bool {
	return p.toMaster.answered(3, 30*time.Second) && p.toStandby.answered(1, 10*time.Second)
}

// countLost kills both brokers, starts one cold, and looks for every message that either has acknowledged.
func (p pair) countLost(t *testing.T) (none bool, found string) {
	t.Helper()
	for _, b := range []broker{p.standby, p.master} {
		endProgram(t, b.guest, b.log, b.pid)
	}
	return lookForMessages(t, p.command, p.store, p.toMaster, p.toStandby)
}

// lookForMessages starts a broker cold on a store that no other uses, and looks for what the senders were told is safe.
func lookForMessages(t *testing.T, command brokerCommand, store string, senders ...sender) (none bool, found string) {
	t.Helper()
	var acknowledged []string
	for _, to := range senders {
		interrupt(t, to.running)
		to.running.finish()
		acknowledged = append(acknowledged, to.acknowledged()...)
	}
	cold := command.start(t, "b", store, asMaster)
	eventually(t, "b", "ss -Hltn sport 61613 | grep . || ! kill -0 "+cold.pid)
	received := start(t, "./lab.sh", "exec", "python3", "testdata/receiver.py", addresses["b"]).finish()
	if received.status != 0 {
		t.Fatalf("the cold broker does not deliver: %s\n%s", received, on(t, "b", "tail -n 40 "+cold.log))
	}
	kept := strings.Fields(received.stdout)
	missing := slices.DeleteFunc(slices.Clone(acknowledged), func(message string) bool { return slices.Contains(kept, message) })
	return len(missing) == 0, fmt.Sprintf("%d of %d acknowledged messages lost", len(missing), len(acknowledged))
}

// failOver makes a fault on the master's host, and undoes it once the standby has taken over or the time is up.
func (p pair) failOver(t *testing.T, fault results.FaultKind) (tookOver bool, did string) {
	t.Helper()
	// An Artemis backup holds one lock while it waits for the other.
	locksHeld := func() string { return on(t, "b", "grep -c ' WRITE "+p.standby.pid+" ' /proc/locks; true") }
	heldWhileWaiting := locksHeld()
	if fault == results.Partition {
		on(t, "a", hangTheServer)
		defer on(t, "a", mendTheServer)
	} else {
		must(t, "./lab.sh", "crash", "a")
		defer must(t, "./lab.sh", "boot", "a")
	}
	began := time.Now()
	if !p.toStandby.answered(1, takeoverLimit) {
		// A standby that has the lock, and is only slow, must not count against the storage.
		if locksHeld() > heldWhileWaiting {
			t.Fatalf("the standby has got the lock, but acknowledges nothing:\n%s", on(t, "b", "tail -n 40 "+p.standby.log))
		}
		return false, "no takeover in " + ui.Duration(takeoverLimit)
	}
	did = fmt.Sprintf("takeover after %s", time.Since(began).Round(time.Second))
	p.toStandby.expectAnswers(t, p.standby)
	return true, did
}

func TestOutcomesOfBrokers(t *testing.T) {
	onlyForOutcomes(t)
	for _, kind := range brokerKinds() {
		trial := func(mount string, fault results.FaultKind) outcomes.Trial {
			return outcomes.Trial{Profile: kind.profile, Program: kind.program, Storage: mount, Fault: fault}
		}
		t.Run(kind.program+" without locks", func(t *testing.T) {
			p := startPair(t, kind, "nfs3-nolock")
			p.toStandby.expectAnswers(t, p.standby)
			if !p.bothAnswer() {
				keepOutcome(t, trial(p.mount, ""), false, "the standby took over from a healthy master, which then stopped")
				return
			}
			_, lost := p.countLost(t)
			keepOutcome(t, trial(p.mount, ""), false, "two masters; "+lost)
		})
		for _, fault := range []results.FaultKind{results.Partition, results.HostCrash} {
			t.Run(kind.program+" on NFSv4 with a "+string(fault), func(t *testing.T) {
				p := startPair(t, kind, "nfs42")
				if p.toMaster.expectAnswers(t, p.master); len(p.toStandby.acknowledged()) > 0 {
					t.Fatal("two masters before any fault")
				}
				keepOutcome(t, trial(p.mount, ""), true, "one master, and the standby waited")
				tookOver, did := p.failOver(t, fault)
				twoMasters := fault == results.Partition && tookOver && p.bothAnswer()
				if twoMasters {
					did += "; two masters after the heal"
				} else if fault == results.Partition {
					did += "; the old master stopped acknowledging"
				}
				kept, lost := p.countLost(t)
				keepOutcome(t, trial(p.mount, fault), tookOver && !twoMasters && kept, did+"; "+lost)
			})
		}
		// A partition without a takeover leaves the pair as it was, so the crash can follow.
		t.Run(kind.program+" on NFSv3", func(t *testing.T) {
			p := startPair(t, kind, "nfs3")
			for _, fault := range []results.FaultKind{results.Partition, results.HostCrash} {
				p.toMaster.expectAnswers(t, p.master)
				tookOver, did := p.failOver(t, fault)
				keepOutcome(t, trial(p.mount, fault), tookOver, did)
			}
		})
	}
}
