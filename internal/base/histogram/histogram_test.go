package histogram

import (
	"testing"
	"time"
)

func TestPercentilesAppearOnlyWithEnoughSamples(t *testing.T) {
	h := New()
	for i := 1; i <= 10000; i++ {
		h.Record(time.Duration(i) * time.Microsecond)
		if i != 99 && i != 100 && i != 999 && i != 1000 && i != 9999 && i != 10000 {
			continue
		}
		got := h.Latency()
		if (got.P90 > 0) != (i >= 100) || (got.P99 > 0) != (i >= 1000) || (got.P999 > 0) != (i >= 10000) {
			t.Errorf("with %d samples: p90 %s, p99 %s, p99.9 %s", i, got.P90, got.P99, got.P999)
		}
	}
	got := h.Latency()
	for want, value := range map[time.Duration]time.Duration{5000: got.P50, 9000: got.P90, 9900: got.P99, 9990: got.P999} {
		if want *= time.Microsecond; value < want || value > want+want/100 {
			t.Errorf("got %s, want %s to 1%% above it", value, want)
		}
	}
	var counted int64
	for _, bucket := range got.Histogram {
		counted += bucket[1]
	}
	if got.Max != 10*time.Millisecond || counted != 10000 {
		t.Errorf("max %s, %d in the buckets", got.Max, counted)
	}
}

func TestAnEndlessCallIsStillCounted(t *testing.T) {
	h := New()
	h.Record(100 * time.Hour)
	if got := h.Latency(); got.Samples != 1 || got.Max != 100*time.Hour {
		t.Errorf("got %+v", got)
	}
}
