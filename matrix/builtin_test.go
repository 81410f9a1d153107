package matrix

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"locktrial/results"
)

func stalling(id string, stall time.Duration) change {
	return func(run *results.Run) { run.Probe(id).Measures[results.Stall] = int64(stall) }
}

// Each row is something that a program's source shows it to need, or not to need.
func TestBuiltInProfilesAskForWhatTheProgramsNeed(t *testing.T) {
	const locking, failover = results.AspectLocking, results.AspectFailover
	for _, c := range []struct {
		name   string
		aspect results.Aspect
		change change
		grade  results.Grade
		says   string
	}{
		{"activemq", locking, failing("fs.stable-times"), results.GradeConditional, "Do not turn the keep-alive off"},
		{"activemq", failover, failing("fs.stable-across-server-crash"), results.GradeConditional, "keep lockKeepAlivePeriod set"},
		{"activemq-native-locker", locking, failing("fs.stable-times"), results.GradeConditional, "Do not turn the keep-alive off"},
		{"artemis", locking, failing("fs.stable-times"), results.GradeConditional, "only Artemis 2.10 to 2.28"},
		{"artemis", failover, failing("fs.fenced-after-partition"), results.GradeFail, "a backup that was promoted runs none"},
		{"artemis-legacy", locking, failing("flock.exclusive"), results.GradeConditional, "older versions rely on flock"},
		{"lucene", locking, failing("fs.stable-times", "fs.directory-sync"), results.GradePass, ""},
		{"lucene", locking, failing("fs.stable-creation-time"), results.GradeFail, "creation time"},
		{"qpid", locking, failing("fs.direct-sectors"), results.GradeConditional, "Use the linear store"},
		{"qpid", failover, failing("fs.direct-durable-across-server-crash"), results.GradeFail, "never call fsync"},
		{"qpid", failover, stalling("fcntl.kept-across-brief-partition", 15*time.Second), results.GradePass, ""},
		{"qpid", failover, stalling("fcntl.kept-across-server-crash", 6*time.Second), results.GradeConditional, "limit of 5s"},
		{"ibm-mq", failover, stalling("fcntl.kept-across-server-crash", 21*time.Second), results.GradeConditional, "FileLockHeartBeatLen"},
		{"sqlite", failover, failing("fcntl.shared-freed-after-host-crash"), results.GradeFail, "A reader holds a shared lock"},
		{"activemq", failover, failing("fcntl.shared-freed-after-host-crash"), results.GradePass, ""},
		{"etcd", locking, failing("fs.rename-while-open"), results.GradePass, ""},
		{"kafka", locking, failing("fs.rename-while-open"), results.GradeFail, "delete a topic"},
	} {
		var got results.Verdict
		for _, verdict := range ask(t, flawless(c.change), "").Verdicts() {
			if verdict.Application == c.name {
				got = verdict
			}
		}
		if got.Grade(c.aspect) != c.grade || !strings.Contains(fmt.Sprint(got.Reasons), c.says) {
			t.Errorf("%s:%s is %s, %v; want %s, %q", c.name, c.aspect, got.Grade(c.aspect), got.Reasons, c.grade, c.says)
		}
	}
}
