package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheCommandReferenceIsFresh(t *testing.T) {
	written, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(markdownManual(newApp()), string(written)); diff != "" {
		t.Errorf("docs/commands.md is stale: run go generate ./cmd/locktrial (-declared +written):\n%s", diff)
	}
}
