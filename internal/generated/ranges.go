package generated

import (
	"slices"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
)

// Ranges plays a few programs that only try and unlock ranges. They are quick enough to go among the named probes,
// which lets the later programs leave out what fails here.
func Ranges(sc *scene.Scene) {
	const used = sharedLocks | ranges | conversions | splits | neighbours
	s := &search{scene: sc, api: sc.API, offered: used, lanes: 1, impatient: !sc.Thorough}
	for n := 0; n*hostsPerLane < len(sc.Hosts); n++ {
		l := s.newLane(n)
		for number := range 3 {
			steps := overlappingConversions()
			if number > 0 {
				g := &generator{dice: s.dice(-3*n - number), features: used}
				g.deck, g.cuts = []kind{tryLock, tryLock, unlock}, []int64{0, 1, 2, 3, 4, 5, 6, 7, 8}
				steps = slices.Collect(g.steps(90))
			}
			p := l.newPlay(program{number: 3*n + number + 1, features: used})
			s.programs.Add(1)
			if p.run(slices.Values(steps)); p.failure != nil {
				s.report(p)
				return
			}
		}
	}
	s.conclude(0)
}

// overlappingConversions has a read lock replace part or all of a write lock that starts later, and another owner read
// there: first alone, and then beside a third owner's read lock. NFS-Ganesha 4.3 and GlusterFS 10 get some of these
// wrong, and a short random program meets them with only some seeds.
func overlappingConversions() (steps []step) {
	try := func(process int, lockType call.LockType, span call.Range) step {
		return step{kind: tryLock, descriptor: descriptor{process: process}, lockType: lockType, span: span}
	}
	leave := func(process int) step { return step{kind: unlock, descriptor: descriptor{process: process}} }
	for _, written := range []call.Range{{Start: 3, Len: 2}, {Start: 3}} {
		for _, read := range []call.Range{{Start: 1, Len: 3}, {Start: 1}} {
			steps = append(steps, try(0, call.Exclusive, written), try(0, call.Shared, read), try(1, call.Shared, read),
				leave(1), leave(0))
		}
	}
	// Then a lock loses its middle, which another owner takes, and keeps its ends.
	steps = append(steps, try(0, call.Exclusive, call.Range{Start: 1, Len: 5}), step{kind: unlock, span: call.Range{Start: 3, Len: 1}})
	for start := range int64(7) {
		steps = append(steps, try(1, call.Exclusive, call.Range{Start: start, Len: 1}))
	}
	return append(steps, leave(1), leave(0), try(2, call.Shared, call.Range{Start: 4, Len: 2}), try(1, call.Exclusive, call.Range{Start: 7, Len: 1}),
		try(1, call.Shared, call.Range{Start: 1}), try(0, call.Shared, call.Range{}))
}
