package matrix

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"locktrial/results"
)

func TestBuiltInProfilesAreComplete(t *testing.T) {
	var names []string
	for _, profile := range Profiles() {
		names = append(names, profile.Name)
		if profile.Versions == "" {
			t.Errorf("%s names no versions", profile.Name)
		}
		for _, rule := range profile.Rules {
			if rule.Source == "" {
				t.Errorf("%s: %s.%s has no source", profile.Name, rule.Aspect, rule.Name)
			}
		}
	}
	const want = "activemq activemq-native-locker artemis artemis-legacy etcd filelock flock-cron git hdf5 ibm-mq kafka libvirt lucene maildir mariadb mercurial mpi-io postgresql prometheus qemu qpid rename-cache sqlite sqlite-wal tibco-ems weblogic websphere"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got %s", got)
	}
}

func sample(tb testing.TB) string {
	tb.Helper()
	text, err := os.ReadFile("testdata/scheduler.toml")
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProfileSavedOnWindows(t *testing.T) {
	want, err := parseProfile("p.toml", sample(t))
	if err != nil || len(want.Rules) != 5 {
		t.Fatal(want, err)
	}
	crlf := strings.ReplaceAll(sample(t), "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{crlf, "\ufeff" + crlf, wide} {
		want.File = saved(t, text)
		if diff := cmp.Diff(want, asking(t, want.File).Profiles[0]); diff != "" {
			t.Error(diff)
		}
	}
}

func TestProfileErrors(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{`name = "scheduler"`, `name = "a:b"`, ":2: a profile needs a name"},
		{`product = "An in-house job scheduler"`, ``, ":1: a profile needs product"},
		{`"host-crash"]`, `"server-crash"]`, `:6: "server-crash" is not among the faults`},
		{`[locking.one-leader]`, `[lockng.one-leader]`, `:8: unknown key "lockng"`},
		{`"flock.released-on-kill"`, `"flock.killed"`, `:9: unknown probe or benchmark "flock.killed"`},
		{`"flock.released-on-kill"`, `"fs.loss-noticed"`, ":9: fs.loss-noticed needs a fault"},
		{`needs = ["flock.exclusive", "flock.released-on-kill"]`, ``, ":8: the rule names no probe"},
		{`source = "leader.go"`, `sorce = "x"`, `:11: unknown key "locking.one-leader.sorce"`},
		{`source = "leader.go"`, `optional = true`, ":8: locking has no rule that needs evidence"},
		{`source = "leader.go"`, `max = "1s"`, ":9: flock.exclusive records no stall"},
		{`source = "leader.go"`, `p99 = "1s"`, ":9: p50 and p99 limit a benchmark"},
		{`checked = "traced"`, `checked = "yes"`, ":12: checked is"},
		{`why = "The leader never checks its lock."`, ``, ":14: the rule needs why"},
		{`p99 = "50ms"`, `p99 = 50`, ":30: latency.journal.p99 must be a time with its unit"},
		{`p99 = "50ms"`, `p99 = "0s"`, ":30: a limit must be above zero"},
		{`limit_by = "profile"`, ``, ":28: a limit needs limit_by"},
		{sample(t), `name = "x"` + "\n" + `product = "y"`, ":1: the profile has no rule"},
	} {
		path := saved(t, strings.Replace(sample(t), test.from, test.to, 1))
		if _, err := ReadProfiles(path); err == nil || !strings.HasPrefix(err.Error(), path+test.want) {
			t.Errorf("%s: got %v, want %s", test.to, err, test.want)
		}
	}
	if _, err := ReadProfiles(saved(t, sample(t)), saved(t, sample(t))); err == nil || !strings.Contains(err.Error(), "already has a profile named scheduler") {
		t.Errorf("two files of one name: %v", err)
	}
}

func TestOwnProfileReplacesABuiltInOneOpenly(t *testing.T) {
	own := saved(t, strings.Replace(sample(t), `"scheduler"`, `"activemq"`, 1))
	verdict := verdictOn(ask(t, flawless(failing(posixExclusive...)), own), "activemq")
	if verdict.Locking != results.GradePass {
		t.Errorf("got %v", verdict)
	}
	mustContain(t, strings.Join(verdict.Notes, " "), "your own activemq profile")
}

func FuzzProfile(f *testing.F) {
	f.Add(sample(f))
	f.Add("name='a'\nproduct='b'\nlocking={x={needs=['fs.symlink'],why='c'}}")
	f.Add("[[locking.x]]\nneeds=[[1],{a=2}]")
	located, whole := regexp.MustCompile(`^p\.toml:[1-9]\d*: `), flawless()
	f.Fuzz(func(t *testing.T, text string) {
		profile, err := parseProfile("p.toml", text)
		if err != nil {
			if !located.MatchString(err.Error()) {
				t.Errorf("no line in %v", err)
			}
			return
		}
		question := results.Question{For: []string{profile.Name}, Profiles: []results.Profile{profile}}
		said(Ask(whole, question))
		verdict := verdictOn(Ask(&results.Run{Complete: true, CrossHost: true}, question), profile.Name)
		if got := grades(verdict); strings.Contains(got, "pass") || strings.Contains(got, "conditional") {
			t.Errorf("%s with no evidence", got)
		}
	})
}
