package live

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"locktrial/internal/ui"
	"locktrial/results"
)

const rowFormat = "%-12s %7s %-15s %8s  %s\n"

func columns() string { return fmt.Sprintf(rowFormat, "BEGAN", "PID", "PROCESS", "TOOK", "WHAT") }

func row(at heading, who process, took, what string) string {
	pid := "-"
	if who.PID != 0 {
		pid = strconv.Itoa(who.PID)
	}
	return fmt.Sprintf(rowFormat, at.Time.Format("15:04:05.000"), pid, ui.SafeLine(who.Name), took, ui.SafeLine(what))
}

func (l lock) String() string {
	start := strconv.FormatInt(l.Start, 10)
	if l.Whence != "" {
		start = fmt.Sprintf("%s%+d", l.Whence, l.Start)
	}
	return fmt.Sprintf("%s, %s%+d", l.Type, start, l.Length)
}

func (c callRecord) text() string {
	arguments := []string{c.File}
	if c.Command != "" {
		arguments = append(arguments, c.Command)
	}
	if c.Lock != nil {
		arguments = append(arguments, c.Lock.String())
	}
	result := cmp.Or(c.Result, "blocked")
	switch {
	case c.Result == "ERESTARTSYS":
		result = "interrupted by a signal"
	case c.Found != nil && c.Found.Type == "F_UNLCK":
		result = "free"
	case c.Found != nil:
		result = fmt.Sprintf("held: %s, pid %d", c.Found, c.Found.PID)
	}
	took := ui.Duration(c.Duration)
	if c.Earlier {
		took, result = ">"+took, "blocked since before the trace"
	}
	return row(c.heading, c.process, took, fmt.Sprintf("%s(%s)  %s", c.Call, strings.Join(arguments, ", "), result))
}

func (r rpcRecord) text() string {
	what := fmt.Sprintf("  %s %s", r.Program, r.Procedure)
	if r.Status != "" {
		what += "  " + r.Status
	}
	if r.Program != "smb" { // which has only the one time
		what += fmt.Sprintf("  (queue %s, round trip %s)", ui.Duration(r.Queue), ui.Duration(r.RoundTrip))
	}
	return row(r.heading, r.process, ui.Duration(r.Total), what)
}

func (l lostLockRecord) text() string {
	file := fmt.Sprintf("inode %d", l.Inode)
	if l.File != "" {
		file = fmt.Sprintf("%s (%s)", l.File, file)
	}
	return row(l.heading, process{Name: "-"}, "-", "LOCK LOST: the server took away a lock on "+file)
}

func (l lostEventsRecord) text() string {
	return row(l.heading, process{Name: "-"}, "-", fmt.Sprintf("events lost: %d", l.Count))
}

func (s summaryRecord) text() string {
	var out strings.Builder
	if len(s.Syscalls) == 0 {
		fmt.Fprintf(&out, "\nNo lock or sync call returned in %s.\n", ui.Duration(s.Duration))
	}
	for _, call := range s.Syscalls {
		writeHistogram(&out, call.Name, call.Latency)
	}
	for _, rpc := range s.RPCs {
		if slices.Contains([]string{"LOCK", "LOCKU", "UNLOCK", "WRITE", "COMMIT", "FLUSH"}, rpc.Procedure) {
			writeHistogram(&out, rpcName(rpc), rpc.Latency)
		}
	}
	writeRPCs(&out, s.RPCs)
	fmt.Fprintf(&out, "\nStill blocked: %d\n", len(s.Blocked))
	for _, call := range s.Blocked {
		out.WriteString(call.text())
	}
	if s.LostLocks > 0 {
		fmt.Fprintf(&out, "Locks lost: %d\n", s.LostLocks)
	}
	fmt.Fprintf(&out, "Events lost: %d\n", s.LostEvents)
	return out.String()
}

func rpcName(rpc results.RPCStats) string { return ui.SafeLine(rpc.Program + " " + rpc.Procedure) }

func writeRPCs(out *strings.Builder, rpcs []results.RPCStats) {
	if len(rpcs) == 0 {
		return
	}
	out.WriteByte('\n')
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "REQUEST\tCOUNT\tERRORS\tMEAN QUEUE\tMEAN ROUND TRIP\tP50\tP99\tMAX")
	for _, rpc := range rpcs {
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\t%s\t%s\t%s\n", rpcName(rpc), rpc.Latency.Samples, rpc.Errors,
			ui.Figure(rpc.Queue), ui.Figure(rpc.RoundTrip), ui.Figure(rpc.Latency.P50), ui.Figure(rpc.Latency.P99), ui.Figure(rpc.Latency.Max))
	}
	_ = table.Flush() // a strings.Builder does not fail
}

// writeHistogram draws a bar for each power of two that has samples.
func writeHistogram(out *strings.Builder, name string, latency results.Latency) {
	const widest = 40
	fmt.Fprintf(out, "\n%s: count %d, p50 %s", name, latency.Samples, ui.Duration(latency.P50))
	if latency.P99 > 0 {
		fmt.Fprintf(out, ", p99 %s", ui.Duration(latency.P99))
	}
	fmt.Fprintf(out, ", max %s\n", ui.Duration(latency.Max))
	var counts [64]int64
	for _, bucket := range latency.Histogram {
		counts[bits.Len64(uint64(bucket[0]))] += bucket[1]
	}
	tallest := slices.Max(counts[:])
	for power, count := range counts {
		if count > 0 {
			below := time.Duration(1) << power
			fmt.Fprintf(out, "  %7s to %-7s %9d  %s\n", ui.Duration(below/2), ui.Duration(below), count,
				strings.Repeat("#", int((count*widest+tallest-1)/tallest)))
		}
	}
}
