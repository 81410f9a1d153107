package race

import (
	"bytes"
	"fmt"
	"sync/atomic"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
)

// RenameOver has one host replace a name again and again, while the others read it.
func RenameOver(s *scene.Scene) {
	const name, perRoundTrip, mark, marks = "dir/current", 8, "v%010d\n", 100
	t := newTally(s, 400, "missing or torn file", "replacements that a reader saw")
	version := func(n int) []byte { return bytes.Repeat(fmt.Appendf(nil, mark, n), marks) }
	processes := racers(s)
	writer, written := processes[0], 0
	publish := func(count int) {
		var requests []call.Request
		for range count {
			written++
			draft, create := writer.NewFile(fmt.Sprint("dir/draft", written), call.Create)
			requests = append(requests, create, draft.Writing(version(written), 0), draft.Request(call.Close), call.Request{Op: call.Rename, Path: draft.Name, To: name})
		}
		allOK(writer, requests...)
	}
	writer.OnPath(call.Mkdir, "dir").OK()
	publish(1)
	each(s, processes[1:], func(_ int, p *scene.Process) { p.Open(name, call.ReadOnly).Close() })

	// A trial is a read that found another version than the last, since a rename came between the two.
	var seen, reads atomic.Int64
	var finished atomic.Bool
	failed := func(what string) string { return (&tally{s: s, trials: seen.Load(), noun: t.noun}).failed(1, what) }
	read := func(reader *scene.Process, last []byte) []byte {
		var requests []call.Request
		for range perRoundTrip {
			file, open := reader.NewFile(name, call.ReadOnly)
			requests = append(requests, open, file.Reading(0, 2*len(version(0))), file.Request(call.Close))
		}
		for calls := reader.DoAll(requests...); len(calls) > 0; calls = calls[3:] {
			opened, got := calls[0], calls[1]
			reads.Add(1)
			if opened.Is(linux.ESTALE) || got.Is(linux.ESTALE) {
				seen.Add(1)
				continue // NFS gives this for a version that has been replaced, which is for fs.unlinked-file-usable to report
			} else if opened.Is(linux.ENOENT) {
				opened.Expect(false, "ok", failed("the name was missing while it was being replaced"))
			}
			opened.OK()
			var n int
			_, _ = fmt.Sscanf(string(got.OK().Data), mark, &n) // anything else fails the comparison
			if !bytes.Equal(got.Data, version(n)) {
				got.Holds(version(n), failed("a reader saw part of a version while the name was being replaced"))
			} else if last != nil && !bytes.Equal(got.Data, last) {
				seen.Add(1)
			}
			last = got.Data
		}
		return last
	}
	each(s, processes, func(i int, p *scene.Process) {
		if i == 0 {
			defer finished.Store(true)
			for ; t.goesOn(); t.trials = seen.Load() {
				// The SMB client keeps a file for as long as it is opened again within a second.
				if publish(perRoundTrip); seen.Load() == 0 && written > fewestTrials && reads.Load() > fewestTrials && time.Since(t.start) > t.Time {
					s.Skip("the readers' cache gave them the first version throughout, so they never met a rename")
				}
			}
			return
		}
		for last := []byte(nil); !finished.Load(); {
			last = read(p, last)
		}
	})
	t.trials = seen.Load()
	t.pass()
}
