//go:build lab

package lab_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"locktrial/internal/ui"
	"locktrial/lab/harness"
	"locktrial/results"
)

func hooksOf(recipe string) []string {
	return slices.Concat(onStandby("fence", recipe, "fence"), onStandby("unfence", recipe, "unfence"))
}

func TestQualifyWithAFence(t *testing.T) {
	harness.OnlyInFull(t)
	// qualify makes all three faults that the broker's profile names.
	qualify := func(t *testing.T, beforeServerCrash string, args ...string) trial {
		t.Helper()
		return qualifyActiveMQ(t, "nfs42", filepath.Join(t.TempDir(), "run.json"), slices.Concat([]string{
			"--yes", "--fault-timeout", "4m",
			"--hook", `crash-host=./lab.sh crash "$LOCKTRIAL_HOST"`, "--hook", `restore-host=./lab.sh boot "$LOCKTRIAL_HOST"`,
			"--hook", "crash-server=" + beforeServerCrash + "./lab.sh on -n server sync && ./lab.sh crash server",
			"--hook", "restore-server=./lab.sh boot server && ./lab.sh on -n server storage serve",
		}, args)...)
	}
	expectGo := func(t *testing.T, got trial, fence string) {
		t.Helper()
		if got.expect(t, 0, fence, "no late write", "Production must run this same fence"); got.Result.Headline != "GO" {
			t.Errorf("the answer is %s", got.Result.Headline)
		}
	}
	t.Run("none", func(t *testing.T) {
		useRecipes(t, lease, "nfs42")
		qualify(t, "").expect(t, 1, "NO GO", "fence-export", "the lease of 10s", "locktrial explain fencing")
	})
	t.Run("export", func(t *testing.T) {
		useRecipes(t, lease, "nfs42")
		expectGo(t, qualify(t, "", hooksOf("fence-export")...), "reboot it first")
	})
	t.Run("power", func(t *testing.T) {
		useRecipes(t, lease, "nfs42")
		expectGo(t, qualify(t, "", hooksOf("fence-power")...), "unfence it, which boots it")
	})
	t.Run("Pacemaker", func(t *testing.T) {
		useRecipes(t, lease, "nfs42", "STORE="+pacemakerStore)
		for _, guest := range clients {
			putText(t, guest, "/usr/local/bin/broker", "#!/bin/sh\nexec sleep infinity\n")
			on(t, guest, "echo 'storage pacemaker' >>/etc/rc.local && sync /etc/rc.local")
		}
		startPacemaker(t)
		on(t, "b", "crm_resource --resource master --meta --set-parameter target-role --parameter-value Stopped --wait")
		hooks := slices.Concat(onStandby("fence", "stonith_admin", "--fence"), onStandby("unfence", "stonith_admin", "--unfence"))
		expectGo(t, qualify(t, "", hooks...), "the fence hook")
	})
	t.Run("watchdog", func(t *testing.T) {
		useRecipes(t, defaultLease, "nfs42")
		on(t, "a", startWatchdog)
		// A crash of the server would set the watchdog off too. It ends with a's reset, but the order of the faults may change.
		got := qualify(t, "./lab.sh on -n a 'kill $(cat /run/watchdog.pid); true' && ", "--max-takeover", "2m")
		expectGo(t, got, "own watchdog")
	})
}

func TestFalseFencesFail(t *testing.T) {
	harness.OnlyInFull(t)
	useRecipes(t, lease, "nfs42")
	const export, unfence = "./lab.sh on -n b fence-export fence a", "./lab.sh on -n b fence-export unfence a"
	for _, fence := range []struct{ name, command, undo, says string }{
		{"it does nothing", "true", "true", "the fence hook had returned, a still wrote"},
		{"it kills the program", "./lab.sh on -n a 'fuser -km /mnt/nfs42; true'", "true", "a's program was ended"},
		{"it takes effect late", "./lab.sh on -n b 'setsid -f fence-export fence a >/dev/null 2>&1'", "sleep 5; " + unfence, "hook"},
		{"it lapses", export + " && { (sleep 12; " + unfence + ") & }", unfence, "a still wrote"},
		{"it only ends the connection", "./lab.sh on -n server 'ss -K dst 192.0.2.11; true'", "true", "a still wrote"},
		{"it guards only old files", "./lab.sh on -n server 'chattr +i /srv/nfs/.locktrial-*/*journal*'",
			"./lab.sh on -n server 'chattr -i /srv/nfs/.locktrial-*/*journal*'", "in a new file"},
		{"it switches off late", "(sleep 2; ./lab.sh crash a) &", "sleep 3; ./lab.sh boot a", "hook"},
	} {
		t.Run(fence.name, func(t *testing.T) {
			got := rehearse(t, "nfs42", results.Partition, "--yes", "--external-fencing", "--fault-timeout", "90s",
				"--hook", "fence="+fence.command, "--hook", "unfence="+fence.undo)
			got.expect(t, 1, fence.says)
			got.expectStatus(t, results.Fail, "fs.fenced-after-partition")
		})
	}
	t.Run("a watchdog that is slower than the lease allows", func(t *testing.T) {
		on(t, "a", "sed -i 's/^test-timeout = .*/test-timeout = 5/; s/^interval = .*/interval = 1/' /etc/watchdog.conf && "+startWatchdog)
		got := rehearse(t, "nfs42", results.Partition, "--yes", "--fault-timeout", "90s")
		got.expect(t, 1, "with a lease of 10s a takeover can come after")
	})
}

func TestFreeingADeadHostsLocks(t *testing.T) {
	harness.OnlyInFull(t)
	for mount, protocol := range map[string]string{"nfs3": "nfs3", "smb3": "smb"} {
		t.Run(mount, func(t *testing.T) {
			useRecipes(t, lease, mount)
			hooks := slices.Concat(hooksOf("fence-power"), onStandby("free-locks", "free-locks", protocol))
			got := rehearse(t, mount, results.Partition, append(hooks, "--yes", "--fault-timeout", "90s")...)
			got.expectStatus(t, results.Pass, append(bothAPIs("takeover-after-partition"), "fs.fenced-after-partition")...)
		})
	}
}

func TestARunThatBeginsInTheGracePeriodSaysSo(t *testing.T) {
	harness.OnlyInFull(t)
	for _, mount := range []string{"nfs42", "nfs3"} {
		t.Run(mount, func(t *testing.T) {
			useRecipes(t, 30*time.Second, mount)
			must(t, "sh", "-c", "./lab.sh on -n server sync && ./lab.sh crash server && ./lab.sh boot server && ./lab.sh on -n server storage serve")
			got := run(t, append(bothHosts(mount), "--only", "fcntl.exclusive,fs.responsive")...)
			got.expect(t, 0, "grace period")
			got.expectStatus(t, results.Pass, "fcntl.exclusive", "fs.responsive")
		})
	}
}

func TestWatchSeesAFence(t *testing.T) {
	harness.OnlyInFull(t)
	useRecipes(t, lease, "nfs42")
	// A second of waiting stands for a broker's start. Without it the first write could not be told from the power-off.
	start := func(t *testing.T, guest string) {
		t.Helper()
		inBackground(t, guest, scratchName(), "true", "start-fenced", "sh", "-c", "sleep 1; exec "+ui.ShellQuote("python3", "-S", "-c", masterScript, fencedStore))
	}
	start(t, "a")
	eventually(t, "a", "test -s "+fencedStore+"/journal")
	start(t, "b")
	got := watchStore(t, fencedStore, "--fault", "partition", "--yes", "--hook", `restore-host=./lab.sh boot "$LOCKTRIAL_HOST"`)
	got.expect(t, 0, "NO ALARM", "after the standby got the lock and before it wrote")
}
