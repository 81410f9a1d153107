package compare

import (
	"cmp"
	"slices"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/matrix"
	"locktrial/results"
)

// hostChanges compares the rows of two checks. Their probes cannot stand in for that: each has only its first failure,
// and passes if the host that failed it is down.
func hostChanges(before, after *results.Run) (changes []Change) {
	olds, news := rowsByHost(before), rowsByHost(after)
	for _, name := range distinct.Of(slices.Concat(before.HostNames(), after.HostNames())) {
		old, now := olds[name], news[name]
		change := Change{weigh(old.Status, now.Status), Host, name, cmp.Or(string(old.Status), notRun), cmp.Or(string(now.Status), notRun),
			cmp.Or(strings.Join(now.Failed, ", "), now.Reason)}
		switch {
		case slices.ContainsFunc(now.Failed, func(id string) bool { return !slices.Contains(old.Failed, id) }):
			change.Weight = Regression
		case old.Status == now.Status && now.Status != results.Inconclusive:
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

func rowsByHost(run *results.Run) map[string]results.HostCheck {
	rows := map[string]results.HostCheck{}
	for _, row := range cmp.Or(run.Check, &results.Checked{}).Hosts {
		rows[row.Host] = row
	}
	return rows
}

// checkChanges covers what fails a check without showing in a row, such as a setting or a cloned client name.
func checkChanges(before, after matrix.Answer) []Change {
	if after.Run.Check == nil || after.Status != results.Fail || before.Status == results.Fail {
		return nil
	}
	return []Change{{Regression, Run, "the new check", before.Headline, after.Headline, "locktrial report gives its reasons"}}
}
