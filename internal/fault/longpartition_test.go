package fault

import (
	"strings"
	"testing"
	"time"

	"locktrial/results"
)

func TestALongPartitionMustOutlastTheMountsTimeout(t *testing.T) {
	for mount, timeout := range map[string]time.Duration{
		"nfs4 soft timeo=600 retrans=2":    3 * time.Minute,
		"nfs4 timeo=50 retrans=0":          5 * time.Second,
		"nfs proto=udp timeo=11 retrans=3": 8800 * time.Millisecond,
		"cifs echo_interval=10":            30 * time.Second,
		"fuse timeo=x":                     3 * time.Minute,
	} {
		words := strings.Fields(mount)
		prepare := func(limit time.Duration) error {
			_, err := Find(results.LongPartition).Prepare(t.Context(), Site{
				Holder:  factsOnly{facts: results.Host{BootID: "1", FSType: words[0], Options: words[1:]}},
				Standby: factsOnly{facts: results.Host{BootID: "2"}}, Hooks: Hooks{"cut": "true", "heal": "true"}, Timeout: limit,
			})
			return err
		}
		if enough, short := prepare(timeout), prepare(timeout-time.Millisecond); enough != nil || short == nil {
			t.Errorf("%s: a timeout of %s gave %v, and a shorter one %v", mount, timeout, enough, short)
		}
	}
}
