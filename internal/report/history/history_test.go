package history

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"locktrial/internal/report"
	"locktrial/probes"
	"locktrial/results"
)

// nights saves a run for each night, after edit has had its way with it.
func nights(tb testing.TB, from string, count int, edit func(night int, run *results.Run)) string {
	tb.Helper()
	folder := tb.TempDir()
	run, err := report.Load(from)
	if err != nil {
		tb.Fatal(err)
	}
	for night := range count {
		run.Started = time.Date(2024, 1, 1+night, 2, 0, 0, 0, time.UTC)
		edit(night, run)
		var text strings.Builder
		// The names run against the dates, which alone give the order.
		if err := errors.Join(run.Encode(&text), os.WriteFile(filepath.Join(folder, fmt.Sprint(9999-night, ".json")), []byte(text.String()), 0o600)); err != nil {
			tb.Fatal(err)
		}
	}
	return folder
}

func written(tb testing.TB, folder string, format report.Format) string {
	tb.Helper()
	files, err := Files([]string{folder})
	if err != nil {
		tb.Fatal(err)
	}
	var text strings.Builder
	read, err := Read(files, Options{})
	if err = cmp.Or(err, read.Write(&text, format, report.Options{})); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

func TestAHistoryNamesTheFirstChangeAndWhatCameWithIt(t *testing.T) {
	folder := nights(t, "../../../results/reference/09-gfs2.json", 12, func(night int, run *results.Run) {
		run.Label = `store "<1>"`
		if night == 11 {
			run.Hosts[0].Kernel, run.Probe("fs.close-to-open").Status = "6.12.0", results.Fail
		}
	})
	if err := os.WriteFile(filepath.Join(folder, "notes.json"), []byte("[]"), 0o600); err != nil {
		t.Fatal(err)
	}
	for format, phrases := range map[report.Format][]string{
		report.Text: {
			"FAIL  since 2024-01-12 02:00, in 1 of 12 runs", "2024-01-12 02:00, in 9988.json: fs.close-to-open: pass → fail",
			"along with    kernel: 6.1", "… 9 more", "notes.json: not a locktrial run file",
		},
		report.HTML:       {"store &#34;&lt;1&gt;&#34;", `class="axis marked"`},
		report.Prometheus: {`locktrial_regressions{share="store \"<1>\""} 1`, `locktrial_exit_status{share="store \"<1>\""} 1`, `probe="fs.close-to-open",level="core"`},
	} {
		text := written(t, folder, format)
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				t.Errorf("want %q in:\n%s", phrase, text)
			}
		}
	}
}

// BenchmarkHistory reports the time for a thousand runs, and its ratio to that for a hundred.
// HISTORY_RUN may name the run to copy.
func BenchmarkHistory(b *testing.B) {
	from := cmp.Or(os.Getenv("HISTORY_RUN"), "../../../results/reference/04-nfs42.json")
	folders := []string{nights(b, from, 100, func(int, *results.Run) {}), nights(b, from, 1000, func(int, *results.Run) {})}
	var took [2]time.Duration
	for b.Loop() {
		for i, folder := range folders {
			began := time.Now()
			written(b, folder, report.HTML)
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(took[1].Seconds()/float64(b.N), "s/thousand")
	b.ReportMetric(float64(took[1])/float64(took[0]), "thousand/hundred")
}

func latestStatus(t *testing.T, folder string) results.Status {
	t.Helper()
	files, err := Files([]string{folder})
	read, readErr := Read(files, Options{})
	if err = cmp.Or(err, readErr); err != nil {
		t.Fatal(err)
	}
	return read.Latest()[0].Status
}

func TestAFailureStandsUntilItIsTestedAgain(t *testing.T) {
	for only, want := range map[string]results.Status{"flock.exclusive": results.Fail, "fcntl.exclusive": results.Pass} {
		folder := nights(t, "../../../results/reference/09-gfs2.json", 3, func(night int, run *results.Run) {
			if night == 0 {
				run.Probes = []results.Probe{{ID: "fcntl.exclusive", Level: results.Core, Status: results.Fail}}
				return
			}
			run.Settings.Only, run.Benchmarks, run.Faults = []string{only}, []results.Benchmark{}, nil
			run.Probes = []results.Probe{{ID: only, Level: results.Core, Status: results.Pass}}
		})
		told := strings.Contains(written(t, folder, report.Text), "fcntl.exclusive failed earlier")
		if got := latestStatus(t, folder); got != want || told != (want == results.Fail) {
			t.Errorf("after --only %s: got %s, want %s\n%s", only, got, want, written(t, folder, report.Text))
		}
	}
}

func TestAnAcceptanceExpiresAfterTheLatestRun(t *testing.T) {
	for expires, want := range map[string]results.Status{"2024-06-30": results.Fail, "9999-06-30": results.Pass} {
		folder := nights(t, "../../../results/reference/09-gfs2.json", 2, func(_ int, run *results.Run) {
			run.Settings.Only, run.Benchmarks, run.Faults = []string{"fcntl.exclusive", "fs.symlink-lock"}, []results.Benchmark{}, nil
			run.Probes = []results.Probe{
				{ID: "fcntl.exclusive", Level: results.Core, Status: results.Pass}, {ID: "fs.symlink-lock", Level: results.Core, Status: results.Fail},
			}
			run.Settings.Question.AcceptFile = "accepted.toml"
			run.Settings.Question.Accepted = []results.Acceptance{{Probes: []string{"fs.symlink-lock"}, Owner: "Storage team", Expires: expires}}
		})
		if got := latestStatus(t, folder); got != want {
			t.Errorf("until %s: got %s, want %s\n%s", expires, got, want, written(t, folder, report.Text))
		}
	}
}

func TestTheLatestAcceptanceOfAnApplicationsFailureDecides(t *testing.T) {
	accepted := func(until string, applications ...string) results.Question {
		list := []results.Acceptance{{Probes: []string{"fcntl.ranges"}, Owner: "Storage team", Expires: until}}
		return results.Question{For: applications, AcceptFile: "accepted.toml", Accepted: list}
	}
	for name, c := range map[string]struct {
		later results.Question
		only  []string
		fails bool
	}{
		"it has expired, and a later run is for another application": {results.Question{For: []string{"flock-cron:locking"}}, nil, true},
		"a narrow run has renewed it":                                {accepted("9999-06-30"), []string{"fcntl.ranges"}, false},
	} {
		folder := nights(t, "../../../results/reference/21-cephfs@5.10.json", 2, func(night int, run *results.Run) {
			run.Probe("fcntl.ranges").Status, run.Settings.Question = results.Fail, accepted("2024-06-30", "activemq:locking")
			if night == 1 {
				run.Settings.Question, run.Settings.Only = c.later, c.only
			}
		})
		if got := latestStatus(t, folder); (got == results.Fail) != c.fails {
			t.Errorf("%s: got %s\n%s", name, got, written(t, folder, report.Text))
		}
	}
}

func TestACasualRunDoesNotCloseTheQuestionOfTheRunBefore(t *testing.T) {
	folder := nights(t, "../../../results/reference/21-cephfs@5.10.json", 2, func(night int, run *results.Run) {
		run.Settings.Question = results.Question{For: []string{"activemq"}, Limits: results.Limits{Takeover: time.Second}}
		if night == 1 {
			run.Settings, run.Faults = results.Settings{Only: []string{"flock.exclusive"}}, nil
			run.Probes = []results.Probe{{ID: "flock.exclusive", Level: results.Core, Status: results.Pass}}
		}
	})
	if got := latestStatus(t, folder); got != results.Inconclusive {
		t.Errorf("got %s", got)
	}
}

func TestANoGoStandsThroughRunsThatAskSomethingElse(t *testing.T) {
	for later, want := range map[string]results.Status{"": results.Fail, "activemq:locking": results.Fail, "activemq": results.Inconclusive} {
		folder := nights(t, "../../../results/reference/04-nfs42.json", 3, func(night int, run *results.Run) {
			if run.Settings.Question.For = []string{"activemq"}; night > 0 {
				run.Settings.Question.For, run.Faults = strings.Fields(later), nil
				run.Probes = slices.DeleteFunc(run.Probes, func(p results.Probe) bool { return probes.Find(p.ID).Fault != "" })
			}
		})
		if got := latestStatus(t, folder); got != want {
			t.Errorf("after runs for %q: got %s, want %s", later, got, want)
		}
	}
}

func TestALaterPassHidesNoFailureOfOtherClientsOrOfALaterDay(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*results.Run)
		want results.Status
	}{
		"the same clients": {func(*results.Run) {}, results.Pass},
		"other clients": {func(run *results.Run) {
			run.Hosts[0].Name, run.Hosts[0].Hostname, run.Hosts[1].Name, run.Hosts[1].Hostname = "c", "c", "d", "d"
		}, results.Fail},
		"a date in the future": {func(run *results.Run) { run.Started = time.Now().AddDate(1, 0, 0) }, results.Inconclusive},
	} {
		folder := nights(t, "../../../results/reference/04-nfs42.json", 2, func(night int, run *results.Run) {
			run.Faults, run.Benchmarks = nil, []results.Benchmark{}
			run.Probes = slices.DeleteFunc(run.Probes, func(p results.Probe) bool { return probes.Find(p.ID).Fault != "" })
			if run.Probe("fcntl.exclusive").Status = results.Fail; night == 1 {
				run.Probe("fcntl.exclusive").Status = results.Pass
				c.edit(run)
			}
		})
		files, _ := Files([]string{folder}) // the folder is there
		read, err := Read(files, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := results.Pass
		for _, answer := range read.Latest() {
			if answer.Status.Worse(got) {
				got = answer.Status
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestANewerFileThatCannotBeReadLeavesTheAnswerOpen(t *testing.T) {
	for _, test := range []struct {
		text string
		year int
		want results.Status
	}{
		{`{"format": 1, "hos`, 2025, results.Inconclusive}, {"", 2025, results.Inconclusive},
		{`{"format": 2}`, 2025, results.Inconclusive}, {"", 2023, results.Pass}, {`{"name": "other"}`, 2025, results.Pass},
	} {
		folder := nights(t, "../../../results/reference/09-gfs2.json", 1, func(int, *results.Run) {})
		path, written := filepath.Join(folder, "last.json"), time.Date(test.year, 1, 1, 0, 0, 0, 0, time.UTC)
		pipe := syscall.Mkfifo(filepath.Join(folder, "pipe.json"), 0o600)
		if err := errors.Join(pipe, os.WriteFile(path, []byte(test.text), 0o600), os.Chtimes(path, written, written)); err != nil {
			t.Fatal(err)
		}
		if got := latestStatus(t, folder); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAHistoryNamesTheApplicationsAndWhatWasDeclared(t *testing.T) {
	folder := nights(t, "../../../results/reference/04-nfs42.json", 2, func(night int, run *results.Run) {
		run.Settings.Question = results.Question{For: []string{[]string{"artemis", "activemq"}[night]}, ExternalFencing: true}
	})
	for _, want := range []string{"asked about artemis → activemq", "(--external-fencing)"} {
		if got := written(t, folder, report.Markdown); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
