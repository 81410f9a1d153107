package generated

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"locktrial/internal/protocol/call"
	racing "locktrial/internal/race"
	"locktrial/internal/scene"
	"locktrial/internal/ui"
	"locktrial/results"
)

const (
	hostsPerLane = 3
	// A program takes up to so many steps, out of the many more that are drawn for it. One with large I/O takes fewer.
	longestProgram, longestLargeProgram, drawnSteps = 50, 12, 1000
	// A pass needs the fewest steps. A default run on slow storage goes on for the wanted ones, and ends early at enough.
	fewestSteps, wantedSteps, enoughSteps = 60, 2000, 8000
	// After so many departures, a search leaves out more than just the mix of calls that has failed.
	manyDepartures = 2
)

// search is one probe's generated programs.
type search struct {
	scene *scene.Scene
	// api is empty for programs that take no lock.
	api call.API
	// offered has the features that programs may use, and banned the sets of them that have failed.
	offered Features
	banned  []Features
	// impatient waits for a lock only until a later release has arrived, and 2 s more.
	impatient bool
	// polls repeats some of the tries that must be refused, to meet a fault that is rare.
	polls bool

	lanes                  int
	programs, taken, calls atomic.Int64
	found                  atomic.Bool
}

// Locks plays programs that use the scene's lock API, and hand data over under it.
func Locks(s *scene.Scene) {
	lacks := map[call.API]Features{call.Flock: ranges | farRanges | splits | queries, call.Lockf: sharedLocks | queries}[s.API]
	(&search{scene: s, api: s.API, polls: true, offered: (lockFeatures | dataFeatures) &^ lacks}).run()
}

// Files plays programs that take no lock. They hand data over by close and open, and race for names.
func Files(s *scene.Scene) {
	(&search{scene: s, offered: (dataFeatures | nameFeatures | neighbours | twoFiles) &^ (lockFileData | readsWithoutStat | resizingWithoutStat)}).run()
}

func (s *search) run() {
	for _, one := range s.offered.each() {
		s.offered &^= one.when(s.scene.Failed != nil && slices.ContainsFunc(features[one].Probes, s.scene.Failed))
	}
	if s.isEmpty() {
		s.scene.Skip("the probes of all its calls have failed")
	}
	s.lanes = max(2*s.stepWeight(), (len(s.scene.Hosts)+hostsPerLane-1)/hostsPerLane)
	var lanes []*lane
	for n := range s.lanes {
		lanes = append(lanes, s.newLane(n))
	}
	// Each departure is followed by a whole new search without its features, so that it hides nothing.
	for !s.isEmpty() {
		failed := s.playUntilFailure(lanes)
		if failed == nil {
			break
		}
		found, needs := s.report(failed)
		if s.banned = append(s.banned, needs); needs == 0 || BreaksAPI(found) {
			break
		}
		s.offered &^= farRanges.when(found.Harm == results.TwoHolders)
		// On storage that gets much wrong, each search can cost a wait of 70 s. The plainest programs must still get theirs.
		for _, one := range s.offered.each() {
			s.offered &^= one.when(len(s.banned) >= manyDepartures && (one.lenient() || needs.has(one) && !needs.lenient()))
		}
	}
	s.conclude(fewestSteps)
}

// stepWeight is 2 for programs that take no lock: each step opens and closes, or races for many names. So they get
// more lanes and want fewer steps, or on a network they would take several times as long as the others.
func (s *search) stepWeight() int {
	if s.api == "" {
		return 2
	}
	return 1
}

// isEmpty reports whether no program is left to play.
func (s *search) isEmpty() bool { return s.api == "" && s.offered&(dataFiles|nameFeatures) == 0 }

// report shrinks a failure and gives it to the scene. It also returns the features that the failure needs.
func (s *search) report(failed *play) (results.Departure, Features) {
	shrunk := shrink(failed)
	found := shrunk.departure(failed)
	s.scene.Depart(found)
	return found, shrunk.needs()
}

func (s *search) conclude(fewest int64) {
	steps := s.taken.Load()
	s.scene.Measure(results.Trials, steps)
	if steps < fewest {
		s.scene.Inconclusive(racing.TooFew(steps, "steps", s.scene.Race.Longest, fewest))
	}
	s.scene.Summarise(fmt.Sprintf("%s calls in %s agreed with the model (--seed %d)",
		ui.Thousands(s.calls.Load()), ui.Count(s.programs.Load(), "program"), s.scene.Seed))
}

// playUntilFailure plays programs in every lane until the time is up, and returns the worst that failed, or nil.
func (s *search) playUntilFailure(lanes []*lane) *play {
	budget := s.scene.Race.Budget(enoughSteps, fewestSteps)
	// The scale is infinite if the user has given the time, which must then hold on slow storage too.
	if scale := s.scene.Race.Scale; !math.IsInf(scale, 1) {
		budget.Fewest = int64(wantedSteps*min(scale, 1)) / int64(s.stepWeight())
	}
	start, before := time.Now(), s.taken.Load()
	s.found.Store(false)
	goesOn := func() bool { return !s.found.Load() && budget.Allows(time.Since(start), s.taken.Load()-before) }
	failed := make([]*play, len(lanes))
	var parts []func()
	for n, l := range lanes {
		parts = append(parts, func() {
			var hold time.Duration
			if n == 0 && len(s.banned) == 0 && s.api != "" {
				hold = s.scene.Race.Hold
			}
			for ; goesOn() || hold > 0 && !s.found.Load(); l.programsDrawn++ {
				p := l.playProgram(1+n+l.programsDrawn*len(lanes), hold, func() bool { return hold > 0 || goesOn() })
				if slices.ContainsFunc(p.steps, func(taken step) bool { return taken.kind == pause }) {
					hold = 0
				}
				if p.failure != nil {
					failed[n] = p
					s.found.Store(true)
				}
			}
		})
	}
	s.scene.Together(parts...)
	if failed = slices.DeleteFunc(failed, func(p *play) bool { return p == nil }); len(failed) == 0 {
		return nil
	}
	return slices.MinFunc(failed, func(a, b *play) int { return a.failure.harm.Compare(b.failure.harm) })
}

// dice returns the same numbers for the same seed, lock API and program.
func (s *search) dice(number int) *rand.Rand {
	stream := fnv.New64a()
	fmt.Fprint(stream, s.api, number)
	return rand.New(rand.NewPCG(s.scene.Seed, stream.Sum64()))
}

// playProgram draws a program and plays it. With a hold, everything stands still for that long once someone waits.
func (l *lane) playProgram(number int, hold time.Duration, goesOn func() bool) *play {
	dice := l.dice(number)
	drawn := drawFeatures(dice, l.offered, l.banned)
	// This bounds the room that a run needs.
	drawn &^= largeIO.when(l.directory != laneDirectory(0) || drawn.has(twoFiles))
	p, length := l.newPlay(program{number: number, features: drawn}), longestProgram
	if drawn.has(largeIO) {
		length = longestLargeProgram
	}
	p.run(func(yield func(step) bool) {
		for s := range newGenerator(dice, drawn, l.api, writeSize(l.scene.Hosts[0].Facts())).steps(drawnSteps) {
			if hold > 0 && (len(p.waiting) > 0 || len(p.held) > 0 && !l.offered.has(waits)) {
				s, hold = step{kind: pause, length: hold}, 0
			}
			if len(p.steps)+p.races*namesPerRace >= length || !goesOn() {
				break
			} else if !yield(s) {
				return
			}
		}
		slices.Values(ending())(yield)
	})
	l.programs.Add(1)
	return p
}

// The largest write that a mount sends whole is taken to be within these bounds.
const smallestWriteSize, largestWriteSize = 128 << 10, 4 << 20

// MostBytes returns the room that one probe's programs need on a host's mount.
func MostBytes(host results.Host) int64 { return 2 * (writeSize(host) + smallFile) }

// writeSize returns the size that large writes go beyond: the mount's wsize, or what FUSE takes by default.
func writeSize(host results.Host) int64 {
	option, _ := host.Option("wsize")
	size, _ := strconv.ParseInt(option, 10, 64) // 0 if the mount has none
	return min(max(size, smallestWriteSize), largestWriteSize)
}
