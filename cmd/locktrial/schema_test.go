package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"locktrial/internal/report"
)

func TestARealRunFitsTheSchema(t *testing.T) {
	published, err := jsonschema.NewCompiler().Compile("../../results/run.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	store, file := t.TempDir(), filepath.Join(t.TempDir(), "run.json")
	command := exec.CommandContext(t.Context(), "locktrial", "run", "--allow-same-kernel", "--out", file,
		"--only", "fcntl.blocks,sync.fsync", "--bench-time", "100ms", store, store)
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if run, err := report.Load(file); err != nil || len(run.Probes) == 0 || len(run.Benchmarks) == 0 {
		t.Fatalf("got %+v, %v", run, err)
	}
	saved, _ := os.ReadFile(file)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(saved))
	if err == nil {
		err = published.Validate(document)
	}
	if err != nil {
		t.Error(err)
	}
}
