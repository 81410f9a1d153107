package generated

import (
	"fmt"
	"slices"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
)

// The events that are no call of the process.
const (
	opPause  call.Op = "sleep"
	opSignal call.Op = "kill"
)

// lane is the processes that play one program after another. Several lanes run side by side.
type lane struct {
	*search
	// hosts has the scene's numbers of the lane's hosts.
	hosts     []int
	directory string
	members   [processes]*member

	// plays counts the replays too.
	programsDrawn, plays int
	polled               map[clash]int
	notOffered           Features
	longestLag           time.Duration
	// nextCall is when the cap on the rate allows another call.
	nextCall time.Time
}

// member is a process, with a handle for each slot of each file, and one more for a file that it opens briefly.
type member struct {
	*scene.Process
	handles [lockFiles][slots + 1]call.Handle
}

// newLane gives each lane up to three hosts, so that a few lanes cover all.
func (s *search) newLane(n int) *lane {
	l := &lane{search: s, directory: laneDirectory(n), polled: map[clash]int{}}
	for i := range min(hostsPerLane, len(s.scene.Hosts)) {
		l.hosts = append(l.hosts, (n*hostsPerLane+i)%len(s.scene.Hosts))
	}
	l.member(0).OnPath(call.Mkdir, l.directory).OK()
	return l
}

func laneDirectory(n int) string { return fmt.Sprint("lane", n) }

// member starts a process when it is first needed.
func (l *lane) member(process int) *member {
	if l.members[process] == nil {
		m := &member{Process: l.scene.NewProcess(l.hosts[process%len(l.hosts)])}
		for file := range m.handles {
			for slot := range m.handles[file] {
				m.handles[file][slot] = m.NewHandle()
			}
		}
		l.members[process] = m
	}
	return l.members[process]
}

// replace kills a process. Its next step starts another.
func (l *lane) replace(process int) {
	l.member(process).Signal(linux.SIGKILL)
	l.members[process] = nil
}

func (l *lane) handle(d descriptor) call.Handle { return l.member(d.process).handles[d.file][d.slot] }

func (l *lane) hostOf(process int) string {
	return l.scene.Hosts[l.hosts[process%len(l.hosts)]].Facts().Name
}

// pace counts calls, and waits if the lane is ahead of its share of the cap.
func (l *lane) pace(calls int64) {
	l.calls.Add(calls)
	const burst = 10 * time.Millisecond
	if now := time.Now(); l.nextCall.Before(now) {
		l.nextCall = now
	}
	l.nextCall = l.nextCall.Add(time.Duration(calls) * l.scene.Race.Pace(l.lanes))
	if ahead := time.Until(l.nextCall); ahead > burst {
		l.scene.Sleep(ahead)
	}
}

// chain is calls that one process makes in one round trip, up to the first that fails.
type chain struct {
	process  int
	requests []call.Request
}

// do sends one chain.
func (p *play) do(process int, requests ...call.Request) []*event {
	return p.send(chain{process, requests})[0]
}

// send makes chains of calls at the same time, and adds them to the history.
func (p *play) send(chains ...chain) [][]*event {
	made := make([][]*event, len(chains))
	var parts []func()
	for i, c := range chains {
		if len(c.requests) > 0 {
			process := p.member(c.process)
			parts = append(parts, func() { made[i] = p.makeCalls(process, c) })
		}
	}
	group := 0
	if len(parts) == 1 {
		parts[0]()
	} else {
		p.scene.Together(parts...)
		group = len(p.history) + 1
	}
	for _, e := range slices.Concat(made...) {
		e.group = group
		p.record(e)
	}
	for i, c := range chains {
		if len(made[i]) == 0 || made[i][0].pending == nil || p.failure != nil {
			continue
		}
		if p.awaitTry(made[i][0]); p.failure == nil && made[i][0].Errno == 0 && len(c.requests) > 1 {
			made[i] = append(made[i], p.do(c.process, c.requests[1:]...)...)
		}
	}
	return made
}

// makeCalls sends a chain. While a lock is held, a try at its start goes alone, and is left pending if it is slow.
func (p *play) makeCalls(process *member, c chain) (made []*event) {
	if try := c.requests[0]; try.Lock.Action == call.Try && len(p.held) > 0 {
		try.Patience = p.scene.Limits.Release
		e := &event{pending: process.Start(try), process: c.process, request: c.requests[0]}
		if e.pending.Returns(p.scene.Seconds(0.1)) {
			e.returnedTo(process)
		}
		if made, c.requests = []*event{e}, c.requests[1:]; e.pending != nil || e.Errno != 0 || len(c.requests) == 0 {
			return made
		}
	}
	for n, returned := range process.DoUntilError(p.inFiles(c.requests...)...) {
		made = append(made, &event{Call: returned, process: c.process, request: c.requests[n]})
	}
	return made
}

// returnedTo makes the event of a pending call that of one which has returned.
func (e *event) returnedTo(process *member) {
	e.Call, e.pending = process.Recall(e.request, e.pending.Outcome()), nil
}

// recall records a call that did not go through send.
func (p *play) recall(process int, request call.Request, reply call.Reply) *event {
	e := &event{Call: p.member(process).Recall(request, reply), process: process, request: request}
	p.record(e)
	return e
}

func (p *play) record(e *event) {
	p.history = append(p.history, e)
	p.pace(1)
}

// inFiles gives requests the names of this play's files.
func (p *play) inFiles(requests ...call.Request) (named []call.Request) {
	for _, request := range requests {
		if request.Path != "" {
			request.Path = p.prefix + request.Path
		}
		if request.To != "" && request.Op != call.Symlink {
			request.To = p.prefix + request.To
		}
		named = append(named, request)
	}
	return named
}
