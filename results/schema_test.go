package results_test

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/results"
)

var update = flag.Bool("update", false, "write run.schema.json from the Go types")

const schemaFile = "run.schema.json"

// schema is the part of JSON Schema that the run file needs.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        json.RawMessage    `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Const       int                `json:"const,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	MinItems    int                `json:"minItems,omitempty"`
	MaxItems    int                `json:"maxItems,omitempty"`
	Definitions map[string]*schema `json:"$defs,omitempty"`
}

// The sets that format 1 closes. Later releases may add kinds of fault, event and trace source.
var enums = map[string][]string{
	"Status": {"pass", "fail", "skipped", "inconclusive"},
	"Level":  {"core", "standard", "trait"},
	"Grade":  {"pass", "conditional", "fail", "untested", "n/a"},
	"Aspect": {"locking", "failover", "latency"},
}

// The fields that every writer of format 1 gives.
var required = map[string][]string{
	"Run":       {"format", "label", "started", "complete", "cross_host", "hosts", "probes", "benchmarks", "traces", "verdicts"},
	"Host":      {"name", "path", "kernel", "boot_id", "fstype", "source", "options"},
	"Probe":     {"id", "level", "status", "summary"},
	"Pair":      {"holder", "contender", "status"},
	"Step":      {"host", "call", "result"},
	"Benchmark": {"id", "host", "status", "summary", "ops_per_sec"},
	"Fault":     {"kind", "timeline"},
	"Trace":     {"host", "source", "lost_events"},
	"Verdict":   {"application", "locking", "failover", "latency", "reasons"},
}

func typed(name string) *schema { return &schema{Type: json.RawMessage(`"` + name + `"`)} }

func describe(t reflect.Type, definitions map[string]*schema) *schema {
	described := typed("integer")
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		described = typed("string")
		described.Format = "date-time"
	case t == reflect.TypeFor[time.Duration]():
		described.Description = "nanoseconds"
	case t == reflect.TypeFor[[]byte](): // encoding/json writes it in base64
		described = typed("string")
	case kind == reflect.String:
		described = typed("string")
		described.Enum = enums[t.Name()]
	case kind == reflect.Bool:
		described = typed("boolean")
	case kind == reflect.Float64:
		described = typed("number")
	case kind == reflect.Slice:
		described = &schema{Type: json.RawMessage(`["array", "null"]`), Items: describe(t.Elem(), definitions)}
	case kind == reflect.Array:
		described = typed("array")
		described.Items, described.MinItems, described.MaxItems = describe(t.Elem(), definitions), t.Len(), t.Len()
	case kind == reflect.Map:
		described = typed("object")
		described.Values = describe(t.Elem(), definitions)
	case kind == reflect.Pointer:
		return describe(t.Elem(), definitions)
	case kind == reflect.Struct:
		object := typed("object")
		object.Required, object.Properties = required[t.Name()], map[string]*schema{}
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" && field.IsExported() {
				object.Properties[name] = describe(field.Type, definitions)
			}
		}
		definitions[t.Name()] = object
		return &schema{Ref: "#/$defs/" + t.Name()}
	}
	return described
}

func TestSchemaIsInStepWithTheTypes(t *testing.T) {
	definitions := map[string]*schema{}
	root := describe(reflect.TypeFor[results.Run](), definitions)
	root.Dialect, root.Title, root.Definitions = "https://json-schema.org/draft/2020-12/schema", "locktrial run file", definitions
	root.Description = "docs/run-file.md explains the fields. Later releases may add more."
	definitions["Run"].Properties["format"].Const = results.Format
	want, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(schemaFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(want), string(read(t, schemaFile))); diff != "" {
		t.Errorf("%s is stale: run go generate ./results (-types +file):\n%s", schemaFile, diff)
	}
}
