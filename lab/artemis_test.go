//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"locktrial/internal/ui"
	"locktrial/results"
)

// installArtemis fetches Apache's release with Maven, and puts it on a and b under the path that it has here.
func installArtemis(t *testing.T, version string) (home string) {
	t.Helper()
	if _, err := exec.LookPath("mvn"); err != nil {
		t.Fatal("Artemis needs Maven and Java on this machine: apt-get install maven")
	}
	downloads := filepath.Join(labDir, "maven")
	home = filepath.Join(downloads, "apache-artemis-"+version)
	if _, err := os.Stat(home); err != nil {
		must(t, "mvn", "-q", "-B", "dependency:copy", "-Dartifact=org.apache.activemq:apache-artemis:"+version+":tar.gz:bin", "-DoutputDirectory="+downloads)
		must(t, "tar", "-C", downloads, "-xzf", home+"-bin.tar.gz")
	}
	for _, guest := range []string{"a", "b"} {
		copyTo(t, guest, home+"/bin", home+"/lib")
	}
	return home
}

func copyTo(t *testing.T, guest string, paths ...string) {
	t.Helper()
	must(t, "sh", "-c", "tar -cP "+ui.ShellQuote(paths...)+" | ./lab.sh on "+guest+" tar -xP")
}

// startArtemis starts a broker with the settings that artemis create gives, and a shared store. The role is master or slave.
func startArtemis(t *testing.T, home, guest, store, role string) broker {
	t.Helper()
	instance, log := t.TempDir(), scratchName()
	must(t, home+"/bin/artemis", "create", instance, "--force", "--silent", "--no-autotune", "--no-web", "--aio", "--allow-anonymous",
		"--user", "lab", "--password", "lab", "--no-amqp-acceptor", "--no-hornetq-acceptor", "--no-mqtt-acceptor", "--queues", "orders")
	config, err := os.ReadFile(instance + "/etc/broker.xml")
	if err == nil {
		err = os.WriteFile(instance+"/etc/broker.xml", []byte(strings.NewReplacer(
			">data/", ">"+store+"/", "<acceptors>", fmt.Sprintf("<ha-policy><shared-store><%s/></shared-store></ha-policy><acceptors>", role),
		).Replace(string(config))), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	copyTo(t, guest, instance)
	return broker{guest, log, inBackground(t, guest, log, "true", "env", "JAVA_ARGS=-Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC", instance+"/bin/artemis", "run")}
}

// senderScript keeps sending persistent messages to its own host's broker, by STOMP, and prints the time of each receipt.
const senderScript = `
import socket, time
while True:
    try:
        with socket.create_connection(("127.0.0.1", 61613)) as broker:
            broker.sendall(b"CONNECT\naccept-version:1.0\n\n\0")
            broker.recv(4096)
            while True:
                broker.sendall(b"SEND\ndestination:orders\ndestination-type:ANYCAST\npersistent:true\nreceipt:1\n\norder\0")
                if b"RECEIPT" not in broker.recv(4096):
                    break
                print("acknowledged", time.time(), flush=True)
                time.sleep(0.5)
    except OSError:
        pass
    time.sleep(1)
`

// startSender returns its log, and a function that counts the messages which the guest's broker has acknowledged.
func startSender(t *testing.T, guest string) (log string, acknowledged func() int) {
	t.Helper()
	log = scratchName()
	inBackground(t, guest, log, "true", "python3", "-S", "-c", senderScript)
	return log, func() int { return strings.Count(on(t, guest, "cat "+log), "acknowledged") }
}

func TestWatchFindsTheSplitBrainOfArtemis(t *testing.T) {
	onlyInFull(t)
	spoilLab(t) // the first mount of a server decides the connection's timeout
	t.Cleanup(func() { spoilLab(t) })
	useLab(t, oldKernel, "nfs42-artemis")
	home, store := installArtemis(t, "2.21.0"), newStore(t, "nfs42-artemis")
	master := startArtemis(t, home, "a", store, "master")
	toMaster, byMaster := startSender(t, "a")
	eventually(t, "a", "grep acknowledged "+toMaster)
	backup := startArtemis(t, home, "b", store, "slave")
	toBackup, byBackup := startSender(t, "b")

	got := watchStore(t, store, "--fault", "partition", "--yes")
	got.expect(t, 1, "TWO WRITERS", "java (pid "+master.pid+") on a lost the lock on journal/serverlock.1 to java (pid "+backup.pid+") on b")
	if alarms := got.Watch.Alarms; !slices.Equal(alarmsOf(got), []results.AlarmKind{results.AlarmTwoWriters}) ||
		!slices.ContainsFunc(alarms[0].Written, func(file string) bool { return strings.HasSuffix(file, ".amq") }) {
		t.Errorf("want late writes to the journal, got %+v", alarms)
	}

	// A broker is active when it acknowledges a message.
	eventually(t, "b", "grep acknowledged "+toBackup)
	before := byMaster()
	eventually(t, "b", fmt.Sprintf("test $(wc -l <%s) -gt %d", toBackup, byBackup()+10))
	if t.Log(on(t, "a", "tail -n 15 "+master.log)); byMaster() == before {
		t.Error("the old master acknowledges nothing beside the new one")
	}
}
