package rehearsal

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"locktrial/internal/call"
	"locktrial/internal/plain"
	"locktrial/internal/scene"
	"locktrial/results"
)

// What each side writes in the lock file, as a broker writes its start time.
var (
	holdersMark  = []byte("holder  ")
	standbysMark = []byte("standby ")
)

// guard is one lock file: the holder has its lock, and the standby polls for it.
type guard struct {
	api           call.API
	held, awaited *scene.File
	// remembered is the file as the holder's keep-alive first saw it.
	remembered call.Attributes

	mu   sync.Mutex
	last poll
}

// poll is the standby's latest attempt.
type poll struct {
	at time.Time
	call.Reply
	// marked says that the standby, having got the lock, has written and synced its mark.
	marked bool
}

func (p poll) granted() bool { return !p.at.IsZero() && p.Errno == 0 }

func (g *guard) id(behaviour string) string { return string(g.api) + "." + behaviour }

func (g *guard) latest() poll {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.last
}

// standGuard sets up a lock file for each API, with a process of its own on each side.
func (r *rehearsal) standGuard() []*guard {
	var guards []*guard
	for _, api := range r.APIs {
		g := &guard{api: api, held: r.NewProcess(0).Create(r.FreshName("lock"), 0).Using(api)}
		g.awaited = r.NewProcess(1).Open(g.held.Name, 0).Using(api)
		g.awaited.CheckFree()
		g.held.Hold(scene.Write, scene.Whole)
		g.held.WriteSynced(holdersMark, 0)
		g.remembered = g.held.Process.FreshStat(g.held.Name).OK().Stat
		g.awaited.TryLock(scene.Write, scene.Whole).Refused("both hosts held the lock before any fault")
		ctx := r.working
		r.background.Go(func() {
			for pause(ctx, r.Seconds(0.2)) {
				outcome := batch(ctx, g.awaited.Process, g.awaited.LockRequest(call.Try, scene.Write, scene.Whole))
				if outcome.Err != nil {
					return
				}
				last := poll{at: time.Now(), Reply: outcome.Reply}
				g.set(last)
				if last.granted() {
					marked := batch(ctx, g.awaited.Process, overwrite(g.awaited, standbysMark)...)
					last.marked = marked.Err == nil && marked.Errno == 0
					g.set(last)
					return
				}
			}
		})
		guards = append(guards, g)
	}
	r.Forget()
	return guards
}

func (g *guard) set(last poll) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.last = last
}

func overwrite(file *scene.File, data []byte) []call.Request {
	return []call.Request{file.Writing(data, 0), file.Request(call.Fsync)}
}

func takenOver(guards []*guard) []*guard {
	return slices.DeleteFunc(slices.Clone(guards), func(g *guard) bool { return !g.latest().granted() })
}

// awaitTakeover waits until the standby has every lock, the time is up, or spoilt gives a reason to
// stop. It returns each lock's last poll.
func (r *rehearsal) awaitTakeover(guards []*guard, spoilt func() string) map[*guard]poll {
	r.await(r.standby+" to take over", r.Timeout-time.Since(r.origin), func() bool { return spoilt() != "" || len(takenOver(guards)) == len(guards) })
	polls := map[*guard]poll{}
	for _, g := range guards {
		if polls[g] = g.latest(); polls[g].granted() {
			r.note(polls[g].at, results.EventTakeover, r.standby, fmt.Sprintf("%s got the %s lock", r.standby, g.api))
		}
	}
	if reason := spoilt(); reason != "" {
		r.Inconclusive(reason)
	}
	return polls
}

// checkTakeover decides a takeover from the standby's last poll within the time.
func (r *rehearsal) checkTakeover(g *guard, last poll, whose string) {
	r.Forget()
	made := g.awaited.Process.Recall(g.awaited.LockRequest(call.Try, scene.Write, scene.Whole), last.Reply)
	if !last.at.IsZero() {
		made = made.Show()
	}
	waited := last.at.Sub(r.origin)
	switch {
	case last.granted() && waited < 0:
		r.Inconclusive(r.standby + " got the lock before the fault")
	case last.granted():
		r.Measure(results.Takeover, int64(waited))
		r.Note(fmt.Sprintf("%s got the lock after %s", r.standby, plain.Duration(waited)))
	case waited < r.Timeout*3/4:
		r.Inconclusive(fmt.Sprintf("%s's own lock calls stopped returning, so the fault reached it too", r.standby))
	case !r.standbyAnswers():
		r.Inconclusive(fmt.Sprintf("the storage did not answer %s either, so the fault reached it too", r.standby))
	case last.Refused():
		made.Expect(false, "ok", fmt.Sprintf("the lock of %s was not released within %s", whose, plain.Duration(r.Timeout)))
	default:
		made.Expect(false, "ok", fmt.Sprintf("locking is broken: after the fault, %s's lock calls gave %s", r.standby, call.ErrnoName(last.Errno)))
	}
}

func (r *rehearsal) standbyAnswers() bool {
	_, err := r.Hosts[1].Answers(r.Context(), time.Now())
	return err == nil
}

// checkKept decides whether a lock outlived a fault. The background work must be over.
func (r *rehearsal) checkKept(g *guard, fault string) {
	g.held.Process.DoAll() // a holder that has died proves nothing, and ends this here
	lost := fmt.Sprintf("%s got the lock while %s still held it, after %s", r.standby, r.holder, fault)
	if g.latest().granted() {
		r.Fail(lost)
	}
	g.awaited.TryLock(scene.Write, scene.Whole).Refused(lost)
	g.held.WriteSynced(holdersMark, 0)
	g.held.Unlock(scene.Whole)
	g.awaited.Hold(scene.Write, scene.Whole)
}
