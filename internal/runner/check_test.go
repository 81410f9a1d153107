package runner_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"locktrial/internal/runner"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/results"
)

func TestACheckBlamesOnlyTheOddHosts(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	hung, missing := share.Mount(), share.Mount()
	// The first host looks like the others, and so makes the directory.
	o := options(t, "fcntl.exclusive fs.close-to-open", share.MountWithLocalLocks(), share.Mount(), share.Mount(), hung, missing, missing, share.Mount())
	o.Targets[4].Path, o.Targets[5].Path, o.Dialer.Timeout = t.TempDir(), "/no/such/directory", 3*time.Second
	hung.Hang()
	defer hung.Resume()
	checked := runner.Check(t.Context(), o, 8)
	var got []results.Status
	for _, row := range checked.Check.Hosts {
		got = append(got, row.Status)
	}
	if fmt.Sprint(got) != "[fail pass pass inconclusive fail fail pass]" || !checked.Complete || len(checked.Problems) > 0 {
		t.Errorf("got %+v, and the problems %q", checked.Check.Hosts, checked.Problems)
	}
	if probe := checked.Probe("fcntl.exclusive"); probe.Status != results.Fail || len(probe.Steps) == 0 {
		t.Errorf("the probe is %+v", probe)
	}
	for _, i := range []int{1, 4} {
		if left, err := os.ReadDir(o.Targets[i].Path); err != nil || len(left) > 0 {
			t.Errorf("%v was left, or %v", left, err)
		}
	}
}
