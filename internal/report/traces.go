package report

import (
	"cmp"
	"fmt"
	"strconv"

	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// traceFacts says where the RPC figures came from and why, and what the tracer saw lost.
func (c *column) traceFacts() []page.Fact {
	var sources groups
	var losses []page.Fact
	for _, trace := range c.Traces {
		source := string(trace.Source)
		if trace.Reason != "" {
			source += " (" + trace.Reason + ")"
		}
		sources.add(source, trace.Host)
		if trace.LostEvents > 0 {
			losses = append(losses, page.Fact{Name: "trace", Text: fmt.Sprintf("%s: %s lost, so its counts are too low", trace.Host, ui.Count(trace.LostEvents, "event"))})
		}
		if trace.LostLocks > 0 {
			losses = append(losses, page.Fact{Name: "trace", Text: fmt.Sprintf("%s: the kernel reported %s taken away by the server", trace.Host, ui.Count(trace.LostLocks, "lock"))})
		}
	}
	facts := named("trace", sources.lines(fewHosts))
	return append(facts, losses...)
}

func rpcHead() []string {
	return []string{"RPC", "count", "errors", "mean", "queue", "round trip", "p50", "p99", "max"}
}

func rpcCells(rpc results.RPCStats) []page.Cell {
	l := rpc.Latency
	return page.Row(rpc.Program+" "+rpc.Procedure, strconv.FormatInt(l.Samples, 10), strconv.FormatInt(rpc.Errors, 10),
		ui.Figure(l.Mean), ui.Figure(rpc.Queue), ui.Figure(rpc.RoundTrip), ui.Figure(l.P50), ui.Figure(l.P99), ui.Figure(l.Max))
}

// traceTables shows the system calls and RPCs of the whole run.
func (c *column) traceTables(p page.Page) {
	syscalls := page.Table{Head: append([]string{"host", "system call"}, latencyHead()...), Numbers: 2}
	rpcs := page.Table{Head: append([]string{"host"}, rpcHead()...), Numbers: 2}
	for _, trace := range c.Traces {
		for _, syscall := range trace.Syscalls {
			syscalls.Rows = append(syscalls.Rows, append(page.Row(trace.Host, cmp.Or(syscall.Name, "?")), latencyCells(syscall.Latency)...))
		}
		for _, rpc := range trace.RPCs {
			rpcs.Rows = append(rpcs.Rows, append(page.Row(trace.Host), rpcCells(rpc)...))
		}
	}
	p.Table(syscalls.WithoutColumnsOf("-"))
	p.Table(rpcs.WithoutColumnsOf("-"))
}
