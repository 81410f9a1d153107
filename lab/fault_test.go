//go:build lab

package lab_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"locktrial/lab/harness"
	"locktrial/results"
)

// rehearse runs one fault's probes alone.
func rehearse(t *testing.T, mount string, fault results.FaultKind, args ...string) trial {
	t.Helper()
	got := run(t, faultArgs(mount, fault, args...)...)
	t.Logf("%s", got.outcome)
	return got
}

func faultArgs(mount string, fault results.FaultKind, args ...string) []string {
	return slices.Concat(bothHosts(mount), []string{"--fault", string(fault), "--only", "*-" + string(fault)}, args)
}

func bothAPIs(behaviour string) []string { return []string{"flock." + behaviour, "fcntl." + behaviour} }

const lease = 10 * time.Second

func expectTakeoverInAboutALease(t *testing.T, got trial, behaviour string) {
	t.Helper()
	got.expectStatus(t, results.Pass, bothAPIs(behaviour)...)
	for _, id := range bothAPIs(behaviour) {
		if took := time.Duration(got.Probe(id).Measures[results.Takeover]); took < lease/3 || took > 2*lease {
			t.Errorf("%s took %s, with a lease of %s", id, took, lease)
		}
	}
}

func TestPartitionOnNFSv4(t *testing.T) {
	useLab(t, oldKernel, "nfs42")
	// The server is the jump host, so the control channel shares the path that is cut.
	got := rehearse(t, "nfs42", results.Partition, "--yes", "--via", "a="+sshCommand+" -J server a")
	got.expect(t, 1, "TWO WRITERS", "/mnt/nfs42")
	expectTakeoverInAboutALease(t, got, "takeover-after-partition")
	got.expectStatus(t, results.Pass, slices.Concat(bothAPIs("fenced-after-partition"), bothAPIs("kept-across-brief-partition"), []string{"fs.loss-noticed"})...)
	got.expectStatus(t, results.Fail, "fs.fenced-after-partition")
	var order []results.EventKind
	for _, event := range got.Faults[0].Timeline {
		order = append(order, event.Kind)
	}
	at := func(kind results.EventKind) int { return slices.Index(order, kind) }
	if !slices.IsSorted([]int{0, at(results.EventLastWrite), at(results.EventTakeover), at(results.EventHeal), at(results.EventLateWrite)}) ||
		at(results.EventNoticed) < at(results.EventHeal) || got.Faults[0].Overlap.Writes == 0 {
		t.Errorf("the timeline is %v, with the overlap %+v", order, got.Faults[0].Overlap)
	}
	expectNothingLeft(t, "nfs42")
}

// The old holder takes a lost lock again if it is free at the heal, and so overwrites the standby's data.
func TestPartitionWithRecoverLostLocks(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs41")
	const parameter = "/sys/module/nfs/parameters/recover_lost_locks"
	on(t, "a", "echo Y >"+parameter)
	defer on(t, "a", "echo N >"+parameter)
	got := rehearse(t, "nfs41", results.Partition, "--yes")
	got.expect(t, 1, "left before the heal")
	got.expectStatus(t, results.Fail, bothAPIs("fenced-after-partition")...)
}

func TestPartitionOfATrunkedMount(t *testing.T) {
	harness.OnlyInFull(t)
	spoilLab(t) // the first mount of a server decides max_connect
	defer spoilLab(t)
	useLab(t, oldKernel, "smb3")
	on(t, "server", "ip address add 192.0.2.20/24 dev eth0")
	for _, guest := range []string{"a", "b"} {
		on(t, guest, "storage start nfs41 && mkdir -p /mnt/trunked /mnt/second && mount -t nfs -o vers=4.1,max_connect=2 192.0.2.10:/srv/nfs /mnt/trunked && "+
			"mount -t nfs -o vers=4.1,max_connect=2 192.0.2.20:/srv/nfs /mnt/second && umount /mnt/second")
	}
	got := rehearse(t, "trunked", results.Partition, "--yes")
	got.expect(t, 1, "192.0.2.10 and 192.0.2.20", "TWO WRITERS")
	expectTakeoverInAboutALease(t, got, "takeover-after-partition")

	got = rehearse(t, "trunked", results.Partition, "--fault-timeout", "25s",
		"--hook", `cut=./lab.sh on -n a "`+hangTheServer+`"`, "--hook", "heal=./lab.sh on -n a "+mendTheServer)
	got.expect(t, 3)
	got.expectStatus(t, results.Inconclusive, bothAPIs("takeover-after-partition")...)
}

func TestAServerThatOnlyStallsHasNotCrashed(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	got := rehearse(t, "nfs42", results.ServerCrash, "--hook", "restore-server=./lab.sh on -n server "+mendTheServer, "--hook",
		`crash-server=./lab.sh on -n server "nft 'add table ip hang; add chain ip hang in { type filter hook input priority 0; }; add rule ip hang in tcp dport 2049 drop'"`)
	got.expect(t, 3, "stayed open")
	got.expectStatus(t, results.Inconclusive, append(bothAPIs("kept-across-server-crash"), "fs.durable-across-server-crash")...)
}

func TestPartitionWithoutALease(t *testing.T) {
	harness.OnlyInFull(t)
	for _, mount := range []string{"nfs3", "smb3"} {
		t.Run(mount, func(t *testing.T) {
			useLab(t, oldKernel, mount)
			got := rehearse(t, mount, results.Partition, "--yes", "--fault-timeout", "22s")
			got.expect(t, 1, "not released within 22s")
			got.expectStatus(t, results.Fail, bothAPIs("takeover-after-partition")...)
			got.expectStatus(t, results.Pass, bothAPIs("kept-across-brief-partition")...)
			got.expectStatus(t, results.Skipped, append(bothAPIs("fenced-after-partition"), "fs.fenced-after-partition")...)
			expectNothingLeft(t, mount)
		})
	}
}

func TestPartitionRefusals(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42", "nfs3")
	partition := func(args ...string) outcome { return refused(t, append(args, "--fault", "partition")...) }
	partition(bothHosts("nfs42")...).expect(t, 2, "/mnt/nfs42", "/mnt/nfs3", "--yes")
	partition("--dry-run", "a:/mnt/nfs42", "b:/mnt/nfs42").expect(t, 0, "192.0.2.10 timeout 20s", "ip daddr @server0 drop", "MiB", "at most")
	partition("--yes", "app@a:/mnt/nfs42", "b:/mnt/nfs42").expect(t, 3, "need root", "--sudo")
	partition("--yes", "a:/tmp", "b:/tmp").expect(t, 3, "no server address", "--hook")

	on(t, "server", "storage mount nfs3-nolock")
	partition("--yes", "server:/mnt/nfs3-nolock", "b:/mnt/nfs3").expect(t, 3, "this host's own")
	on(t, "server", "umount /mnt/nfs3-nolock")

	holder := strings.TrimSpace(on(t, "a", "flock -F /mnt/nfs3/other sleep 60 </dev/null >/dev/null 2>&1 & echo $!"))
	eventually(t, "a", "grep ' "+holder+" ' /proc/locks")
	partition("--yes", "a:/mnt/nfs42", "b:/mnt/nfs42").expect(t, 3, "process "+holder, "/mnt/nfs3")
	on(t, "a", "kill "+holder)

	install(t, "a")
	must(t, "./lab.sh", "put", "a", filepath.Join(labDir, "key"), "/root/key")
	start(t, "./lab.sh", "on", "-n", "a", "chmod 600 key; locktrial run --ssh 'ssh -i key -o StrictHostKeyChecking=no' "+
		"--fault partition --yes --out /mnt/nfs3/run.json /mnt/nfs42 b:/mnt/nfs42").finish().expect(t, 3, "would be cut off too")
	on(t, "a", "rm /mnt/nfs3/other")
	expectNothingLeft(t, "nfs42")
}

func TestAKilledPartitionHealsItself(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	running := startLocktrial(t, "run", faultArgs("nfs42", results.Partition, "--yes", "--out", "/dev/null")...)
	// The second cut is the long one. Stopping the agent first keeps it from hearing of the coordinator's end.
	eventually(t, "server", "ls /srv/nfs/.locktrial-*/partition*journal8")
	on(t, "a", "until nft list tables | grep -q locktrial; do sleep 0.2; done; kill -STOP $(pgrep -f 'locktrial agent$')")
	if err := syscall.Kill(running.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	on(t, "a", "kill -KILL $(pgrep -f 'locktrial agent$'); ! ping -c 1 -W 1 server")
	eventually(t, "a", "ping -c 1 -W 1 server && touch /mnt/nfs42/healed && rm /mnt/nfs42/healed")

	kept := startLocktrial(t, "clean", bothHosts("nfs42")...).finish()
	kept.expect(t, 0, "kept firewall table", "kept a:/mnt/nfs42/.locktrial-")
	id := regexp.MustCompile(`--id (\w+)`).FindStringSubmatch(kept.stdout)[1]
	startLocktrial(t, "clean", append(bothHosts("nfs42"), "--id", id)...).finish().expect(t, 0, "removed firewall table", "removed a:/mnt/nfs42/.locktrial-"+id)
	expectNothingLeft(t, "nfs42")
}

// crashHooks power a guest off and on. After a boot nothing is mounted or served.
func crashHooks(role, thenRun string) []string {
	return []string{
		"--hook", "crash-" + role + `=./lab.sh crash "$LOCKTRIAL_HOST"`,
		"--hook", "restore-" + role + `=./lab.sh boot "$LOCKTRIAL_HOST" && ./lab.sh ` + thenRun,
	}
}

func TestHostCrash(t *testing.T) {
	harness.OnlyInFull(t)
	t.Run("nfs42", func(t *testing.T) {
		useLab(t, oldKernel, "nfs42")
		got := rehearse(t, "nfs42", results.HostCrash, crashHooks("host", "mount nfs42")...)
		got.expect(t, 0)
		expectTakeoverInAboutALease(t, got, "takeover-after-host-crash")
		got.expectStatus(t, results.Pass, "fs.durable-across-host-crash")
	})
	for _, mount := range []string{"nfs3", "smb3"} {
		t.Run(mount, func(t *testing.T) {
			useLab(t, oldKernel, mount)
			got := rehearse(t, mount, results.HostCrash, append(crashHooks("host", "mount "+mount), "--fault-timeout", "30s")...)
			got.expect(t, 1, "not released within 30s")
			got.expectStatus(t, results.Fail, bothAPIs("takeover-after-host-crash")...)
			got.expectStatus(t, results.Pass, "fs.durable-across-host-crash")
		})
	}
	// Samba frees a dead client's locks when TCP's keep-alive gives up, which by default takes over two hours.
	t.Run("smb3 with a short keep-alive", func(t *testing.T) {
		spoilLab(t)
		useLab(t, oldKernel)
		on(t, "server", "sysctl net.ipv4.tcp_keepalive_time=15 net.ipv4.tcp_keepalive_intvl=2 net.ipv4.tcp_keepalive_probes=3 net.ipv4.tcp_retries2=6")
		useLab(t, oldKernel, "smb3")
		got := rehearse(t, "smb3", results.HostCrash, append(crashHooks("host", "mount smb3"), "--fault-timeout", "90s")...)
		got.expect(t, 0)
		got.expectStatus(t, results.Pass, bothAPIs("takeover-after-host-crash")...)
	})
	t.Run("a clean shutdown", func(t *testing.T) {
		useLab(t, oldKernel, "nfs3")
		got := rehearse(t, "nfs3", results.HostCrash, "--hook", "restore-host=./lab.sh boot a",
			"--hook", "crash-host=./lab.sh on -n a 'kill -TERM -1'; sleep 2; ./lab.sh crash a")
		got.expect(t, 3, "clean shutdown")
		got.expectStatus(t, results.Inconclusive, append(bothAPIs("takeover-after-host-crash"), "fs.durable-across-host-crash")...)
	})
	spoilLab(t)
}

// The survivor may replay the dead host's journal only once that host is known to be off. With dlm_controld it
// fences it, and with o2cb it waits for a minute without a heartbeat on the disk.
func TestHostCrashInACluster(t *testing.T) {
	harness.OnlyInFull(t)
	for mount, takeovers := range map[string][]string{
		"gfs2":       bothAPIs("takeover-after-host-crash"),
		"ocfs2-pcmk": bothAPIs("takeover-after-host-crash"),
		"ocfs2-o2cb": {"flock.takeover-after-host-crash"},
	} {
		t.Run(mount, func(t *testing.T) {
			spoilLab(t)
			useLab(t, oldKernel, mount)
			got := rehearse(t, mount, results.HostCrash, crashHooks("host", "mount "+mount)...)
			got.expectStatus(t, results.Pass, append(takeovers, "fs.durable-across-host-crash")...)
		})
	}
	spoilLab(t)
}

func TestSMBServerCrash(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "smb3")
	defer spoilLab(t)
	on(t, "server", "sync") // or the crash could lose the share itself
	got := rehearse(t, "smb3", results.ServerCrash, crashHooks("server", "on -n server storage serve")...)
	got.expect(t, 1, "EBADF", "can never take over")
	got.expectStatus(t, results.Fail, append(bothAPIs("kept-across-server-crash"), "fs.direct-durable-across-server-crash")...)
	got.expectStatus(t, results.Pass, "fs.durable-across-server-crash")
}

func TestServerCrash(t *testing.T) {
	harness.OnlyInFull(t)
	hooks := crashHooks("server", "on -n server storage serve")
	for _, mount := range []string{"nfs42-async", "nfs42", "nfs3"} {
		t.Run(mount, func(t *testing.T) {
			useLab(t, oldKernel, mount)
			on(t, "server", "sync") // or the crash could lose the export itself
			got := rehearse(t, mount, results.ServerCrash, hooks...)
			durable := got.Probe("fs.durable-across-server-crash")
			if mount == "nfs42-async" {
				if got.expect(t, 1, "acknowledged records were lost"); durable.Measures[results.LostRecords] == 0 {
					t.Errorf("%s has the measures %v", durable.ID, durable.Measures)
				}
				return
			}
			got.expect(t, 0, "cannot tell a power cut")
			got.expectStatus(t, results.Pass, append(bothAPIs("kept-across-server-crash"), durable.ID, "fs.stable-across-server-crash", "fs.direct-durable-across-server-crash")...)
			expectNothingLeft(t, mount)
		})
	}
	spoilLab(t)
}

func TestAHookThatDoesNothingProvesNothing(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	args := append(bothHosts("nfs42"), "--only", "*.exclusive", "--fault", "partition,host-crash,server-crash")
	undone := filepath.Join(t.TempDir(), "undone")
	for breaks, mends := range map[string]string{"cut": "heal", "crash-host": "restore-host", "crash-server": "restore-server"} {
		args = append(args, "--hook", breaks+"=true", "--hook", mends+`=echo "$LOCKTRIAL_HOST" >>`+undone)
	}
	got := run(t, args...)
	got.expect(t, 3, "never stalled", "went on answering")
	for _, probe := range got.Probes {
		if !strings.HasSuffix(probe.ID, ".exclusive") {
			got.expectStatus(t, results.Inconclusive, probe.ID)
		}
	}
	if hosts := must(t, "cat", undone); hosts != "a\nserver\na\n" {
		t.Errorf("the undo hooks ran for %q", hosts)
	}
	expectNothingLeft(t, "nfs42")
}
