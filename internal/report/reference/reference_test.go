package reference

import (
	"slices"
	"strings"
	"testing"

	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/probes"
)

func TestEveryIDIsListedAndExplained(t *testing.T) {
	profiles := matrix.Profiles()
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

func TestNoFamilyOfStorageTakesAnotherName(t *testing.T) {
	taken := []string{Fencing}
	for _, profile := range matrix.Profiles() {
		taken = append(taken, profile.Name)
	}
	for _, entry := range probes.All() {
		taken = append(taken, entry.Behaviour)
	}
	for _, storage := range matrix.Families() {
		if slices.Contains(taken, storage.Name) {
			t.Errorf("explain knows %s already", storage.Name)
		}
	}
}
