package matrix

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"locktrial/probes"
	"locktrial/results"
)

func TestOneDefectIsOneFinding(t *testing.T) {
	want := []Finding{{
		Probes: posixExclusive, Level: results.Core,
		Summary: "fcntl, lockf and ofd locks stay on the host that took them: both hosts held the same lock",
		Cause:   "OCFS2's o2cb stack shares flock locks but not fcntl locks, which Java uses",
		Fix:     "use the pcmk cluster stack, or a locker that is not an fcntl lock",
		Again:   "locktrial run --only fcntl.exclusive a:/mnt/x b:/mnt/x",
	}}
	if diff := cmp.Diff(want, Diagnose(flawless(mounted("ocfs2"), answering("ok", posixExclusive...), failing("fs.symlink")))); diff != "" {
		t.Error(diff)
	}
}

// staleAfter fails fs.close-to-open on the read that follows an open.
func staleAfter(open results.Step) change {
	return func(run *results.Run) {
		failing("fs.close-to-open")(run)
		open.Call = "open"
		run.Probe("fs.close-to-open").Steps = []results.Step{open, {Call: "pread", Result: `"v000"`, Expected: `"v001"`}}
	}
}

// noSuchFileFrom fails lockf.contention on a call that gives ENOENT.
func noSuchFileFrom(call string) change {
	return func(run *results.Run) {
		failing("lockf.contention")(run)
		run.Probe("lockf.contention").Steps = []results.Step{{Call: call, Result: "ENOENT", Expected: "ok"}}
	}
}

func TestCauses(t *testing.T) {
	every := append([]string{"flock.exclusive"}, posixExclusive...)
	const unknown = "no known cause"
	for want, changes := range map[string][]change{
		"nolock mount option on a and b": {mounted("nfs", "vers=3", "nolock", "local_lock=all"), answering("ok", every...)},
		"nolock mount option on b ":      {mounted("nfs"), func(run *results.Run) { run.Hosts[1].Options = []string{"nolock"} }, failing(every...)},
		"local_lock=flock":               {mounted("nfs", "local_lock=flock"), answering("ok", "flock.exclusive")},
		"local_lock=posix":               {mounted("nfs", "local_lock=posix"), answering("ok", posixExclusive...)},
		"nobrl mount option":             {mounted("cifs", "nobrl"), answering("ok", every...)},
		"localflocks or":                 {mounted("ocfs2", "localflocks"), answering("ok", every...)},
		"before Linux 5.5":               {mounted("cifs"), func(run *results.Run) { run.Hosts[0].Kernel = "4.18.0-553.el8" }, failing("flock.exclusive")},
		"answered out of turn":           {mounted("gfs2"), noSuchFileFrom("lockf")},
		"need rpc.statd":                 {mounted("nfs"), answering("ENOLCK", append(every, "flock.exclusive-same-host")...)},
		"Windows' range locks":           {mounted("cifs"), failing("fcntl.split", "ofd.upgrade", "lockf.query", "fcntl.model")},
		"attribute caching":              {failing("fs.close-to-open")},
		"init_on_alloc=1":                {mounted("nfs", "vers=3"), staleAfter(results.Step{Traced: true})},
		"nocto mount option":             {mounted("nfs", "vers=3", "nocto"), staleAfter(results.Step{Traced: true})},
		"probably attribute":             {mounted("nfs", "vers=3"), staleAfter(results.Step{Traced: true, RPCs: []results.RPC{{Procedure: "GETATTR"}}})},
		"probably attribute caching":     {mounted("nfs", "vers=3"), staleAfter(results.Step{})},
		"different uids":                 {func(run *results.Run) { run.Hosts[1].UID = 5 }, failing("fs.shared-ownership")},
		"NFSv3 has no lease":             {mounted("nfs"), failing("flock.takeover-after-partition", "fcntl.takeover-after-host-crash")},
		"an async export":                {failing("fs.durable-across-server-crash")},
		"no mount option closes this":    {twoWriters},
		"--only fcntl.model --seed 7 a:": {failing("fcntl.model", "ofd.model")},
		"--fault server-crash":           {failing("fs.stable-across-server-crash")},
		"held-past-lease --thorough":     {func(run *results.Run) { run.Settings.Thorough = true }, failing("flock.held-past-lease")},
		"sync.fsync failed: on b: EIO":   {onB("sync.fsync", func(b *results.Benchmark) { b.Status, b.Summary = results.Fail, "EIO" })},
		"Every failure involved b, which alone has Linux 5.4": {failing("ofd.blocks"), func(run *results.Run) {
			run.Probe("ofd.blocks").OddHost, run.Hosts[1].Kernel = "b", "5.4"
		}},
		// An option or a name is blamed only for the failure that it causes.
		unknown:                     {mounted("ocfs2", "cluster_stack=pcmk"), answering("ok", posixExclusive...)},
		unknown + " fits":           {mounted("nfs", "local_lock=flock"), answering("ok", posixExclusive...)},
		unknown + " fits this":      {mounted("cifs", "nobrl"), answering("EIO", every...)},
		unknown + " fits this m":    {mounted("gfs2"), noSuchFileFrom("open")},
		unknown + " fits this moun": {mounted("cifs"), answering("ok", "flock.exclusive")},
	} {
		findings := Diagnose(flawless(changes...))
		if len(findings) != 1 || findings[0].Fix == "" {
			t.Errorf("%s: got %v", want, findings)
		}
		mustContain(t, fmt.Sprint(findings), want)
	}
}

func TestCoreFindingsComeFirst(t *testing.T) {
	findings := Diagnose(flawless(failing("fcntl.split", "fs.exclusive-create")))
	if len(findings) != 2 || findings[0].Probes[0] != "fs.exclusive-create" || findings[1].Level != results.Standard {
		t.Errorf("got %v", findings)
	}
}

func TestCausesNameRealProbes(t *testing.T) {
	for _, c := range slices.Concat(exclusionCauses(), semanticCauses(), faultCauses()) {
		for _, pattern := range c.ids {
			if !slices.ContainsFunc(probes.All(), func(entry probes.Entry) bool { matched, _ := path.Match(pattern, entry.ID); return matched }) {
				t.Errorf("%s matches no id", pattern)
			}
		}
	}
}

func TestWarnings(t *testing.T) {
	if got := Warnings(flawless(mounted("cifs", "soft"))); got != nil {
		t.Errorf("soft is the default on SMB, but got %v", got)
	}
	b := func(edit func(*results.Host)) change { return func(run *results.Run) { edit(&run.Hosts[1]) } }
	for want, change := range map[string]change{
		"soft on a and b":                    mounted("nfs4", "soft"),
		"nostrictsync":                       mounted("smb3", "nostrictsync"),
		"local filesystem on b":              b(func(h *results.Host) { h.FSType = "xfs" }),
		"recover_lost_locks is set on b":     b(func(h *results.Host) { h.RecoverLostLocks = true }),
		"a and b give the server the same":   b(func(h *results.Host) { h.NFSClientName = "a" }),
		"different uids (0 and 7)":           b(func(h *results.Host) { h.UID = 7 }),
		"clock of b is 30s behind that of a": b(func(h *results.Host) { h.ClockSkew = -30 * time.Second }),
	} {
		if got := Warnings(flawless(change)); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("want only %q, got %q", want, got)
		}
	}
	if got := Warnings(flawless(b(func(h *results.Host) { h.NFSClientName, h.BootID = "a", "a" }))); got != nil {
		t.Errorf("one kernel is one client, but got %v", got)
	}
	mustContain(t, fmt.Sprint(Unseen(flawless())), "export is sync")
	mustContain(t, fmt.Sprint(Unseen(flawless(mounted("gfs2")))), "fencing")
}
