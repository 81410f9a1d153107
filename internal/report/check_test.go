package report_test

import (
	"strings"
	"testing"
	"time"

	"locktrial/internal/report"
	"locktrial/matrix"
	"locktrial/results"
)

func TestACheckOfOneHostKeepsWhatWasReadApartFromWhatWasMeasured(t *testing.T) {
	run := &results.Run{
		Complete: true, Settings: results.Settings{Only: matrix.CheckedProbes(nil)},
		Hosts: []results.Host{{Name: "a", FSType: "cifs", Source: "//filer/share", MountPoint: "/mnt", Options: []string{"nobrl", "guest"}}},
		Check: &results.Checked{Hosts: []results.HostCheck{{Host: "a", Status: results.Inconclusive, Locks: []results.LockCalls{
			{API: "flock", Calls: 5, Sent: new(int64(10))}, {API: "fcntl", Calls: 5, Sent: new(int64(1))},
			{API: "lockf", Calls: 5}, {API: "ofd", Calls: 5, Error: "lock: ENOLCK"},
		}}}},
	}
	var out strings.Builder
	answer := matrix.Ask(run, results.Question{Limits: results.Limits{Takeover: time.Minute}})
	if err := report.Write(&out, report.Text, report.Options{}, answer); err != nil {
		t.Fatal(err)
	}
	rest := strings.Join(strings.Fields(out.String()), " ")
	for _, part := range []string{
		"FAIL, ONE HOST ONLY", "Measured", "flock the kernel counted a request", "fcntl the kernel counted 1 request", "no counter", "ENOLCK",
		"Read, from", "locktrial explain smb", "--max-takeover 1m", "the nobrl mount option on a",
		"What to change", "mount -t cifs -o guest //filer/share /mnt", "OTHER-HOST",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is not in its place:\n%s", part, &out)
		}
	}
}
