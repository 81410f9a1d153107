//go:build lab

package observe_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestTraceShowsOneFile(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	holder := master(t, store)
	all, failures := start(t, binary, "trace", store+"/lock"), start(t, binary, "trace", "--failures", store+"/lock")
	all.await("attached")
	failures.await("attached")
	holder.run("flock other true; mkdir sub; flock sub/lock true; flock -n lock true; rm lock; cat lock; flock -s lock true")
	for trace, shown := range map[*process]bool{all: true, failures: false} {
		said := trace.interrupt(0, "flock(lock, LOCK_EX|LOCK_NB) EAGAIN", "open(lock, O_RDONLY) ENOENT")
		if strings.Contains(said, "LOCK_EX) ok") || strings.Contains(said, "open(lock, O_RDONLY|O_CREAT) ok") != shown || strings.Contains(said, "flock(lock, LOCK_SH) ok") != shown {
			t.Errorf("%q printed %s", trace.Args, said)
		}
	}
}

func TestTraceShowsOneDirectory(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	start(t, "mkdir", "-p", top+"/store/deep", top+"/beside").finish(0)
	holder := master(t, top+"/store")
	master(t, top+"/beside")
	ours, theirs := startWaiter(t, top+"/store/lock"), startWaiter(t, top+"/beside/lock")
	trace := start(t, binary, "trace", top+"/store")
	trace.await("showing only what is under")
	holder.run("flock near true; flock deep/far true; flock ../beside/stranger true; flock ../above true")
	said := trace.interrupt(0, "flock(near, LOCK_EX) ok", "flock(far, LOCK_EX) ok", "flock: count 2,",
		fmt.Sprintf(" %d flock", ours.Process.Pid), "Still blocked: 1")
	for _, other := range []string{"stranger", "above", fmt.Sprintf(" %d flock", theirs.Process.Pid)} {
		if strings.Contains(said, other) {
			t.Errorf("it shows %q: %s", other, said)
		}
	}
}
