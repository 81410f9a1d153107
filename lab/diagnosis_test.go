//go:build lab

package lab_test

import (
	"fmt"
	"strings"
	"testing"

	"locktrial/lab/harness"
	"locktrial/results"
)

// expectCause is expect on a report whose lines are joined, and which must not guess.
func (t trial) expectCause(tb testing.TB, status int, phrases ...string) {
	tb.Helper()
	tb.Log(t.outcome)
	t.stdout = strings.Join(strings.Fields(t.stdout), " ")
	t.expect(tb, status, phrases...)
	for _, guess := range []string{"no known cause", "nolock", "vendor"} {
		if strings.Contains(t.stdout, guess) {
			tb.Errorf("the report says %q", guess)
		}
	}
}

func TestADroppedLockdPortIsNamed(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs3")
	on(t, "server", `port=$(rpcinfo -p | awk '$5 == "nlockmgr" && $3 == "tcp" {print $4; exit}') &&
		nft "add table ip lockd; add chain ip lockd in { type filter hook input priority 0; }; add rule ip lockd in tcp dport $port drop"`)
	defer on(t, "server", "nft delete table ip lockd")
	got := run(t, append(bothHosts("nfs3"), "--only", "flock.exclusive,fcntl.exclusive,fs.close-to-open", "--timeout", "15s")...)
	got.expectCause(t, 1, "flock on b did not return", "the lock service does not answer", "rpc.statd", "NFSv4")
	got.expectStatus(t, results.Pass, "fs.close-to-open")
}

func TestARemovedDirectoryIsNoFailure(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	running, file := underWay(t)
	on(t, "server", "rm -r /srv/nfs/.locktrial-*")
	load(t, running.finish(), file).expectCause(t, 3, "INCONCLUSIVE", "directory was removed")
}

func TestAFreezeIsAFinding(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs3")
	finish := startRun(t, append(bothHosts("nfs3"), "--only", "fcntl.exclusive,sync.fsync", "--bench-time", "3s", "--trace", "off")...)
	eventually(t, "server", "ls /srv/nfs/.locktrial-*/sync.fsync*")
	on(t, "a", hangTheServer+"; sleep 12; "+mendTheServer)
	got := finish(t)
	got.expectStatus(t, results.Fail, "fs.responsive")
	if got.expectCause(t, 0, "the mount on a stalled"); strings.HasPrefix(got.stdout, "PASS") {
		t.Error("the run is headed PASS")
	}
}

func TestOneHostnameOnTwoClientsIsNamed(t *testing.T) {
	harness.OnlyInFull(t)
	spoilLab(t) // a client takes its name at its first NFSv4 mount
	defer spoilLab(t)
	useLab(t, oldKernel)
	on(t, "b", "hostname a")
	useLab(t, oldKernel, "nfs41")
	run(t, append(bothHosts("nfs41"), "--only", "fcntl.exclusive,flock.exclusive", "--timeout", "30s")...).expectCause(t, 1, "cause a and b give the server the same NFSv4 client name")
}

// The fault is the SMB3 client's: the same servers exclude with SMB 2.1.
func TestAnOplockWithoutALeaseIsNamedOnEveryServer(t *testing.T) {
	harness.OnlyInFull(t)
	must(t, "env", "LAB_SERVERS=1", "./lab.sh", "build")
	spoilLab(t)
	defer spoilLab(t)
	useLab(t, newKernel)
	on(t, "server", `storage serve-ksmbd && sed -i 's/^.global.$/&\nsmb2 leases = no/' /etc/samba/smb.conf && smbcontrol smbd reload-config`)
	for _, port := range []string{"445", "4450"} {
		for version, want := range map[string]results.Status{"3.1.1": results.Fail, "2.1": results.Pass} {
			name := "smb" + version + "-" + port
			for _, guest := range []string{"a", "b"} {
				on(t, guest, fmt.Sprintf("mkdir /mnt/%s && mount -t cifs -o vers=%s,port=%s,user=root,pass=lab,nosharesock //server/share /mnt/%[1]s", name, version, port))
			}
			got := run(t, brief(bothHosts(name)...)...)
			if got.expectStatus(t, want, "fcntl.exclusive"); want == results.Fail {
				got.expectCause(t, 1, "oplocks but no leases", "credentials=/path/to/file")
			}
		}
	}
}

func TestAnExportWithAnotherFsidHasLostNoRecord(t *testing.T) {
	harness.OnlyInFull(t)
	defer spoilLab(t)
	useLab(t, oldKernel, "nfs42")
	const restore = "sed -i s/fsid=1/fsid=9/ /etc/exports && exportfs -ra && exportfs -f && rpc.nfsd --lease-time 10 --grace-time 10 8"
	got := run(t, append(bothHosts("nfs42"), "--only", "*-across-server-crash", "--fault", "server-crash", "--fault-timeout", "60s", "--trace", "off",
		"--hook", "crash-server=./lab.sh on -n server 'rpc.nfsd 0'", "--hook", "restore-server=./lab.sh on -n server '"+restore+"'")...)
	got.expectStatus(t, results.Inconclusive, "fs.durable-across-server-crash")
	if got.expectCause(t, 1, "another fsid"); strings.Contains(got.stdout, "async") {
		t.Error("it blames an async export")
	}
}

func TestAGroupThatTheServerDoesNotKnowIsNamed(t *testing.T) {
	harness.OnlyInFull(t)
	defer spoilLab(t)
	useLab(t, oldKernel, "nfs42")
	on(t, "server", "kill $(pidof rpc.mountd) && sleep 1 && rpc.mountd --manage-gids && exportfs -f && install -d -m 2770 -g 5000 /srv/nfs/team")
	for _, guest := range []string{"a", "b"} {
		on(t, guest, "echo team:x:5000:app >>/etc/group")
	}
	got := refused(t, brief("--user", "app", "a:/mnt/nfs42/team", "b:/mnt/nfs42/team")...)
	if got.expect(t, 3, "group 5000 should give access", "--manage-gids"); strings.Contains(got.stderr, "left behind") {
		t.Error(got)
	}
}
