package probes

import (
	"bytes"
	"fmt"
	"time"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// SoakJournal is the id of the probe that reads back what is written all through a soak.
const SoakJournal = "fs.journal-through-soak"

var soakProbes = []probe{{
	Name: "held-through-soak", BearsOn: topic.Exclusion, APIs: familyAPIs, Level: core, Idle: true,
	Claim:   "a lock that is held and never touched stays held",
	Calls:   "A locks a file and makes no further call on it. B tries the lock ten times a second. A gives it up only before a fault of which A is the victim.",
	Matters: "Every master, which takes its lock once and keeps it for months.",
	Causes:  "A lock manager whose locks expire unless they are used.",
	Advice:  raceAdvice,
	Run:     holdThroughSoak,
}, {
	Name: SoakJournal, BearsOn: topic.Durability, Level: core, Idle: true,
	Claim:   "another host reads every record that was synced",
	Calls:   "A writes and syncs ten records a second, round a file of 64. After each round B reads them.",
	Matters: "Every store.",
	Causes:  "A write that the storage acknowledged and then lost.",
	Advice:  "Do not keep data here. Send the run file to the vendor.",
	Run:     writeThroughSoak,
}}

// duringSoak makes calls that may hang or fail while a fault is up. Their error counts only if there was none.
func duringSoak(s *scene.Scene, p *scene.Process, requests ...call.Request) (made []scene.Call, answered bool) {
	began := time.Now()
	outcome := p.Ask(s.Context(), call.Request{Op: call.Batch, Batch: requests})
	if outcome.Err != nil {
		s.Inconclusive(scene.Reason(outcome.Err))
	}
	for i, reply := range outcome.Batch {
		made = append(made, p.Recall(requests[i], reply))
		if refused := reply.Refused() && requests[i].Op == call.Locking; reply.Errno != 0 && !refused {
			if !s.Soak.FaultSince(began) {
				made[i].OK()
			}
			return nil, false
		}
	}
	return made, true
}

func holdThroughSoak(s *scene.Scene) {
	defer s.Soak.Stop()
	a, b := s.OpenOnBoth()
	a.Hold(write, whole)
	taken, tries := time.Now(), int64(0)
	for ; !s.Soak.Stopped() || tries == 0; s.Sleep(s.Seconds(0.1)) {
		made, answered := duringSoak(s, b.Process, b.LockRequest(call.Try, write, whole))
		if !answered {
			continue
		}
		tries++
		s.Measure(results.Trials, tries)
		s.Measure(results.HeldFor, int64(time.Since(taken)))
		if !made[0].Refused() {
			duringSoak(s, a.Process, call.Request{Op: call.Ping}) // a holder that has died loses its lock rightly
			made[0].Conflicts(fmt.Sprintf("a lock lapsed: %s had held it for %s when %s got it", a.Process.Host, ui.Duration(time.Since(taken)), b.Process.Host))
		}
	}
}

func writeThroughSoak(s *scene.Scene) {
	defer s.Soak.Stop()
	const slots, size = 64, 4096
	journal := s.A().Create("journal", 0)
	s.B().Open(journal.Name, call.ReadOnly).Close()
	record := func(number int) []byte { return bytes.Repeat(fmt.Appendf(nil, "record %08d\n", number), size/16) }
	var verified int64
	for first := 0; !s.Soak.Stopped() || first == 0; first += slots {
		var synced []int
		for number := first; number < first+slots && (!s.Soak.Stopped() || number == 0); number++ {
			if _, answered := duringSoak(s, s.A(), journal.Writing(record(number), int64(number%slots*size)), journal.Request(call.Fsync)); answered {
				synced = append(synced, number)
			}
			s.Sleep(s.Seconds(0.1))
		}
		for _, number := range synced {
			var made []scene.Call
			var answered bool
			// A cache may be stale for a while. A record that is lost stays so.
			if !s.Poll(s.Limits.Release, func() bool {
				file, open := s.B().NewFile(journal.Name, call.ReadOnly)
				made, answered = duringSoak(s, s.B(), open, file.Reading(int64(number%slots*size), size), file.Request(call.Close))
				return !answered || bytes.Equal(made[1].Data, record(number))
			}) {
				s.Measure(results.LostRecords, 1)
				made[1].Holds(record(number), fmt.Sprintf("an acknowledged write was lost: %s never read record %d", s.B().Host, number))
			} else if answered {
				verified++
			}
		}
		s.Measure(results.Records, verified)
	}
}
