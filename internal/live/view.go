package live

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"time"

	"locktrial/bpf"
	"locktrial/internal/tracing"
)

// maxNames bounds the file names that are remembered for a lost lock, which comes with only an inode.
const maxNames = 1 << 14

// view prints events, and sums up those that the kernel does not.
type view struct {
	out        *bufio.Writer // it keeps the first error for Flush
	json       bool
	slowerThan time.Duration
	ownPID     int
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
		out: bufio.NewWriterSize(out, 1<<16), json: options.JSON, slowerThan: options.SlowerThan, ownPID: os.Getpid(),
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

func (v *view) show(event bpf.Event) {
	switch event := event.(type) {
	case bpf.Call:
		if len(v.names) == maxNames {
			clear(v.names)
		}
		v.names[event.Inode] = event.File
		v.print(describeReturned(event, v.heading("call", event.Start)))
	case bpf.Request:
		if event.Process.PID == v.ownPID {
			return
		}
		v.requests.Add(event.RPC)
		if event.Total >= v.slowerThan {
			v.print(rpcRecord{v.heading("rpc", event.Start), process(event.Process), event.RPC})
		}
	case bpf.LostLock:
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
