package matrix

import (
	"strings"
	"testing"
	"time"

	"locktrial/results"
)

var today = time.Date(2027, 6, 30, 23, 0, 0, 0, time.UTC)

func acceptanceOf(id string) string {
	return "[accept.known]\nprobes = [\"" + id + "\"]\nreason = \"It does no harm.\"\nowner = \"Storage\"\nexpires = 2027-06-30\n"
}

func TestAcceptedFailures(t *testing.T) {
	const accepted = "ACCEPTED FAILURES"
	slow := onB("sync.etcd", func(b *results.Benchmark) { b.SyncLatency.P99 = time.Second })
	for name, c := range map[string]struct {
		id, application string
		change          change
		day             time.Time
		headline, says  string
	}{
		"a core probe":            {"fs.close-to-open", "", failing("fs.close-to-open"), today, accepted, "accepted by Storage until 2027-06-30: It does no harm"},
		"an application's need":   {"fs.close-to-open", "activemq", failing("fs.close-to-open"), today, accepted, "activemq locking: accepted"},
		"a limit":                 {"sync.etcd", "etcd", slow, today, accepted, "etcd latency: accepted"},
		"the day after":           {"fs.close-to-open", "", failing("fs.close-to-open"), today.Add(time.Hour), "FAIL", "expired on 2027-06-30"},
		"another failure":         {"fs.close-to-open", "", failing("fs.close-to-open", "fcntl.ranges"), today, "FAIL", "1 core probe failed: fcntl.ranges"},
		"mended":                  {"fs.close-to-open", "", failing(), today, "PASS", "no longer fails"},
		"a lock that is not used": {"flock.exclusive", "", answering("ok", "flock.exclusive"), today, accepted, "flock.exclusive failed, and is accepted"},
		"two holders":             {"fcntl.exclusive", "activemq", secondHolder("fcntl.exclusive"), today, "FAIL", "cannot be accepted"},
		"two holders of a range":  {"fcntl.split", "activemq", secondHolder("fcntl.split"), today, "FAIL", "cannot be accepted"},
		"two winners of a name":   {"fs.race-create", "git", failing("fs.race-create"), today, "FAIL", "cannot be accepted"},
		"a lock lost in a fault":  {"fcntl.kept-across-server-crash", "activemq", failing("fcntl.kept-across-server-crash"), today, "FAIL", "cannot be accepted"},
		"no answer":               {"fs.close-to-open", "activemq", ending(results.Inconclusive, "fs.close-to-open"), today, "INCONCLUSIVE", "untested"},
	} {
		list, err := ReadAcceptances(saved(t, acceptanceOf(c.id)), c.day)
		if err != nil {
			t.Fatal(err)
		}
		var policy Policy
		if c.application != "" {
			policy.Demands = []Demand{{Application: c.application}}
		}
		got := load(t).Accepting(list).Conclude(flawless(c.change), policy)
		if got.Headline != c.headline || (got.Status == results.Pass) != (c.headline == accepted || c.headline == "PASS") || !strings.Contains(strings.Join(got.Why, "\n"), c.says) {
			t.Errorf("%s: want %s and %q, got %+v", name, c.headline, c.says, got)
		}
	}
}

func TestMistakesInAcceptedFailures(t *testing.T) {
	sound := acceptanceOf("fs.chmod")
	for _, c := range []struct{ from, to, want string }{
		{"fs.chmod", "fs.chmd", `:2: unknown probe or benchmark "fs.chmd"`},
		{`["fs.chmod"]`, `[]`, ":2: it names no probe"},
		{"It does no harm.", " ", ":3: it needs reason"},
		{`owner = "Storage"`, "", ":1: it needs owner"},
		{"owner", "onwer", `:4: unknown key "accept.known.onwer"`},
		{"2027-06-30", `"30/06/2027"`, ":5: a date is written as year-month-day"},
		{"2027-06-30", "2027", ":5: a date is written as year-month-day"},
		{"[accept.known]", "[[accept]]", ":1: accept must be a table"},
		{sound, sound + strings.Replace(sound, "known", "again", 1), ":7: fs.chmod is accepted twice"},
	} {
		path := saved(t, strings.Replace(sound, c.from, c.to, 1))
		if _, err := ReadAcceptances(path, today); err == nil || !strings.HasPrefix(err.Error(), path+c.want) {
			t.Errorf("%s: got %v, want %s", c.to, err, c.want)
		}
	}
}
