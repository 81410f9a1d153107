//go:build lab

package lab_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/probes"
	"locktrial/results"
)

// column is what expected.tsv says of one mount on one kernel.
type column struct {
	mount, kernel string
	want          map[string]results.Status
}

const notMeasured = "-"

func expectedColumns(t *testing.T) (columns []column) {
	t.Helper()
	file, err := os.Open("expected.tsv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i, heading := range rows[0][1:] {
		c := column{want: map[string]results.Status{}}
		c.mount, c.kernel, _ = strings.Cut(heading, "@")
		for _, row := range rows[1:] {
			if row[i+1] != notMeasured {
				c.want[row[0]] = results.Status(row[i+1])
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// idsAt returns the probes of a level that a default run has.
func idsAt(level results.Level) (ids []string) {
	for _, entry := range probes.All() {
		if entry.Level == level && !entry.Thorough && entry.Kind != probes.Fault && entry.Kind != probes.Soak {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// expectColumn runs the column's probes on a mount, and in a full run all the others too. No core probe may fail that the column does not list.
func expectColumn(t *testing.T, c column) trial {
	t.Helper()
	useLab(t, c.kernel, c.mount)
	args := append(bothHosts(c.mount), "--bench", "off", "--label", c.mount)
	if !full {
		maps.DeleteFunc(c.want, func(id string, _ results.Status) bool { return strings.Contains(id, ".race-") })
		ids := slices.Collect(maps.Keys(c.want))
		if c.mount == "nfs42" {
			// On an emulated CPU the races take a minute, so one stands for them all.
			ids = append(ids, slices.DeleteFunc(idsAt(results.Core), func(id string) bool { return strings.Contains(id, ".race-") && id != "fcntl.race-held" })...)
		}
		args = append(args, "--trace", "off", "--only", strings.Join(ids, ","))
	}
	got := run(t, args...)
	t.Logf("took %s", got.took)
	status := 0
	for id, want := range c.want {
		if got.expectStatus(t, want, id); want == results.Fail && got.Probe(id) != nil && got.Probe(id).Level == results.Core {
			status = 1
		}
	}
	for _, probe := range got.Probes {
		_, listed := c.want[probe.ID]
		if probe.Status == results.Inconclusive || probe.Level == results.Core && probe.Status == results.Fail && !listed {
			t.Errorf("%s is %s: %s\n%s", probe.ID, probe.Status, probe.Summary, got.stdout)
		}
	}
	got.expect(t, status, "failover not tested")
	if !got.CrossHost || !strings.HasPrefix(got.Hosts[0].Kernel, c.kernel+".") || (got.Hosts[0].Lease > 0) != strings.HasPrefix(c.mount, "nfs4") {
		t.Errorf("cross_host is %t, and host a is %+v", got.CrossHost, got.Hosts[0])
	}
	if saved, _ := os.ReadFile(got.file); strings.Contains(string(saved), "=lab") && strings.HasPrefix(c.mount, "smb") {
		t.Error("the run file has the share's password")
	}
	expectNothingLeft(t, c.mount)
	return got
}

func TestExpectedMatrix(t *testing.T) {
	// As the only parallel test it runs last, and alone. A cluster's heartbeats would slow the other tests.
	t.Parallel()
	if full {
		spoilLab(t) // the long tests crash hosts in mid-run, which leaves files behind
	}
	files := map[string]string{}
	kept := t.TempDir()
	for _, c := range expectedColumns(t) {
		// The short run has one mount of each protocol, and one on which no lock works.
		if !slices.Contains(kernels(), c.kernel) || !full && !slices.Contains([]string{"nfs3", "nfs42", "smb3", "ocfs2-o2cb", "nfs3-nolock"}, c.mount) {
			continue
		}
		name := c.mount + "@" + c.kernel
		t.Run(name, func(t *testing.T) {
			got := expectColumn(t, c)
			if c.mount == "nfs3" && full {
				// The caches last 3 s or more, so a yes means that another probe refreshed them.
				got.expectStatus(t, results.Fail, "fs.prompt-mtime", "fs.prompt-create", "fs.prompt-replace")
				// ActiveMQ's "stale file handle" in tmp_storage.
				got.expectStatus(t, results.Fail, "fs.unlinked-file-usable")
				if summary := got.Probe("fs.unlinked-file-usable").Summary; !strings.Contains(summary, "ESTALE") {
					t.Errorf("fs.unlinked-file-usable says %q", summary)
				}
			}
			files[name] = fmt.Sprintf("%s/%s.json", kept, name)
			must(t, "cp", got.file, files[name])
		})
	}
	if before, after := files["smb3@"+oldKernel], files["smb3@"+newKernel]; before != "" && after != "" {
		start(t, binary, "compare", before, after).finish().expect(t, 1, "coherent-unsynced")
	}
}

func TestTheOddHostIsNamed(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs3")
	on(t, "server", "storage mount nfs3-nolock")
	defer on(t, "server", "umount /mnt/nfs3-nolock")
	got := run(t, "--only", "*.exclusive,fs.exclusive-create,fcntl.contention", "a:/mnt/nfs3", "b:/mnt/nfs3", "server:/mnt/nfs3-nolock")
	got.expect(t, 1, "server", "nolock")
	got.expectStatus(t, results.Skipped, "fcntl.contention")
	got.expectStatus(t, results.Pass, "fs.exclusive-create")
	for _, api := range []string{"flock", "fcntl", "lockf", "ofd"} {
		if probe := got.Probe(api + ".exclusive"); probe.Status != results.Fail || probe.OddHost != "server" {
			t.Errorf("%s is %s, and names %q", probe.ID, probe.Status, probe.OddHost)
		}
	}
}

func TestThorough(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs40", "nfs42")
	thorough := func(mount string) func(testing.TB) trial {
		return startRun(t, append(bothHosts(mount), "--thorough", "--only", "*.held-past-lease,*.wakes-promptly")...)
	}
	polling, notified := thorough("nfs40"), thorough("nfs42")
	for want, got := range map[results.Status]trial{results.Fail: polling(t), results.Pass: notified(t)} {
		got.expect(t, 0)
		got.expectStatus(t, results.Pass, "flock.held-past-lease", "fcntl.held-past-lease")
		got.expectStatus(t, want, "flock.wakes-promptly", "fcntl.wakes-promptly")
	}
}
