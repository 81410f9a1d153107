//go:build lab

package lab_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"locktrial/results"
)

func TestTraceInARun(t *testing.T) {
	for _, kernel := range kernels() {
		t.Run(kernel, func(t *testing.T) {
			useLab(t, kernel, "nfs42", "nfs3", "nfs3-nolock", "nfs3-local-posix", "smb3")
			install(t, "a")
			t.Run("steps", stepsShowTheirLockRPCs)
			if full {
				t.Run("smb", smbShowsLockAndFlush)
				t.Run("counts", tracedCountsAreTrue)
				t.Run("privilege", tracingNeedsPrivilege)
			}
		})
	}
}

func lockRPCs(steps []results.Step) (sent []string) {
	for _, step := range steps {
		for _, rpc := range step.RPCs {
			if rpc.Procedure == "LOCK" {
				sent = append(sent, strings.TrimSpace(rpc.Program+" LOCK "+rpc.Status))
			}
		}
	}
	slices.Sort(sent)
	return slices.Compact(sent)
}

func stepsShowTheirLockRPCs(t *testing.T) {
	// An unrelated process sends NLM locks to the same server all along.
	pid := on(t, "a", `python3 -c 'import fcntl, os, time
file = open("/mnt/nfs3-local-posix/trace-unrelated", "w")
for _ in range(6000): fcntl.flock(file, fcntl.LOCK_EX); fcntl.flock(file, fcntl.LOCK_UN); time.sleep(0.02)' >/dev/null 2>&1 &
		until test -e /mnt/nfs3-local-posix/trace-unrelated; do kill -0 $! || exit; sleep 0.2; done; printf $!`)
	defer on(t, "a", "kill "+pid+" && rm /mnt/nfs3-local-posix/trace-unrelated")
	for mount, want := range map[string][]string{
		"nfs42":       {"nfs LOCK", "nfs LOCK NFS4ERR_DENIED"},
		"nfs3":        {"lockd LOCK"},
		"nfs3-nolock": nil,
	} {
		got := run(t, append(bothHosts(mount), "--only", "fcntl.exclusive", "--bench", "off", "--trace", "on")...)
		steps := got.Probe("fcntl.exclusive").Steps
		if diff := cmp.Diff(want, lockRPCs(steps)); diff != "" {
			t.Errorf("%s:\n%s%s", mount, diff, got)
		}
		if !slices.ContainsFunc(steps, func(step results.Step) bool { return step.Call == "fcntl" }) ||
			slices.ContainsFunc(steps, func(step results.Step) bool { return step.Call == "fcntl" && !step.Traced }) {
			t.Errorf("%s: want every lock call traced, got %+v", mount, steps)
		}
		if want != nil {
			got.expect(t, 0)
			continue
		}
		got.expect(t, 1, "sent no RPC")
		for _, trace := range got.Traces {
			if rpcCounts(trace.RPCs)["lockd LOCK"] != 0 {
				t.Errorf("%s counted another process's locks", trace.Host)
			}
		}
	}
}

// strace watches a's agent and its workers, for a second opinion.
func tracedCountsAreTrue(t *testing.T) {
	const wrapper, log = "/tmp/straced-locktrial", "/tmp/locktrial.strace"
	install(t, "b")
	on(t, "a", `printf '#!/bin/sh\nexec strace -f -qq -y --seccomp-bpf -A -o `+log+` -e trace=bpf,flock,fcntl,fsync,fdatasync locktrial "$@"' >`+wrapper+
		"; chmod +x "+wrapper+"; rm -f "+log)
	on(t, "b", "ln -sf /usr/local/bin/locktrial "+wrapper)
	// When a delegation is recalled a kernel thread sends its locks, and a run traces only its workers.
	on(t, "server", "echo 0 >/proc/sys/fs/leases-enable")
	defer on(t, "server", "echo 1 >/proc/sys/fs/leases-enable")
	before := on(t, "a", "cat /proc/self/mountstats")
	got := run(t, append(bothHosts("nfs42"), "--agent-path", wrapper, "--trace", "on", "--bench-time", "200ms",
		"--only", "flock.exclusive,fcntl.query,sync.fsync,sync.fdatasync,fcntl.lock-unlock")...)
	got.expect(t, 0)
	trace := got.Traces[0]
	expectMountstats(t, "nfs42", before, on(t, "a", "cat /proc/self/mountstats"), trace.RPCs, "LOCK", "LOCKU", "LOCKT")

	_, afterAttaching, _ := strings.Cut(on(t, "a", "cat "+log), "BPF_RAW_TRACEPOINT_OPEN")
	onTheMount := regexp.MustCompile(`.*</mnt/nfs42.*`).FindAllString(afterAttaching, -1)
	// The canary belongs to a worker that is not traced.
	onTheMount = slices.DeleteFunc(onTheMount, func(line string) bool { return strings.Contains(line, ".canary>") })
	want := stracedCounts(strings.Join(onTheMount, "\n"))
	if diff := cmp.Diff(want, syscallCounts(trace)); diff != "" || len(want) != 4 || trace.LostEvents != 0 {
		t.Errorf("strace counted %v, and %d events were lost\n%s", want, trace.LostEvents, diff)
	}
	for _, benchmark := range got.Benchmarks {
		sent := rpcCounts(benchmark.RPCs)
		own, foreign := sent["nfs WRITE"], sent["nfs LOCK"]
		if benchmark.ID == "fcntl.lock-unlock" {
			own, foreign = foreign, 0
		}
		if own < benchmark.Latency.Samples || own == 0 || foreign != 0 {
			t.Errorf("%s on %s: %d samples sent %v", benchmark.ID, benchmark.Host, benchmark.Latency.Samples, sent)
		}
	}
}

func smbShowsLockAndFlush(t *testing.T) {
	got := run(t, append(bothHosts("smb3"), "--only", "fcntl.exclusive,sync.fsync", "--bench-time", "200ms")...)
	got.expect(t, 0)
	if sent := lockRPCs(got.Probe("fcntl.exclusive").Steps); !slices.Contains(sent, "smb LOCK") || len(sent) < 2 {
		t.Errorf("want a granted and a refused LOCK, got %q", sent)
	}
	if len(got.Benchmarks) == 0 {
		t.Error("no benchmark ran")
	}
	for _, benchmark := range got.Benchmarks {
		if flushes := rpcCounts(benchmark.RPCs)["smb FLUSH"]; flushes < benchmark.Latency.Samples || flushes == 0 {
			t.Errorf("%d fsyncs sent %d FLUSHes", benchmark.Latency.Samples, flushes)
		}
	}
}

func tracingNeedsPrivilege(t *testing.T) {
	as := func(user string, flags ...string) []string {
		return append(flags, "--only", "fcntl.exclusive", "--bench", "off", user+"@a:/mnt/nfs42", user+"@b:/mnt/nfs42")
	}
	startLocktrial(t, "run", as("app", "--trace", "on", "--out", t.TempDir()+"/run.json")...).finish().expect(t, 3, "eBPF needs root", "takes --sudo")
	for _, c := range []struct {
		args   []string
		source results.TraceSource
		reason string
	}{
		{as("app"), results.SourceMountstats, "eBPF needs root (locktrial run takes --sudo, or a login as root)"},
		{as("admin", "--sudo", "--trace", "on"), results.SourceEBPF, ""},
	} {
		got := run(t, c.args...)
		got.expect(t, 0)
		if len(got.Traces) != 2 {
			t.Errorf("%q: %d traces", c.args, len(got.Traces))
		}
		for _, trace := range got.Traces {
			if trace.Source != c.source || trace.Reason != c.reason || rpcCounts(trace.RPCs)["nfs LOCK"] == 0 {
				t.Errorf("%q: source %s, reason %q, %v", c.args, trace.Source, trace.Reason, rpcCounts(trace.RPCs))
			}
		}
	}
}
