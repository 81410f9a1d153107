package probes_test

import (
	"context"
	"testing"
	"time"

	"locktrial/internal/scene"
	"locktrial/probes"
	"locktrial/results"
)

// stallingHost's canary reports a stall the first few times that it is asked.
type stallingHost struct {
	scene.Host
	stalls int
}

func (h *stallingHost) Answers(context.Context, time.Time) (time.Duration, error) {
	if h.stalls--; h.stalls >= 0 {
		return time.Minute, nil
	}
	return 0, nil
}

func TestAWaitThatMetAStallStartsAgain(t *testing.T) {
	entry, _ := probes.Find("fcntl.split")
	for stalls, want := range []struct {
		status results.Status
		says   string
	}{{results.Fail, "did not free it"}, {results.Fail, "did not free it"}, {results.Fail, "did not free it"}, {results.Inconclusive, "stalled for"}} {
		setup := (&world{layer: unlockMustMatch()}).setUp(scene.Pairs, brisk)
		setup.Hosts = []scene.Host{&stallingHost{Host: setup.Hosts[0]}, &stallingHost{setup.Hosts[1], stalls}}
		expect(t, scene.Play(t.Context(), entry.Script(), setup), want.status, want.says)
	}
}
