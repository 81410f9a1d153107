package proc

import (
	"testing"
	"time"
)

func TestCPUWaitIsQueueTimePlusSteal(t *testing.T) {
	before := parseCPUWait("7 1000000000 3", "cpu  10 0 10 100 0 0 0 5 9 0\ncpu0 1 1 1 1 1 1 1 1 1 1")
	after := parseCPUWait("900000000 1250000000 80", "cpu  60 5 40 180 4 3 3 30 50 0\ncpu0 1 1 1 1 1 1 1 1 1 1")
	if got := after.ShareSince(before, time.Second); got != 0.25+0.125 {
		t.Errorf("got %v", got)
	}
	if got := parseCPUWait("", "").ShareSince(CPUWait{}, 0); got != 0 {
		t.Errorf("with no counters: got %v", got)
	}
}
