package target

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"locktrial/internal/testkit/seeded"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"n[08-10]":            "n08 n09 n10",
		"n[9-10,3].lab,login": "n9.lab n10.lab n3.lab login",
		"r[1-2]n[1-2]":        "r1n1 r1n2 r2n1 r2n2",
		"192.0.2.[1-2],[::1]": "192.0.2.1 192.0.2.2 [::1]",
	} {
		if got, err := Expand(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gave %q, %v", list, got, err)
		}
	}
	if got := Fold([]string{"n001", "n002", "n003", "n007", "login", "m9", "m10"}); got != "n[001-003,007],login,m[9-10]" {
		t.Error(got)
	}
}

func TestAFoldedListExpandsToItsNames(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.StringMatching(`(n|r1n|)[019]{1,3}|login`), 1, 12).Draw(t, "names")
		if got, err := Expand(Fold(names)); err != nil || !slices.Equal(got, names) {
			t.Fatalf("%s gave %q, %v", Fold(names), got, err)
		}
	})
}

func TestReadHosts(t *testing.T) {
	const all = "n1 n2 n3"
	for text, want := range map[string]string{
		"\ufeff# ours\r\nn1  \r\n\r\nn[2-3] # the rest": all,
		"n1,n2,n3\n":                             all,
		"  hosts (3):\n    n1\n    n2\n    n3\n": all,
		"NODELIST NODES PARTITION STATE\nn1 1 debug* idle\nn1 1 long idle\nn2 1 long mix\nn3 1 long down*\n":                     all,
		"Fri Jan 01 03:00:00 2027\nNODELIST NODES PARTITION STATE CPUS\nn1 1 a idle 4\nn2 1 a idle 4\nn3 1 a idle 4\n":           all,
		"n1 1 debug* idle\nn2 1 debug* idle\nn3 1 debug* idle\n":                                                                 all,
		"PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\na up infinite 2 idle n[1-2]\nb up infinite 0 n/a\nc up 1:00 1 mix n3\n": all,
		"PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\na up infinite 1 idle n1\na up infinite 1 alloc# n2\nn3\n":               all,
		"PARTITION AVAIL NODES STATE RESERVATION NODELIST\na up 2 idle             n[1-2]\na up 1 resv maint n3\n":               all,
		"PARTITION AVAIL NODES STATE NODELIST\na up 2 idle\n":                                                                    "hosts:2: it has fewer columns",
		"n1 1 n2 n3\n":   "hosts:1: it has several words",
		"192.0.2.1 n1\n": "hosts:1: it has several words",
		"n1\n$(x)\n":     `hosts:2: "$(x)" is not a host name`,
		"# none\n":       "it names no host",
	} {
		path := filepath.Join(t.TempDir(), "hosts")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		hosts, err := ReadHosts(path)
		if err == nil && strings.Join(hosts, " ") != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %q, %v", text, hosts, err)
		}
	}
}
