// Package history shows how each share has fared over a folder of saved runs. It is apart from report, since
// it sets each run against the one before with compare.
package history

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"locktrial/internal/report"
	"locktrial/internal/report/compare"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

// History is the runs in a folder, by share.
type History struct {
	Shares []Share `json:"shares"`
	// Skipped has the reason for each file that is left out.
	Skipped []string `json:"skipped,omitempty"`
}

// Share is the runs with one label, one source and one set of clients, the oldest first.
type Share struct {
	Name string  `json:"name"`
	Runs []Point `json:"runs"`

	storage string
}

// Point is one run of a share.
type Point struct {
	File     string         `json:"file"`
	Started  time.Time      `json:"started"`
	Headline string         `json:"headline"`
	Status   results.Status `json:"status"`
	// For names the applications that the run was asked about.
	For string `json:"for,omitempty"`
	// Failed counts the core and standard probes that failed.
	Failed   int           `json:"failed"`
	SyncP50  time.Duration `json:"sync_p50_ns,omitempty"`
	SyncP99  time.Duration `json:"sync_p99_ns,omitempty"`
	Takeover time.Duration `json:"takeover_ns,omitempty"`
	// Changes has what differs from the run before.
	Changes []compare.Change `json:"changes,omitempty"`

	run    *results.Run
	answer matrix.Answer
	// series is the file's path without its date. carried has the ids of the failures that are from earlier runs.
	series  string
	carried []string
}

// Options say how to read a history.
type Options struct {
	matrix.Override
	Redact bool
	// Latest are runs that come after those of the files.
	Latest []*results.Run
}

// Read reads the run files. One that it cannot use is named. If that may be a newer run, the answer is open.
func Read(paths []string, options Options) (History, error) {
	files := make([]file, len(paths))
	inParallel(len(paths), func(i int) { files[i] = readFile(paths[i]) })
	var h History
	var points []Point
	for _, f := range files {
		if f.err != nil {
			h.Skipped = append(h.Skipped, f.err.Error())
		} else {
			points = append(points, Point{File: filepath.Base(f.path), run: withoutBulk(f.run), series: seriesOf(f.path)})
		}
	}
	for _, run := range options.Latest {
		points = append(points, Point{run: run})
	}
	if len(points) == 0 {
		return h, errors.New(strings.Join(append([]string{"there is no run file"}, h.Skipped...), "\n"))
	}
	slices.SortStableFunc(points, func(a, b Point) int { return a.run.Started.Compare(b.run.Started) })
	if options.Redact {
		h.redact(points, &options.Given)
	}
	h.Shares = byShare(points)
	h.doubtLatest(files, options.Redact)
	var latest []results.Question
	for _, share := range h.Shares {
		share.carryFailures(options.Override)
		// The latest run gives today's answer.
		share.Runs[len(share.Runs)-1].run = asOfToday(share.latest().run)
		inParallel(len(share.Runs), func(i int) { share.sumUp(i, options.Override) })
		latest = append(latest, share.latest().run.Settings.Question)
	}
	return h, options.Check(latest...)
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

func (h *History) redact(points []Point, asked *results.Question) {
	var runs []*results.Run
	for i := range points {
		points[i].File, runs = fmt.Sprint("run ", i+1), append(runs, points[i].run)
	}
	report.Redact(runs, asked)
	for i := range h.Skipped {
		h.Skipped[i] = "a file that is no run"
	}
}

// byShare sorts the runs by their labels and their storage, since many directories are called store or data.
func byShare(points []Point) (shares []Share) {
	for _, point := range points {
		at := slices.IndexFunc(shares, func(share Share) bool { return share.has(point.run) })
		if at < 0 {
			at, shares = len(shares), append(shares, Share{})
		}
		shares[at].Runs = append(shares[at].Runs, point)
		if storage := report.StorageName(point.run); storage != "" {
			shares[at].storage = storage
		}
	}
	sharing := map[string]int{}
	for _, share := range shares {
		sharing[share.latest().run.Label]++
		sharing[share.latest().run.Label+" from "+share.storage]++
	}
	for i, share := range shares {
		label := share.latest().run.Label
		if shares[i].Name = cmp.Or(label, "run"); sharing[label] > 1 {
			shares[i].Name += " from " + cmp.Or(share.storage, fmt.Sprint("unknown storage ", i+1))
		}
		if sharing[shares[i].Name] > 1 {
			shares[i].Name += " on " + ui.Some(share.latest().run.HostNames(), 2)
		}
	}
	slices.SortFunc(shares, func(a, b Share) int { return strings.Compare(a.Name, b.Name) })
	return shares
}

// has reports whether a run is of this share. Without a name for its storage, the hosts' names and paths decide.
func (s Share) has(run *results.Run) bool {
	latest, storage := s.latest().run, report.StorageName(run)
	if storage == "" || s.storage == "" {
		sameTarget := func(a, b results.Host) bool { return a.Name == b.Name && a.Path == b.Path }
		return latest.Label == run.Label && slices.EqualFunc(latest.Hosts, run.Hosts, sameTarget)
	}
	return latest.Label == run.Label && s.storage == storage && slices.ContainsFunc(run.Hosts, s.hadClient)
}

// hadClient is false for other machines, whose pass says nothing of how the share's own clients mount it.
func (s Share) hadClient(host results.Host) bool {
	return slices.ContainsFunc(s.latest().run.Hosts, func(known results.Host) bool {
		return known.Name == host.Name || known.Hostname != "" && known.Hostname == host.Hostname
	})
}

// sumUp fills in one point, from its run and the run before.
func (s Share) sumUp(i int, override matrix.Override) {
	point := &s.Runs[i]
	answer := override.Ask(point.run)
	point.answer, point.Started, point.Headline, point.Status = answer, point.run.Started, answer.Headline, answer.Status
	point.For = answer.Applications()
	latency, _ := matrix.SlowestSync(point.run, answer.DependsOn)
	point.SyncP50, point.SyncP99, point.Takeover = latency.P50, latency.P99, matrix.SlowestTakeover(point.run, answer.DependsOn)
	for _, probe := range point.run.Probes {
		if probe.Status == results.Fail && probe.Level != results.Trait && answer.DependsOn(probe.ID) {
			point.Failed++
		}
	}
	if i > 0 {
		point.Changes = compare.Evidence(s.Runs[i-1].run, answer)
	}
}

// Latest returns the answer of each share's latest run.
func (h History) Latest() (answers []matrix.Answer) {
	for _, share := range h.Shares {
		answers = append(answers, share.latest().answer)
	}
	return answers
}

// Decides reports whether any run was asked a question that gives an exit status. A later run without one must not
// silence the folder.
func (h History) Decides() bool {
	return slices.ContainsFunc(h.Shares, func(s Share) bool {
		return slices.ContainsFunc(s.Runs, func(p Point) bool { return p.answer.Decides() })
	})
}

func (s Share) latest() Point { return s.Runs[len(s.Runs)-1] }
