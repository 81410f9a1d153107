package probes_test

import (
	"testing"
	"time"

	"locktrial/internal/protocol/call"
	"locktrial/internal/scene"
	"locktrial/results"
)

func TestASlowChangeDoesNotHideACacheThatRanOutMeanwhile(t *testing.T) {
	limits := scene.Limits{Call: time.Minute, Release: 500 * time.Millisecond, Second: 50 * time.Millisecond}
	for id, cache := range map[string]time.Duration{"fs.prompt-mtime": 3, "fs.prompt-create": 3, "fs.prompt-replace": 3, "fcntl.coherent-create": 1} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			var cached call.Reply
			var cachedPath string
			var expires time.Time
			observer := map[bool]int{true: 0, false: 1}[id == "fs.prompt-replace"]
			slowAndCached := layer{call: func(p *process, r call.Request) call.Reply {
				if r.Op == call.Fsync || r.Flags&call.Create != 0 {
					time.Sleep(2 * limits.Second)
				}
				if r.Op != call.Stat || p.host != observer {
					return p.real(r)
				}
				if r.Fresh || r.Path != cachedPath || time.Now().After(expires) {
					cached, cachedPath, expires = p.real(r), r.Path, time.Now().Add(cache*limits.Second)
				}
				return cached
			}}
			expect(t, play(t, id, slowAndCached, limits), results.Inconclusive, "too slow")
		})
	}
}
