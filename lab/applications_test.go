//go:build lab

package lab_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/internal/base/topic"
	"locktrial/internal/report"
	"locktrial/lab/harness"
	"locktrial/probes"
	"locktrial/results"
)

// TestVerdictsPredictRealPrograms compares what the profiles make of the probes with what two real
// brokers and two real sqlite3 writers do on the same mount.
func TestVerdictsPredictRealPrograms(t *testing.T) {
	harness.OnlyInFull(t)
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
			return r.Aspect == results.AspectLocking && probes.Find(r.Evidence).BearsOn != topic.Accounts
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

func raceSQLite(t *testing.T, store string) sqliteFate {
	t.Helper()
	switch result := sqliteCounter.race(t, store); {
	case strings.Contains(result.cannotCreate, "database is locked"):
		return cannotWrite
	case result.cannotCreate != "":
		t.Fatal(result)
	case !result.sound():
		return losesUpdates
	}
	return keepsAll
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
