//go:build lab

package lab_test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"locktrial/internal/ui"
	"locktrial/lab/harness"
	"locktrial/results"
)

// brief is the least that shows a run to work.
func brief(args ...string) []string {
	return append(args, "--only", "fcntl.exclusive", "--trace", "off")
}

// refused runs locktrial run where no run file is expected.
func refused(t *testing.T, args ...string) outcome {
	t.Helper()
	return startLocktrial(t, "run", append([]string{"--out", filepath.Join(t.TempDir(), "run.json")}, args...)...).finish()
}

func TestSetUpFaultsNameTheHostAndTheCause(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42", "nfs42-squash", "nfs3")
	on(t, "b", "mkdir -p /mnt/ro /mnt/full /mnt/unmounted && mount -t tmpfs -o ro ro /mnt/ro && mount -t tmpfs -o size=64k full /mnt/full")
	defer on(t, "b", "umount /mnt/ro /mnt/full")
	noKey := "ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o IdentitiesOnly=yes -i /dev/null"
	for name, c := range map[string]struct{ args, says []string }{
		"a closed port":        {[]string{"--ssh", sshCommand + " -p 2", "b:/mnt/nfs42"}, []string{"host b", "Connection refused"}},
		"a password":           {[]string{"--ssh", noKey, "app@192.0.2.12:/mnt/nfs42"}, []string{"host 192.0.2.12", "Permission denied", "password prompt"}},
		"an unknown host key":  {[]string{"--ssh", sshCommand + " -o StrictHostKeyChecking=ask", "b:/mnt/nfs42"}, []string{"host b", "Host key verification failed"}},
		"a missing directory":  {[]string{"a:/mnt/nfs42", "b:/mnt/nfs42/missing"}, []string{"host b", "does not exist"}},
		"a read-only mount":    {[]string{"b:/mnt/ro"}, []string{"host b", "read-only"}},
		"a full mount":         {[]string{"b:/mnt/full"}, []string{"host b", "is full"}},
		"a missing mount":      {[]string{"a:/mnt/nfs42", "b:/mnt/unmounted"}, []string{"not one shared directory", "local filesystem"}},
		"root_squash":          {bothHosts("nfs42-squash"), []string{"host a", "root_squash", "--user"}},
		"--user without root":  {[]string{"--user", "admin", "app@a:/mnt/nfs42"}, []string{"host a", "--sudo"}},
		"--sudo without sudo":  {[]string{"--sudo", "app@a:/mnt/nfs42"}, []string{"host a", "--sudo failed"}},
		"a wrong --agent-path": {[]string{"--agent-path", "/opt/none", "a:/mnt/nfs42"}, []string{"host a", "/opt/none"}},
	} {
		t.Run(name, func(t *testing.T) { refused(t, c.args...).expect(t, 3, c.says...) })
	}
	expectNothingLeft(t, "nfs42")
}

func TestAccounts(t *testing.T) {
	useLab(t, oldKernel, "nfs42", "nfs42-squash")
	for name, c := range map[string]struct {
		args []string
		uid  int
	}{
		"--user on a root_squash export": {append(bothHosts("nfs42-squash"), "--user", "app"), 1500},
		"no root at all":                 {[]string{"app@a:/mnt/nfs42", "app@b:/mnt/nfs42"}, 1500},
		"--sudo from tcsh":               {[]string{"--sudo", "admin@a:/mnt/nfs42", "admin@b:/mnt/nfs42"}, 1501},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, brief(c.args...)...)
			if got.expect(t, 0, "PARTIAL"); got.Hosts[0].UID != c.uid || got.Hosts[1].UID != c.uid {
				t.Errorf("the workers ran as %d and %d", got.Hosts[0].UID, got.Hosts[1].UID)
			}
		})
	}
	t.Run("differing uids", func(t *testing.T) {
		got := run(t, "--only", "fcntl.exclusive,fs.shared-ownership,fs.exclusive-create", "--strict", "app@a:/mnt/nfs42", "admin@b:/mnt/nfs42")
		got.expect(t, 1, "uid")
		got.expectStatus(t, results.Pass, "fcntl.exclusive", "fs.exclusive-create")
		got.expectStatus(t, results.Fail, "fs.shared-ownership")
	})
	expectNothingLeft(t, "nfs42")
}

func TestAwkwardHostsSimplyWork(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	t.Run("paths, rc files and shells", func(t *testing.T) {
		const dir = `/mnt/nfs42/-it's "$(touch /tmp/ran)" größe`
		on(t, "a", ui.ShellQuote("install", "-d", "-o", "admin", dir)+" && echo 'echo -n Welcome; echo to a >/dev/stderr' >~admin/.tcshrc")
		on(t, "b", ui.ShellQuote("ln", "-sfn", dir, "/tmp/link"))
		defer on(t, "a", "rm -r /mnt/nfs42/-it* ~admin/.tcshrc; test ! -e /tmp/ran")
		run(t, brief("admin@a:"+dir+"/", "admin@b:/tmp/link")...).expect(t, 0, "PARTIAL")
	})
	t.Run("an IPv6 address, from a guest", func(t *testing.T) {
		install(t, "a")
		must(t, "./lab.sh", "put", "a", filepath.Join(labDir, "key"), "/root/key")
		said := on(t, "a", "chmod 600 key; locktrial run --ssh 'ssh -i key -o StrictHostKeyChecking=no' --only fcntl.exclusive --out /dev/null '[::1]:/mnt/nfs42' b:/mnt/nfs42")
		if !strings.Contains(said, "PARTIAL") {
			t.Error(said)
		}
		run(t, brief("--agent-path", "locktrial", "a:/mnt/nfs42", "--allow-same-kernel")...).expect(t, 0, "ONE HOST ONLY")
	})
	t.Run("only busybox", func(t *testing.T) {
		on(t, "b", "mkdir -p /tmp/box && busybox --install -s /tmp/box && rm -rf /var/tmp/locktrial-0")
		run(t, brief("--via", "b="+sshCommand+" b env -i PATH=/tmp/box", "a:/mnt/nfs42", "b:/mnt/nfs42")...).expect(t, 0, "PARTIAL")
	})
	t.Run("a boot id that a container has mounted over", func(t *testing.T) {
		on(t, "a", `echo 0123 >/tmp/id; printf '#!/bin/sh\nmount --bind /tmp/id /proc/sys/kernel/random/boot_id && exec "$@"\n' >/tmp/masked; chmod +x /tmp/masked`)
		run(t, brief("--via", "box="+sshCommand+" a unshare -m /tmp/masked", "a:/mnt/nfs42", "box:/mnt/nfs42")...).expect(t, 3, "ONE HOST ONLY")
	})
	t.Run("noexec", func(t *testing.T) {
		noexec := func(dirs string) {
			on(t, "b", "for d in "+dirs+"; do mount -t tmpfs -o noexec,mode=1777 noexec $d; done")
			t.Cleanup(func() { on(t, "b", "umount -l "+dirs) })
		}
		noexec("/home/app /tmp /var/tmp")
		args := brief("app@a:/mnt/nfs42", "app@b:/mnt/nfs42")
		run(t, args...).expect(t, 0, "PARTIAL")
		noexec("/dev/shm")
		refused(t, args...).expect(t, 3, "host b", "/tmp is mounted noexec", "--agent-path")
		install(t, "a", "b")
		run(t, append(args, "--agent-path", "/usr/local/bin/locktrial")...).expect(t, 0, "PARTIAL")
	})
}

func TestDemoWithoutRoot(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel)
	install(t, "a")
	demo := func() outcome { return start(t, "./lab.sh", "on", "-n", "app@a", "locktrial demo").finish() }
	on(t, "a", "modprobe fuse && chmod 666 /dev/fuse")
	demo().expect(t, 0, "one host", "FAIL", "expected EAGAIN or EACCES", "locktrial run a:/mnt/store b:/mnt/store")
	on(t, "a", "! grep locktrial-demo /proc/mounts && ! ls -d /tmp/locktrial-demo-*")
	on(t, "a", "chmod 600 /dev/fuse")
	demo().expect(t, 0, "FUSE is not available", "permission denied")
}

// underWay starts a run on nfs42 whose probes last for half a minute, and waits until they have begun.
func underWay(t *testing.T, args ...string) (running *process, file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "run.json")
	running = startLocktrial(t, "run", append(append(bothHosts("nfs42"), "--only", "fcntl.held-past-lease", "--out", file), args...)...)
	eventually(t, "server", "ls /srv/nfs/.locktrial-*/*held-past-lease*")
	return running, file
}

func TestCtrlC(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	running, file := underWay(t)
	// A terminal signals the whole process group.
	if err := syscall.Kill(-running.Process.Pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	got := load(t, running.finish(), file)
	got.expect(t, 130, "interrupted")
	got.expectStatus(t, results.Pass, "fcntl.exclusive")
	got.expectStatus(t, results.Inconclusive, "fcntl.held-past-lease")
	if got.Complete {
		t.Error("an interrupted run is marked complete")
	}
	expectNothingLeft(t, "nfs42")
}

func TestAHungMount(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	running, file := underWay(t, "--timeout", "8s")
	on(t, "b", hangTheServer)
	ended := running.finish()
	refusal := refused(t, "--timeout", "5s", "b:/mnt/nfs42")
	on(t, "b", mendTheServer)
	got := load(t, ended, file)
	got.expect(t, 3, "host b", "the mount hangs")
	got.expectStatus(t, results.Inconclusive, "fcntl.held-past-lease")
	refusal.expect(t, 3, "host b", "the mount hangs")
	eventually(t, "b", "! pgrep locktrial")
	if strings.Contains(got.stderr, got.ID+" was left behind") {
		on(t, "a", "rm -r /mnt/nfs42/.locktrial-"+got.ID)
	}
	expectNothingLeft(t, "nfs42")
}

func TestALostHost(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel, "nfs42")
	running, file := underWay(t, "--timeout", "8s")
	must(t, "./lab.sh", "crash", "b")
	ended := running.finish()
	must(t, "./lab.sh", "boot", "b")
	got := load(t, ended, file)
	got.expect(t, 3, "host b was lost")
	got.expectStatus(t, results.Inconclusive, "fcntl.held-past-lease")
	on(t, "server", "rm -rf /srv/nfs/.locktrial-"+got.ID)
}
