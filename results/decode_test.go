package results_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"locktrial/results"
)

func read(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func againstSchema(t *testing.T, data []byte) error {
	t.Helper()
	published, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return published.Validate(document)
}

func TestSavedRunsLoadAndFitTheSchema(t *testing.T) {
	measured, _ := filepath.Glob("reference/*.json")
	for _, path := range append(measured, "testdata/minimal.json", "testdata/format1.json") {
		if _, err := results.Decode(read(t, path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		if err := againstSchema(t, read(t, path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// The sample is frozen: every release must go on reading all of its fields.
func TestNoFieldOfFormat1IsLost(t *testing.T) {
	decoder := json.NewDecoder(bytes.NewReader(read(t, "testdata/format1.json")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(new(results.Run)); err != nil {
		t.Error(err)
	}
}

func TestFieldsOfLaterReleasesAreIgnored(t *testing.T) {
	later := bytes.Replace(read(t, "testdata/minimal.json"), []byte(`"label"`), []byte(`"novelty": [1], "label"`), 1)
	if _, err := results.Decode(later); err != nil {
		t.Error(err)
	}
	if err := againstSchema(t, later); err != nil {
		t.Error(err)
	}
}

func TestEmptyListsAreNotMissingLists(t *testing.T) {
	for _, empty := range []string{"null", "[]"} {
		if _, err := results.Decode([]byte(`{"format": 1, "hosts": ` + empty + `, "probes": ` + empty + `}`)); err != nil {
			t.Errorf("%s: %v", empty, err)
		}
	}
}

func TestDamagedRunsAreRefused(t *testing.T) {
	sample := string(read(t, "testdata/format1.json"))
	for _, damage := range []struct {
		from, to, cause string
		schemaSees      bool
	}{
		{`"format": 1`, `"format": 2`, "format 2 is newer", true},
		{`"format": 1`, `"format": "1"`, "not a locktrial run file", true},
		{`"probes":`, `"tests":`, `lacks "hosts" or "probes"`, true},
		{`"core", "status": "fail"`, `"core", "status": "FAIL"`, `probe "flock.exclusive": unknown status "FAIL"`, true},
		{`"core", "status": "fail"`, `"core"`, `unknown status ""`, true},
		{`"level": "core"`, `"level": "vital"`, `unknown level "vital"`, true},
		{`"broker-east", "status": "pass", "summary"`, `"broker-east", "status": "ok", "summary"`, `benchmark "sync.fsync" on "broker-east": unknown status`, true},
		{`"broker-west", "status": "pass"}`, `"broker-west", "status": "ok"}`, `unknown status "ok"`, true},
		{`"complete": true`, `"complete": "yes"`, "line 8: complete cannot be a JSON string", true},
		{`"core", "status": "fail"`, `"core", "status": "pass"`, "marked as passed, but failed", false},
		{`"id": "fcntl.shared"`, `"id": "flock.exclusive"`, "listed twice", false},
		{`"sync.fsync", "host": "broker-west"`, `"sync.fsync", "host": "broker-east"`, "listed twice", false},
		{`"p99_ns": 6000000`, `"p99_ns": -6000000`, "negative", false},
		{`"writes": 41`, `"writes": -41`, "negative", false},
		{`90000000000`, `9e+10`, "cannot be a JSON number 9e+10", false},
		{`05T09:30:00Z`, `05 09:30:00Z`, "want a time such as", false},
		{`"2026-01-05T09:30:00Z"`, `"05/01/2026"`, "05/01/2026", false},
	} {
		damaged := []byte(strings.Replace(sample, damage.from, damage.to, 1))
		if _, err := results.Decode(damaged); err == nil || !strings.Contains(err.Error(), damage.cause) {
			t.Errorf("%s: got %v, want %s", damage.to, err, damage.cause)
		}
		if damage.schemaSees && againstSchema(t, damaged) == nil {
			t.Errorf("%s: the schema accepts it", damage.to)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	minimal := string(read(t, "testdata/minimal.json"))
	for text, cause := range map[string]string{
		" \r\n":                "empty",
		"PASS  nfs4":           "not a JSON object",
		`{"name": "package"}`:  "not a locktrial run file",
		"{\n\"format\": 1,\n}": "line 3: not valid JSON",
		"{\x00}\x00":           "UTF-16 text with a byte order mark",
		"[]":                   "not a JSON object",
		minimal + minimal:      "a file holds one run",
	} {
		if _, err := results.Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q: got %v, want %s", text, err, cause)
		}
	}
	for length := 1; length < len(strings.TrimSpace(minimal)); length++ {
		if _, err := results.Decode([]byte(minimal[:length])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("cut at byte %d: got %v", length, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(read(f, "testdata/minimal.json"))
	f.Add(read(f, "testdata/format1.json"))
	f.Fuzz(func(t *testing.T, data []byte) {
		run, err := results.Decode(data)
		var saved bytes.Buffer
		if err != nil || run.Encode(&saved) != nil { // Go reads some time zones that it will not write
			return
		}
		again, err := results.Decode(saved.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(run, again, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	})
}
