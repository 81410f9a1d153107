package results_test

import (
	"strings"
	"testing"

	"locktrial/results"
)

func list(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func TestARunFileThatWouldExhaustMemoryIsRefused(t *testing.T) {
	for fields, want := range map[string]string{
		`"probes":` + list("{}", 6000):                                          `"probes" has more items than the limit`,
		`"x":1e999,"BENCHMARKS":` + list("1", 6000):                             `"BENCHMARKS" has more items than the limit`,
		`"probes":` + list(`{"steps":`+list("0", 4000)+`}`, 80):                 "its lists have more items than the limit",
		`"probes":[{"measures":{` + strings.Repeat(`"a":1,`, 6000) + `"b":1}}]`: `"measures" has more items than the limit`,
		`"x":"\"]}","pr\u006fbes":` + list("{}", 600):                           `"probes" has more items than the limit of 500`,
		`"x":` + strings.Repeat("[", 100):                                       "nested more deeply than the limit",
	} {
		if _, err := results.Decode([]byte(`{"format":1,` + fields + `}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", fields, err, want)
		}
	}
}

func TestALongHistoryAndAFineHistogramAreRead(t *testing.T) {
	text := `{"format":1,"hosts":[],"probes":[],"faults":[{"histories":[{"operations":` + list("{}", 20000) + `}]}],` +
		`"benchmarks":[{"id":"x","status":"pass","latency":{"histogram":` + list("[1,1]", 6000) + `}}]}`
	if _, err := results.Decode([]byte(text)); err != nil {
		t.Error(err)
	}
}
