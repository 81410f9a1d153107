package worker

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

func TestThreadsGoPastACallThatHangsAndFinishedPointsAtIt(t *testing.T) {
	w, _ := inTempDir(t)
	must(t, w, call.Request{Op: call.Open, File: 1, Path: "lock", Flags: call.Create, Mode: 0o600})
	must(t, w, call.Request{Op: call.Open, File: 2, Path: "lock"})
	must(t, w, lockRequest(1, call.Flock, call.Try, call.Exclusive, call.Range{}))
	batch := []call.Request{
		{Op: call.Unlink, Path: "missing"},
		lockRequest(2, call.Flock, call.Wait, call.Exclusive, call.Range{}),
		{Op: call.Mkdir, Path: "later", Mode: 0o700},
	}
	answer := make(chan call.Reply)
	go func() { answer <- w.Do(call.Request{Op: call.Batch, Batch: batch, Threads: 2}) }()
	for deadline := time.Now().Add(time.Minute); w.Do(call.Request{Op: call.Stat, Path: "later"}).Errno != 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the call after the one that waits was never made")
		}
	}
	if got := w.Do(call.Request{Op: call.Finished}).Batch; len(got) != 1 {
		t.Errorf("finished: %+v", got)
	}
	must(t, w, call.Request{Op: call.Close, File: 1})
	if got := (<-answer).Batch; len(got) != 3 || got[0].Errno != unix.ENOENT || got[1].Errno != 0 || got[2].Errno != 0 {
		t.Errorf("got %+v", got)
	}
}
