package fault

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"locktrial/internal/protocol/linux"
	"locktrial/results"
)

// writesSince returns the writes to a journal that began after a time, and those of them that were acknowledged.
func (h history) writesSince(journal results.Subject, since time.Duration) (answered, acknowledged []results.Operation) {
	answered = where(h.all(writeRecord, journal), func(op results.Operation) bool { return op.Began > since })
	return answered, where(answered, succeeded)
}

// lastAcknowledged returns when the holder's last write with fsync succeeded.
func (h history) lastAcknowledged() (at time.Duration) {
	for _, op := range where(h.all(writeRecord, withFsync.name), succeeded) {
		at = op.Ended
	}
	return at
}

// longestStall returns the longest time without an acknowledged write that ended between since and until.
func (h history) longestStall(journal results.Subject, since, until time.Duration) (from, length time.Duration) {
	acks := append(where(h.all(writeRecord, journal), succeeded), results.Operation{Ended: until})
	for i := 1; i < len(acks); i++ {
		if gap := acks[i].Ended - acks[i-1].Ended; acks[i].Ended > since && gap > length {
			from, length = acks[i-1].Ended, gap
		}
	}
	return from, length
}

// stalled reports whether an operation failed after the fault, or was slow on its host's own clock.
// A gap between answers is not enough, since a stalled control channel gives one too.
func (h history) stalled(action results.Action) bool {
	began := h.time(faultBegan)
	return slices.ContainsFunc(h.Operations, func(op results.Operation) bool {
		return op.Action == action && op.Ended > began && h.heldUp(op)
	})
}

// heldUp reports whether an operation failed, or was slow on its host's own clock.
func (h history) heldUp(op results.Operation) bool { return !succeeded(op) || op.Took >= h.MinStall/2 }

func checkHolderStalled(h history) verdict {
	if h.stalled(writeRecord) {
		return pass("")
	}
	return inconclusive("nothing proves the fault: the control channel stalled, and the holder's own writes did not")
}

func byRecord(ops []results.Operation) map[int]results.Operation {
	last := map[int]results.Operation{}
	for _, op := range ops {
		last[op.Record] = op
	}
	return last
}

// unreadable is the verdict when the standby's read of a record is missing, or gave an error.
func (h history) unreadable(read results.Operation) verdict {
	if read.Outcome == "" {
		return h.unfinished()
	}
	reason := fmt.Sprintf("%s could not read the records: %s", h.standby, lastStep(read).Result)
	if gave(read, linux.ESTALE) {
		reason += ". The whole share is stale, as when an export comes back with another fsid, so it is not known whether they are lost"
	}
	return inconclusive(reason).showing(read, "")
}

// durable returns a checker that fails unless the standby read back every record, of these journals,
// that the holder had been told was safe.
func durable(styles ...style) checker {
	return func(h history) verdict {
		v, unread := pass(""), pass("")
		var offered, total, lost int
		var losses []string
		for _, s := range styles {
			if succeeded(h.last(notOffered, s.name)) {
				continue
			}
			reads, acknowledged, missing := byRecord(h.all(readRecord, s.name)), where(h.all(writeRecord, s.name), succeeded), 0
			if offered++; len(acknowledged) == 0 {
				unread = h.unfinished()
			}
			for _, write := range acknowledged {
				if read := reads[write.Record]; read.Outcome == results.OutcomeWrongData {
					if missing++; missing == 1 {
						v = v.showing(read, fmt.Sprintf("record %d, written with %s", write.Record, s.name))
					}
				} else if !succeeded(read) {
					unread = h.unreadable(read)
				}
			}
			if total, lost = total+len(acknowledged), lost+missing; missing > 0 {
				losses = append(losses, fmt.Sprintf("%d of %d with %s", missing, len(acknowledged), s.name))
			}
		}
		switch {
		case offered == 0:
			return skip("the storage does not offer " + string(styles[0].name))
		case lost > 0:
			v.status, v.summary = results.Fail, "acknowledged records were lost: "+strings.Join(losses, ", ")
		case unread.status != results.Pass:
			return unread
		default:
			v.summary = fmt.Sprintf("%s read all %d acknowledged records", h.standby, total)
		}
		return v.measuring(results.Records, int64(total)).measuring(results.LostRecords, int64(lost))
	}
}

// checkNoWriteFailed fails if the fault made a journal write give an error instead of wait.
func checkNoWriteFailed(h history, fault string) verdict {
	for _, op := range h.Operations {
		if op.Action == writeRecord && op.Outcome == results.OutcomeSetUp {
			return h.mustSucceed(op)
		} else if op.Action == writeRecord && !succeeded(op) {
			return fail(fmt.Sprintf("%s made a write fail with %s", fault, lastStep(op).Result)).showing(op, "ok")
		}
	}
	return pass("")
}
