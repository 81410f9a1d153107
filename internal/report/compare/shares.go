package compare

import (
	"fmt"
	"maps"
	"slices"

	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/internal/ui/page"
	"locktrial/results"
)

// Shares is a comparison of each share's run with an older one.
type Shares struct {
	Status   results.Status    `json:"status"`
	Compared map[string]Result `json:"shares"`
	// Missing are the shares that have only an old run, and so may have got worse. Added have only a new one.
	Missing []string `json:"missing,omitempty"`
	Added   []string `json:"added,omitempty"`
}

// ByShare compares the runs that have the same name.
func ByShare(before, after map[string]*results.Run, options Options) Shares {
	s := Shares{Status: results.Pass, Compared: map[string]Result{}}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == nil {
			s.Missing, s.Status = append(s.Missing, name), results.Worst(s.Status, results.Inconclusive)
			continue
		}
		s.Compared[name] = Runs(before[name], after[name], options)
		s.Status = results.Worst(s.Status, s.Compared[name].Status)
	}
	s.Added = slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(name string) bool { return before[name] != nil })
	return s
}

// Show shows the answer on all shares, and then each comparison.
func (s Shares) Show(p page.Page, verbose bool) {
	p.Banner(Result{Status: s.Status}.headline(), fmt.Sprintf("%s compared", ui.Count(len(s.Compared), "share")))
	p.Facts([]page.Fact{{Name: "no new run", Text: ui.List(s.Missing)}, {Name: "no old run", Text: ui.List(s.Added)}})
	for _, name := range slices.Sorted(maps.Keys(s.Compared)) {
		p.Gap()
		s.Compared[name].Show(p, verbose)
	}
}

// Cases returns those of all comparisons, each under its share's name.
func (s Shares) Cases() (cases []report.Case) {
	for _, name := range s.Missing {
		cases = append(cases, report.Case{Class: name + ".compare", Name: "result", Status: results.Inconclusive, Message: "there is no new run"})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Compared)) {
		for _, one := range s.Compared[name].Cases() {
			one.Class = name + "." + one.Class
			cases = append(cases, one)
		}
	}
	return cases
}

// Regressions returns a line for each change for the worse.
func (r Result) Regressions() (lines []string) {
	for _, change := range r.with(Regression) {
		lines = append(lines, change.String())
	}
	return lines
}
