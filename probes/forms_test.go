package probes_test

import (
	"slices"
	"testing"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

func TestAStaleReadWithinATickIsAFindingOfItsOwn(t *testing.T) {
	// A write is missed unless the reader has paused since its last read, as if both fell in one tick.
	withinATick := func() layer {
		var read time.Time
		var paused bool
		var last call.Reply
		return layer{call: func(p *process, r call.Request) call.Reply {
			switch {
			case p.host == 0 && r.Op == call.Write:
				paused = time.Since(read) >= 100*time.Millisecond
			case r.Op == call.Read:
				if paused {
					last = p.real(r)
				}
				read = time.Now()
				return last
			}
			return p.real(r)
		}}
	}
	limits := scene.Limits{Call: time.Minute, Release: time.Minute, Second: 4 * time.Second}
	expect(t, play(t, "fs.close-to-open", withinATick(), limits), results.Pass, "")
	expect(t, play(t, "fs.close-to-open-rapid", withinATick(), limits), results.Fail, "stale data")
}

// lockf has no read locks, so these defects cannot stand among the proofs for all APIs.
func TestClaimsHoldForReadLocksToo(t *testing.T) {
	reading := func(also condition) condition {
		return func(p *process, r call.Request) bool { return r.Lock.Type == call.Shared && also(p, r) }
	}
	holdsReadLock := func(p *process, r call.Request) bool {
		return slices.ContainsFunc(p.locked(), func(held call.Request) bool { return held.File == r.File && held.Lock.Type == call.Shared })
	}
	underReadLock := func(wanted call.Op) condition {
		return func(p *process, r call.Request) bool { return r.Op == wanted && holdsReadLock(p, r) }
	}
	for id, p := range map[string]proof{
		"fcntl.blocks":            {when(reading(action(call.Wait)), pretend), "while the holder still had it"},
		"flock.released-on-close": {when(underReadLock(call.Close), pretend), "closing the file did not free"},
		"ofd.released-on-kill":    {readLocksOutliveTheirProcess, "death did not free"},
		"fcntl.coherent":          {when(underReadLock(call.Read), pretend), "stale data"},
		"fcntl.query":             {when(reading(action(call.Query)), pretend), "did not report another host's lock"},
	} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			expect(t, play(t, id, p.defect(), brisk), results.Fail, p.says)
		})
	}
}

// asUID is a host whose workers claim to run as some account.
type asUID struct {
	scene.Host
	uid int
}

func (h asUID) Dir() call.DirInfo {
	dir := h.Host.Dir()
	dir.UID = h.uid
	return dir
}

func TestASquashedOwnerFailsAnyAccountButRoot(t *testing.T) {
	entry := probes.Find("fs.private-directory")
	for uid, want := range map[int]results.Status{0: results.Skipped, 1500: results.Fail} {
		setup := (&world{layer: misreports(func(a *call.Attributes) { a.UID = 65534 })()}).setUp(scene.OneHost, brisk)
		setup.Hosts[0] = asUID{setup.Hosts[0], uid}
		expect(t, scene.Play(t.Context(), entry.Script(), setup), want, "belongs to uid 65534")
	}
}
