package proc

import (
	"fmt"
	"time"
)

// CPUWait holds the counters that show whether other work kept a thread from running.
type CPUWait struct {
	queued      time.Duration // the thread was runnable, and waited on a run queue
	stolen, all int64         // clock ticks, summed over all CPUs
}

// ReadCPUWait reads the counters of the calling thread, to which the goroutine must be locked.
// A counter that the kernel does not offer stays 0.
func ReadCPUWait() CPUWait {
	return parseCPUWait(Text("/proc/thread-self/schedstat"), Text("/proc/stat"))
}

// parseCPUWait takes the second field of schedstat (Linux's Documentation/scheduler/sched-stats.rst),
// and the first eight counters of stat, of which the last is steal (proc_stat(5)).
func parseCPUWait(schedstat, stat string) (wait CPUWait) {
	_, _ = fmt.Sscan(schedstat, new(int64), &wait.queued)
	var user, nice, system, idle, iowait, irq, softirq int64
	_, _ = fmt.Sscan(stat, new(string), &user, &nice, &system, &idle, &iowait, &irq, &softirq, &wait.stolen)
	wait.all = user + nice + system + idle + iowait + irq + softirq + wait.stolen
	return wait
}

// ShareSince returns the share of elapsed, from 0 to 1, that the thread lost since an earlier reading.
func (w CPUWait) ShareSince(before CPUWait, elapsed time.Duration) float64 {
	queued := float64(w.queued-before.queued) / float64(max(elapsed, 1))
	stolen := float64(w.stolen-before.stolen) / float64(max(w.all-before.all, 1))
	return min(max(queued+stolen, 0), 1)
}
