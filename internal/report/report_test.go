package report

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

func sampleText(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile("../../results/testdata/" + name + ".json")
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func sample(t *testing.T, name string) *results.Run {
	t.Helper()
	run, err := results.Decode(sampleText(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// flawless is a run in which the whole catalogue passed, faults aside.
func flawless(t *testing.T, hosts int) *results.Run {
	t.Helper()
	model := sample(t, "format1")
	run := &results.Run{Format: 1, Label: "flawless", Complete: true, CrossHost: true}
	for i := range hosts {
		host := model.Hosts[0]
		host.Name, host.BootID, host.NFSClientName = fmt.Sprint("h", i), fmt.Sprint("boot", i), ""
		run.Hosts = append(run.Hosts, host)
	}
	for _, entry := range probes.All() {
		switch entry.Kind {
		case probes.Fault:
		case probes.Benchmark:
			for _, host := range run.Hosts {
				if entry.Quick {
					run.Benchmarks = append(run.Benchmarks, results.Benchmark{ID: entry.ID, Host: host.Name, Status: results.Pass, Latency: model.Benchmarks[0].Latency})
				}
			}
		default:
			run.Probes = append(run.Probes, results.Probe{ID: entry.ID, Level: entry.Level, Status: results.Pass})
		}
	}
	return run
}

// rendering is how a report is asked for.
type rendering struct {
	Options
	results.Question
}

func render(t *testing.T, format Format, how rendering, runs ...*results.Run) string {
	t.Helper()
	var answers []matrix.Answer
	for _, run := range runs {
		answers = append(answers, matrix.Ask(run, how.Question))
	}
	var out strings.Builder
	if err := Write(&out, format, how.Options, answers...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// says checks for phrases, however the text is spaced and wrapped.
func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

func TestTextGivesTheAnswerThenTheEvidence(t *testing.T) {
	text := render(t, Text, rendering{}, sample(t, "format1"))
	if !strings.HasPrefix(text, "TWO WRITERS  nfs4 /srv/payroll/store   broker-east (6.1.0)  broker-west (6.12.0)\n") {
		t.Errorf("wrong headline:\n%s", text)
	}
	says(t, text,
		"left /srv/payroll/store/.locktrial-k3v9 behind",
		"exclusive FAIL pass",
		"yes: fcntl.advisory", "no: fcntl.deadlock-detected",
		"skipped flock.shared, flock.blocks: flock.exclusive failed",
		"inconclusive fs.shared-ownership: broker-west could not open",
		"broker-east flock(LOCK_EX|LOCK_NB) ok [nfs LOCK] broker-west flock(LOCK_EX|LOCK_NB) ok expected EAGAIN or EACCES [sent no RPC]",
		"again locktrial run --only flock.exclusive",
		"1 of 2 pairs (holder → contender): broker-west → broker-east",
		"+94.00s broker-west took the lock", "TWO WRITERS for 10.5s",
		"p50 p90 p99 max samples sync.fsync broker-east pass 476 2ms 3ms 6ms 40ms 1200",
		"thin volume", "1200 WRITE of 1ms",
		"kernel: 6.1.0 on broker-east; 6.12.0 on broker-west", "local_lock=none on broker-east; local_lock=flock on broker-west",
		"mountstats (eBPF needs root)", "3 events lost", "1 lock taken away")
	if n := strings.Count(text, "sent no RPC"); n != 1 {
		t.Errorf("%d steps sent no RPC, but only one of the silent ones was traced", n)
	}
}

func TestTheSmallestRunFileRendersInEveryFormat(t *testing.T) {
	for _, format := range Formats() {
		summary := "both hosts held the lock"
		if format == Prometheus {
			summary = `level="core"` // a label takes no free text
		}
		says(t, render(t, format, rendering{Options: Options{Verbose: true}}, sample(t, "minimal")), "fcntl.exclusive", summary)
	}
}

func TestDefaultFitsAScreenAndVerboseHasEveryRow(t *testing.T) {
	for _, hosts := range []int{2, 32} {
		run := flawless(t, hosts)
		run.Probes = append(run.Probes, results.Probe{ID: "fs.from-a-later-release", Level: results.Core, Status: results.Pass})
		text := render(t, Text, rendering{}, run)
		says(t, text, "PASS", "failover not tested")
		if lines := strings.Count(text, "\n"); lines > 45 {
			t.Errorf("%d hosts take %d lines:\n%s", hosts, lines, text)
		}
		fitsWidth(t, text, 100)
		verbose := render(t, Text, rendering{Options: Options{Verbose: true}}, run)
		for _, probe := range run.Probes {
			if !strings.Contains(verbose, "\n"+probes.Find(probe.ID).Behaviour+" ") {
				t.Errorf("-v lacks %s", probe.ID)
			}
		}
	}
}

func fitsWidth(t *testing.T, text string, limit int) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		// A command is never wrapped, so that it can be pasted.
		if utf8.RuneCountInString(line) > limit && !strings.HasPrefix(strings.TrimSpace(line), "locktrial run ") {
			t.Errorf("wider than %d: %s", limit, line)
		}
	}
}

func TestNoFailureIsCountedAway(t *testing.T) {
	for i := range flawless(t, 2).Probes {
		run := flawless(t, 2)
		probe := &run.Probes[i]
		if probe.Status = results.Fail; probe.Level != results.Trait {
			_, behaviour, _ := strings.Cut(probe.ID, ".")
			table := (&column{Run: *run}).gridTable(false)
			if got := fmt.Sprint(table.Rows); !regexp.MustCompile(`\[\{` + behaviour + ` \}[^]]*\{(FAIL|fail) `).MatchString(got) {
				t.Errorf("%s is not shown in %s", probe.ID, got)
			}
		}
	}
}

func TestManyStandardFailuresAreEachNamed(t *testing.T) {
	run := flawless(t, 2)
	var summaries []string
	for _, id := range []string{"fs.atomic-rename", "fs.directory-sync", "fs.direct-aio", "fs.stable-times", "fs.exclusive-create"} {
		run.Probe(id).Status, run.Probe(id).Summary = results.Fail, "the trouble with "+id
		summaries = append(summaries, run.Probe(id).Summary)
	}
	for verbose, want := range map[bool]int{false: briefFindings, true: len(summaries)} {
		text := render(t, Text, rendering{Options: Options{Verbose: verbose}}, run)
		says(t, text, append(summaries, "--only fs.exclusive-create")...)
		if got := strings.Count(text, "  again  "); got != want {
			t.Errorf("-v %v: %d findings in full, want %d", verbose, got, want)
		}
	}
}

func TestAFullReportHasEverySummaryOfAJointFinding(t *testing.T) {
	run := flawless(t, 2)
	for _, id := range []string{"fcntl.split", "ofd.split"} {
		run.Probe(id).Status, run.Probe(id).Summary = results.Fail, "the trouble with "+id
	}
	says(t, render(t, Markdown, rendering{}, run), "the trouble with fcntl.split", "the trouble with ofd.split")
}

func TestEveryFormatMarksPassesOnOneHost(t *testing.T) {
	run := flawless(t, 2)
	for _, format := range Formats() {
		mark := "same-host)"
		if special, ok := map[Format]string{JSON: `"cross_host":false`, Prometheus: `locktrial_cross_host{share="flawless"} 0`}[format]; ok {
			mark = special
		}
		for _, runs := range [][]*results.Run{{run}, {run, run}} {
			for _, run.CrossHost = range []bool{true, false} {
				if text := render(t, format, rendering{}, runs...); strings.Contains(text, mark) == run.CrossHost {
					t.Errorf("%s of %d runs, cross_host %v:\n%s", format, len(runs), run.CrossHost, text)
				}
			}
		}
	}
	fitsWidth(t, render(t, Text, rendering{}, run), 100)
	if bare := regexp.MustCompile(`pass(  |\n)`).FindString(render(t, Text, rendering{}, run)); bare != "" {
		t.Error("a pass on one host has no mark")
	}
}

func TestADozenRunsStayReadable(t *testing.T) {
	var runs []*results.Run
	for i := range 12 {
		run := flawless(t, 2)
		run.Label = fmt.Sprint("nfs3-local-flock-", i%11)
		runs = append(runs, run)
	}
	runs[1].Probe("fcntl.exclusive").Status = results.Fail
	fitsWidth(t, render(t, Text, rendering{}, runs...), 128)
	first, _, _ := strings.Cut(render(t, Markdown, rendering{}, runs...), "\n\n")
	says(t, first, "| storage | result | locks work | what to do |", "| nfs3-local-flock-0 (2) | PASS | yes |",
		"| nfs3-local-flock-1 | **FAIL** | **NO: fcntl** |")
}

func TestJSONIsTheRunWithFreshVerdicts(t *testing.T) {
	run := sample(t, "format1")
	got, err := results.Decode([]byte(render(t, JSON, rendering{}, run)))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sample(t, "format1"), run); diff != "" {
		t.Errorf("the report changed its run:\n%s", diff)
	}
	run = matrix.Ask(run, results.Question{}).Saved()
	if diff := cmp.Diff(run, got); diff != "" {
		t.Error(diff)
	}
}

func TestColourOnlyAddsToTheWords(t *testing.T) {
	coloured := render(t, Text, rendering{Options: Options{Colour: true}}, sample(t, "format1"))
	stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")
	if diff := cmp.Diff(render(t, Text, rendering{}, sample(t, "format1")), stripped); diff != "" || stripped == coloured {
		t.Errorf("no colour, or other words:\n%s", diff)
	}
}

func FuzzWrite(f *testing.F) {
	f.Add(sampleText(f, "minimal"))
	f.Add(sampleText(f, "format1"))
	f.Add([]byte(`{"format": 1, "hosts": null, "probes": [{"id": "x", "level": "core", "status": "fail"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		run, err := results.Decode(data)
		if err != nil {
			return
		}
		for _, format := range []Format{Text, Markdown, HTML, JUnit, CSV} {
			for _, runs := range [][]*results.Run{{run}, {run, run}} {
				if text := render(t, format, rendering{}, runs...); strings.ContainsRune(text, '\x1b') {
					t.Errorf("%s has an escape sequence", format)
				}
			}
		}
	})
}

func TestWhatHeadsARunHeadsItsColumn(t *testing.T) {
	twoWriters, open, soak := sample(t, "format1"), flawless(t, 2), flawless(t, 2)
	open.Complete = false
	soak.Probes, soak.Settings.Only = nil, []string{"sync.fsync"}
	failover := []string{"activemq:failover"}
	for _, format := range slices.DeleteFunc(Formats(), func(f Format) bool { return f == Prometheus }) { // it has numbers, and no headline
		// Only what comes before the first probe counts, except where each run follows the other in full.
		top := func(policy results.Question, runs ...*results.Run) string {
			text := render(t, format, rendering{Question: policy}, runs...)
			if format != JUnit && format != JSON {
				text, _, _ = strings.Cut(text, "fcntl.exclusive-same-host")
			}
			return text
		}
		says(t, top(results.Question{}, flawless(t, 2), twoWriters, open, soak),
			"PASS", "TWO WRITERS", "INCONCLUSIVE", "NO LOCK TESTED", "failover not tested", "can still write to other files")
		says(t, top(results.Question{For: failover, ExternalFencing: true}, flawless(t, 2), twoWriters), "UNDECIDED", "external")
	}
	says(t, render(t, Markdown, rendering{Question: results.Question{For: failover}}, open, twoWriters),
		"| result | UNDECIDED | **NO GO** |", "| failover tested | no | yes |", "| activemq | - | **FAIL** |")
}

func TestAnApplicationWithoutLocksIsSaidToNeedFencing(t *testing.T) {
	run := flawless(t, 2)
	for want, got := range map[string]string{
		`postgresql \(takes no lock, so needs fencing\)`:     render(t, Text, rendering{}, run),
		`postgresql \(takes no lock\) +needs fencing`:        render(t, Text, rendering{Options: Options{Verbose: true}}, run),
		`postgresql \(takes no lock\) +\| +fence +\| +fence`: render(t, Markdown, rendering{}, run, run),
	} {
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
}

func TestTheMatrixHasFailoverRows(t *testing.T) {
	fenced, stuck := flawless(t, 2), flawless(t, 2)
	fenced.Probes = append(fenced.Probes,
		results.Probe{ID: "fcntl.takeover-after-partition", Status: results.Pass, Measures: map[results.Measure]int64{results.Takeover: 12e9}},
		results.Probe{ID: "fcntl.fenced-after-partition", Status: results.Pass}, results.Probe{ID: "fs.fenced-after-partition", Status: results.Fail})
	stuck.Probes = append(stuck.Probes,
		results.Probe{ID: "flock.takeover-after-host-crash", Status: results.Fail}, results.Probe{ID: "fs.durable-across-host-crash", Status: results.Pass})
	got := render(t, Text, rendering{}, fenced, stuck)
	for _, want := range []string{`takeover +12s +NO`, `old master fenced +NO +-`, `data kept +- +yes`} {
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
}

func TestNoTableShowsAPassForALockThatTwoHeld(t *testing.T) {
	run := flawless(t, 2)
	broken := run.Probe("flock.only-owner-releases")
	broken.Status, broken.Steps = results.Fail, []results.Step{{Call: "flock", Result: "ok", Expected: results.ExpectedRefusal}}
	var fleet strings.Builder
	answer := matrix.Ask(run, results.Question{For: []string{"activemq:locking"}})
	if err := WriteFleet(&fleet, Text, false, []FleetShare{{Name: "orders", Answer: answer}}); err != nil {
		t.Fatal(err)
	}
	says(t, fleet.String(), "flock fcntl", "FAIL pass")
	says(t, render(t, Text, rendering{}, run, run), "flock excludes FAIL FAIL")
}
