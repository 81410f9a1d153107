package reference

import (
	"bytes"
	"flag"
	"io"
	"os"
	"testing"

	"locktrial/internal/fault"
	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/probes"
	"locktrial/results"
)

//go:generate go test -run TestManualIsCurrent -update

const preface = `<!-- Generated from the declarations in probes/ by go generate ./internal/report/reference. -->
# Probes and benchmarks

An id is SUBJECT.BEHAVIOUR. The subject is a lock API (flock, fcntl, lockf, ofd), fs or sync.
A and B are processes on different hosts. A probe is skipped when one that it needs has failed.
` + "`locktrial list` shows the ids, and `locktrial explain ID` one entry.\n\n"

// writeManual writes docs/probes.md.
func writeManual(w io.Writer, profiles []results.Profile) error {
	manual := page.NewMarkdown()
	for _, section := range sections() {
		manual.Title(section.title)
		if section.kind == probes.Fault {
			describeFaults(manual)
		}
		for _, family := range families(section.kind) {
			family.explain(manual, profiles, family.name())
		}
	}
	if _, err := io.WriteString(w, preface); err != nil {
		return err
	}
	_, err := manual.WriteTo(w)
	return err
}

func describeFaults(p page.Page) {
	for _, f := range fault.All() {
		p.Heading("--fault " + string(f.Kind))
		facts := []page.Fact{
			{Name: "risk", Text: f.Risk},
			{Name: "hooks", Text: f.Make.Name + " makes it, and " + f.Undo.Name + " undoes it"},
		}
		for _, probe := range f.Probes {
			if probe.Twin != "" {
				facts = append(facts, page.Fact{Name: "twin", Text: probe.Name + " counts as " + probe.Twin})
			}
		}
		p.Facts(facts)
	}
}

const storagePreface = `<!-- Generated from matrix/families by go generate ./internal/report/reference. -->
# Storage

This is what locktrial knows of each family of storage. It warns and explains: a probe's status comes from behaviour alone.
A fact is marked "run" if it was seen in the [lab](lab.md) or on this project's own mounts, and "not run" if it was only read
or inferred. The reference runs are in results/reference. The facts of the family under "see also" hold too.
` + "`locktrial check DIR` picks those that fit a mount, and `locktrial explain NAME` shows one family.\n\n"

// writeStorage writes docs/storage.md.
func writeStorage(w io.Writer) error {
	manual := page.NewMarkdown()
	manual.Code(page.Align(storageRows()))
	for _, storage := range matrix.Families() {
		explainStorage(manual, storage)
	}
	if _, err := io.WriteString(w, storagePreface); err != nil {
		return err
	}
	_, err := manual.WriteTo(w)
	return err
}

var update = flag.Bool("update", false, "rewrite docs/probes.md and docs/storage.md")

func TestManualIsCurrent(t *testing.T) {
	for path, write := range map[string]func(io.Writer) error{
		"../../../docs/probes.md":  func(w io.Writer) error { return writeManual(w, matrix.Profiles()) },
		"../../../docs/storage.md": writeStorage,
	} {
		var want bytes.Buffer
		if err := write(&want); err != nil {
			t.Fatal(err)
		}
		if *update {
			if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%s is stale: run go generate ./internal/report/reference (%v)", path, err)
		}
	}
}
