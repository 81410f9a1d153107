package live

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"time"

	"locktrial/bpf"
	"locktrial/internal/host/tracing"
)

// maxNames bounds the file names that are remembered for a lost lock, which comes with only an inode.
const maxNames = 1 << 14

// view prints events, and sums up those that the kernel does not.
type view struct {
	out        *bufio.Writer // it keeps the first error for Flush
	json       bool
	slowerThan time.Duration
	failures   bool
	// With neither of these two, the whole mount is shown.
	file      *fileFilter
	directory *directory
	ownPID    int
	// The clocks, read together.
	started   time.Time
	monotonic time.Duration

	requests   tracing.Tally
	names      map[uint64]string
	lostLocks  int
	lostEvents uint64
}

func newView(out io.Writer, options Options) *view {
	return &view{
		out: bufio.NewWriterSize(out, 1<<16), json: options.JSON, slowerThan: options.SlowerThan, failures: options.Failures, ownPID: os.Getpid(),
		started: time.Now(), monotonic: bpf.Now(), requests: tracing.Tally{}, names: map[uint64]string{},
	}
}

func (v *view) heading(event string, at time.Duration) heading {
	return heading{event, v.started.Add(at - v.monotonic)}
}

func (v *view) print(r record) {
	if v.json {
		_ = json.NewEncoder(v.out).Encode(r)
	} else {
		_, _ = v.out.WriteString(r.text())
	}
}

// show counts an event, and prints it if it is asked for.
func (v *view) show(event bpf.Event) {
	if request, is := event.(bpf.Request); is {
		if request.Process.PID == v.ownPID {
			return
		}
		v.requests.Add(request.RPC)
	}
	if v.file == nil {
		v.printEvent(event)
		return
	}
	for _, passed := range v.file.pass(event) {
		v.printEvent(passed)
	}
}

func (v *view) wants(took time.Duration, failure string) bool {
	return took >= v.slowerThan && (failure != "" || !v.failures)
}

func (v *view) printEvent(event bpf.Event) {
	switch event := event.(type) {
	case bpf.Call:
		if len(v.names) == maxNames {
			clear(v.names)
		}
		// The kernel has left out the calls that were too quick.
		if v.names[event.Inode] = event.File; v.wants(v.slowerThan, event.Error) {
			v.print(describeReturned(event, v.heading("call", event.Start)))
		}
	case bpf.FileCall:
		if v.wants(event.Duration, event.Error) {
			v.print(describeOpen(event, v.file.name, v.heading("call", event.Start)))
		}
	case bpf.Request:
		if v.wants(event.Total, event.Status) {
			v.print(rpcRecord{v.heading("rpc", event.Start), process(event.Process), event.RPC})
		}
	case bpf.LostLock:
		if v.directory != nil && v.names[event.Inode] == "" {
			name, inside := v.directory.lockedFile(event.Inode)
			if !inside {
				return
			}
			v.names[event.Inode] = name
		}
		v.lostLocks++
		v.print(lostLockRecord{v.heading("lost_lock", event.At), v.names[event.Inode], event.Inode})
	}
}

// showLost marks a gap in the output, given how many events have been lost in all.
func (v *view) showLost(total uint64) {
	if total > v.lostEvents {
		v.print(lostEventsRecord{v.heading("lost_events", bpf.Now()), total - v.lostEvents})
		v.lostEvents = total
	}
}
