package rehearsal

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/scene"
	"locktrial/results"
)

// checkRecords fails unless a process on the standby, which has never opened the journals, reads
// every acknowledged record.
func (r *rehearsal) checkRecords(reader *scene.Process, journals ...*journal) {
	const perRoundTrip = 32
	var total, lost int
	var losses []string
	for _, j := range journals {
		acknowledged, missing := j.acknowledgedNumbers(), 0
		for numbers := range slices.Chunk(acknowledged, perRoundTrip) {
			for i, got := range j.readBack(reader, numbers) {
				if got.Errno != 0 && !got.Is(unix.ENOENT, unix.ESTALE) {
					got.Show()
					r.Inconclusive(fmt.Sprintf("%s could not read the records: %v", r.standby, got.Errno))
				}
				if !bytes.Equal(got.Data, j.content(numbers[i])) {
					if missing++; missing == 1 {
						got.Mark(fmt.Sprintf("record %d, written with %s", numbers[i], j.name))
					}
				}
			}
		}
		if total, lost = total+len(acknowledged), lost+missing; missing > 0 {
			losses = append(losses, fmt.Sprintf("%d of %d with %s", missing, len(acknowledged), j.name))
		}
	}
	r.Measure(results.Records, int64(total))
	r.Measure(results.LostRecords, int64(lost))
	if lost > 0 {
		r.Fail("acknowledged records were lost: " + strings.Join(losses, ", "))
	}
	r.Note(fmt.Sprintf("%s read all %d acknowledged records", r.standby, total))
}

func (j *journal) acknowledgedNumbers() (numbers []int) {
	for number, written := range j.where(func(record) bool { return true }) {
		if written.errno == 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// readBack returns each record's read, or the open that failed before it.
func (j *journal) readBack(reader *scene.Process, numbers []int) []scene.Call {
	var requests []call.Request
	if j.separate {
		for _, number := range numbers {
			file, open := reader.NewFile(j.recordName(number), call.ReadOnly)
			requests = append(requests, open, file.Reading(0, recordSize), file.Request(call.Close))
		}
	} else {
		file, open := reader.NewFile(j.file.Name, call.ReadOnly)
		requests = append(requests, open)
		for _, number := range numbers {
			requests = append(requests, file.Reading(int64(number*recordSize), recordSize))
		}
		requests = append(requests, file.Request(call.Close))
	}
	var reads []scene.Call
	var opened scene.Call
	for i, made := range reader.DoAll(requests...) {
		switch op := requests[i].Op; {
		case op == call.Open:
			opened = made
		case op == call.Read && opened.Errno != 0:
			reads = append(reads, opened)
		case op == call.Read:
			reads = append(reads, made)
		}
	}
	return reads
}
