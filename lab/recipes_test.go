//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"locktrial/internal/ui"
)

// The tests run the very files of the folder fencing. Only their settings are the lab's.
const (
	recipes = "../fencing/"
	// fencedStore is the mount nfs42, but for Pacemaker, which mounts the share by itself.
	fencedStore    = "/mnt/nfs42"
	pacemakerStore = "/mnt/store"
	bmcPassword    = "lab"
	// defaultLease is Linux's, for which watchdog.conf is written.
	defaultLease = 90 * time.Second
)

var clients = []string{"a", "b"}

// useRecipes boots a fresh lab with the lease, the recipes on both clients, and a power switch for each.
// A client mounts the share whenever it boots.
func useRecipes(t *testing.T, lease time.Duration, mount string, settings ...string) {
	t.Helper()
	t.Cleanup(func() { spoilLab(t) })
	must(t, "env", "LAB_KERNEL="+oldKernel, "LAB_LEASE="+seconds(lease), "./lab.sh", "up")
	useLab(t, oldKernel, mount)
	config := must(t, "cat", recipes+"fence.conf") + fmt.Sprintf(
		"HOSTS='a b' STORE=%s BMC_PASSWORD=%s BMC_CIPHER=3 SERVER=server EXPORT=/srv/nfs\n"+
			"EXPORT_OPTIONS=sync,no_root_squash,no_subtree_check,fsid=1 BROKER_CLASS=lsb BROKER_SERVICE=broker SILENT_FOR=15\n",
		fencedStore, bmcPassword)
	for _, setting := range settings {
		config += setting + "\n"
	}
	for _, guest := range clients {
		must(t, "sh", "-c", "tar -cC "+recipes+" --exclude '*.conf' . | ./lab.sh on "+guest+" 'tar -xC /usr/local/sbin'")
		putText(t, guest, "/etc/fence.conf", config)
		must(t, "./lab.sh", "put", guest, recipes+"watchdog.conf", "/etc/watchdog.conf")
		putText(t, guest, "/etc/rc.local", fmt.Sprintf("#!/bin/sh\nstorage start %[1]s && storage mount %[1]s\n", mount))
		on(t, guest, "install -d -m 700 /root/.ssh && printf '%s\\n' 'StrictHostKeyChecking no' 'KexAlgorithms curve25519-sha256' >/root/.ssh/config")
		must(t, "./lab.sh", "put", guest, filepath.Join(labDir, "key"), "/root/.ssh/id_ed25519")
		on(t, guest, "chmod 600 /root/.ssh/* && sync -f /")
		startPowerSwitch(t, guest)
	}
}

func seconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) }

func putText(t *testing.T, guest, path, text string) {
	t.Helper()
	must(t, "./lab.sh", "put", guest, writeFile(t, t.TempDir(), "text", text), path)
}

// startPowerSwitch serves IPMI for a guest, at the address that the guests know as GUEST-bmc.
func startPowerSwitch(t *testing.T, guest string) {
	t.Helper()
	address := map[string]string{"a": "192.0.2.21", "b": "192.0.2.22"}[guest]
	must(t, "./lab.sh", "exec", "ip", "address", "add", address+"/24", "dev", "br0")
	must(t, "/usr/bin/python3", "-c", "import pyghmi") // from Debian's python3-pyghmi
	start(t, "./lab.sh", "exec", "/usr/bin/python3", "testdata/bmc.py", "./lab.sh", filepath.Join(labDir, guest+".pid"), guest, address, bmcPassword)
}

func poweredOn(guest string) bool {
	_, err := os.Stat(filepath.Join(labDir, guest+".pid"))
	return err == nil
}

const startWatchdog = "modprobe softdog && watchdog >/dev/null 2>&1 </dev/null"

// startPacemaker makes a cluster of both clients, and applies the recipe. The broker is the command in
// /usr/local/bin/broker. The guests have no systemd, so its service is an init script.
func startPacemaker(t *testing.T) {
	t.Helper()
	for _, guest := range clients {
		must(t, "./lab.sh", "put", guest, "testdata/broker.init", "/etc/init.d/broker")
		on(t, guest, "storage pacemaker")
	}
	awaitCluster(t, "a")
	on(t, "a", "pacemaker-setup")
}

// awaitCluster waits until a node sees both online, with nothing left to do.
func awaitCluster(t *testing.T, guest string) {
	t.Helper()
	on(t, guest, "for i in $(seq 60); do crm_mon -1 2>/dev/null | grep -qF 'Online: [ a b ]' && exec crm_resource --wait; sleep 3; done; crm_mon -1; exit 1")
}

// onStandby returns a hook that runs a recipe on b, as production would.
func onStandby(name string, words ...string) []string {
	return []string{"--hook", fmt.Sprintf(`%s=./lab.sh on -n b %s "$LOCKTRIAL_HOST"`, name, ui.ShellQuote(words...))}
}
