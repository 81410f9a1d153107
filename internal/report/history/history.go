// Package history shows how each share has fared over a folder of saved runs. It is apart from report, since
// it sets each run against the one before with compare.
package history

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"locktrial/internal/base/distinct"
	"locktrial/internal/report"
	"locktrial/internal/report/compare"
	"locktrial/matrix"
	"locktrial/results"
)

// History is the runs in a folder, by share.
type History struct {
	Shares []Share `json:"shares"`
	// Skipped has the reason for each file that is left out.
	Skipped []string `json:"skipped,omitempty"`
}

// Share is the runs with one label and one source, the oldest first.
type Share struct {
	Name string  `json:"name"`
	Runs []Point `json:"runs"`
}

// Point is one run of a share.
type Point struct {
	File     string         `json:"file"`
	Started  time.Time      `json:"started"`
	Headline string         `json:"headline"`
	Status   results.Status `json:"status"`
	// Failed counts the core and standard probes that failed.
	Failed   int           `json:"failed"`
	SyncP50  time.Duration `json:"sync_p50_ns,omitempty"`
	SyncP99  time.Duration `json:"sync_p99_ns,omitempty"`
	Takeover time.Duration `json:"takeover_ns,omitempty"`
	// Changes has what differs from the run before.
	Changes []compare.Change `json:"changes,omitempty"`

	run     *results.Run
	options report.Options
}

// Judge returns the options by which to judge a run.
type Judge func(*results.Run) report.Options

// Read reads the runs in the folders and below. A file that is no run is named, and costs nothing else.
func Read(folders []string, judge Judge, redact bool) (History, error) {
	var paths []string
	for _, folder := range folders {
		// The separator makes the walk enter a folder that is a symbolic link.
		if err := filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".json") && !strings.HasPrefix(entry.Name(), ".") {
				paths = append(paths, path)
			}
			return err
		}); err != nil {
			return History{}, err
		}
	}
	points, problems := make([]Point, len(paths)), make([]string, len(paths))
	inParallel(len(paths), func(i int) {
		if run, err := report.Load(paths[i]); err != nil {
			problems[i] = err.Error()
		} else if run.Watch != nil {
			problems[i] = paths[i] + ": a watch, which has no probes"
		} else {
			points[i] = Point{File: filepath.Base(paths[i]), run: withoutBulk(run)}
		}
	})
	h := History{Skipped: slices.DeleteFunc(problems, func(problem string) bool { return problem == "" })}
	if points = slices.DeleteFunc(points, func(point Point) bool { return point.run == nil }); len(points) == 0 {
		return h, fmt.Errorf("there is no run file in %s", strings.Join(append(folders, h.Skipped...), "\n"))
	}
	slices.SortStableFunc(points, func(a, b Point) int { return a.run.Started.Compare(b.run.Started) })
	if redact {
		h.redact(points)
	}
	h.Shares = byShare(points)
	for _, share := range h.Shares {
		inParallel(len(share.Runs), func(i int) { share.sumUp(i, judge) })
	}
	return h, nil
}

func inParallel(count int, do func(int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // none returns an error
}

// withoutBulk drops what neither a verdict nor a comparison reads, so that years of runs fit in memory.
func withoutBulk(run *results.Run) *results.Run {
	run.Verdicts = nil
	for i := range run.Probes {
		if probe := &run.Probes[i]; probe.Status != results.Fail {
			probe.Steps = nil
		}
		run.Probes[i].Calls = nil
	}
	for i := range run.Benchmarks {
		b := &run.Benchmarks[i]
		b.Series, b.RPCs, b.Latency.Histogram, b.SyncLatency.Histogram = results.Series{}, nil, nil, nil
	}
	for i := range run.Faults {
		run.Faults[i].Histories, run.Faults[i].Timeline = nil, nil
	}
	for i := range run.Traces {
		run.Traces[i] = results.Trace{Source: run.Traces[i].Source}
	}
	return run
}

func (h *History) redact(points []Point) {
	var runs []*results.Run
	for i := range points {
		points[i].File, runs = fmt.Sprint("run ", i+1), append(runs, points[i].run)
	}
	report.Redact(runs)
	for i := range h.Skipped {
		h.Skipped[i] = "a file that is no run"
	}
}

// byShare tells shares apart by their sources too, since many directories are called store or data.
func byShare(points []Point) (shares []Share) {
	type key struct{ label, sources string }
	places, sharing := map[key]int{}, map[string]int{}
	for _, point := range points {
		var sources []string
		for _, host := range point.run.Hosts {
			sources = distinct.Append(sources, host.Source)
		}
		slices.Sort(sources)
		k := key{cmp.Or(point.run.Label, "run"), strings.Join(sources, ", ")}
		if _, known := places[k]; !known {
			places[k], shares = len(shares), append(shares, Share{})
			sharing[k.label]++
		}
		shares[places[k]].Runs = append(shares[places[k]].Runs, point)
	}
	for k, at := range places {
		if shares[at].Name = k.label; sharing[k.label] > 1 {
			shares[at].Name += " from " + k.sources
		}
	}
	slices.SortFunc(shares, func(a, b Share) int { return strings.Compare(a.Name, b.Name) })
	return shares
}

// sumUp fills in one point, from its run and the run before.
func (s Share) sumUp(i int, judge Judge) {
	point := &s.Runs[i]
	run, options := point.run, judge(point.run)
	outcome, bearsOn := options.Profiles.Conclude(run, options.Policy), options.Profiles.BearsOn(options.Policy.Demands)
	point.options, point.Started, point.Headline, point.Status = options, run.Started, outcome.Headline, outcome.Status
	if options.Policy.Qualify {
		point.Headline = string(options.Profiles.Decide(run, options.Policy).Answer)
	}
	latency, _ := matrix.SlowestSync(run, bearsOn)
	point.SyncP50, point.SyncP99 = latency.P50, latency.P99
	for _, probe := range run.Probes {
		if probe.Status == results.Fail && probe.Level != results.Trait && bearsOn(probe.ID) {
			point.Failed++
		} else if probe.Status == results.Pass && bearsOn(probe.ID) {
			point.Takeover = max(point.Takeover, time.Duration(probe.Measures[results.Takeover]))
		}
	}
	if i > 0 {
		point.Changes = compare.Evidence(s.Runs[i-1].run, run, compare.Options{Profiles: options.Profiles, Threshold: compare.DefaultThreshold, Demands: options.Policy.Demands})
	}
}

// Status is the worst of the shares' latest runs.
func (h History) Status() (worst results.Status) {
	for _, share := range h.Shares {
		if status := share.latest().Status; status.Worse(worst) {
			worst = status
		}
	}
	return worst
}

func (s Share) latest() Point { return s.Runs[len(s.Runs)-1] }
