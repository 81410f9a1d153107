package probes_test

import (
	"sync"
	"testing"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/results"
)

// setsMtimeLate sets the mtime once more 2 s after a write, as Samba may, and stalls for 3 s in the first few syncs.
func setsMtimeLate(second time.Duration, stalls int) layer {
	var mu sync.Mutex
	var written time.Time
	return layer{call: func(p *process, r call.Request) call.Reply {
		mu.Lock()
		defer mu.Unlock()
		reply := p.real(r)
		switch {
		case r.Op == call.Write:
			written = time.Now()
		case r.Op == call.Fsync && stalls > 0:
			stalls--
			time.Sleep(3 * second)
		case r.Op == call.Stat && time.Since(written) > 2*second:
			reply.Stat.Modified++
		}
		return reply
	}}
}

func TestAStallDoesNotHideALateMtime(t *testing.T) {
	for name, c := range map[string]struct {
		second time.Duration
		stalls int
		status results.Status
		says   string
	}{
		"one stall":   {300 * time.Millisecond, 1, results.Fail, "mtime of an idle locked file changed"},
		"only stalls": {20 * time.Millisecond, 1000, results.Inconclusive, "too slow"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			limits := scene.Limits{Call: time.Minute, Release: time.Minute, Second: c.second}
			expect(t, play(t, "fs.stable-times", setsMtimeLate(c.second, c.stalls), limits), c.status, c.says)
		})
	}
}
