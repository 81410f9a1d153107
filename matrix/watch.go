package matrix

import (
	"fmt"
	"slices"

	"locktrial/internal/ui"
	"locktrial/results"
)

// alarmsByWeight decides which alarm heads the report.
var alarmsByWeight = []results.AlarmKind{
	results.AlarmTwoHolders, results.AlarmTwoWriters, results.AlarmUnlockedWrite, results.AlarmNoTakeover,
}

// watchResult is the answer of a run that has a Watch.
func watchResult(run *results.Run) results.Result {
	watch := run.Watch
	result := results.Result{Headline: "NO ALARM", Status: results.Pass, Why: Gaps(run)}
	if len(result.Why) > 0 {
		result.Headline, result.Status = "COULD NOT TELL", results.Inconclusive
	}
	if len(watch.Alarms) > 0 {
		worst := slices.MinFunc(watch.Alarms, func(a, b results.Alarm) int {
			return slices.Index(alarmsByWeight, a.Kind) - slices.Index(alarmsByWeight, b.Kind)
		})
		result.Headline, result.Status, result.Why = worst.Kind.Headline(), results.Fail, nil
		for _, alarm := range watch.Alarms {
			result.Why = append(result.Why, alarm.Summary())
		}
	}
	for _, host := range watch.Hosts {
		seen := fmt.Sprintf("%s: %s and %s", host.Host, ui.Count(host.Locks, "lock"), ui.Count(host.Writes, "write"))
		result.Scope = append(result.Scope, seen)
	}
	return result
}

// Gaps returns the reasons why a watch may have missed an alarm.
func Gaps(run *results.Run) []string {
	if !run.Complete {
		return append(slices.Clone(run.Watch.Gaps), "the watch was saved before its end")
	}
	return run.Watch.Gaps
}
