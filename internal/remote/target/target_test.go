package target

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseAll(t *testing.T) {
	here, _ := os.Getwd()
	got, err := ParseAll([]string{"a:/mnt/x", "mq@a:/it's $(x):/y/", "[::1]:/d", "u@[fe80::1%eth0]:/d", "/mnt/a:b", "./-x"}, Max)
	if err != nil {
		t.Fatal(err)
	}
	want := []Target{
		{Name: "a", Host: "a", Path: "/mnt/x"},
		{Name: "a#2", User: "mq", Host: "a", Path: "/it's $(x):/y/"},
		{Name: "::1", Host: "::1", Path: "/d"},
		{Name: "fe80::1%eth0", User: "u", Host: "fe80::1%eth0", Path: "/d"},
		{Name: "local", Path: "/mnt/a:b"},
		{Name: "local#2", Path: here + "/./-x"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadTargetsNameTheCause(t *testing.T) {
	for word, cause := range map[string]string{
		"": "empty", "a:": "absolute", "a:dir": "absolute", ":/d": "no host", "@a:/d": "not a user name",
		"-oProxyCommand=x:/d": "not a host name", "$(x):/d": "not a host name", "::1:/d": "brackets", "a:22:/d": "port",
		"n[2-1]:/d": "backwards", "n[a-c]:/d": "range of numbers", "n[1-2:/d": "not a host name", "n[1-33]:/d": "the most is 32",
		"n[1-999999999]:/d": "more than 5000", "n[1-999]m[1-999]x[1-999]:/d": "more than 5000", ",:/d": "no host",
	} {
		if _, err := ParseAll([]string{word}, Max); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want an error about %q", word, err, cause)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a:/x", "u@[::1]:/d", "/x", "x", "a:b/c:/d", "n[1-2],m:/d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		parsed, err := parse(word)
		if err != nil {
			return
		}
		first := parsed[0]
		if strings.HasPrefix(first.Host, "-") || strings.HasPrefix(first.User, "-") || !strings.HasPrefix(first.Path, "/") {
			t.Fatalf("%q parsed as %+v", word, first)
		}
		if second, err := parse(first.String()); err != nil || second[0] != first {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
