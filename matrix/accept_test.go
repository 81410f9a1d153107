package matrix

import (
	"slices"
	"strings"
	"testing"
	"time"

	"locktrial/results"
)

var today = time.Date(2027, 6, 30, 23, 0, 0, 0, time.UTC)

func acceptanceOf(ids ...string) string {
	return "[accept.known]\nprobes = [\"" + strings.Join(ids, `", "`) + "\"]\nreason = \"It does no harm.\"\nowner = \"Storage\"\nexpires = 2027-06-30\n"
}

func TestAcceptedFailures(t *testing.T) {
	const accepted, never = "ACCEPTED FAILURES", "fcntl.takeover-after-partition"
	slow := onB("sync.etcd", func(b *results.Benchmark) { b.SyncLatency.P99 = time.Second })
	ioError := onB("sync.etcd", func(b *results.Benchmark) { b.Status = results.Fail })
	stuck := func(run *results.Run) {
		failing(never, "flock.takeover-after-partition")(run)
		ending(results.Skipped, "flock.fenced-after-partition", "fcntl.fenced-after-partition", "fs.fenced-after-partition")(run)
	}
	takeovers := acceptanceOf(never, "flock.takeover-after-partition")
	withFencing := acceptanceOf(never, "fs.fenced-after-partition") + "no_takeover = true"
	for name, c := range map[string]struct {
		file, application string
		change            change
		headline, says    string
	}{
		"a core probe":            {acceptanceOf("fs.close-to-open"), "", failing("fs.close-to-open"), accepted, "accepted by Storage until 2027-06-30: It does no harm"},
		"an application's need":   {acceptanceOf("fs.close-to-open"), "activemq", failing("fs.close-to-open"), GoOnConditions, "is accepted by"},
		"a limit":                 {acceptanceOf("sync.etcd"), "etcd", slow, GoOnConditions, "sync.etcd failed, and is accepted"},
		"an I/O error":            {acceptanceOf("sync.etcd"), "etcd", ioError, NoGo, "only a benchmark's speed"},
		"an I/O error, for all":   {acceptanceOf("sync.etcd"), "", ioError, "FAIL", "only a benchmark's speed"},
		"the day after":           {strings.Replace(acceptanceOf("fs.close-to-open"), "06-30", "06-29", 1), "", failing("fs.close-to-open"), "FAIL", "expired on 2027-06-29"},
		"another failure":         {acceptanceOf("fs.close-to-open"), "", failing("fs.close-to-open", "fcntl.ranges"), "FAIL", "1 core probe failed: fcntl.ranges"},
		"mended":                  {acceptanceOf("fs.close-to-open"), "", failing(), "PASS", "no longer fails"},
		"a lock that is not used": {acceptanceOf("flock.exclusive"), "", answering("ok", "flock.exclusive"), accepted, "flock.exclusive failed, and is accepted"},
		"what it kept untested":   {acceptanceOf("fs.exclusive-create"), "", failing("fs.exclusive-create"), "INCONCLUSIVE", "its list: fs.race-create"},
		"two holders":             {acceptanceOf("fcntl.exclusive"), "activemq", secondHolder("fcntl.exclusive"), NoGo, "cannot be accepted"},
		"two holders of a range":  {acceptanceOf("fcntl.split"), "activemq", secondHolder("fcntl.split"), NoGo, "cannot be accepted"},
		"two winners of a name":   {acceptanceOf("fs.race-create"), "git", failing("fs.race-create"), NoGo, "cannot be accepted"},
		"two writers":             {acceptanceOf("fs.fenced-after-partition"), "activemq", withTwoWriters, NoGo, "cannot be accepted"},
		"a lock lost in a fault":  {acceptanceOf("fcntl.kept-across-server-crash"), "activemq", failing("fcntl.kept-across-server-crash"), NoGo, "cannot be accepted"},
		"no answer":               {acceptanceOf("fs.close-to-open"), "activemq", ending(results.Inconclusive, "fs.close-to-open"), Undecided, "inconclusive"},
		"no takeover":             {takeovers, "activemq", stuck, NoGo, "add no_takeover = true"},
		"no takeover, for all":    {takeovers, "", stuck, "FAIL", "add no_takeover = true"},
		"no takeover, by name":    {takeovers + "no_takeover = true", "activemq", stuck, Undecided, "fs.fenced-after-partition was skipped"},
		"by name, for all":        {takeovers + "no_takeover = true", "", stuck, "INCONCLUSIVE", "kept these from being tested"},
		"and its fencing":         {withFencing, "activemq", stuck, GoOnConditions, "is accepted by"},
	} {
		question := asking(t, c.application)
		var err error
		if question.Accepted, err = ReadAcceptances(saved(t, c.file), today); err != nil {
			t.Fatal(err)
		}
		got, passes := Ask(flawless(c.change), question), slices.Contains([]string{accepted, "PASS", GoOnConditions}, c.headline)
		if got.Headline != c.headline || (got.Status == results.Pass) != passes || !strings.Contains(strings.Join(got.Why, "\n"), c.says) {
			t.Errorf("%s: want %s and %q, got %+v", name, c.headline, c.says, got.Result)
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
