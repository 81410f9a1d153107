package page

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func written(t *testing.T, p Page) string {
	t.Helper()
	var out strings.Builder
	if _, err := p.WriteTo(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTerminalAlignsWideLettersAndNumbers(t *testing.T) {
	p := NewTerminal(false)
	p.Heading("Nothing")
	p.Table(Table{Head: []string{"empty"}})
	p.Heading("Hosts")
	p.Table(Table{Head: []string{"host", "node", "count"}, Numbers: 2, Rows: [][]Cell{Row("東京都", "-", "7"), Row("a", "-", "1200")}}.WithoutColumnsOf("-"))
	want := "-- Hosts --\nhost    count\n東京都      7\na        1200\n"
	if diff := cmp.Diff(want, written(t, p)); diff != "" {
		t.Error(diff)
	}
}

func TestAWideHeadBecomesAStaircase(t *testing.T) {
	a, b := strings.Repeat("a", 60), strings.Repeat("b", 60)
	p := NewTerminal(false)
	p.Table(Table{Stairs: true, Head: []string{"", a, b}, Rows: [][]Cell{Row("row", "pass", "FAIL")}})
	want := "     " + a + "\n     |     " + b + "\nrow  pass  FAIL\n"
	if diff := cmp.Diff(want, written(t, p)); diff != "" {
		t.Error(diff)
	}
}

func TestProseWrapsAndACommandDoesNot(t *testing.T) {
	long := strings.Repeat("word ", 30) + "end"
	p := NewTerminal(false)
	p.Facts([]Fact{{Name: "fix", Text: long}, {Name: "again", Text: long, Command: true}})
	lines := strings.Split(written(t, p), "\n")
	if len(lines) != 4 || len(lines[0]) > lineWidth || lines[2] != "  again  "+long {
		t.Errorf("got %q", lines)
	}
}

func TestMarkdownKeepsTextLiteral(t *testing.T) {
	for text, want := range map[string]string{
		"a|b":              `a\|b`,
		"<img src=x>":      `\<img src=x\>`,
		"![x](http://e/x)": `!\[x\](http\://e/x)`,
		"- item":           `\- item`,
		"1. item":          `1\. item`,
		"1.5ms":            "1.5ms",
		"-":                "-",
		"a\n# b":           `a\\n\# b`,
	} {
		if got := literal(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	p := NewMarkdown()
	p.Code([]string{"```", "x"})
	p.Facts([]Fact{{Name: "again", Text: "echo `id`", Command: true}})
	if diff := cmp.Diff("````\n```\nx\n````\n\n- *again*: `` echo `id` ``\n", written(t, p)); diff != "" {
		t.Error(diff)
	}
}
