package probes_test

import (
	"context"
	"testing"
	"time"

	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// stallingHost's canary reports what stall returns for a wait of that length.
type stallingHost struct {
	scene.Host
	stall func(waited time.Duration) time.Duration
}

func (h stallingHost) AwaitCanary(_ context.Context, since time.Time) (time.Duration, error) {
	return h.stall(time.Since(since)), nil
}

func TestAWaitThatMetAStallIsFollowedByALongerOne(t *testing.T) {
	entry := probes.Find("fcntl.split")
	for name, c := range map[string]struct {
		stallsUnder time.Duration
		status      results.Status
		says        string
	}{
		"no stall":                           {0, results.Fail, "did not free it"},
		"a canary too slow for a short wait": {brisk.Release, results.Fail, "did not free it"},
		"a stall in the longest wait too":    {time.Hour, results.Inconclusive, "stalled for"},
	} {
		t.Run(name, func(t *testing.T) {
			setup := (&world{layer: unlockMustMatch()}).setUp(scene.Pairs, brisk)
			setup.Hosts = []scene.Host{setup.Hosts[0], stallingHost{setup.Hosts[1], func(waited time.Duration) time.Duration {
				if waited < c.stallsUnder {
					return time.Minute
				}
				return 0
			}}}
			expect(t, scene.Play(t.Context(), entry.Script(), setup), c.status, c.says)
		})
	}
}
