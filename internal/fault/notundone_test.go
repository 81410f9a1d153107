package fault

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"locktrial/results"
)

func TestNoFaultIsMadeUntilAFailedUndoIsDealtWith(t *testing.T) {
	folder, partition := t.TempDir(), Find(results.Partition)
	warning := NewWarningFile(folder)
	undo := func(outcome error) error {
		injector := Injector{Undo: func(context.Context) error { return outcome }}
		return warning.guard(injector, string(partition.Kind), "a", func(text string) { t.Error(text) }).Undo(t.Context())
	}
	if err := errors.Join(undo(nil), warning.Check()); err != nil {
		t.Fatal("after an undo that worked:", err)
	}
	if undo(errors.New("the heal hook failed")) == nil {
		t.Error("the failure was lost")
	}
	for name, sameFolder := range map[string]*WarningFile{"this command": warning, "the next": NewWarningFile(folder)} {
		for _, f := range InOrder() {
			if _, err := f.Prepare(t.Context(), Site{NotUndone: sameFolder}); err == nil || !strings.Contains(err.Error(), warning.path) {
				t.Errorf("%s, %s: got %v", name, f.Kind, err)
			}
		}
	}
	if text, err := os.ReadFile(warning.path); !strings.Contains(string(text), "partition with the master a may not have been undone: the heal hook") {
		t.Errorf("the file says %q, %v", text, err)
	}
	if err := errors.Join(os.Remove(warning.path), NewWarningFile(folder).Check()); err != nil {
		t.Error("after the file was deleted:", err)
	}
}
