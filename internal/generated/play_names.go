package generated

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/results"
)

// namesPerRace gives the hosts a few names in which to draw level.
const namesPerRace = 12

// nameCall is a call of which, for one name, only one can succeed.
type nameCall int

const (
	createFile nameCall = iota
	makeDirectory
	makeLink
	makeSymlink
	renameToNew
	renameDirectory
	// These two take a name away.
	renameAway
	removeName
)

func (c nameCall) feature() Features { return exclusiveCreate << c }

// drawRivals sets a call against itself, or against another that makes a name.
func drawRivals(dice *rand.Rand) [2]nameCall {
	first := nameCall(dice.IntN(int(removeName) + 1))
	if first < renameDirectory && dice.IntN(3) == 0 {
		return [2]nameCall{first, nameCall(dice.IntN(int(renameDirectory)))}
	}
	return [2]nameCall{first, first}
}

// calls returns what a process does before the race, and in it. It alone uses the name own.
func (c nameCall) calls(name, own string, handle call.Handle) (before []call.Request, racing call.Request) {
	create := func(path string) []call.Request {
		return []call.Request{{Op: call.Open, File: handle, Path: path, Flags: call.Create}, {Op: call.Close, File: handle}}
	}
	switch c {
	case createFile:
		return nil, create(name)[0]
	case makeDirectory:
		return nil, call.Request{Op: call.Mkdir, Path: name}
	case makeLink:
		return create(own), call.Request{Op: call.Link, Path: name, To: own}
	case makeSymlink:
		return nil, call.Request{Op: call.Symlink, Path: name, To: own}
	case renameToNew:
		return create(own), call.Request{Op: call.RenameNew, Path: own, To: name}
	case renameDirectory:
		// rename(2) replaces only a directory that is empty.
		filled := append([]call.Request{{Op: call.Mkdir, Path: own}}, create(own+"/file")...)
		return filled, call.Request{Op: call.Rename, Path: own, To: name}
	case renameAway:
		return create(name), call.Request{Op: call.Rename, Path: name, To: own}
	}
	return create(name), call.Request{Op: call.Unlink, Path: name}
}

// race has two hosts sweep through the same names. Each name is used once, so no host has it in its cache.
func (p *play) race(s step, index int) {
	p.races++
	var before, racing [2][]call.Request
	for process, c := range s.rivals {
		for n := range namesPerRace {
			name := fmt.Sprintf("name%d-%d", index, n)
			prepare, request := c.calls(name, fmt.Sprint(name, "-of", process), p.member(process).NewHandle())
			if racing[process] = append(racing[process], request); process == 0 || c < renameAway {
				before[process] = append(before[process], prepare...)
			}
		}
	}
	history := p.history
	for _, made := range p.send(chain{0, before[0]}, chain{1, before[1]}) {
		for _, e := range made {
			e.OK()
		}
	}
	var made [2][]*event
	sweep := func(process int) func() {
		racer := p.member(process)
		return func() {
			for n, returned := range racer.Sweep(0, p.inFiles(racing[process]...)...) {
				made[process] = append(made[process], &event{Call: returned, process: process, request: racing[process][n], group: 1})
			}
		}
	}
	p.scene.Together(sweep(0), sweep(1))
	p.pace(2 * namesPerRace)
	for n := range namesPerRace {
		if p.judgeRace(s, index, made[0][n], made[1][n]); p.failure != nil {
			history = append(history, made[0][n], made[1][n])
			break
		}
	}
	for process := range made {
		p.removeNames(process, slices.Concat(before[process], racing[process]), made[process])
	}
	p.history = history
}

// judgeRace holds the two calls for one name against each other. A loser may get any error.
func (p *play) judgeRace(s step, index int, a, b *event) {
	first, _ := a.request.Describe()
	second, _ := b.request.Describe()
	both := fmt.Sprintf("%s on %s and %s on %s both", first, p.hostOf(0), second, p.hostOf(1))
	fail := func(harm results.Harm, expected, what string) {
		p.fail(violation{harm: harm, wrong: b, expected: expected, suspects: []int{index}, what: both + what})
	}
	switch {
	case a.Errno == 0 && b.Errno == 0:
		fail(results.TwoWinners, "an error", " succeeded for one name")
	case a.Errno == 0 || b.Errno == 0, s.rivals[0] >= renameDirectory: // on SMB two renames or removals can refuse each other
	case p.isNotOffered(a, s.rivals[0].feature()), p.isNotOffered(b, s.rivals[1].feature()):
	case a.SetUpFault() || a.OutOfReach():
		a.OK()
	case b.SetUpFault() || b.OutOfReach():
		b.OK()
	default:
		fail(results.NoWinner, "ok", " failed for one new name")
	}
}

// removeNames has a process remove what it has made. What it cannot remove goes with the run's directory.
func (p *play) removeNames(process int, requests []call.Request, raced []*event) {
	var removals []call.Request
	remove := func(path string) { removals = append(removals, call.Request{Op: call.RemoveAll, Path: path}) }
	for _, e := range raced {
		switch {
		case e.Errno != 0, e.request.Op == call.Unlink:
		case e.request.Op == call.Rename || e.request.Op == call.RenameNew:
			remove(e.request.To)
		case e.request.Op == call.Open:
			removals = append(removals, call.Request{Op: call.Close, File: e.request.File})
			fallthrough
		default:
			remove(e.request.Path)
		}
	}
	for _, prepared := range requests[:len(requests)-len(raced)] {
		if prepared.Path != "" {
			remove(prepared.Path)
		}
	}
	p.member(process).DoAll(p.inFiles(removals...)...)
	p.pace(int64(len(removals)))
}
