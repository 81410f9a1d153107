package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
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

func goingWrong(id, call, result, summary string) change {
	return func(run *results.Run) {
		run.Probe(id).Status, run.Probe(id).Summary = results.Fail, summary
		run.Probe(id).Steps = []results.Step{{Host: "b", Call: call, Result: result, Expected: "something else", Duration: time.Minute}}
	}
}

func hanging(id, call string) change {
	return goingWrong(id, call, "waiting", call+" on b did not return within 90s")
}

func sameClientName(run *results.Run) { run.Hosts[1].NFSClientName = run.Hosts[0].NFSClientName }

func asApp(run *results.Run) { run.Hosts[0].UID, run.Hosts[1].UID = 1500, 1500 }

func TestNoCauseOrFixIsForAnotherMount(t *testing.T) {
	const nfs3, nfs4 = `statd|lockd|sm-notify|NFSv3`, `idmapd|id domain|client name`
	const nfs, smb, cluster = nfs3 + "|" + nfs4 + `|lookupcache|squash|/var/lib/nfs`, `SMB|Samba|nobrl|\bcache=|uid=`, `GFS2|OCFS2|o2cb|dlm`
	// No mount below has any of these.
	const absent = `nolock|local_lock|localflocks|nocto|cache=loose|without nobrl|soft|nostrictsync|recover_lost_locks|client name|vendor`
	steps := [][2]string{{"fcntl", "ok"}, {"fcntl", "EAGAIN"}, {"flock", "ENOLCK"}, {"flock", "waiting"}, {"pread", `"v000"`}, {"pwrite", "EIO"}, {"utimensat", "EPERM"}, {"open", "ESTALE"}}
	for foreign, mount := range map[string]change{
		nfs4 + "|" + smb + "|FUSE|" + cluster:                 mounted("nfs", "vers=3"),
		nfs3 + "|" + smb + "|FUSE|" + cluster + "|actimeo=0":  mounted("nfs4", "noac"),
		nfs + "|FUSE|" + cluster + "|actimeo=0|cache=none":    mounted("cifs", "cache=none", "actimeo=0"),
		nfs + "|" + smb + "|FUSE|OCFS2":                       mounted("gfs2"),
		nfs + "|" + smb + "|" + cluster:                       mounted("fuse.any"),
		nfs + "|" + smb + "|" + cluster + "|FUSE|mount again": mounted("ceph"),
	} {
		wrong, run := regexp.MustCompile(foreign+"|"+absent), flawless(mount, asApp)
		run.Benchmarks = nil
		for _, entry := range probes.All() {
			for _, step := range steps {
				run.Probes = []results.Probe{{ID: entry.ID, Level: entry.Level}}
				goingWrong(entry.ID, step[0], step[1], "did not return")(run)
				for _, found := range Diagnose(run) {
					if word := wrong.FindString(found.Cause + " " + found.Fix); word != "" {
						t.Fatalf("%s on %s, after %s, speaks of %q: %+v", entry.ID, run.Hosts[0].FSType, step, word, found)
					}
				}
			}
		}
	}
}

func TestAnOptionIsNotBlamedAgainstTheEvidence(t *testing.T) {
	nolock := mounted("nfs", "vers=3", "nolock")
	for name, changes := range map[string][]change{
		"a call that hangs":      {nolock, hanging("flock.exclusive", "open")},
		"a free lock is refused": {nolock, goingWrong("flock.exclusive", "flock", "EAGAIN", "")},
		"the server granted it": {mounted("cifs", "nobrl"), answering("ok", "flock.exclusive"), func(run *results.Run) {
			run.Probe("flock.exclusive").Steps[1].RPCs = []results.RPC{{Procedure: "LOCK"}}
		}},
		"its host took no part": {mounted("nfs", "vers=3"), answering("ok", "flock.exclusive"), func(run *results.Run) {
			run.Hosts = append(run.Hosts, results.Host{Name: "c", FSType: "nfs", Options: []string{"nolock"}})
			run.Probe("flock.exclusive").Pairs = []results.Pair{{Holder: "a", Contender: "b", Status: results.Fail}}
		}},
	} {
		if found := Diagnose(flawless(changes...)); len(found) != 1 || !strings.HasPrefix(found[0].Cause, "no known cause") || !strings.HasPrefix(found[0].Fix, "collect") {
			t.Errorf("%s: got %+v", name, found)
		}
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
		"oplocks but no leases": {mounted("cifs"), answering("ok", "flock.exclusive"), func(run *results.Run) {
			run.Probe("flock.exclusive").Steps[0].Traced = true
		}},
		"the localflocks mount":           {mounted("ocfs2", "localflocks"), answering("ok", every...)},
		"before Linux 5.5":                {mounted("cifs"), func(run *results.Run) { run.Hosts[0].Kernel = "4.18.0-553.el8" }, failing("flock.exclusive")},
		"taking a lock refreshes neither": {mounted("fuse.glusterfs", "features.ctime=on"), staleAfter(results.Step{})},
		"comes from the writer's clock": {mounted("fuse.glusterfs", "features.ctime=on", "attribute-timeout=0", "auto-invalidation=yes",
			"performance.write-behind=off", "performance.quick-read=off", "performance.stat-prefetch=off"), staleAfter(results.Step{})},
		"answered out of turn":           {mounted("gfs2"), noSuchFileFrom("lockf")},
		"need rpc.statd":                 {mounted("nfs"), answering("ENOLCK", append(every, "flock.exclusive-same-host")...)},
		"Windows' range locks":           {mounted("cifs"), failing("fcntl.split", "ofd.upgrade", "lockf.query", "fcntl.model")},
		"attribute caching":              {failing("fs.close-to-open")},
		"init_on_alloc=1":                {mounted("nfs", "vers=3"), staleAfter(results.Step{Traced: true})},
		"nocto mount option":             {mounted("nfs", "vers=3", "nocto"), staleAfter(results.Step{Traced: true})},
		"probably attribute":             {mounted("nfs", "vers=3"), staleAfter(results.Step{Traced: true, RPCs: []results.RPC{{Procedure: "GETATTR"}}})},
		"probably attribute caching":     {mounted("nfs", "vers=3"), staleAfter(results.Step{})},
		"different uids":                 {func(run *results.Run) { run.Hosts[1].UID = 5 }, goingWrong("fs.shared-ownership", "utimensat", "EPERM", "")},
		"NFSv3 has no lease":             {mounted("nfs"), failing("flock.takeover-after-partition", "fcntl.takeover-after-host-crash")},
		"an async export":                {failing("fs.durable-across-server-crash")},
		"can never take over":            {mounted("cifs"), goingWrong("fcntl.kept-across-server-crash", "fcntl", "EBADF", "")},
		"sync its direct writes":         {mounted("cifs"), failing("fs.direct-durable-across-server-crash")},
		"no mount option closes this":    {withTwoWriters},
		"--only fcntl.model --seed 7 a:": {failing("fcntl.model", "ofd.model")},
		"--fault server-crash":           {failing("fs.stable-across-server-crash")},
		"held-past-lease --thorough":     {func(run *results.Run) { run.Settings.Thorough = true }, failing("flock.held-past-lease")},
		"sync.fsync failed: on b: EIO":   {onB("sync.fsync", func(b *results.Benchmark) { b.Status, b.Summary = results.Fail, "EIO" })},
		"Every failure involved b, which alone has Linux 5.4": {failing("ofd.blocks"), func(run *results.Run) {
			run.Probe("ofd.blocks").OddHost, run.Hosts[1].Kernel = "b", "5.4"
		}},
		"the lock service does not answer":     {mounted("nfs", "vers=3"), hanging("flock.exclusive", "flock"), hanging("fcntl.exclusive-same-host", "fcntl"), hanging("fs.stable-times", "fcntl")},
		"same NFSv4 client name":               {sameClientName, answering("ok", every...), goingWrong("fs.close-to-open", "close", "EIO", "")},
		"two hosts can write one image":        {mounted("nfs", "vers=3"), goingWrong("ofd.query-shared", "fcntl", "F_UNLCK", "a query did not report another host's read lock")},
		"mount with the uid= and gid=":         {mounted("cifs", "uid=0"), asApp, goingWrong("fs.chmod", "fchmod", "EPERM", ""), goingWrong("fs.shared-ownership", "utimensat", "EPERM", "")},
		"an all_squash export":                 {asApp, goingWrong("fs.private-directory", "statx", "inode 1", "a directory that uid 1500 made belongs to uid 65534")},
		"within one tick":                      {mounted("nfs", "vers=3"), goingWrong("fs.close-to-open-rapid", "pread", `"v000"`, "")},
		"then repeat the run locktrial run a:": {failing("fs.responsive")},
		"The hosts differ, which may matter: Linux 6.1.0 on a; Linux 5.4 and noac on b": {failing("ofd.split"), func(run *results.Run) {
			run.Hosts[1].Kernel, run.Hosts[1].Options = "5.4", []string{"noac", "clientaddr=192.0.2.12"}
		}},
		// An option or a name is blamed only for the failure that it causes.
		unknown:                     {mounted("ocfs2", "cluster_stack=pcmk"), answering("ok", posixExclusive...)},
		unknown + " fits":           {mounted("nfs", "local_lock=flock"), answering("ok", posixExclusive...)},
		unknown + " fits this":      {mounted("cifs", "nobrl"), answering("EIO", every...)},
		unknown + " fits this e":    {mounted("gfs2"), noSuchFileFrom("open")},
		unknown + " fits this evid": {mounted("cifs", "vers=2.1"), answering("ok", "flock.exclusive")},
		"smb2 leases = no":          {mounted("cifs", "vers=3.1.1"), answering("ok", "flock.exclusive")}, // it needs no trace
	} {
		findings := Diagnose(flawless(changes...))
		if len(findings) != 1 || findings[0].Fix == "" {
			t.Errorf("%s: got %v", want, findings)
		}
		mustContain(t, fmt.Sprint(findings), want)
	}
}

var readReferenceRuns = sync.OnceValues(func() (runs []*results.Run, err error) {
	files, _ := filepath.Glob("../results/reference/*.json") // the pattern is sound
	for _, file := range files {
		data, _ := os.ReadFile(file) // what cannot be read does not decode
		run, err := results.Decode(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		runs = append(runs, run)
	}
	return runs, nil
})

func referenceRuns(t *testing.T) []*results.Run {
	t.Helper()
	runs, err := readReferenceRuns()
	if len(runs) == 0 {
		t.Fatal("there are no reference runs:", err)
	}
	return runs
}

func TestEveryFailureOfTheReferenceRunsHasACause(t *testing.T) {
	for _, run := range referenceRuns(t) {
		for _, found := range Diagnose(run) {
			if strings.HasPrefix(found.Cause, unknownCause) {
				t.Errorf("%s: %s", run.Label, found.Summary)
			}
		}
	}
}

func TestCoreFindingsComeFirst(t *testing.T) {
	findings := Diagnose(flawless(failing("fcntl.split", "fs.exclusive-create")))
	if len(findings) != 2 || findings[0].Probes[0] != "fs.exclusive-create" || findings[1].Level != results.Standard {
		t.Errorf("got %v", findings)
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
		"different uids (1000 and 7)":        b(func(h *results.Host) { h.UID = 7 }),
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

func TestAStallIsNeverAPlainPass(t *testing.T) {
	run := flawless(asApp, goingWrong(probes.Responsive, "fsync", "ok", "the mount on b stalled"))
	for question, want := range map[string]string{"": "CONDITIONAL", "flock-cron:locking": GoOnConditions} {
		if got := ask(t, run, question); got.Headline != want || !strings.Contains(fmt.Sprint(got.Why), "the mount on b stalled") {
			t.Errorf("for %q: got %+v", question, got.Result)
		}
		if got := ask(t, run, question+" strict"); got.Status != results.Fail {
			t.Errorf("for %q with --strict: got %+v", question, got.Result)
		}
	}
}

func TestARunFromBeforeAProbeCannotPassTheRuleThatNeedsIt(t *testing.T) {
	for application, id := range map[string]string{"sqlite": "fcntl.coherent-create", "postgresql": "fs.private-directory", "qemu": "ofd.query-shared"} {
		for want, change := range map[results.Status]change{results.Pass: asApp, results.Inconclusive: without(id), results.Fail: failing(id)} {
			if got := ask(t, flawless(asApp, change), application+":locking"); got.Status != want {
				t.Errorf("%s: want %s, got %+v", application, want, got)
			}
		}
	}
}
