//go:build lab

package lab_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"locktrial/internal/ui"
	"locktrial/lab/harness"
)

// These tests set a guest's real sshd and sudo up as users' hosts have them.

// newAccount makes an account on a, which the lab's key opens.
func newAccount(t *testing.T, name, shell string) {
	t.Helper()
	on(t, "a", ui.ShellQuote("useradd", "--badname", "--password", "*", "--home-dir", "/", "--shell", shell, name))
	t.Cleanup(func() { on(t, "a", ui.ShellQuote("userdel", "--force", name)) })
}

// putFile writes a file on a for the length of the test.
func putFile(t *testing.T, path, text string) {
	t.Helper()
	on(t, "a", "echo "+ui.ShellQuote(text)+" >"+path)
	t.Cleanup(func() { on(t, "a", "rm "+path) })
}

// secondSSHD starts an sshd with more options on a, and returns the --ssh that reaches it.
func secondSSHD(t *testing.T, options ...string) string {
	t.Helper()
	inBackground(t, "a", scratchName(), "ss -Hltn sport 2222 | grep .",
		append(append([]string{"/usr/sbin/sshd", "-D", "-p", "2222"}, options...), "-o", "UsePAM=no", "-o", "AuthorizedKeysFile=/etc/ssh/lab_keys")...)
	return sshCommand + " -p 2222"
}

// logIn runs one probe on one host.
func logIn(t *testing.T, login string, args ...string) outcome {
	t.Helper()
	result := refused(t, brief(append(args, "--allow-same-kernel", login+":/tmp")...)...)
	t.Log(result)
	return result
}

func TestLoginsThatGiveNoShell(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel)
	t.Run("nologin", func(t *testing.T) {
		newAccount(t, "broker", "/usr/sbin/nologin")
		logIn(t, "broker@a").expect(t, 3, "gave no shell", "This account is currently not available", "--sudo --user NAME")
	})
	t.Run("cloud-init's key for root", func(t *testing.T) {
		putFile(t, "/etc/ssh/cloud_keys", `command="echo 'Please login as the user \"ec2-user\" rather than the user \"root\".';echo;sleep 1;exit 142" `+on(t, "a", "cat /etc/ssh/lab_keys"))
		logIn(t, "a", "--ssh", secondSSHD(t, "-o", "AuthorizedKeysFile=/etc/ssh/cloud_keys")).expect(t, 3, `Please login as the user "ec2-user"`)
	})
	t.Run("a banner is no reason", func(t *testing.T) {
		putFile(t, "/etc/banner", "Authorised use only.\nPermission denied to all others, and sudo is logged.")
		newAccount(t, "broker", "/bin/false")
		ssh := secondSSHD(t, "-o", "Banner=/etc/banner")
		// The lab's own config is quiet, and a user's is not.
		ssh += " -F " + writeFile(t, t.TempDir(), "config", strings.ReplaceAll(must(t, "cat", filepath.Join(labDir, "ssh_config")), "LogLevel ERROR", ""))
		got := logIn(t, "broker@a", "--ssh", ssh)
		if got.expect(t, 3, "exit status 1", "has a shell"); strings.Contains(got.stderr, "Authorised") {
			t.Error("the banner is given as the reason")
		}
		got = logIn(t, "app@a", "--sudo", "--via", "a="+ssh+" app@a")
		if got.expect(t, 3, "a password is required", "no NOPASSWD rule"); strings.Contains(got.stderr, "logged") {
			t.Error("the banner is given as the reason")
		}
	})
}

func TestLoginsThatSimplyWork(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel)
	t.Run("RemoteCommand", func(t *testing.T) {
		config := writeFile(t, t.TempDir(), "config", "RemoteCommand tmux attach\nRequestTTY yes\nInclude "+filepath.Join(labDir, "ssh_config"))
		logIn(t, "a", "--ssh", "ssh -F "+config).expect(t, 0, "ONE HOST ONLY")
	})
	t.Run("an account of a Windows domain", func(t *testing.T) {
		newAccount(t, `CORP\jo`, "/bin/sh")
		logIn(t, `CORP\jo@a`).expect(t, 0, "ONE HOST ONLY")
	})
}

func TestSudoRules(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel)
	install(t, "a")
	const installed = "/usr/local/bin/locktrial"
	sudoers := func(t *testing.T, rules string) { t.Helper(); putFile(t, "/etc/sudoers.d/test", rules) }
	t.Run("requiretty", func(t *testing.T) {
		sudoers(t, "Defaults requiretty")
		logIn(t, "admin@a", "--sudo", "--agent-path", installed).expect(t, 3, "must have a tty", "Defaults!"+installed+" !requiretty")
	})
	t.Run("secure_path", func(t *testing.T) {
		sudoers(t, "Defaults secure_path=/sbin:/bin:/usr/sbin:/usr/bin")
		logIn(t, "admin@a", "--sudo", "--agent-path", "locktrial").expect(t, 0, "ONE HOST ONLY")
	})
	t.Run("a rule for other commands", func(t *testing.T) {
		sudoers(t, "app ALL=(root) NOPASSWD: /usr/bin/systemctl")
		logIn(t, "app@a", "--sudo").expect(t, 3, "no NOPASSWD rule that allows /var/tmp/locktrial-1500/", "--agent-path")
	})
	t.Run("the manual's rule", func(t *testing.T) {
		rule := regexp.MustCompile("(?s)```sudoers\n(.*?)```").FindStringSubmatch(must(t, "cat", "../docs/hosts.md"))[1]
		sudoers(t, "Defaults:app requiretty\n"+strings.NewReplacer("/usr/bin/locktrial", installed, "tester", "app").Replace(rule))
		got := run(t, "--sudo", "--agent-path", installed, "--only", "fcntl.exclusive", "--trace", "on", "--allow-same-kernel", "app@a:/tmp")
		got.expect(t, 0, "a: ebpf")
		holdLock(t, "a", "flock", "/tmp/lock")
		inspect(t, "--sudo", "--agent-path", installed, "app@a:/tmp/lock").expect(t, 0, "HELD")
		for command, status := range map[string]int{" agent": 0, " learn --name x /tmp -- sh": 1} {
			start(t, "./lab.sh", "on", "-n", "a", "sudo --list --other-user app "+installed+command).finish().expect(t, status)
		}
	})
}

func TestHostsThatRefuseToRunWhatIsSent(t *testing.T) {
	harness.OnlyInFull(t)
	useLab(t, oldKernel)
	t.Run("noexec, with busybox's shell", func(t *testing.T) {
		on(t, "a", "mkdir -p /tmp/box && busybox --install -s /tmp/box && mount -t tmpfs -o noexec,mode=1777 noexec /var/tmp")
		defer on(t, "a", "umount -l /var/tmp")
		via := "a=" + sshCommand + " a env -i PATH=/tmp/box"
		logIn(t, "a", "--via", via).expect(t, 0, "ONE HOST ONLY")
		logIn(t, "a", "--via", via+" LOCKTRIAL_CACHE=/var/tmp").expect(t, 3, "/var/tmp is mounted noexec")
	})
	t.Run("fapolicyd", func(t *testing.T) {
		install(t, "a")
		on(t, "a", `cd /etc/fapolicyd && sed -i 's/^trust = .*/trust = file/; s/^\([ug]id\) = .*/\1 = root/' fapolicyd.conf && mkdir -p /run/fapolicyd &&
			printf '%s\n' 'allow perm=execute all : dir=/usr/' 'deny perm=execute all : all' 'allow perm=open all : all' >compiled.rules`)
		log := scratchName()
		inBackground(t, "a", log, "grep 'Starting to listen' "+log, "fapolicyd", "--debug-deny")
		logIn(t, "app@a").expect(t, 3, "fapolicyd", "--agent-path")
		logIn(t, "app@a", "--agent-path", "/usr/local/bin/locktrial").expect(t, 0, "ONE HOST ONLY")
	})
}
