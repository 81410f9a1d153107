package worker

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/protocol/call"
)

// keepTrying opens three files, as handles 1 to 3, and has other descriptors lock the first two. It then tries those that are named.
func keepTrying(t *testing.T, api call.API, budget call.Budget, files ...call.Handle) call.Tried {
	t.Helper()
	w, _ := inTempDir(t)
	// An OFD lock conflicts with the record locks of its own process too.
	holderAPI := call.OFD
	if api == call.Flock {
		holderAPI = api
	}
	for i, name := range []string{"held", "also-held", "free"} {
		ours, holder := call.Handle(i+1), call.Handle(i+11)
		must(t, w, call.Request{Op: call.Open, File: ours, Path: name, Flags: call.Create, Mode: 0o600})
		if name != "free" {
			must(t, w, call.Request{Op: call.Open, File: holder, Path: name})
			must(t, w, lockRequest(holder, holderAPI, call.Try, call.Exclusive, call.Range{}))
		}
	}
	loop := call.TryLoop{Budget: budget}
	for _, file := range files {
		loop.Targets = append(loop.Targets, lockRequest(file, api, call.Try, call.Exclusive, call.Range{}))
	}
	return w.tryLoop(loop, nil).Tried
}

func TestATryLoopRecordsWhatIsNotRefused(t *testing.T) {
	budget := call.Budget{Time: time.Minute, Enough: 1000}
	for _, api := range []call.API{call.Flock, call.Fcntl, call.Lockf, call.OFD} {
		t.Run(string(api), func(t *testing.T) {
			if got := keepTrying(t, api, budget, 1, 2); got.Tries != budget.Enough || len(got.Unrefused) > 0 {
				t.Errorf("held locks: %+v", got)
			}
			got := keepTrying(t, api, budget, 1, 2, 3)
			if len(got.Unrefused) != mostUnrefused || got.Tries != 3*mostUnrefused {
				t.Fatalf("a free lock: %+v", got)
			}
			for i, try := range got.Unrefused {
				if try.Number != int64(3*i+2) || try.Request.File != 3 || try.Errno != 0 {
					t.Errorf("grant %d: %+v", i, try)
				}
			}
			if got := keepTrying(t, api, budget, 1, 4); got.Tries != 1 || len(got.Unrefused) != 1 || got.Unrefused[0].Errno != unix.EBADF {
				t.Errorf("a file that is not open: %+v", got)
			}
		})
	}
}
