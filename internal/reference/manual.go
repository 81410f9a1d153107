package reference

import (
	"io"

	"locktrial/internal/page"
	"locktrial/matrix"
)

//go:generate go test -run TestManualIsCurrent -update

const preface = `<!-- Generated from the declarations in probes/ by go generate ./internal/reference. -->
# Probes and benchmarks

An id is SUBJECT.BEHAVIOUR. The subject is a lock API (flock, fcntl, lockf, ofd), fs or sync.
A and B are processes on different hosts. A probe is skipped when one that it needs has failed.
` + "`locktrial list` shows the ids, and `locktrial explain ID` one entry.\n\n"

// WriteManual writes docs/probes.md.
func WriteManual(w io.Writer, profiles *matrix.Profiles) error {
	var manual page.Markdown
	for _, section := range sections() {
		manual.Title(section.title)
		for _, family := range families(section.kind) {
			family.explain(&manual, profiles, family.name())
		}
	}
	if _, err := io.WriteString(w, preface); err != nil {
		return err
	}
	_, err := manual.WriteTo(w)
	return err
}
