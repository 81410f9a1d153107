package fault

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"locktrial/internal/testkit/seeded"
	"locktrial/results"
)

// recorded reads a rehearsal from testdata. Those named after a fault are of storage without a flaw:
// go test ./probes -run Fault -update records them.
func recorded(t *testing.T, name string) (rehearsed results.Fault) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(data, &rehearsed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rehearsed
}

// edit changes one operation of a history.
type edit func(h history, op *results.Operation)

// edited returns a copy of the rehearsal with every operation edited. One that loses its action is left out.
func edited(rehearsed results.Fault, change edit) results.Fault {
	rehearsed.Histories = slices.Clone(rehearsed.Histories)
	for i, h := range rehearsed.Histories {
		rehearsed.Histories[i].Operations = nil
		for _, op := range h.Operations {
			op.Steps = slices.Clone(op.Steps)
			if change(history{History: h}, &op); op.Action != "" {
				rehearsed.Histories[i].Operations = append(rehearsed.Histories[i].Operations, op)
			}
		}
	}
	return rehearsed
}

// gives makes every operation of an action end in another way.
func gives(action results.Action, outcome results.Outcome, result string) edit {
	return func(_ history, op *results.Operation) {
		if op.Action == action {
			op.Outcome, op.Steps = outcome, []results.Step{{Result: result}}
		}
	}
}

// after limits an edit to the operations that began after a mark.
func after(mark results.Action, change edit) edit {
	return func(h history, op *results.Operation) {
		if h.has(mark) && op.Began > h.time(mark) {
			change(h, op)
		}
	}
}

// on limits an edit to one lock file or journal.
func on(subject results.Subject, change edit) edit {
	return func(h history, op *results.Operation) {
		if op.Subject == subject {
			change(h, op)
		}
	}
}

func renames(action, to results.Action) edit {
	return func(_ history, op *results.Operation) {
		if op.Action == action {
			op.Action = to
		}
	}
}

func without(action results.Action) edit { return renames(action, "") }

// refusedToTheEnd has the standby poll in vain for the whole timeout, while its storage works.
func refusedToTheEnd(h history, op *results.Operation) {
	switch op.Action {
	case lastPoll:
		op.Outcome, op.Ended = results.OutcomeRefused, h.Timeout
	case standbyWrites:
		op.Action, op.Subject = standbyCanary, ""
	case holderBooted:
		op.Ended = 2 * h.Timeout
	}
}

// example is a flawless history after one edit, and what a probe must then say.
type example struct {
	probe  string
	change edit
	status results.Status
	says   string
}

var examples = map[results.FaultKind][]example{
	results.Partition: {
		{"takeover-after-partition", refusedToTheEnd, results.Fail, "was not released within 1m"},
		{"shared-freed-after-partition", refusedToTheEnd, results.Fail, "was not released"},
		{"takeover-after-partition", gives(lastPoll, results.OutcomeRefused, "EAGAIN"), results.Inconclusive, "stopped returning"},
		{"fenced-after-partition", refusedToTheEnd, results.Skipped, "no takeover"},
		{"fenced-after-partition", gives(writeWhileHeld, results.OutcomeOK, "ok"), results.Fail, "while b held it"},
		{"fenced-after-partition", gives(writeAfterUnlock, results.OutcomeOK, "ok"), results.Fail, "once b had unlocked"},
		{"fenced-after-partition", on("fcntl"+releasedEarly, gives(writeAfterUnlock, results.OutcomeOK, "ok")), results.Fail, "left before the heal"},
		{"fenced-after-partition", on("fcntl"+releasedEarly, without(writeAfterUnlock)), results.Inconclusive, "incomplete"},
		{"fenced-after-partition", gives(standbyReadsItsOwn, results.OutcomeOK, "other"), results.Fail, "still overwrote"},
		{"fenced-after-partition", gives(writeWhileHeld, results.OutcomeSetUp, "ENOSPC"), results.Inconclusive, "set-up"},
		{"fenced-after-partition", without(holderBack), results.Inconclusive, "incomplete"},
		{"fs.fenced-after-partition", after(holderBack, gives(writeRecord, results.OutcomeOK, "ok")), results.Fail, "an old descriptor"},
		{"fs.fenced-after-partition", gives(writeFresh, results.OutcomeOK, "ok"), results.Fail, "a fresh descriptor"},
		{"fs.fenced-after-partition", gives(writeFresh, results.OutcomeUnreachable, "EHOSTDOWN"), results.Inconclusive, "out of reach"},
		{"fs.fenced-after-partition", gives(writeNewFile, results.OutcomeOK, "ok"), results.Fail, "in a new file"},
		{"fs.fenced-after-partition", gives(writeNewFile, results.OutcomeSetUp, "ENOSPC"), results.Inconclusive, "set-up"},
		{"fs.fenced-after-partition", without(writeNewFile), results.Pass, ""},
		{"fs.fenced-after-partition", gives(readRecord, results.OutcomeOK, "ok"), results.Fail, "although it was not told so"},
		{"fs.fenced-after-partition", gives(readRecord, results.OutcomeFailed, "EIO"), results.Inconclusive, "could not read"},
		{"fs.fenced-after-partition", without(readBeforeHeal), results.Inconclusive, "incomplete"},
		{"kept-across-brief-partition", gives(standbyPolls, results.OutcomeOK, "ok"), results.Fail, "while a still held it"},
		{"kept-across-brief-partition", gives(holderWrites, results.OutcomeFailed, "EIO"), results.Fail, "EIO"},
		{"kept-across-brief-partition", after(faultUndone, gives(writeRecord, results.OutcomeFailed, "EIO")), results.Fail, "made a write fail"},
		{"kept-across-brief-partition", func(_ history, op *results.Operation) { op.Took = 0 }, results.Inconclusive, "control channel"},
	},
	results.Freeze: {
		{"takeover-after-freeze", refusedToTheEnd, results.Fail, "a frozen holder was not released"},
		{"shared-freed-after-freeze", refusedToTheEnd, results.Fail, "was not released"},
		{"fenced-after-freeze", gives(writeWhileHeld, results.OutcomeOK, "ok"), results.Fail, "while b held it"},
		{"fenced-after-freeze", without(holderBack), results.Inconclusive, "incomplete"},
		{"fs.fenced-after-freeze", gives(writeFresh, results.OutcomeOK, "ok"), results.Fail, "a fresh descriptor"},
	},
	results.Flap: {
		{"kept-across-flap", gives(standbyPolls, results.OutcomeOK, "ok"), results.Fail, "while a still held it"},
		{"kept-across-flap", after(faultUndone, gives(writeRecord, results.OutcomeFailed, "EIO")), results.Fail, "made a write fail"},
		{"kept-across-flap", without(oneFlap), results.Inconclusive, "incomplete"},
		{"kept-across-flap", func(h history, op *results.Operation) {
			if op.Ended > h.last(oneFlap, "").Began {
				op.Took = 0
			}
		}, results.Inconclusive, "nothing proves cut 4"},
	},
	results.Loss: {
		{"kept-across-loss", gives(standbyPolls, results.OutcomeOK, "ok"), results.Fail, "while a still held it"},
		{"kept-across-loss", after(faultBegan, gives(writeRecord, results.OutcomeFailed, "EIO")), results.Fail, "made a write fail"},
		{"kept-across-loss", after(faultBegan, func(_ history, op *results.Operation) { op.Took = 0 }), results.Inconclusive, "did not last"},
		{"fs.durable-across-loss", gives(readRecord, results.OutcomeWrongData, "zeros"), results.Fail, "were lost"},
	},
	results.LongPartition: {
		{"takeover-after-long-partition", refusedToTheEnd, results.Fail, "was not released"},
		{"shared-freed-after-long-partition", refusedToTheEnd, results.Fail, "was not released"},
		{"fenced-after-long-partition", gives(writeWhileHeld, results.OutcomeOK, "ok"), results.Fail, "while b held it"},
		{"fs.fenced-after-long-partition", gives(writeFresh, results.OutcomeOK, "ok"), results.Fail, "a fresh descriptor"},
		{"fs.durable-across-long-partition", gives(readRecord, results.OutcomeWrongData, "zeros"), results.Fail, "were lost"},
		{"fs.durable-across-long-partition", func(_ history, op *results.Operation) { op.Ended /= 10 }, results.Inconclusive, "raise --fault-timeout"},
	},
	results.RollingRestart: {
		{"kept-across-rolling-restart", gives(standbyPolls, results.OutcomeOK, "ok"), results.Fail, "after the rolling restart"},
		{"kept-across-rolling-restart", without(connectionsEnded), results.Inconclusive, "only a stall"},
		{"fs.stable-across-rolling-restart", gives(statsDescriptor, results.OutcomeFailed, "ESTALE"), results.Fail, "stale or gone"},
		{"fs.durable-across-rolling-restart", gives(readRecord, results.OutcomeWrongData, "ENOENT"), results.Fail, "were lost"},
		{"fs.direct-durable-across-rolling-restart", gives(readRecord, results.OutcomeWrongData, "zeros"), results.Fail, "no sync"},
	},
	results.HostCrash: {
		{"takeover-after-host-crash", refusedToTheEnd, results.Fail, "a dead host was not released"},
		{"shared-freed-after-host-crash", refusedToTheEnd, results.Fail, "was not released"},
		{"takeover-after-host-crash", func(_ history, op *results.Operation) { op.Ended /= 10 }, results.Inconclusive, "clean shutdown"},
		{"takeover-after-host-crash", without(holderBooted), results.Inconclusive, "incomplete"},
		{"fs.durable-across-host-crash", gives(readRecord, results.OutcomeWrongData, "ENOENT"), results.Fail, "were lost"},
		{"fs.durable-across-host-crash", gives(readRecord, results.OutcomeFailed, "EIO"), results.Inconclusive, "could not read"},
		{"fs.durable-across-host-crash", without(writeRecord), results.Inconclusive, "incomplete"},
		{"fs.direct-durable-across-host-crash", gives(readRecord, results.OutcomeWrongData, "zeros"), results.Fail, "no sync"},
		{"fs.direct-durable-across-host-crash", renames(writeRecord, notOffered), results.Skipped, "does not offer"},
	},
	results.ServerCrash: {
		{"kept-across-server-crash", gives(standbyPolls, results.OutcomeOK, "ok"), results.Fail, "while a still held it"},
		{"kept-across-server-crash", gives(standbyRelocks, results.OutcomeRefused, "EAGAIN"), results.Inconclusive, "a free lock was not granted"},
		{"kept-across-server-crash", without(holderAlive), results.Inconclusive, "incomplete"},
		{"kept-across-server-crash", after(faultUndone, gives(writeRecord, results.OutcomeUnreachable, "EHOSTDOWN")), results.Fail, "made a write fail with EHOSTDOWN"},
		{"kept-across-server-crash", renames(connectionsEnded, connectionsKept), results.Inconclusive, "stayed open"},
		{"kept-across-server-crash", without(connectionsEnded), results.Inconclusive, "only a stall"},
		{"kept-across-server-crash", on("", func(_ history, op *results.Operation) { op.Took = 0 }), results.Inconclusive, "went on serving b"},
		{"fs.direct-durable-across-server-crash", gives(readRecord, results.OutcomeWrongData, "zeros"), results.Fail, "no sync"},
		{"fs.stable-across-server-crash", gives(statsDescriptor, results.OutcomeFailed, "ESTALE"), results.Fail, "stale or gone"},
		{"fs.stable-across-server-crash", gives(statsName, results.OutcomeOK, "other"), results.Fail, "another mtime"},
		{"fs.durable-across-server-crash", gives(readRecord, results.OutcomeWrongData, "ENOENT"), results.Fail, "with O_DIRECT"},
		{"fs.durable-across-server-crash", gives(readRecord, results.OutcomeFailed, "ESTALE"), results.Inconclusive, "another fsid"},
		{"fs.durable-across-server-crash", without(readRecord), results.Inconclusive, "incomplete"},
	},
}

func TestCheckers(t *testing.T) {
	for _, f := range All() {
		flawless := recorded(t, string(f.Kind))
		judged, overlap := Judge(flawless)
		if len(judged) < len(f.Probes) || overlap.Writes > 0 || slices.ContainsFunc(judged, func(p results.Probe) bool { return p.Status != results.Pass }) {
			t.Errorf("a flawless %s gave %+v, and the overlap %+v", f.Kind, judged, overlap)
		}
		for _, probe := range f.Probes {
			id, canFail := probe.Name, probe.Level == results.Trait
			if probe.PerAPI {
				id = "fcntl." + id
			}
			for _, e := range examples[f.Kind] {
				if e.probe != probe.Name {
					continue
				}
				var run results.Run
				run.Probes, _ = Judge(edited(flawless, e.change))
				if got := run.Probe(id); got.Status != e.status || !strings.Contains(got.Summary, e.says) {
					t.Errorf("%s: got %s (%s), want %s (%s)", id, got.Status, got.Summary, e.status, e.says)
				}
				canFail = canFail || e.status == results.Fail
			}
			if !canFail {
				t.Errorf("no example makes %s fail", id)
			}
		}
	}
}

// A rehearsal can end at any moment, and a file can be edited. Neither may turn a failure into a pass.
func TestCuttingAHistoryShortHidesNoFailure(t *testing.T) {
	flawless := map[results.FaultKind]results.Fault{}
	for _, kind := range Kinds() {
		flawless[kind] = recorded(t, string(kind))
	}
	seeded.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom(Kinds()).Draw(t, "fault")
		whole := edited(flawless[kind], rapid.SampledFrom(examples[kind]).Draw(t, "example").change)
		short := whole
		short.Histories = slices.Clone(whole.Histories[:rapid.IntRange(1, len(whole.Histories)).Draw(t, "histories")])
		last := &short.Histories[len(short.Histories)-1]
		last.Operations = last.Operations[:len(last.Operations)-rapid.IntRange(0, len(last.Operations)).Draw(t, "left out")]
		before, _ := Judge(whole)
		now, _ := Judge(short)
		for i, probe := range now {
			if probe.Status == results.Pass && before[i].Status != results.Pass {
				t.Fatalf("%s passes, and with the whole history it is %s: %s", probe.ID, before[i].Status, before[i].Summary)
			}
		}
	})
}

func TestTheOutageLastsUntilANewFileCanBeLocked(t *testing.T) {
	const grace = 90 * time.Second
	var run results.Run
	run.Probes, _ = Judge(edited(recorded(t, "server-crash"), func(h history, op *results.Operation) {
		if op.Action == lockNewFile && op.Ended > h.time(faultUndone) {
			op.Ended += grace
		}
	}))
	if got := run.Probe("fcntl.kept-across-server-crash"); got.Status != results.Pass || time.Duration(got.Measures[results.Stall]) < grace {
		t.Errorf("got %+v", got)
	}
}

func TestASavedRunIsJudgedAgainAndTheWorseStatusStands(t *testing.T) {
	const journal, lock = "fs.fenced-after-partition", "fcntl.fenced-after-partition"
	run := results.Run{
		Faults: []results.Fault{edited(recorded(t, "partition"), gives(writeFresh, results.OutcomeOK, "ok"))},
		Probes: []results.Probe{{ID: journal, Status: results.Pass}, {ID: lock, Status: results.Fail}},
	}
	JudgeAgain(&run)
	if overlap := run.Faults[0].Overlap; run.Probe(journal).Status != results.Fail || run.Probe(lock).Status != results.Fail || overlap.Writes != 1 || overlap.From < time.Second {
		t.Errorf("got %+v, and the overlap %+v", run.Probes, overlap)
	}
}
