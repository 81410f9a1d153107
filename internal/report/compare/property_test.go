package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"locktrial/internal/fault"
	"locktrial/internal/report"
	"locktrial/internal/testkit/seeded"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

// The answers, each from the best to the worst. The headlines of one kernel and of a doubt rank alike.
var (
	exitRank     = map[results.Status]int{results.Pass: 0, results.Inconclusive: 1, results.Fail: 2}
	gradeRank    = map[results.Grade]int{results.GradePass: 0, results.GradeConditional: 1, results.GradeUntested: 2, results.GradeFail: 3}
	headlineRank = map[string]int{
		"PASS": 0, "CONDITIONAL": 1, "PARTIAL": 2, "NO LOCK TESTED": 3, "INCONCLUSIVE": 4, "ONE HOST ONLY": 4,
		"FAIL": 5, "FAIL, ONE HOST ONLY": 5, "TWO WRITERS": 6,
		matrix.Go: 0, matrix.GoOnConditions: 1, matrix.Undecided: 4, matrix.NoGo: 5,
	}
)

// edit changes one piece of evidence. It must not write into slices or maps that other runs share.
type edit struct {
	name  string
	apply func(*results.Run)
}

func (e edit) GoString() string { return e.name }

func (e edit) on(run *results.Run) *results.Run {
	edited := *run
	edited.Hosts, edited.Probes, edited.Benchmarks = slices.Clone(run.Hosts), slices.Clone(run.Probes), slices.Clone(run.Benchmarks)
	e.apply(&edited)
	return &edited
}

// drawSoundRun draws a run in which all passed: the catalogue or a part of it, with some of the faults.
func drawSoundRun(t *rapid.T) *results.Run {
	run := &results.Run{Format: results.Format, Complete: true, CrossHost: true}
	fstype := rapid.SampledFrom([]string{"nfs", "nfs4", "cifs", "gfs2"}).Draw(t, "filesystem")
	for _, name := range []string{"a", "b"} {
		run.Hosts = append(run.Hosts, results.Host{Name: name, BootID: name, UID: 1000, FSType: fstype})
	}
	faults := rapid.SliceOfDistinct(rapid.SampledFrom(fault.Kinds()), rapid.ID).Draw(t, "faults")
	only := rapid.SampledFrom([]string{"", "", "", "", "fcntl.", "flock.", "sync."}).Draw(t, "only")
	quick := results.Latency{Samples: 5000, P50: ms, P99: 2 * ms, Max: 9 * ms}
	for _, entry := range probes.All() {
		if entry.Fault != "" && !slices.Contains(faults, entry.Fault) || entry.Fault == "" && !strings.HasPrefix(entry.ID, only) {
			continue
		}
		if only != "" {
			run.Settings.Only = append(run.Settings.Only, entry.ID)
		}
		if entry.Kind != probes.Benchmark {
			stall := map[results.Measure]int64{results.Stall: int64(time.Second), results.NewFileTries: 1}
			run.Probes = append(run.Probes, results.Probe{ID: entry.ID, Level: entry.Level, Status: results.Pass, Measures: stall})
			continue
		}
		for _, host := range run.Hosts {
			run.Benchmarks = append(run.Benchmarks, results.Benchmark{
				ID: entry.ID, Host: host.Name, Status: results.Pass, Duration: time.Minute, Latency: quick, SyncLatency: quick,
			})
		}
	}
	return run
}

// drawWorsening draws an edit that makes one piece of the run's evidence worse. A result that gave no answer stays
// as it is: a failure in its place can turn "could not tell" into a condition, which is no better, but exits 0.
func drawWorsening(t *rapid.T, run *results.Run) edit {
	var edits []edit
	if len(run.Probes) > 0 {
		i := rapid.IntRange(0, len(run.Probes)-1).Draw(t, "probe")
		onProbe := func(name string, apply func(*results.Probe)) {
			edits = append(edits, edit{run.Probes[i].ID + " " + name, func(run *results.Run) { apply(&run.Probes[i]) }})
		}
		// A failed exclusion or takeover is a good reason to skip other probes, so it would close a gap that a skip left.
		explainsSkips := (strings.HasSuffix(run.Probes[i].ID, ".exclusive") || strings.Contains(run.Probes[i].ID, ".takeover-")) &&
			slices.ContainsFunc(run.Probes, func(p results.Probe) bool { return p.Status == results.Skipped })
		if status := run.Probes[i].Status; !explainsSkips && (status == results.Pass || status == results.Fail) {
			onProbe("fails", func(p *results.Probe) { p.Status = results.Fail })
			onProbe("shows two holders", func(p *results.Probe) {
				p.Status, p.Steps = results.Fail, []results.Step{{Call: "fcntl", Result: "ok", Expected: results.ExpectedRefusal}}
			})
			onProbe("stalls", func(p *results.Probe) {
				p.Measures = maps.Clone(p.Measures)
				p.Measures[results.Stall] += int64(time.Hour)
			})
		}
	}
	if len(run.Benchmarks) > 0 {
		i := rapid.IntRange(0, len(run.Benchmarks)-1).Draw(t, "benchmark")
		factor := time.Duration(rapid.IntRange(2, 100).Draw(t, "factor"))
		edits = append(edits,
			edit{run.Benchmarks[i].ID + " fails", func(run *results.Run) { run.Benchmarks[i].Status = results.Fail }},
			edit{run.Benchmarks[i].ID + " is slower", func(run *results.Run) {
				for _, l := range []*results.Latency{&run.Benchmarks[i].Latency, &run.Benchmarks[i].SyncLatency} {
					l.P50, l.P99, l.Max = factor*l.P50, factor*l.P99, factor*l.Max
				}
			}})
	}
	if len(edits) == 0 || rapid.IntRange(0, 3).Draw(t, "of the whole run") == 3 {
		edits = []edit{
			{"interrupted", func(run *results.Run) { run.Complete = false }},
			{"a problem", func(run *results.Run) { run.Problems = []string{"b was lost"} }},
			{"one boot id", func(run *results.Run) { run.Hosts[1].BootID = run.Hosts[0].BootID }},
			{"as root", func(run *results.Run) { run.Hosts[0].UID = 0 }},
			{"two writers", func(run *results.Run) {
				run.Faults = []results.Fault{{Kind: results.Partition, Overlap: results.Overlap{Writes: 1}}}
			}},
		}
	}
	return rapid.SampledFrom(edits).Draw(t, "worsening")
}

// drawRemoval draws an edit that takes away the answer of one probe or benchmark.
func drawRemoval(t *rapid.T, id string) edit {
	status := rapid.SampledFrom([]results.Status{"", results.Inconclusive, results.Skipped}).Draw(t, "what is left")
	return edit{fmt.Sprintf("%s becomes %q", id, status), func(run *results.Run) {
		if probe := run.Probe(id); probe != nil {
			probe.Status, probe.Steps = status, nil
		}
		for i := range run.Benchmarks {
			if run.Benchmarks[i].ID == id {
				run.Benchmarks[i].Status = status
			}
		}
		run.Probes = slices.DeleteFunc(run.Probes, func(p results.Probe) bool { return p.Status == "" })
		run.Benchmarks = slices.DeleteFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.Status == "" })
	}}
}

// drawDamage makes a few things worse, and takes a few answers away.
func drawDamage(t *rapid.T, run *results.Run) *results.Run {
	for range rapid.IntRange(0, 3).Draw(t, "worsenings") {
		run = drawWorsening(t, run).on(run)
	}
	for range rapid.SampledFrom([]int{0, 0, 1, 2}).Draw(t, "removals") {
		run = drawRemoval(t, rapid.SampledFrom(probes.All()).Draw(t, "removed").ID).on(run)
	}
	return run
}

func drawQuestion(t *rapid.T) results.Question {
	question := results.Question{
		Strict: rapid.Bool().Draw(t, "strict"), AllowSameKernel: rapid.Bool().Draw(t, "same kernel"), ExternalFencing: rapid.Bool().Draw(t, "fencing"),
	}
	if rapid.Bool().Draw(t, "for") {
		profile := matrix.Profiles()[rapid.IntRange(0, len(matrix.Profiles())-1).Draw(t, "application")]
		aspect := profile.Rules[rapid.IntRange(0, len(profile.Rules)-1).Draw(t, "rule")].Aspect
		question.For = []string{profile.Name + rapid.SampledFrom([]string{"", ":" + string(aspect)}).Draw(t, "aspect")}
		question.Assumed = rapid.SliceOfDistinct(rapid.SampledFrom(fault.Kinds()), rapid.ID).Draw(t, "assumed")
	}
	return question
}

// answers is what the three commands say about one run.
type answers struct {
	results.Result
	verdicts []results.Verdict
	compared results.Status
}

// ask decides as run does, then saves the run, and checks that report reads the same answer from the file.
func ask(t *rapid.T, old, run *results.Run, question results.Question) answers {
	outcome := matrix.Ask(run, question)
	var file, written bytes.Buffer
	if err := outcome.Saved().Encode(&file); err != nil {
		t.Fatal(err)
	}
	saved, err := results.Decode(file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if err := report.Write(&written, report.JSON, report.Options{}, matrix.Override{}.Ask(saved)); err != nil {
		t.Fatal(err)
	}
	var reported struct {
		Result   results.Result
		Verdicts []results.Verdict
	}
	if err := json.Unmarshal(written.Bytes(), &reported); err != nil {
		t.Fatal(err)
	}
	if _, known := headlineRank[outcome.Headline]; !known || reported.Result.Headline != outcome.Headline || reported.Result.Status != outcome.Status {
		t.Fatalf("run says %v, and report %v", outcome.Result, reported.Result)
	}
	options := Options{Threshold: 0.2}
	return answers{reported.Result, reported.Verdicts, Runs(old, saved, options).Status}
}

func TestWorseEvidenceNeverGivesABetterAnswer(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		sound, question := drawSoundRun(t), drawQuestion(t)
		old, run := drawDamage(t, sound), drawDamage(t, sound)
		was, is := ask(t, old, run, question), ask(t, old, drawWorsening(t, run).on(run), question)
		if exitRank[is.Status] < exitRank[was.Status] || headlineRank[is.Headline] < headlineRank[was.Headline] {
			t.Errorf("%v became %v", was.Result, is.Result)
		}
		if exitRank[is.compared] < exitRank[was.compared] {
			t.Errorf("compare's %s became %s", was.compared, is.compared)
		}
		for i, verdict := range was.verdicts {
			for _, aspect := range results.Aspects() {
				if gradeRank[is.verdicts[i].Grade(aspect)] < gradeRank[verdict.Grade(aspect)] {
					t.Errorf("%s %s: %s became %s", verdict.Application, aspect, verdict.Grade(aspect), is.verdicts[i].Grade(aspect))
				}
			}
		}
	})
}

func TestWithoutANeededPieceNothingPasses(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		sound, question := drawSoundRun(t), drawQuestion(t)
		needed := neededBy(sound, question)
		if len(needed) == 0 {
			t.Skip("a soak needs no probe")
		}
		id := rapid.SampledFrom(needed).Draw(t, "needed")
		run := drawRemoval(t, id).on(sound)
		got := ask(t, sound, run, question)
		// What is left is sound, so only a condition that always applies can fail, and only with --strict.
		if before := matrix.Ask(sound, question).Status; got.Status != results.Inconclusive && (before != results.Fail || got.Status != results.Fail) {
			t.Errorf("without %s: %v", id, got.Result)
		}
		if got.compared != results.Inconclusive {
			t.Errorf("without %s, compare says %s", id, got.compared)
		}
		whole := matrix.Ask(sound, question).Verdicts()
		for i, profile := range matrix.Profiles() {
			for _, rule := range profile.Rules {
				if whole[i].Grade(rule.Aspect) == results.GradeFail {
					continue // its vendor rules out the filesystem, whatever the evidence
				}
				if grade := got.verdicts[i].Grade(rule.Aspect); slices.Contains(rule.Needs, id) && !rule.Optional && grade != results.GradeUntested {
					t.Errorf("without %s, %s %s is %s", id, profile.Name, rule.Aspect, grade)
				}
			}
		}
		// More damage beside the gap must not make a pass either.
		if worse := matrix.Ask(drawWorsening(t, run).on(run), question); worse.Status == results.Pass {
			t.Errorf("without %s: %v", id, worse.Result)
		}
	})
}

// neededBy lists the pieces of a run without which its answer cannot be known: the core probes of its faults, and
// what the rules name or else the core probes that a default run has.
func neededBy(run *results.Run, question results.Question) (ids []string) {
	demanded := matrix.DemandsOf(question).Needs().IDs
	for _, entry := range probes.All() {
		inRun := run.Probe(entry.ID) != nil || slices.ContainsFunc(run.Benchmarks, func(b results.Benchmark) bool { return b.ID == entry.ID })
		byDefault := !entry.Thorough && entry.Kind != probes.Soak
		core := entry.Level == results.Core && byDefault && (entry.Fault != "" || len(question.For) == 0)
		if inRun && (core || slices.Contains(demanded, entry.ID) && entry.Level != results.Trait) {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}
