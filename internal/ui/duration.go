package ui

import (
	"strconv"
	"strings"
	"time"
)

// Duration prints a duration to about three digits: 830µs, 1.24ms, 9.5s, 6m.
func Duration(d time.Duration) string {
	if d < 0 {
		return "-" + Duration(max(-d, 0))
	}
	if d >= 100*time.Second || d == time.Minute {
		text := strings.Replace(d.Round(time.Second).String(), "m0s", "m", 1)
		return strings.Replace(text, "h0m", "h", 1)
	}
	value, unit := float64(d), "ns"
	for _, larger := range []string{"µs", "ms", "s"} {
		if value < 999.5 {
			break
		}
		value, unit = value/1000, larger
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + unit
}

// Figure is Duration for a figure that is absent when it is 0.
func Figure(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return Duration(d)
}
