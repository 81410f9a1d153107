package reference

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/probes"
)

var update = flag.Bool("update", false, "rewrite docs/probes.md")

func builtIn(t *testing.T) *matrix.Profiles {
	t.Helper()
	profiles, err := matrix.Load()
	if err != nil {
		t.Fatal(err)
	}
	return profiles
}

func TestManualIsCurrent(t *testing.T) {
	const path = "../../../docs/probes.md"
	var want bytes.Buffer
	if err := WriteManual(&want, builtIn(t)); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("docs/probes.md is stale: run go generate ./internal/reference (%v)", err)
	}
}

func TestEveryIDIsListedAndExplained(t *testing.T) {
	profiles := builtIn(t)
	text := func(fill func(page.Page) error) string {
		terminal := page.NewTerminal(false)
		var out strings.Builder
		if err := fill(terminal); err != nil {
			t.Fatal(err)
		}
		if _, err := terminal.WriteTo(&out); err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(out.String()), " ")
	}
	listing := text(func(p page.Page) error { return List(p, profiles, nil) })
	for _, entry := range probes.All() {
		if !strings.Contains(listing, " "+entry.ID+" ") {
			t.Errorf("list lacks %s", entry.ID)
		}
		explained := text(func(p page.Page) error { return Explain(p, profiles, entry.ID) })
		for _, part := range []string{entry.Claim, entry.Calls, entry.Matters, entry.Causes, entry.Advice} {
			if part == "" || !strings.Contains(explained, part) {
				t.Errorf("explain %s lacks %q", entry.ID, part)
			}
		}
	}
}
