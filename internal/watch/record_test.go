package watch

import (
	stdcmp "cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol"
	"locktrial/internal/testkit/seeded"
	"locktrial/results"
)

// story is what one host does, in seconds of true time.
type story struct {
	holds []held
	// writes are made by pid 1 at each report in this span.
	writes [2]float64
	// cut is when its storage does not answer, and silent when the host itself does not.
	cut, silent [2]float64
	lostEvents  float64
	// buffered leaves the writes unsynced.
	buffered bool
	// onlyLocked leaves out the writes that would be made without the lock.
	onlyLocked bool
	// changes are made besides the writes.
	changes []changed
	// refused is when it asks for the lock in vain.
	refused float64
}

type held struct {
	asked, from, until, lost           float64
	shared, replaced, delivered, flock bool
	pid                                int
	// Without these, it is on all of the file named lock. The name link is that file's too.
	file     string
	onlyByte int64
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func within(span [2]float64, now time.Duration) bool {
	return seconds(span[0]) <= now && now < seconds(span[1])
}

// report is what the host says at a time, if its last report was at another.
func (s story) report(since, now, skew time.Duration) protocol.Activity {
	report := protocol.Activity{Asked: now + skew, Answered: now + skew}
	for i, h := range s.holds {
		if seconds(h.from) > now || seconds(h.until) <= since {
			continue
		}
		hold := protocol.Hold{
			ID: uint64(i + 1), Process: protocol.Process{PID: max(h.pid, 1), Name: "java"}, File: "lock", Lock: proc.Lock{API: proc.Fcntl, Mode: proc.Write},
			From: seconds(h.from) + skew, Until: min(seconds(h.until), now) + skew, Released: seconds(h.until) <= now, Delivered: h.delivered,
		}
		if h.file != "" {
			hold.File = h.file
		}
		if h.file != "" && h.file != "link" {
			hold.Inode = 9
		}
		if h.asked != 0 {
			hold.Asked = seconds(h.asked) + skew
		}
		if h.onlyByte != 0 {
			hold.Start, hold.Length = h.onlyByte, 1
		}
		if h.shared {
			hold.Mode = proc.Read
		}
		if h.flock {
			hold.API = proc.Flock
		}
		if h.replaced {
			hold.Inode++
		}
		if h.lost != 0 && seconds(h.lost) <= now {
			hold.Lost = seconds(h.lost) + skew
		}
		report.Holds = append(report.Holds, hold)
	}
	if within(s.writes, now) {
		written := protocol.Writes{
			Process: protocol.Process{PID: 1, Name: "java"}, File: "journal",
			First: now + skew, Last: now + skew, Count: 1, Appended: true,
		}
		if slices.ContainsFunc(report.Holds, func(h protocol.Hold) bool { return !h.Released }) {
			written.Cover.Held = []string{"lock"}
		}
		if len(written.Cover.Held) > 0 || !s.onlyLocked {
			report.Writes, report.Unsynced = []protocol.Writes{written}, map[string]bool{"journal": s.buffered}
		}
	}
	for _, c := range s.changes {
		if at := seconds(c.at); since < at && at <= now {
			report.Writes = append(report.Writes, protocol.Writes{
				Process: protocol.Process{PID: max(c.pid, 1), Name: "java"}, File: stdcmp.Or(c.file, "data"),
				First: at + skew, Last: at + skew, Count: 1, Change: c.kind, Renamed: c.renamed, Extents: []protocol.Extent{{To: 1}},
				Cover: protocol.Cover{Held: c.held, Doubtful: c.doubtful, Many: c.many},
			})
		}
	}
	for i, w := range report.Writes {
		report.Writes[i].Cover.Locks = map[string][]proc.Lock{}
		for _, h := range report.Holds {
			if slices.Contains(w.Cover.Held, h.File) && h.From <= w.First && w.First <= h.Until {
				report.Writes[i].Cover.Locks[h.File] = append(report.Writes[i].Cover.Locks[h.File], h.Lock)
			}
		}
	}
	if at := seconds(s.refused); since < at && at <= now {
		report.Calls = []protocol.Call{{
			Process: protocol.Process{PID: 1, Name: "java"}, File: "lock", Syscall: "fcntl",
			Lock: proc.Lock{API: proc.Fcntl, Mode: proc.Write}, Began: at + skew, Error: "EAGAIN", Count: 1,
		}}
	}
	if at := seconds(s.lostEvents); since < at && at <= now {
		report.Lost = 1
	}
	return report
}

// play has each host's clock wrong by hours, and gives each message a random delay of up to 5 ms.
func play(random *rand.Rand, length float64, stories ...story) *record {
	r := newRecord(func(results.Event) {})
	r.sameInodes = true
	var skews, reported []time.Duration
	for i := range stories {
		r.connect(string(rune('a'+i)), 0)
		skews, reported = append(skews, time.Duration(1+random.IntN(9))*time.Hour), append(reported, 0)
	}
	delay := func() time.Duration { return time.Duration(random.Int64N(int64(5 * time.Millisecond))) }
	for tick := reportInterval; tick < seconds(length); tick += reportInterval {
		for i, s := range stories {
			now := tick + time.Duration(i)*reportInterval/4
			if within(s.silent, now) {
				continue
			}
			r.addReport(r.sessions[i], s.report(reported[i], now, skews[i]), now-delay(), now+delay())
			if reported[i] = now; !within(s.cut, now) {
				r.storageAnswered(r.sessions[i], now)
			}
			r.advance(now + 5*time.Millisecond)
		}
	}
	r.finish(seconds(length))
	return r
}

func TestAlarms(t *testing.T) {
	const end = 99
	standby := story{holds: []held{{from: 20, until: end}}, writes: [2]float64{21, end}, refused: 1.5}
	cut := [2]float64{10, 25}
	for name, c := range map[string]struct {
		a, b story
		want string
	}{
		"a clean hand-over":                       {story{holds: []held{{from: 1, until: 19.9999}}, writes: [2]float64{1, 20}}, standby, ""},
		"writes after a clean hand-over":          {story{holds: []held{{from: 1, until: 19.9999}}, writes: [2]float64{1, 22}}, standby, "gap unlocked-write"},
		"two holders":                             {story{holds: []held{{from: 1, until: end}}}, standby, "takeover two-holders"},
		"two masters":                             {story{holds: []held{{from: 1, until: end}}, writes: [2]float64{1, end}}, standby, "takeover two-holders two-writers"},
		"a brief hold inside a long one":          {story{holds: []held{{from: 30, until: 30.0001}}}, standby, "takeover two-holders two-writers"},
		"an overlap of 20 ms":                     {story{holds: []held{{from: 1, until: 20.02}}}, standby, "takeover two-holders"},
		"two readers":                             {story{holds: []held{{from: 1, until: end, shared: true}}}, story{holds: []held{{from: 2, until: end, shared: true}}}, "gap"},
		"a lock file deleted at the end":          {story{holds: []held{{from: 1, until: 20.1, replaced: true}}}, standby, ""},
		"a lock file deleted too early":           {story{holds: []held{{from: 1, until: end, replaced: true}}}, standby, "takeover two-holders"},
		"a partition, and a fenced master":        {story{holds: []held{{from: 1, until: end, lost: 26}}, cut: cut, writes: [2]float64{1, 10}}, standby, "takeover"},
		"a partition, and late writes":            {story{holds: []held{{from: 1, until: end, lost: 26}}, cut: cut, writes: [2]float64{25, 27}}, standby, "takeover two-writers"},
		"a master that is never told":             {story{holds: []held{{from: 1, until: end}}, cut: cut}, standby, "takeover two-holders"},
		"a release that reached nobody":           {story{holds: []held{{from: 1, until: 11}}, cut: cut, writes: [2]float64{25, 26}}, standby, "takeover two-writers"},
		"a release just before the cut":           {story{holds: []held{{from: 1, until: 9.9, delivered: true}}, cut: cut, writes: [2]float64{25, 26}}, standby, "unlocked-write"},
		"a new process after that":                {story{holds: []held{{from: 1, until: 11, pid: 9}}, cut: cut, writes: [2]float64{25, 26}}, standby, "takeover unlocked-write"},
		"a stall before a clean hand-over":        {story{holds: []held{{from: 1, until: 19}}, cut: [2]float64{10, 19.5}, writes: [2]float64{1, 22}}, standby, "gap unlocked-write"},
		"flock beside fcntl on a cluster":         {story{holds: []held{{from: 1, until: end, flock: true}}}, standby, "gap"},
		"a clean hand-over that is reported late": {story{holds: []held{{from: 1, until: 19, delivered: true}}, silent: [2]float64{10, 25}, writes: [2]float64{26, 27}}, standby, "takeover unlocked-write"},
		"writes that wait in the page cache":      {story{holds: []held{{from: 1, until: end, lost: 26}}, cut: cut, writes: [2]float64{1, 12}, buffered: true}, standby, "gap takeover"},
		"a failed release, and no heal":           {story{holds: []held{{from: 1, until: 11}}, cut: [2]float64{10, end}}, standby, "gap takeover"},
		"an end before the heal":                  {story{holds: []held{{from: 1, until: end}}, cut: [2]float64{10, end}}, standby, "gap takeover"},
		"a host that stays silent":                {story{holds: []held{{from: 1, until: end}}, silent: [2]float64{10, end}, writes: [2]float64{1, 10}}, standby, "gap takeover"},
		"a waiter that finds its lock file deleted": {
			story{holds: []held{{from: 1, until: 19.9}, {from: 20.1, until: 20.2}}},
			story{holds: []held{{from: 20, until: end, replaced: true}}, refused: 5}, "",
		},
		"a failback": {
			story{holds: []held{{from: 1, until: 27, lost: 26}, {from: 40, until: end}}, cut: cut, writes: [2]float64{40, end}},
			story{holds: []held{{from: 20, until: 39}}, writes: [2]float64{21, 39}, refused: 5}, "takeover",
		},
		"news that comes late":  {story{holds: []held{{from: 1, until: 40}}, silent: [2]float64{10, 40}, writes: [2]float64{40, 41}}, standby, "takeover two-writers"},
		"hosts that never meet": {story{holds: []held{{from: 1, until: 2}}}, story{holds: []held{{from: 5, until: 6}}}, "gap"},
		"a standby that waited": {story{holds: []held{{from: 1, until: 2}}}, story{holds: []held{{asked: 1.5, from: 2.1, until: 6}}}, ""},
		"a holder that is not watched": {
			story{holds: []held{{from: 1, until: 3}}, refused: 30}, story{holds: []held{{from: 5, until: 6}}, refused: 2}, "gap",
		},
		"one file under two names": {
			story{holds: []held{{from: 1, until: 3}, {from: 19, until: end, file: "link"}}}, standby, "gap",
		},
		"an idle host": {story{}, standby, "gap"},
		"lost events":  {story{holds: []held{{from: 1, until: 2}}, lostEvents: 5}, standby, "gap"},
	} {
		t.Run(name, func(t *testing.T) {
			seeded.Check(t, func(t *rapid.T) {
				random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
				saved := play(random, 50, c.a, c.b).saved()
				var got []string
				for _, kind := range []results.EventKind{results.EventGap, results.EventTakeover} {
					if slices.ContainsFunc(saved.Timeline, func(e results.Event) bool { return e.Kind == kind }) {
						got = append(got, string(kind))
					}
				}
				for _, alarm := range saved.Alarms {
					got = append(got, string(alarm.Kind))
				}
				if slices.Sort(got); strings.Join(got, " ") != c.want {
					t.Fatalf("got %q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestTwoWritersNamesBothProcessesAndTheFiles(t *testing.T) {
	old := story{holds: []held{{from: 1, until: 99, lost: 26}}, cut: [2]float64{10, 25}, writes: [2]float64{25, 27}}
	got := play(rand.New(rand.NewPCG(1, 1)), 40, old, story{holds: []held{{from: 20, until: 99, pid: 2}}}).saved().Alarms
	want := []results.Alarm{{
		Kind: results.AlarmTwoWriters, From: seconds(25), To: seconds(26.75), File: "lock", Writes: 8, Written: []string{"journal"},
		Old: results.Process{Host: "a", PID: 1, Command: "java"}, New: results.Process{Host: "b", PID: 2, Command: "java"},
	}}
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b time.Duration) bool { return (a - b).Abs() < 10*time.Millisecond })); diff != "" {
		t.Error(diff)
	}
}

func TestHostsThatTakeTurnsRaiseNoAlarmAndNeedNoMoreMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	stories := make([]story, 3)
	for at := 0.1; at < 600; {
		next, length := &stories[random.IntN(3)], random.Float64()/5
		next.holds, next.writes = append(next.holds, held{asked: at - 0.05, from: at, until: at + length}), [2]float64{0, 600}
		next.onlyLocked = true
		at += length + 1e-6
	}
	r := play(random, 600, stories...)
	if saved := r.saved(); len(saved.Alarms) > 0 || len(saved.Gaps) > 0 || len(saved.Timeline) > 500 || saved.Hosts[0].Locks < 1000 {
		t.Errorf("got %v, %v and %d events for %+v", saved.Alarms, saved.Gaps, len(saved.Timeline), saved.Hosts)
	}
	if len(r.holds["lock"]) > 100 || len(r.writes) > 100 {
		t.Errorf("it still has %d holds and %d writes", len(r.holds["lock"]), len(r.writes))
	}
}

func TestALongTimelineKeepsWhatLedToAnAlarm(t *testing.T) {
	line := timeline{show: func(results.Event) {}}
	const total, alarm = 20_000, 5000
	for i := range time.Duration(total) {
		if i == alarm {
			line.important(results.Event{At: i})
		} else {
			line.add(results.Event{At: i})
		}
	}
	events := line.events()
	has := func(at time.Duration) bool { return slices.Contains(events, results.Event{At: at}) }
	if !has(alarm) || !has(alarm-10) || !has(total-1) || len(events) > keptLatest+keptBefore || int(line.omitted)+len(events) != total {
		t.Errorf("it has %d events, and omitted %d", len(events), line.omitted)
	}
}

func TestTheOffsetIncludesTheTruthThroughDriftAndAPause(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var c clock
		truth, drift := -time.Hour, time.Duration(random.IntN(401)-200)*time.Microsecond
		for i := range 200 {
			now, paused := time.Duration(i+1)*reportInterval, i == 100
			before := truth
			if truth += drift; paused {
				truth += 5 * time.Second
			}
			trip := roundTrip{now - time.Duration(random.IntN(1e7)), now - truth, now - truth, now + time.Duration(random.IntN(1e7))}
			o, jump := c.update(trip)
			if o.least > truth || o.most < truth || i > 0 && (o.least > before || o.most < before) || (jump > time.Second) != paused {
				t.Fatalf("trip %d gives %v and a jump of %s, and the truth went from %s to %s", i, o, jump, before, truth)
			}
		}
	})
}
