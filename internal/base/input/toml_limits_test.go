package input

import (
	"fmt"
	"strings"
	"testing"
)

func TestTOMLThatWouldExhaustMemoryIsRefused(t *testing.T) {
	var manyKeys strings.Builder
	for i := range maxTOMLItems + 1 {
		fmt.Fprintf(&manyKeys, "k%d=1\n", i)
	}
	const deep = "f:2: nested more deeply than the limit"
	for text, want := range map[string]string{
		"\n" + strings.Repeat("a.", 120000) + "a=1":         deep,
		"\n[" + strings.Repeat(`"a=,".`, 30000) + "a]":      deep,
		"x='#'\n" + strings.Repeat("a={", 60000):            deep,
		`x="""\""""` + "\na=" + strings.Repeat("[", 200000): deep,
		manyKeys.String(): "more keys and values than the limit",
	} {
		var values map[string]any
		if _, err := ParseTOML("f", text, &values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func TestTextInStringsAndCommentsIsNotNesting(t *testing.T) {
	text := strings.ReplaceAll("a=\"\\\"@\" # @\nb='@'\nc=\"\"\"\n\"@\\\n@\"\"\"\nd='''\n'@'''\n", "@", strings.Repeat(".[{", 20))
	var values map[string]any
	if _, err := ParseTOML("f", text, &values); err != nil || len(values) != 4 {
		t.Errorf("got %v, %v", values, err)
	}
}
