package generated

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/results"
)

// A poll makes up to so many tries, in at most this time.
const mostPolls, longestPoll = 128, 20 * time.Millisecond

// clash is the types of a lock that is wanted and of one in its way.
type clash struct{ wanted, held call.LockType }

// worthPolling gives each kind of clash about as many tries, however seldom it comes up.
func (p *play) worthPolling(c clash) bool {
	const perProgram = 2
	worth := p.replay || p.polled[c] < perProgram*(p.programsDrawn+1)
	if worth && !p.replay {
		p.polled[c]++
	}
	return worth
}

func (p *play) locking(s step, action call.Action) call.Request {
	l := call.Lock{API: p.api, Action: action, Type: s.lockType, Range: s.span}
	if action == call.Unlock {
		l.Type = ""
	}
	return call.Request{Op: call.Locking, File: p.handle(s.lockDescriptor()), Lock: l}
}

func (p *play) tryLock(s step, index int, alone bool) action {
	wanted, try := p.lockOf(s, index), []call.Request{p.locking(s, call.Try)}
	convertsFlock := p.api == call.Flock && len(p.own(wanted)) > 0
	if convertsFlock {
		p.unlock(wanted) // flock(2): the old lock may go first
	}
	var refused []*event
	return action{
		requests: try,
		judge: func(made []*event) {
			if made[0].Refused() {
				refused = made
			} else {
				p.granted(wanted, made[0], results.ExpectedRefusal)
			}
		},
		recheck: func() {
			switch {
			case refused == nil:
			case convertsFlock:
				// Some storage has kept the old lock, so only an unlock makes the state certain.
				p.mustSucceed(p.do(s.process, p.locking(s, call.Unlock)))
			case p.owed(wanted):
				if made := p.insist(wanted, try, refused); p.failure == nil {
					p.granted(wanted, made[0], results.ExpectedRefusal)
				}
			case p.polls && alone && p.blocked(wanted) && p.worthPolling(clash{wanted.lockType, p.inTheWay(wanted, p.held)[0].lockType}):
				p.poll(wanted, refused[0])
			}
		},
	}
}

// awaitTry waits for a try that was made while a lock was held. It must not wait for that lock, or behind a waiter.
func (p *play) awaitTry(try *event) {
	began := time.Now()
	if p.awaitRelease(try.process, try.pending.Returned) {
		try.returnedTo(p.member(try.process))
		return
	}
	var suspects []int
	for _, l := range slices.Concat(p.held, p.waiting, p.abandoned) {
		suspects = append(suspects, l.step)
	}
	p.fail(violation{
		harm: results.BlockedTry, wrong: p.stillWaiting(try, began), expected: "it to return", suspects: append(suspects, len(p.steps)-1),
		what: fmt.Sprintf("on %s a lock call that must not wait did not return", p.hostOf(try.process)),
	})
}

// stillWaiting records that a call has not returned since some time.
func (p *play) stillWaiting(begun *event, since time.Time) *event {
	e := &event{process: begun.process, request: begun.request, pending: begun.pending, ends: true, lasted: time.Since(since)}
	p.record(e)
	return e
}

// granted judges a lock call that was not refused.
func (p *play) granted(wanted lock, e *event, expected string) {
	if p.mustSucceed([]*event{e}); p.failure != nil {
		return
	}
	if holders := p.inTheWay(wanted, p.held); len(holders) > 0 {
		held := holders[0]
		p.fail(violation{
			harm: results.TwoHolders, wrong: e, expected: expected, suspects: []int{held.step, wanted.step},
			what: fmt.Sprintf("%s got %s %s", p.hostOf(wanted.process), wanted.words(), p.despite(held, wanted.process)),
		})
	}
	p.grant(wanted)
	p.hasLocked[wanted.process][wanted.file] = true
}

func (l lock) words() string {
	return map[call.LockType]string{call.Shared: "a read lock", call.Exclusive: "a write lock"}[l.lockType]
}

func (p *play) despite(held lock, named int) string {
	return fmt.Sprintf("while %s held %s", p.other(held.process, named), held.words())
}

// other names a process to one that has been named.
func (p *play) other(process, named int) string {
	switch {
	case process == named:
		return "the same process"
	case p.hostOf(process) == p.hostOf(named):
		return "another process there"
	}
	return p.hostOf(process)
}

// poll repeats a try that must be refused, inside the worker.
func (p *play) poll(wanted lock, refused *event) {
	budget := call.Budget{Time: longestPoll, Enough: mostPolls}
	loop := call.Request{Op: call.KeepTrying, Tries: &call.TryLoop{Budget: budget, Targets: []call.Request{refused.request}}}
	process := p.member(wanted.process)
	tried := process.DoAll(loop)[0].Raced.Tried
	refused.times = 1 + tried.Tries
	p.pace(tried.Tries)
	if len(tried.Unrefused) > 0 {
		try := tried.Unrefused[0]
		refused.times = 1 + try.Number
		e := p.recall(wanted.process, try.Request, call.Reply{Errno: try.Errno})
		e.times = mostPolls
		p.granted(wanted, e, results.ExpectedRefusal)
	}
}

// insist repeats calls that begin with a try for a lock that is owed, until that is no longer refused.
func (p *play) insist(wanted lock, requests []call.Request, made []*event) []*event {
	if !made[0].Refused() {
		return made
	}
	// Only the last try stays in the history, since a script must not expect a lag.
	p.history = slices.DeleteFunc(p.history, func(e *event) bool { return e == made[0] })
	began, before := time.Now(), len(p.history)
	came := p.awaitRelease(wanted.process, func() bool {
		p.history = p.history[:before]
		made = p.do(wanted.process, requests...)
		return !made[0].Refused()
	})
	if !came {
		made[0].lasted = time.Since(began)
		what := fmt.Sprintf("with no lock in its way, %s was refused %s", p.hostOf(wanted.process), wanted.words())
		p.fail(violation{harm: results.StuckLock, wrong: made[0], expected: "ok", what: what, suspects: p.lastInTheWay(wanted)})
	}
	return made
}

// lastInTheWay returns the steps that took and gave up the last lock that kept a wanted one out, with the wanted one's.
func (p *play) lastInTheWay(wanted lock) []int {
	for _, gone := range slices.Backward(p.released) {
		if p.conflict(wanted, gone.lock) {
			return []int{gone.step, gone.by, wanted.step}
		}
	}
	return []int{wanted.step}
}

func (p *play) query(s step, index int) action {
	wanted := p.lockOf(s, index)
	return action{requests: []call.Request{p.locking(s, call.Query)}, judge: func(made []*event) {
		if p.mustSucceed(made); made[0].Conflict.Type == "" {
			held := p.inTheWay(wanted, p.held)[0]
			p.fail(violation{
				harm: results.WrongAnswer, wrong: made[0], expected: string(held.lockType), suspects: []int{held.step, index},
				what: fmt.Sprintf("a query on %s found nothing %s", p.hostOf(s.process), p.despite(held, s.process)),
			})
		}
	}}
}

// touch makes a call that must leave the locks alone. It may fail: the file may be another account's, or its locks mandatory.
func (p *play) touch(s step) action {
	request := call.Request{Op: s.op, File: p.handle(s.descriptor)}
	switch s.op {
	case call.Stat:
		request.Fresh = true
	case call.Chmod:
		request.Mode = p.scene.Hosts[0].Dir().Mode&0o666 | 0o600
	case call.SetTimes:
		request.Path = p.lockName(s.file)
	case call.Read:
		request.Size = 8
	}
	return action{requests: []call.Request{request}}
}

func (p *play) startWaiting(s step, index int) {
	process, request := p.member(s.process), p.locking(s, call.Wait)
	e := &event{process: s.process, request: request, pending: process.Start(request)}
	p.record(e)
	p.waiters[s.process], p.waiting = e, append(p.waiting, p.lockOf(s, index))
}

// interrupt sends a waiter a signal that it handles. It may go on waiting all the same, as on SMB and GFS2.
func (p *play) interrupt(process int) {
	p.member(process).DoAll(call.Request{Op: call.Interrupt})
	p.record(&event{process: process, request: call.Request{Op: opSignal, Path: "SIGUSR1"}})
	p.waiters[process].pending.Returns(p.scene.Stretch(p.scene.Seconds(0.01)))
}

func (p *play) kill(process, index int) {
	if wanted, waits := p.waitOf(process); waits {
		p.stopWaiting(process)
		p.abandon(wanted)
		p.waiters[process] = nil
	}
	for _, d := range p.descriptorsOf(process) {
		p.closed(d, index)
	}
	p.hasLocked[process] = [lockFiles]bool{}
	p.replace(process)
	p.record(&event{process: process, request: call.Request{Op: opSignal, Path: "SIGKILL"}})
}

// settle waits for the waiters that are due. It gives the others about as long as the last step took, so that one that
// has just begun reaches the server, and one that is woken wrongly shows it before the holder leaves.
func (p *play) settle(took time.Duration) {
	for p.collect(); p.failure == nil && len(p.due()) > 0; p.collect() {
		due, began := p.due()[0], time.Now()
		waiter := p.waiters[due.process]
		woken := func() bool { return slices.ContainsFunc(p.waiters[:], returned) }
		if !waiter.pending.Returns(time.Millisecond) && !p.awaitRelease(due.process, woken) {
			e := p.stillWaiting(waiter, began)
			what := fmt.Sprintf("with no lock in its way, a waiter on %s was not woken", p.hostOf(due.process))
			p.fail(violation{harm: results.StuckLock, wrong: e, expected: "it to return", what: what, suspects: p.lastInTheWay(due)})
		}
	}
	if p.failure == nil && len(p.waiting) > 0 {
		linger := min(max(took, 500*time.Microsecond), 20*time.Millisecond)
		if p.replay {
			linger *= 4
		}
		p.scene.Sleep(linger)
		if slices.ContainsFunc(p.waiters[:], returned) {
			p.settle(0)
		}
	}
	p.forgetAbandoned()
}

func returned(waiter *event) bool { return waiter != nil && waiter.pending.Returned() }

// collect judges the blocking calls that have returned.
func (p *play) collect() {
	for process, waiter := range p.waiters {
		if p.failure != nil || !returned(waiter) {
			continue
		}
		wanted, _ := p.waitOf(process)
		p.stopWaiting(process)
		p.waiters[process] = nil
		e := p.recall(process, waiter.request, waiter.pending.Outcome())
		e.ends = true
		switch {
		case e.Is(linux.EINTR):
			p.interrupted(wanted)
		case e.Is(linux.EDEADLK): // it may be reported where there is none: see BUGS in fcntl(2)
		default:
			p.granted(wanted, e, results.ExpectedWait)
		}
	}
}

// interrupted is for a wait that gave EINTR. If its lock was free by then, the signal raced with the grant, and the
// storage may have granted it all the same. The process then closes the file, which makes the state certain.
func (p *play) interrupted(wanted lock) {
	if p.abandon(wanted); p.blocked(wanted) {
		return
	}
	for _, d := range p.descriptorsOf(wanted.process) {
		p.closed(d, wanted.step)
		p.mustSucceed(p.do(d.process, call.Request{Op: call.Close, File: p.handle(d)}))
	}
}
