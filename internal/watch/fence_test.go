package watch

import (
	"strings"
	"testing"
	"time"

	"locktrial/results"
)

func TestOnlyAFenceThatWasInTimeIsNoGap(t *testing.T) {
	const s = time.Second
	made := results.Failover{Holder: results.Process{Host: "a"}, At: 100 * s, Takeover: 90 * s}
	for _, c := range []struct {
		fenced, stopped time.Duration
		margin, doubt   string
	}{
		{0, 0, "", ""},
		{0, 122 * s, "had stopped at 22s", ""},
		{0, 135 * s, "", "a takeover can come after 30s"},
		{0, 195 * s, "before it wrote", ""},
		{0, 201 * s, "", "not shown to be in time"},
		{195 * s, 0, "the hook returned at 95s", ""},
		{201 * s, 0, "", "wrote before the fence was in force"},
		{195 * s, 201 * s, "", "wrote before the fence was in force"},
	} {
		margin, doubt := judgeFence(made, 90*s, c.fenced, c.stopped, 200*s)
		if !strings.Contains(margin, c.margin) || !strings.Contains(doubt, c.doubt) || (margin == "") != (c.margin == "") || (doubt == "") != (c.doubt == "") {
			t.Errorf("%+v: got %q and %q", c, margin, doubt)
		}
	}
}
