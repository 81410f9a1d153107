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
				g := &generator{dice: s.dice(-3*n - number), features: used, deck: []kind{tryLock, tryLock, unlock}, cuts: []int64{0, 1, 2, 3, 4, 5, 6, 7, 8}}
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
// there. NFS-Ganesha 4.3 gets that wrong, and a short random program meets it with only some seeds.
func overlappingConversions() (steps []step) {
	other := descriptor{process: 1}
	for _, written := range []call.Range{{Start: 3, Len: 2}, {Start: 3}} {
		for _, read := range []call.Range{{Start: 1, Len: 3}, {Start: 1}} {
			steps = append(steps,
				step{kind: tryLock, lockType: call.Exclusive, span: written},
				step{kind: tryLock, lockType: call.Shared, span: read},
				step{kind: tryLock, descriptor: other, lockType: call.Shared, span: read},
				step{kind: unlock, descriptor: other}, step{kind: unlock})
		}
	}
	return steps
}
