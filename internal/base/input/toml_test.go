package input_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/internal/base/input"
	"locktrial/internal/ui"
)

type step struct {
	Wait time.Duration `toml:"wait"`
	IDs  []string      `toml:"ids"`
}

type settings struct {
	Label  string          `toml:"label"`
	Seed   *uint64         `toml:"seed"`
	Strict bool            `toml:"strict"`
	Named  map[string]step `toml:"named"`
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nlable = 'x'":                        `f.toml:2: unknown key "lable"`,
		"Label = 'x'":                          `f.toml:1: unknown key "Label"`,
		"\n\n[nmaed.a]\nwait = '1s'":           `f.toml:3: unknown key "nmaed"`,
		"[named.a]\nx = 1\n[named.b]\nx = 1":   `f.toml:2: unknown key "named.a.x"`,
		"\nnamed = {a = {wiat = '1s'}}":        `f.toml:2: unknown key "named.a.wiat"`,
		"[named.a]\nwait = 10":                 "f.toml:2: named.a.wait must be a time with its unit",
		"[named.a]\r\n\r\nwait = 'soon'\r\n":   `f.toml:3: invalid duration: "soon"`,
		"[named.a]\nids = 'x'":                 `f.toml:2: (last key "named.a.ids"): incompatible types`,
		"[named.a]\nids = [1]":                 "f.toml:2: ",
		"[[named]]":                            "f.toml:1: named must be a table",
		"strict = 'yes'":                       `f.toml:1: (last key "strict"): incompatible types`,
		"seed = 1.5":                           `f.toml:1: (last key "seed"): incompatible types`,
		"\nlabel.x = 1":                        "f.toml:2: label is not a table",
		"label = 'a'\nlabel = 'b'":             "f.toml:2: ",
		"label = 'a'\nstrict = true\nseed = ?": "f.toml:3: ",
	} {
		if _, err := input.ParseTOML("f.toml", text, &settings{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := input.ParseTOML("f.toml", "lable = 'x'", &settings{}); ui.Hint(err) != "did you mean label?" {
		t.Errorf("hint %q", ui.Hint(err))
	}
}

func TestPointsAtKeys(t *testing.T) {
	var got settings
	file, err := input.ParseTOML("f.toml", "label = 'x'\n[named.z]\nwait = '2s'\n[named.a]\nids = [\n'p',\n'q',\n]\n", &got)
	if err != nil {
		t.Fatal(err)
	}
	want := settings{Label: "x", Named: map[string]step{"z": {Wait: 2 * time.Second}, "a": {IDs: []string{"p", "q"}}}}
	if diff := cmp.Diff(want, got) + cmp.Diff([]string{"z", "a"}, file.Names("named")); diff != "" {
		t.Error(diff)
	}
	for want, err := range map[string]error{
		"f.toml:3: set":     file.Errorf(input.TOMLKey{"named", "z", "wait"}, "set"),
		"f.toml:4: absent":  file.Errorf(input.TOMLKey{"named", "a", "wait"}, "absent"),
		"f.toml:2: implied": file.Errorf(input.TOMLKey{"named"}, "implied"),
	} {
		if err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
