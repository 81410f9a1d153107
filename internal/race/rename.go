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

// versionMark is repeated throughout a version, so that a part of one cannot pass for the whole.
const versionMark = "v%010d\n"

func version(n int64) []byte { return bytes.Repeat(fmt.Appendf(nil, versionMark, n), 100) }

// renames is what the writers and readers of all names have done.
type renames struct {
	t *tally
	// seen counts the trials: reads that found another version than the last, since a rename came between the two.
	written, reads, seen atomic.Int64
}

// RenameOver has one host replace names again and again, while the others read them. There are several names, because
// on NFSv4 a rename waits from 0.1 s to several seconds for a reader's delegation, and a reader may keep one version for longer.
func RenameOver(s *scene.Scene) {
	r := &renames{t: newTally(s, 400, "missing or torn file", "replacements that a reader saw")}
	each(s, []string{"dir1", "dir2", "dir3", "dir4"}, func(_ int, dir string) { r.raceIn(dir) })
	if r.t.trials = r.seen.Load(); r.onlyCached() {
		s.Skip("the readers' cache gave them the first version throughout, so they never met a rename")
	}
	r.t.pass()
}

// onlyCached reports whether the readers have missed many renames, and seen none. The SMB client keeps a file for as long
// as it is opened again within a second.
func (r *renames) onlyCached() bool {
	return r.seen.Load() == 0 && r.written.Load() > fewestTrials && r.reads.Load() > fewestTrials
}

// raceIn has a writer and its readers use one name, until there have been enough trials with all names.
func (r *renames) raceIn(dir string) {
	t, s, name := r.t, r.t.s, dir+"/current"
	processes := racers(s)
	writer := processes[0]
	writer.OnPath(call.Mkdir, dir).OK()
	r.publish(writer, name, 1)
	each(s, processes[1:], func(_ int, p *scene.Process) { p.Open(name, call.ReadOnly).Close() })
	var finished atomic.Bool
	each(s, processes, func(_ int, p *scene.Process) {
		if p != writer {
			for last := []byte(nil); !finished.Load(); {
				last = r.read(p, name, last)
			}
			return
		}
		defer finished.Store(true)
		for t.Allows(time.Since(t.start), r.seen.Load()) {
			// Many clients cache a name for one second.
			if r.publish(writer, name, 2); r.onlyCached() && time.Since(t.start) > max(t.Time, s.Seconds(1.5)) {
				return
			}
		}
	})
}

func (r *renames) publish(writer *scene.Process, name string, count int) {
	var requests []call.Request
	for range count {
		n := r.written.Add(1)
		draft, create := writer.NewFile(fmt.Sprint(name, ".draft", n), call.Create)
		requests = append(requests, create, draft.Writing(version(n), 0), draft.Request(call.Close), call.Request{Op: call.Rename, Path: draft.Name, To: name})
	}
	allOK(writer, requests...)
}

// read opens and reads the name several times in one round trip, and returns the version that it got last.
func (r *renames) read(reader *scene.Process, name string, last []byte) []byte {
	failed := func(what string) string {
		return (&tally{s: r.t.s, trials: r.seen.Load(), noun: r.t.noun}).failed(1, what)
	}
	var requests []call.Request
	for range 8 {
		file, open := reader.NewFile(name, call.ReadOnly)
		requests = append(requests, open, file.Reading(0, 2*len(version(0))), file.Request(call.Close))
	}
	for calls := reader.DoAll(requests...); len(calls) > 0; calls = calls[3:] {
		opened, got := calls[0], calls[1]
		r.reads.Add(1)
		if opened.Is(linux.ESTALE) || got.Is(linux.ESTALE) {
			r.seen.Add(1)
			continue // NFS gives this for a version that has been replaced, which is for fs.unlinked-file-usable to report
		} else if opened.Is(linux.ENOENT) {
			opened.Expect(false, "ok", failed("the name was missing while it was being replaced"))
		}
		opened.OK()
		var n int64
		_, _ = fmt.Sscanf(string(got.OK().Data), versionMark, &n) // anything else fails the comparison
		if !bytes.Equal(got.Data, version(n)) {
			got.Holds(version(n), failed("a reader saw part of a version while the name was being replaced"))
		} else if last != nil && !bytes.Equal(got.Data, last) {
			r.seen.Add(1)
		}
		last = got.Data
	}
	return last
}
