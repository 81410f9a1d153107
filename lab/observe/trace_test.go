//go:build lab

package observe_test

import (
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
