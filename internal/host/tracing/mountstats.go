package tracing

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/results"
)

// counters are an NFS mount's running totals, by procedure. They cover every process, and not NLM.
type counters map[string]counter

type counter struct {
	operations, errors      int64
	queue, roundTrip, total time.Duration
}

// readCounters asks only the local kernel, so it works while the server is away.
func readCounters(path, mountpoint string) (counters, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseCounters(string(text), mountpoint)
}

func parseCounters(text, mountpoint string) (counters, error) {
	section, found := proc.NFSStats(text, mountpoint)
	if !found {
		return nil, fmt.Errorf("no NFS mount at %s in mountstats", mountpoint)
	}
	_, table, found := strings.Cut(section, "per-op statistics\n")
	if !found {
		return nil, fmt.Errorf("mountstats has no counters for %s", mountpoint)
	}
	table, _, _ = strings.Cut(table, "\n\n")
	parsed := counters{}
	for line := range strings.Lines(table) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		words := strings.Fields(rest)
		// Operations, transmissions, timeouts, bytes out and in, three times, and errors since Linux 5.3.
		var numbers [9]int64
		if len(words) < len(numbers)-1 {
			return nil, fmt.Errorf("mountstats has the unknown line %q", line)
		}
		for i, word := range words[:min(len(words), len(numbers))] {
			var err error
			if numbers[i], err = strconv.ParseInt(word, 10, 64); err != nil {
				return nil, fmt.Errorf("mountstats has the unknown line %q", line)
			}
		}
		milliseconds := func(i int) time.Duration { return time.Duration(numbers[i]) * time.Millisecond }
		parsed[name] = counter{numbers[0], numbers[8], milliseconds(5), milliseconds(6), milliseconds(7)}
	}
	return parsed, nil
}

// since returns what was sent after an earlier reading.
func (c counters) since(earlier counters) []results.RPCStats {
	var stats []results.RPCStats
	for name, now := range c {
		then := earlier[name]
		count := now.operations - then.operations
		if count <= 0 {
			continue
		}
		stats = append(stats, results.RPCStats{
			Program: "nfs", Procedure: name, Errors: now.errors - then.errors,
			Latency:   results.Latency{Samples: count, Mean: (now.total - then.total) / time.Duration(count)},
			Queue:     (now.queue - then.queue) / time.Duration(count),
			RoundTrip: (now.roundTrip - then.roundTrip) / time.Duration(count),
		})
	}
	slices.SortFunc(stats, byProcedure)
	return stats
}

// mountstats is the fallback source of a session's RPC figures.
type mountstats struct {
	path, mountpoint string
	start, window    counters
}

func startMountstats(path, mountpoint string) (*mountstats, error) {
	start, err := readCounters(path, mountpoint)
	if err != nil {
		return nil, err
	}
	return &mountstats{path, mountpoint, start, start}, nil
}

func (m *mountstats) nextWindow() ([]results.RPCStats, error) {
	now, err := readCounters(m.path, m.mountpoint)
	if err != nil {
		return nil, err
	}
	stats := now.since(m.window)
	m.window = now
	return stats, nil
}

func (m *mountstats) total() ([]results.RPCStats, error) {
	now, err := readCounters(m.path, m.mountpoint)
	return now.since(m.start), err
}
