package generated

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

// violation is where a program departed from the model.
type violation struct {
	harm results.Harm
	// what words it, and expected what the call should have given.
	what, expected string
	wrong          *event
	// suspects has the indexes of the steps that the model knows to have a part in it.
	suspects []int
}

// play is one run of a program, on new files.
type play struct {
	*lane
	model
	// program has the steps that were taken, and used the features of each.
	program
	used []Features
	// prefix starts the name of each file.
	prefix string
	// replay says that the program is known to fail, so that it need not wait out the longest lag.
	replay bool

	history       []*event
	waiters       [processes]*event
	writes, races int
	failure       *violation
	took          time.Duration
	// madeTogether says that the first lock file is one that the program has made.
	madeTogether bool
	// cutShort says that a call was not offered, which has left the state unknown.
	cutShort bool
}

func (l *lane) newPlay(p program) *play {
	l.plays++
	return &play{
		lane: l, model: model{lockModel: newLockModel(l.api), hostCount: len(l.hosts)},
		program: program{number: p.number, features: p.features}, prefix: fmt.Sprintf("%s/%d-", l.directory, l.plays),
	}
}

// run takes the steps that are allowed, until one departs from the model.
func (p *play) run(steps iter.Seq[step]) {
	began := time.Now()
	p.makeFiles()
	var group []step
	for s := range steps {
		s = p.aimed(s, p.features)
		// Every step of a group is judged by the state before the group.
		used, allowed := p.allows(s)
		if allowed && slices.ContainsFunc(group, func(other step) bool { return !p.mayOverlap(s, other) }) {
			if p.take(group); p.ended() {
				break
			}
			group = nil
			used, allowed = p.allows(s)
		}
		if !allowed {
			continue
		}
		p.steps, p.used = append(p.steps, s), append(p.used, used|concurrent.when(len(group) > 0))
		if group = append(group, s); !s.together {
			if p.take(group); p.ended() {
				break
			}
			group = nil
		}
	}
	if !p.ended() {
		p.take(group)
	}
	p.cleanUp()
	p.took = time.Since(began)
}

func (p *play) ended() bool { return p.failure != nil || p.cutShort }

func (p *play) allows(s step) (used Features, allowed bool) {
	used, allowed = p.uses(s)
	return used, allowed && (p.features &^ p.notOffered).has(used)
}

// action is a step that has begun.
type action struct {
	// requests are made in one round trip, up to the first that fails.
	requests []call.Request
	// judge holds their events against the model, and recheck runs once that has been done for the whole group.
	judge   func(made []*event)
	recheck func()
}

// take plays the last steps of the program at once.
func (p *play) take(group []step) {
	if len(group) == 0 {
		return
	}
	first := len(p.steps) - len(group)
	// A step that no other could join ran alone, and must do so in a replay.
	p.steps[len(p.steps)-1].together = false
	for _, s := range group {
		if !p.openFor(s) {
			return
		}
	}
	began := time.Now()
	actions, chains := make([]action, len(group)), make([]chain, len(group))
	for i, s := range group {
		actions[i] = p.begin(s, first+i, len(group) == 1)
		chains[i] = chain{s.process, actions[i].requests}
	}
	for i, made := range p.send(chains...) {
		if actions[i].judge != nil && p.failure == nil {
			actions[i].judge(made)
		}
	}
	for _, a := range actions {
		if a.recheck != nil && p.failure == nil {
			a.recheck()
		}
	}
	if p.taken.Add(int64(len(group))); !p.ended() {
		p.settle(time.Since(began))
	}
}

func (p *play) begin(s step, index int, alone bool) action {
	switch s.kind {
	case tryLock:
		return p.tryLock(s, index, alone)
	case waitLock:
		p.startWaiting(s, index)
	case unlock, strayUnlock:
		p.unlock(p.lockOf(s, index))
		return p.succeeding(p.locking(s, call.Unlock))
	case query:
		return p.query(s, index)
	case closeFile:
		p.closed(s.descriptor, index)
		return p.succeeding(call.Request{Op: call.Close, File: p.handle(s.descriptor)})
	case dup:
		p.open[s.descriptor] = p.open[s.twin()]
		return p.succeeding(call.Request{Op: call.Dup, File: p.handle(s.descriptor), Source: p.handle(s.twin())})
	case peek:
		briefly := descriptor{s.process, s.file, slots}
		p.opened(briefly)
		p.closed(briefly, index)
		return p.succeeding(p.visit(briefly, p.lockName(s.file), s.flags|p.createFlag(s.file))...)
	case touch:
		return p.touch(s)
	case interrupt:
		p.interrupt(s.process)
	case kill:
		p.kill(s.process, index)
	case pause:
		p.scene.Sleep(s.length)
		p.record(&event{process: s.process, request: call.Request{Op: opPause}, lasted: s.length})
	case createTogether:
		p.createTogether()
	case read, change:
		return p.access(s, index)
	case race:
		p.race(s, index)
	}
	return action{}
}

// succeeding returns an action whose calls must all succeed.
func (p *play) succeeding(requests ...call.Request) action {
	return action{requests: requests, judge: p.mustSucceed}
}

// lockName gives a file that hosts make at once a name that none has in its cache.
func (p *play) lockName(file int) string {
	if p.createFlag(file) != 0 {
		return "new-lock"
	}
	return fmt.Sprint("lock", file+1)
}

// createFlag is for every open of that file, as in a real program, since a host may be slow to see its name.
func (p *play) createFlag(file int) call.OpenFlags {
	if p.madeTogether && file == 0 {
		return call.MayCreate
	}
	return 0
}

func (p *play) createTogether() {
	p.madeTogether = true
	var opens []chain
	for process := range 2 {
		d := descriptor{process: process}
		opens = append(opens, chain{process, []call.Request{{Op: call.Open, File: p.handle(d), Path: p.lockName(0), Flags: call.MayCreate}}})
		p.opened(d)
	}
	for _, made := range p.send(opens...) {
		p.mustSucceed(made)
	}
}

func dataName(file int) string { return fmt.Sprint("data", file+1) }

// fileNames lists the files that the program may use.
func (p *play) fileNames() (names []string) {
	for file := range lockFiles {
		if file > 0 && !p.features.has(twoFiles) {
			break
		}
		if p.api != "" {
			names = append(names, fmt.Sprint("lock", file+1))
		}
		if p.features.has(dataFiles) {
			names = append(names, dataName(file))
		}
	}
	return names
}

// visit returns the calls that open a file, make some others, and close it.
func (p *play) visit(d descriptor, name string, flags call.OpenFlags, between ...call.Request) []call.Request {
	handle := p.handle(d)
	for i := range between {
		between[i].File = handle
	}
	open := call.Request{Op: call.Open, File: handle, Path: name, Flags: flags}
	return slices.Concat([]call.Request{open}, between, []call.Request{{Op: call.Close, File: handle}})
}

// makeFiles makes the program's files, and waits until each host sees them, since a look-up may be cached.
func (p *play) makeFiles() {
	for process := range p.hostCount {
		var requests []call.Request
		for _, name := range p.fileNames() {
			flags := map[bool]call.OpenFlags{true: call.Create}[process == 0]
			requests = append(requests, p.visit(descriptor{process: process}, name, flags)...)
		}
		var made []*event
		seen := p.scene.Poll(p.scene.Limits.Release, func() bool {
			made = p.do(process, requests...)
			return len(made) == 0 || last(made).Errno != linux.ENOENT
		})
		if !seen {
			limit := ui.Duration(p.scene.Limits.Release)
			p.scene.Inconclusive(fmt.Sprintf("%s did not see a new file within %s", p.hostOf(process), limit))
		}
		for _, e := range made {
			e.OK()
		}
	}
	p.history = nil
}

// openFor opens the descriptor of the lock file that a step needs, and reports whether the step can go on.
func (p *play) openFor(s step) bool {
	needs := slices.Contains([]kind{tryLock, waitLock, unlock, strayUnlock, query, touch, read, change}, s.kind)
	if d := s.lockDescriptor(); needs && p.api != "" && p.open[d] == 0 {
		made := p.do(s.process, call.Request{Op: call.Open, File: p.handle(d), Path: p.lockName(s.file), Flags: d.slot.flags() | p.createFlag(s.file)})
		if p.cutShort = p.isNotOffered(made[0], directIO.when(d.slot == directSlot)); p.cutShort {
			return false
		}
		p.mustSucceed(made)
		p.opened(d)
	}
	return p.failure == nil
}

// cleanUp leaves the processes with no open file. A waiter is killed, since it may take long to wake.
func (p *play) cleanUp() {
	history := p.history
	var resets []chain
	for process := range processes {
		if p.waiters[process] != nil {
			p.replace(process)
		} else if p.members[process] != nil {
			resets = append(resets, chain{process, []call.Request{{Op: call.Reset}}})
		}
	}
	p.send(resets...)
	names := p.fileNames()
	if p.madeTogether {
		names = append(names, p.lockName(0))
	}
	for _, name := range names {
		// What cannot be removed now goes with the run's directory.
		p.do(0, call.Request{Op: call.Unlink, Path: name})
	}
	p.history = history
}

func (p *play) fail(v violation) {
	if p.failure == nil {
		p.failure = &v
	}
}

// mustSucceed fails the program if its last call gave an error. One of the set-up ends the scene instead.
func (p *play) mustSucceed(made []*event) {
	e := last(made)
	if e.Errno == 0 {
		return
	} else if e.SetUpFault() || e.OutOfReach() {
		e.OK()
	}
	name, _ := e.request.Describe()
	p.fail(violation{
		harm: results.UnexpectedError, wrong: e, expected: "ok", suspects: []int{len(p.steps) - 1},
		what: fmt.Sprintf("%s on %s gave %s", name, p.hostOf(e.process), e.Describe(e.request)),
	})
}

// isNotOffered reports whether a call failed because the storage lacks an optional feature, which is then left out.
func (p *play) isNotOffered(e *event, optional Features) bool {
	lacks := optional != 0 && e.Is(linux.EINVAL, linux.EOPNOTSUPP, linux.ENOSYS, linux.ENODEV, linux.EPERM)
	p.notOffered |= optional.when(lacks)
	return lacks
}

// awaitRelease polls for what a release must bring about, and reports whether it came.
func (p *play) awaitRelease(process int, came func() bool) bool {
	began := time.Now()
	if p.scene.Poll(p.scene.Seconds(0.1), came) || p.outwait(process, came) {
		p.longestLag = max(p.longestLag, time.Since(began))
		return true
	}
	return false
}

func (p *play) outwait(process int, came func() bool) bool {
	s := p.scene
	if p.replay {
		return s.Poll(s.Stretch(s.Seconds(0.25))+2*p.longestLag, came)
	}
	limit := s.Limits.Release
	if p.impatient {
		for other, m := range p.members {
			if m != nil && other != process && p.waiters[other] == nil {
				p.member(process).CatchUpWith(m.Process)
			}
		}
		limit = s.Seconds(2)
	}
	return s.Outwait(limit, "a lock was not granted", came)
}

func last[T any](items []T) T { return items[len(items)-1] }

// event is a call that a program made.
type event struct {
	scene.Call
	process int
	request call.Request
	// group is shared by the calls that were under way at once. It is 0 for the others.
	group int
	// pending is set on the beginning of a blocking call, and ends on the event of its return.
	pending *scene.Pending
	ends    bool
	// times counts the calls of a poll, and lasted is how long it or a pause took.
	times  int64
	lasted time.Duration
	// want is what a read should have returned at the index at.
	want []byte
	at   int
}
