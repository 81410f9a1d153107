//go:build lab

package lab_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"locktrial/internal/report"
	"locktrial/internal/ui"
	"locktrial/matrix"
	"locktrial/results"
)

// TestVerdictsPredictRealPrograms compares what the profiles make of the probes with what two real
// brokers and two real sqlite3 writers do on the same mount.
func TestVerdictsPredictRealPrograms(t *testing.T) {
	onlyInFull(t)
	for _, want := range []struct {
		mount   string
		masters int
		sqlite  sqliteFate
	}{
		{"nfs3", 1, keepsAll},
		{"nfs42", 1, keepsAll},
		{"smb3", 1, cannotWrite},
		{"smb3-nobrl", 2, losesUpdates},
		{"nfs3-nolock", 2, losesUpdates},
		{"nfs3-local-flock", 1, keepsAll},
		{"gfs2", 1, keepsAll},
		{"ocfs2-o2cb", 2, losesUpdates},
	} {
		t.Run(want.mount, func(t *testing.T) {
			useLab(t, oldKernel, want.mount)
			if want.mount == "gfs2" || want.mount == "ocfs2-o2cb" {
				// A later test's partition would get a node of the cluster fenced.
				t.Cleanup(func() { on(t, "a", "umount /mnt/"+want.mount); on(t, "b", "umount /mnt/"+want.mount) })
			}
			grades := lockingGrades(t, want.mount, "activemq", "sqlite")
			store := newStore(t, want.mount)

			fate := raceSQLite(t, store)
			// No writer dies here. TestSQLiteAndTheJournalOfAKilledWriter shows why these NFS mounts fail all the same.
			if predicted := grades["sqlite"]; fate != want.sqlite || predicted != gradeFor(fate == keepsAll && !strings.HasPrefix(want.mount, "nfs")) {
				t.Errorf("sqlite3 %s and the verdict is %s; want that it %s", fate, predicted, want.sqlite)
			}
			masters := raceBrokers(t, store)
			if predicted := grades["activemq"]; masters != want.masters || predicted != gradeFor(masters == 1) {
				t.Errorf("%d brokers are active and the verdict is %s; want %d", masters, predicted, want.masters)
			}
		})
	}
}

func gradeFor(safe bool) results.Grade {
	if safe {
		return results.GradePass
	}
	return results.GradeFail
}

func lockingGrades(t *testing.T, mount string, applications ...string) map[string]results.Grade {
	t.Helper()
	saved := filepath.Join(t.TempDir(), "run.json")
	args := []string{"--out", saved, "--trace", "off", "--for", strings.Join(applications, ":locking,") + ":locking"}
	result := startLocktrial(t, "run", slices.Concat(args, bothHosts(mount))...).finish()
	t.Log(result)
	run, err := report.Load(saved)
	if err != nil {
		t.Fatal(err)
	}
	grades := map[string]results.Grade{}
	for _, verdict := range run.Verdicts {
		grades[verdict.Application] = verdict.Locking
		// The real programs run as root here too, so the condition on accounts is met.
		if verdict.Locking == results.GradeConditional && !slices.ContainsFunc(verdict.Reasons, func(r results.Reason) bool {
			return r.Aspect == results.AspectLocking && !matrix.AboutAccounts(r.Evidence)
		}) {
			grades[verdict.Application] = results.GradePass
		}
	}
	return grades
}

type sqliteFate string

const (
	keepsAll     sqliteFate = "keeps every update"
	losesUpdates sqliteFate = "loses updates"
	cannotWrite  sqliteFate = "cannot write"
)

// raceSQLite has both hosts increment one counter.
func raceSQLite(t *testing.T, store string) sqliteFate {
	t.Helper()
	const each = 40
	database := store + "/counter.db"
	created := start(t, "./lab.sh", "on", "-n", "a", "sqlite3 "+database+" 'create table counter(n); insert into counter values(0)'").finish()
	if created.status != 0 {
		created.expect(t, created.status, "database is locked")
		return cannotWrite
	}
	// The writers meet through the share before they start, so that a slow login cannot keep them apart.
	var writers []*process
	for _, guest := range []string{"a", "b"} {
		writers = append(writers, start(t, "./lab.sh", "on", "-n", guest, fmt.Sprintf(
			`cd %s && touch ready-%s && until [ "$(touch . && ls | grep -c ready-)" = 2 ]; do sleep 0.1; done &&
			for i in $(seq %d); do sqlite3 -cmd '.timeout 60000' %s 'update counter set n = n + 1' && echo committed; done`, store, guest, each, database)))
	}
	committed := 0
	for _, writer := range writers {
		result := writer.finish()
		committed += strings.Count(result.stdout, "committed")
		if first, _, failed := strings.Cut(result.stderr, "\n"); failed {
			t.Log("a writer's first error:", first)
		}
	}
	read := start(t, "./lab.sh", "on", "-n", "b", "sqlite3 "+database+" 'select n from counter'").finish()
	kept, _ := strconv.Atoi(strings.TrimSpace(read.stdout)) // a corrupt database keeps none
	t.Logf("sqlite3 committed %d of %d updates, and the counter is %d %s", committed, 2*each, kept, read.stderr)
	// With a minute to wait for the lock, no update has cause to fail. One that ends in an error is lost too.
	if kept != 2*each || committed != 2*each {
		return losesUpdates
	}
	return keepsAll
}

const brokerConfig = `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
  http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" dataDirectory="%s">
    <persistenceAdapter><kahaDB directory="%s/kahadb" journalMaxFileLength="1048576">
      <locker><shared-file-locker lockAcquireSleepInterval="500"/></locker>
    </kahaDB></persistenceAdapter>
    <transportConnectors><transportConnector uri="tcp://127.0.0.1:61616"/></transportConnectors>
  </broker>
</beans>`

const brokerLogging = `log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout`

// What a broker logs once it serves clients, and once it has been refused the lock.
const (
	brokerActive  = "Listening for connections"
	brokerWaiting = "is locked by another server"
)

type broker struct{ guest, log, pid string }

// startBroker starts ActiveMQ, as the arguments of the wrapper if there is one.
func startBroker(t *testing.T, guest, store string, wrapper ...string) broker {
	t.Helper()
	log := scratchName()
	home := log + "-activemq"
	t.Cleanup(func() { on(t, guest, "rm -rf "+home) })
	on(t, guest, fmt.Sprintf("mkdir %[1]s && cd %[1]s && echo %s >log4j.properties && echo %s >activemq.xml",
		home, ui.ShellQuote(brokerLogging), ui.ShellQuote(fmt.Sprintf(brokerConfig, home, store))))
	return broker{guest, log, inBackground(t, guest, log, "true", append(wrapper, "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-Dactivemq.home=/usr/share/activemq", "-Dactivemq.base="+home, "-Dactivemq.conf="+home, "-Dactivemq.data="+home,
		"-jar", "/usr/share/activemq/bin/activemq.jar", "start", "xbean:file:"+home+"/activemq.xml")...)}
}

// active waits until the broker has either become master or been refused.
func (b broker) active(t *testing.T) bool {
	t.Helper()
	eventually(t, b.guest, fmt.Sprintf("grep -E '%s|%s' %s || ! kill -0 %s", brokerActive, brokerWaiting, b.log, b.pid))
	log := on(t, b.guest, "cat "+b.log)
	if !strings.Contains(log, brokerActive) && !strings.Contains(log, brokerWaiting) {
		t.Fatalf("the broker on %s ended:\n%s", b.guest, log)
	}
	return strings.Contains(log, brokerActive)
}

// raceBrokers returns how many of two brokers are active at once. If one waits, it must take over
// when the master is killed.
func raceBrokers(t *testing.T, store string) int {
	t.Helper()
	first := startBroker(t, "a", store)
	if !first.active(t) {
		t.Fatal("the first broker was refused the lock of an empty store")
	}
	second := startBroker(t, "b", store)
	both, targets := second.active(t), []string{"a:" + store, "b:" + store}
	if both {
		inspect(t, targets...).expect(t, 1, "TWO HOLDERS", "java (pid "+first.pid+") on a and java (pid "+second.pid+") on b")
		return 2
	}
	inspect(t, targets...).expect(t, 0, "java (pid "+first.pid+`) on a holds "kahadb/lock"`)
	on(t, "a", "kill -9 "+first.pid)
	eventually(t, "b", "grep '"+brokerActive+"' "+second.log)
	return 1
}
