package runner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// DefaultRaceTime is what the races may take together. With the removal of their files it stays within 10 s.
// They end sooner on storage that is fast enough.
const DefaultRaceTime = 9 * time.Second

// longestStage lets very slow storage reach a verdict by default.
const longestStage = 40 * time.Second

// raceScale multiplies the races' default time, and the counts at which they have seen enough.
func (r *runner) raceScale() float64 {
	scale := float64(max(r.RaceScale, 1))
	// Nobody deploys across hosts on a local disk, so a run there is a try of the tool, and should be short.
	if !slices.ContainsFunc(r.run.Hosts, func(host results.Host) bool { return !hostinfo.Local(host) }) {
		scale /= 4
	}
	return scale
}

// raceTime returns the time for all races.
func (r *runner) raceTime() time.Duration {
	return cmp.Or(r.RaceTime, time.Duration(r.raceScale()*float64(DefaultRaceTime)))
}

// stage is races that run side by side.
type stage []probes.Entry

// stages groups the races, in their order.
func stages(entries []probes.Entry) (grouped []stage) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry probes.Entry) bool { return !entry.Race })
	slices.SortStableFunc(entries, func(a, b probes.Entry) int { return cmp.Compare(a.Script().Stage.Order, b.Script().Stage.Order) })
	for i, entry := range entries {
		if its := entry.Script().Stage; i == 0 || its.Alone || its != entries[i-1].Script().Stage {
			grouped = append(grouped, nil)
		}
		grouped[len(grouped)-1] = append(grouped[len(grouped)-1], entry)
	}
	return grouped
}

func shares(of ...stage) (sum float64) {
	for _, races := range of {
		sum += races[0].Script().Stage.Share
	}
	return sum
}

// raceBudget divides the time for the races among their stages.
type raceBudget struct {
	// whole is the most that the races may take, and planned is what is divided.
	whole, planned, spent time.Duration
	// shares is the sum for all the stages.
	shares  float64
	scale   float64
	longest time.Duration
}

// raceBudget returns the budget for these stages. A time that the user gave is used up.
func (r *runner) raceBudget(played []stage) *raceBudget {
	b := &raceBudget{whole: r.raceTime(), planned: r.raceTime(), shares: shares(played...), scale: math.Inf(1)}
	if r.RaceTime == 0 {
		// A race takes no longer for running without the others.
		b.planned = time.Duration(float64(b.whole) * b.shares / shares(stages(probes.All())...))
		b.scale, b.longest = r.raceScale(), longestStage
	}
	return b
}

// next returns the time for the first of the stages that are left. It gains what earlier ones left over, and pays for
// what they took in excess, down to an eighth of its share.
func (b *raceBudget) next(left []stage) scene.RaceTime {
	own := time.Duration(float64(b.planned) * shares(left[0]) / b.shares)
	part := max(time.Duration(float64(b.planned-b.spent)*shares(left[0])/shares(left...)), own/8)
	return scene.RaceTime{Time: part, Longest: max(4*part, 4*own, b.longest), Left: b.whole - b.spent, Scale: b.scale}
}

// spend records how long a stage took. One that outlasted the whole budget has waited, as for an NFSv3 waiter that
// polls every 30 s. Nothing can make up for that, so the later stages keep their time.
func (b *raceBudget) spend(given scene.RaceTime, took time.Duration) {
	if took > b.whole {
		took = given.Time
	}
	b.spent += took
}
