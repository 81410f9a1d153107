package watch

import (
	"math/rand/v2"
	"strings"
	"testing"

	"locktrial/internal/protocol"
)

// changed is one change to the start of a file, by default named data, in seconds of true time.
type changed struct {
	at   float64
	pid  int
	kind protocol.Change
	// held and doubtful are the files of its cover.
	held, doubtful []string
	many, renamed  bool
	file           string
}

func TestOnlyLocksThatExcludeEachOtherKeepWritesApart(t *testing.T) {
	lock := []string{"lock"}
	does := func(change changed, holds ...held) story { return story{holds: holds, changes: []changed{change}} }
	under := func(h held, at float64) story { return does(changed{at: at, held: lock}, h) }
	inherits := func(from, at float64) story {
		return does(changed{at: at, doubtful: lock}, held{from: from, until: from + 0.0001, flock: true})
	}
	removal := func(at float64, files ...string) changed { return changed{at: at, kind: protocol.Removed, held: files} }
	first, second := held{from: 1, until: 2}, held{from: 3, until: 4}
	old, remade := held{from: 5, until: 5.8}, held{from: 5.1, until: 7, replaced: true, pid: 2}
	remakes := func(oldWrites float64) story {
		changes := []changed{{at: oldWrites, held: lock}, {at: 5.3, pid: 2, held: lock}}
		return story{holds: []held{old, remade}, changes: changes}
	}
	const apart, doubled = "no lock was seen to keep them apart", "the one that replaced it"
	for name, c := range map[string]struct {
		a, b story
		gap  string
	}{
		"locks that may have been inherited": {inherits(1, 1.3), inherits(1.301, 1.6), apart},
		"a lock on a file of its own": {
			story{holds: []held{{from: 1, until: 9}}},
			does(changed{at: 3, held: []string{"pid"}}, held{from: 2, until: 9, file: "pid"}), "without a lock",
		},
		"a locked file that is published by a rename": {
			does(changed{at: 1.5, file: "lock", kind: protocol.Removed, renamed: true, held: lock}, held{from: 1, until: 9}),
			story{holds: []held{{from: 3, until: 9, replaced: true}}}, "a renamed lock while it had the lock",
		},
		"inherited locks at once":        {inherits(1, 1.3), inherits(1.1, 1.4), apart},
		"inherited locks at one instant": {inherits(1, 1.3), inherits(1, 1.3), apart},
		"renames under the lock":         {does(removal(1.5, "lock"), first), does(removal(3.5, "lock"), second), ""},
		"renames without it":             {does(removal(5), first), does(removal(6), second), apart},
		"a removal under another lock": {
			does(removal(3.2, "lock"), second),
			does(removal(3.5, "other"), first, held{from: 3, until: 4, file: "other"}), apart,
		},
		"too many locks to tell": {does(changed{at: 1.5, many: true}, first), under(second, 3.5), "too many files"},
		"flock beside fcntl":     {under(first, 1.5), under(held{from: 1, until: 2, flock: true}, 1.6), apart},
		"one byte in turn": {
			under(held{from: 1, until: 2, onlyByte: 1}, 1.5), under(held{from: 3, until: 4, onlyByte: 1}, 3.5), "",
		},
		"two bytes": {
			under(held{from: 1, until: 2, onlyByte: 1}, 1.5), under(held{from: 1, until: 2, onlyByte: 2}, 1.6), apart,
		},
		"a write beside a reader": {
			story{holds: []held{{from: 2.1, until: 4, shared: true}}},
			does(changed{at: 3, doubtful: lock}, first), "without a lock",
		},
		"a write before the lock file is replaced": {remakes(5.05), story{holds: []held{first}}, ""},
		"a write after it is replaced":             {remakes(5.5), story{holds: []held{first}}, doubled},
		"two brief holders of the new file": {
			under(old, 5.7),
			does(changed{at: 5.15, held: lock},
				held{from: 5.1, until: 5.2, replaced: true}, held{from: 5.6, until: 5.75, replaced: true}), doubled,
		},
		"a replaced lock file on two hosts": {under(old, 5.5), under(remade, 5.3), doubled},
	} {
		// Each case begins with the evidence that the lock works.
		c.a.holds, c.b.refused = append(c.a.holds, held{from: 0.1, until: 0.6}), 0.3
		for seed := range uint64(20) {
			saved := play(rand.New(rand.NewPCG(seed, 0)), 12, c.a, c.b).saved()
			gaps := strings.Join(saved.Gaps, "; ")
			if len(saved.Alarms) > 0 || !strings.Contains(gaps, c.gap) || c.gap == "" && gaps != "" {
				t.Errorf("%s, seed %d: got %v and %q, want only the gap %q", name, seed, saved.Alarms, gaps, c.gap)
				break
			}
		}
	}
}
